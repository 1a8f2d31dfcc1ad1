"""A material as a task file gives it: a preset, and the values that differ from it."""

from dataclasses import MISSING, Field, dataclass, field
from typing import Annotated, Any

from stc_mpm_sim.core.constraints import OneOf, between, within
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.schema import forget_schemas
from stc_mpm_sim.materials.damage_config import DamageConfig
from stc_mpm_sim.materials.law import CommonValues, ConstitutiveLaw
from stc_mpm_sim.materials.registry import SHIPPED_LAWS

COMMON_VALUES = ("youngs_modulus", "poisson_ratio", "density", "toughness", "strength")
# `register_law` fills these: the laws by name, and the keys that any of them reads, with their types.
LAWS: dict[str, type[ConstitutiveLaw]] = {}
LAW_VALUES: dict[str, Any] = {}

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
class _CommonKeys:
    preset: Annotated[str, OneOf(PRESETS)] = "tofu"
    youngs_modulus: Annotated[float, within(100, 1e13, "Pa")] | None = None  # Pa
    poisson_ratio: (
        Annotated[float, between(-1, 0.5, "use 0.45 to 0.49 for a nearly incompressible material")] | None
    ) = None
    density: Annotated[float, within(10, 1e5, "kg/m³")] | None = None  # kg/m³
    toughness: Annotated[float, within(0, 1e9, "J/m²")] | None = None  # J/m²
    strength: Annotated[float, within(0, 1e11, "Pa")] | None = None  # Pa
    damage: DamageConfig = field(default_factory=DamageConfig)
    law: Annotated[str, OneOf(LAWS)] | None = None  # the preset's, if left out


@dataclass
class MaterialConfig(_CommonKeys):
    """A preset, and the values that differ from it. A law's own keys are for that law alone."""

    takes_keys_from = LAWS.values()  # each as a field, which is None unless it is given

    @property
    def law_name(self) -> str:
        return PRESET_LAWS[self.preset] if self.law is None else self.law

    @property
    def value_names(self) -> tuple[str, ...]:
        """Of the values that its law reads."""
        return *COMMON_VALUES, *LAWS[self.law_name].own_keys()

    def value(self, name: str) -> Any:
        """As it is given, or else the preset's, or else the law's default. MISSING if there is none."""
        if (value := getattr(self, name)) is None:
            value = PRESETS[self.preset].get(name, MISSING)
        if value is MISSING:
            value = _default(LAWS[self.law_name].own_keys()[name])
        return float(value) if type(value) is int and LAW_VALUES.get(name) is not int else value

    @property
    def constitutive_law(self) -> ConstitutiveLaw:
        """With this material's values."""
        law, values = LAWS[self.law_name], map(self.value, ("poisson_ratio", "density"))
        common = CommonValues(self.shear_modulus, self.bulk_modulus, *values, self.damage.model)
        return law(common=common, **{name: self.value(name) for name in law.own_keys()})

    @property
    def shear_modulus(self) -> float:
        return self.value("youngs_modulus") / (2 * (1 + self.value("poisson_ratio")))

    @property
    def bulk_modulus(self) -> float:
        return self.value("youngs_modulus") / (3 * (1 - 2 * self.value("poisson_ratio")))

    @property
    def wave_speed(self) -> float:
        """Of pressure waves, in m/s."""
        return (self.constitutive_law.wave_modulus() / self.value("density")) ** 0.5

    @property
    def flows(self) -> bool:
        """Whether particles from inside it come to the surface without a cut."""
        return LAWS[self.law_name].flows

    @property
    def is_granular(self) -> bool:
        return LAWS[self.law_name].granular

    def check(self, key: str) -> None:
        self.damage.check(f"{key}.damage")
        law = self.law_name
        for name in LAW_VALUES:
            if name in LAWS[law].own_keys():
                if self.value(name) is MISSING:
                    raise InputError(f"{key}.{name} is required: the {law} law needs it, and {self.preset} has none")
            elif getattr(self, name) is not None:
                readers = " or ".join(other.name for other in LAWS.values() if name in other.own_keys())
                raise InputError(f"{key}.{name} would be ignored by the {law} law; remove it, or set law to {readers}")
        self.constitutive_law.check(key)


def _default(key: Field) -> Any:
    return key.default if key.default_factory is MISSING else key.default_factory()


def register_law(law: type[ConstitutiveLaw]) -> None:
    """Let materials name a law, and take its keys."""
    if law.name in LAWS:
        raise InputError(f"there is a law named {law.name} already; give {law.__name__} another name")
    for name, key in law.own_keys().items():
        if name not in LAW_VALUES and name in {*dir(MaterialConfig), *_CommonKeys.__annotations__}:
            raise InputError(f"{law.__name__}.{name} needs another name, since every material has a {name}")
        if LAW_VALUES.get(name, key.type) != key.type:
            raise InputError(f"{law.__name__}.{name} needs another name, or the type that other laws give that key")
    LAWS[law.name] = law
    _declare_law_keys()


def unregister_law(law: type[ConstitutiveLaw]) -> None:
    del LAWS[law.name]
    _declare_law_keys()


def _declare_law_keys() -> None:
    """As fields of MaterialConfig, so that they are read, written and varied as any others are.

    The class is changed in place, since other configs name it in their annotations.
    """
    for name in (*LAW_VALUES, "__init__", "__repr__", "__eq__"):
        delattr(MaterialConfig, name)
    LAW_VALUES.clear()
    LAW_VALUES.update({name: key.type for law in LAWS.values() for name, key in law.own_keys().items()})
    MaterialConfig.__annotations__ = {name: kind | None for name, kind in LAW_VALUES.items()}
    for name in LAW_VALUES:
        setattr(MaterialConfig, name, None)
    dataclass(MaterialConfig)
    forget_schemas()


for _law in SHIPPED_LAWS:
    register_law(_law)
