"""A material as a task file gives it: a preset, and the values that differ from it."""

from dataclasses import dataclass, field

from stc_mpm_sim.errors import InputError, require_choice, require_within
from stc_mpm_sim.materials.damage_config import DamageConfig

# Each row says where its values come from. Strength only matters under a blunt edge.
PRESETS: dict[str, dict[str, float]] = {
    # Stiffness and strength are the MG-CD-MPM paper's. Density and toughness are guesses.
    "tofu": dict(youngs_modulus=2e5, poisson_ratio=0.4, density=1000, toughness=20, strength=3e4),
    "jelly": dict(youngs_modulus=6e4, poisson_ratio=0.3, density=1000, toughness=10, strength=1.2e4),
    # The STC-MPM paper's. Strength is its critical strain times its stiffness.
    "tissue": dict(youngs_modulus=6e4, poisson_ratio=0.45, density=1000, toughness=0.3, strength=1.32e4),
    # Stiffness and density are SliceIt's calibration settings. Toughness and strength are guesses.
    "potato": dict(youngs_modulus=2e6, poisson_ratio=0.45, density=1101, toughness=200, strength=5e5),
    "cucumber": dict(youngs_modulus=2.6e6, poisson_ratio=0.37, density=950, toughness=150, strength=4e5),
    # All guesses, for a fruit's flesh.
    "apple": dict(youngs_modulus=3e6, poisson_ratio=0.25, density=800, toughness=200, strength=4e5),
    "banana": dict(youngs_modulus=3e5, poisson_ratio=0.4, density=980, toughness=60, strength=4e4),
    # Cannot be cut. It is only as stiff as it must be to seem rigid in food, since stiffness costs substeps.
    "stone": dict(youngs_modulus=2e7, poisson_ratio=0.2, density=1200, toughness=1e9, strength=1e7),
}


@dataclass
class MaterialConfig:
    preset: str = "tofu"
    youngs_modulus: float | None = None  # Pa
    poisson_ratio: float | None = None
    density: float | None = None  # kg/m³
    toughness: float | None = None  # J/m²
    strength: float | None = None  # Pa
    damage: DamageConfig = field(default_factory=DamageConfig)

    def value(self, name: str) -> float:
        given = getattr(self, name)
        return float(PRESETS[self.preset][name] if given is None else given)

    @property
    def shear_modulus(self) -> float:
        return self.value("youngs_modulus") / (2 * (1 + self.value("poisson_ratio")))

    @property
    def bulk_modulus(self) -> float:
        return self.value("youngs_modulus") / (3 * (1 - 2 * self.value("poisson_ratio")))

    @property
    def wave_speed(self) -> float:
        """Of pressure waves, in m/s."""
        return ((self.bulk_modulus + 4 / 3 * self.shear_modulus) / self.value("density")) ** 0.5

    @property
    def is_neo_hookean(self) -> bool:
        return True

    @property
    def flows(self) -> bool:
        """Whether particles from inside it come to the surface without a cut."""
        return False

    @property
    def is_granular(self) -> bool:
        return False

    def law_row(self) -> tuple[float, ...]:
        """A record of `laws.Law`."""
        return (0,)

    def check(self, key: str) -> None:
        require_choice(f"{key}.preset", self.preset, PRESETS)
        self.damage.check(f"{key}.damage")
        require_within(f"{key}.youngs_modulus (Pa)", self.value("youngs_modulus"), 100, 1e13)
        require_within(f"{key}.density (kg/m³)", self.value("density"), 10, 1e5)
        require_within(f"{key}.toughness", self.value("toughness"), 0, 1e9)
        require_within(f"{key}.strength", self.value("strength"), 0, 1e11)
        if not -1 < self.value("poisson_ratio") < 0.5:
            raise InputError(
                f"{key}.poisson_ratio must be above -1 and below 0.5, not {self.poisson_ratio}; "
                "use 0.45 to 0.49 for a nearly incompressible material"
            )
