"""A scene's materials as the solver's records."""

import math
from typing import Any

import numpy as np

from stc_mpm_sim.core.device import records
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.model import DamageLaw, Law, Material
from stc_mpm_sim.materials.config import MaterialConfig
from stc_mpm_sim.materials.damage_config import MODELS
from stc_mpm_sim.materials.dispatch import LawSet, floats_in
from stc_mpm_sim.materials.law import ConstitutiveLaw, FlowCurve
from stc_mpm_sim.scene.config import SceneConfig


def law_set(config: SceneConfig) -> LawSet:
    """In the order of their names, so that scenes with the same laws share their kernels."""
    materials = sorted(config.materials, key=lambda material: material.law_name)
    return LawSet(tuple(dict.fromkeys(material.constitutive_law.functions() for material in materials)))


def material_rows(config: SceneConfig, mixtures: np.ndarray) -> dict[str, np.ndarray]:
    """`mixtures` is (rows, materials), by volume. A row has the mean of their constants, and the law of most of it."""
    constants = mixtures @ np.array([_constants(material, config.inertia_scale) for material in config.materials])
    materials = [config.materials[index] for index in mixtures.argmax(axis=1)]
    cell_head = math.hypot(*config.gravity) * config.cell_size
    laws, in_scene = [material.constitutive_law for material in materials], law_set(config)
    return {
        "materials": records(Material, list(map(tuple, constants))),
        "laws": records(Law, [_traits(law, in_scene) for law in laws]),
        "law_parameters": np.stack([_parameters(law, cell_head, in_scene.parameter_floats) for law in laws]),
        "damage_laws": records(DamageLaw, [_damage_law(material, config.cell_size) for material in materials]),
    }


def _constants(material: MaterialConfig, mass_scale: float) -> tuple[float, ...]:
    density, toughness, strength = map(material.value, ("density", "toughness", "strength"))
    return material.shear_modulus, material.bulk_modulus, density * mass_scale, toughness, strength


def _traits(law: ConstitutiveLaw, in_scene: LawSet) -> tuple[Any, ...]:
    functions, curve = law.functions(), law.flow_curve()
    if law.granular and not floats_in(functions.state):
        raise InputError(f"the {law.name} law is granular, so its state must start with the gap between its grains")
    traits = (functions == in_scene.plain, curve is not None, law.flows, law.granular, law.liquid)
    return in_scene.laws.index(functions), *traits, *(curve or FlowCurve())


def _parameters(law: ConstitutiveLaw, cell_head: float, width: int) -> np.ndarray:
    """The floats of its struct, and then zeros up to the width of the scene's largest."""
    row, struct = np.zeros(width, np.float32), law.functions().parameters
    if size := floats_in(struct):
        row[:size] = records(struct, [law.parameters(cell_head)]).view(np.float32)
    return row


def _damage_law(material: MaterialConfig, cell_size: float) -> tuple[Any, ...]:
    damage = material.damage
    cells, residual, failure = (2, 1e-4, 0.9) if damage.model == "phase_field" else (1, 0.05, 0.75)

    def given(name: str, default: float) -> float:
        return default if getattr(damage, name) is None else float(getattr(damage, name))

    return (
        MODELS.index(damage.model or "none"),
        given("length", cells * cell_size),
        given("residual_stiffness", residual),
        given("failure_threshold", failure),
        given("critical_strain", max(material.value("strength") / material.value("youngs_modulus"), 1e-6)),
        damage.rate_limit,
        given("zone_radius", 1.5 * cell_size),
        given("zone_depth", 1.25 * cell_size),
        given("erosion_delay", 5e-4),
        _confinement(material),
        damage.retains,
    )


def _confinement(material: MaterialConfig) -> float:
    """Under a uniaxial compression σ, the pressure is σ/3 and ψ⁺ is that of a tension of σ √(2 (1 + ν) / 3)."""
    if (crushing := material.damage.compressive_strength) is None:
        return 0.0
    return 3 * max(math.sqrt(2 * (1 + material.value("poisson_ratio")) / 3) - material.value("strength") / crushing, 0)
