"""A material as a task file gives it: a preset, and the values that differ from it."""

import math
from dataclasses import dataclass, field

from stc_mpm_sim.core.errors import InputError, require_angle, require_choice, require_within
from stc_mpm_sim.materials import granular
from stc_mpm_sim.materials.damage_config import DamageConfig

COMMON_VALUES = ("youngs_modulus", "poisson_ratio", "density", "toughness", "strength")
# Each law's own values, in the order of laws.py's constants.
LAWS: dict[str, tuple[str, ...]] = {
    "neo_hookean": (),
    "corotated": ("yield_stress",),
    "brittle": (),
    "granular": ("friction_angle", "grain_size"),
    "viscoplastic": ("yield_stress", "consistency", "power"),
}
LAW_VALUES = {  # with their units and limits
    "yield_stress": (" (Pa)", 0, math.inf),
    "friction_angle": (" (radians)", 0, 1.2),
    "grain_size": (" (m)", 0, 0.1),
    "consistency": (" (Pa s^power)", 0, 1e12),
    "power": ("", 0.01, 10),
}
LAW_DEFAULTS = {"corotated": {"yield_stress": math.inf}, "granular": {"grain_size": 0.001}}

# Each row says where its values come from.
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
    # Stiffness and strength are the MG-CD-MPM paper's, and far under the real materials'. The rest are guesses.
    "peanut_brittle": dict(youngs_modulus=1e6, poisson_ratio=0.25, density=1400, toughness=3, strength=1.5e4),
    # The same. It yields well under its strength, so that it dents before it cracks.
    "wax": dict(youngs_modulus=5e5, poisson_ratio=0.3, density=900, toughness=6, strength=2.5e4, yield_stress=1e4),
    # Stiffness, strength and density are that paper's. The rest are guesses, for a scoop that keeps its shape.
    "ice_cream": dict(youngs_modulus=4e4, poisson_ratio=0.3, density=900, toughness=5, strength=1.2e4)
    | dict(yield_stress=2e3, consistency=100, power=0.5),
    # Density and Poisson's ratio are that paper's, and the friction angle is a guess. It is 100 times as stiff as the
    # paper's, which its own weight would squash by a third, and far softer than real sand, which would cost substeps.
    "sand": dict(youngs_modulus=2e5, poisson_ratio=0.2, density=1600, toughness=0, strength=0, friction_angle=0.6),
}
PRESET_LAWS = dict.fromkeys(PRESETS, "neo_hookean") | {
    "peanut_brittle": "brittle",
    "wax": "corotated",
    "ice_cream": "viscoplastic",
    "sand": "granular",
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
    law: str | None = None
    yield_stress: float | None = None  # Pa in uniaxial tension, which is √3 times that in shear
    friction_angle: float | None = None  # rad
    consistency: float | None = None  # Pa s^power, in shear
    power: float | None = None
    grain_size: float | None = None  # m

    @property
    def law_name(self) -> str:
        return PRESET_LAWS[self.preset] if self.law is None else self.law

    @property
    def value_names(self) -> tuple[str, ...]:
        """Of the values that its law reads."""
        return COMMON_VALUES + LAWS[self.law_name]

    @property
    def _defaults(self) -> dict[str, float]:
        return LAW_DEFAULTS.get(self.law_name, {}) | PRESETS[self.preset]

    def value(self, name: str) -> float:
        given = getattr(self, name)
        return float(self._defaults[name] if given is None else given)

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
        return self.law_name == "neo_hookean"

    @property
    def flows(self) -> bool:
        """Whether particles from inside it come to the surface without a cut."""
        return self.law_name in ("granular", "viscoplastic")

    @property
    def yields(self) -> bool:
        """Whether its law has a flow of its own."""
        return self.flows or (self.law_name == "corotated" and self.value("yield_stress") < math.inf)

    @property
    def is_granular(self) -> bool:
        return self.law_name == "granular"

    def law_row(self, cell_head: float = 0.0) -> tuple[float, ...]:
        """A record of `laws.Law`. `cell_head` is gravity times the cell size, in m²/s²."""
        own = dict.fromkeys(LAW_VALUES, 0.0) | {name: self.value(name) for name in LAWS[self.law_name]}
        yield_shear = min(own["yield_stress"] / math.sqrt(3), 1e30)  # finite, so that no flow times it is zero
        kind = list(LAWS).index(self.law_name)
        if self.is_granular:
            density = self.value("density")
            cone = (granular.RESTING_COHESION * density * cell_head, granular.cone_slope(own["friction_angle"]))
            return kind, *cone, granular.inertial_scale(own["grain_size"], density), 0.0
        return kind, yield_shear, 0.0, own["consistency"], own["power"]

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
        self._check_law(key)

    def _check_law(self, key: str) -> None:
        law = self.law_name
        require_choice(f"{key}.law", law, LAWS)
        for name, (unit, low, high) in LAW_VALUES.items():
            given = getattr(self, name) is not None
            if name in LAWS[law]:
                if not given and name not in self._defaults:
                    raise InputError(
                        f"{key}.{name}{unit} is required: the {law} law needs it, and {self.preset} has none"
                    )
                if name == "friction_angle":
                    require_angle(f"{key}.{name}", self.value(name), low, high)
                require_within(f"{key}.{name}{unit}", self.value(name), low, high)
            elif given:
                readers = " or ".join(other for other, names in LAWS.items() if name in names)
                raise InputError(f"{key}.{name} would be ignored by the {law} law; remove it, or set law to {readers}")
        if law == "granular" and self.damage.model != "none":
            raise InputError(f"{key}.damage.model must be none: a granular material has no cohesion to lose")
        if law == "corotated" and self.value("poisson_ratio") < 0:
            raise InputError(f"{key}.poisson_ratio must not be negative: the corotated law would be unstable")
