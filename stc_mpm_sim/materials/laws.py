"""Dispatch to a particle's constitutive law."""

import warp as wp

from stc_mpm_sim.materials import brittle, corotated, granular, neo_hookean, viscoplastic
from stc_mpm_sim.materials.stretches import deviator, hencky_strain, isotropic, stretched_by

NEO_HOOKEAN, COROTATED, BRITTLE, GRANULAR, VISCOPLASTIC = (wp.constant(kind) for kind in range(5))  # as config.LAWS


@wp.struct
class Law:
    kind: int
    yield_shear: float  # Pa: √J₂ at which it starts to flow under no pressure
    cone_slope: float  # the √J₂ that a unit of pressure adds, in a granular material
    consistency: float  # Pa s^power; or a granular material's `granular.inertial_scale`
    power: float


@wp.struct
class Response:
    strain: wp.mat33  # the elastic F − I, after any flow
    stress: wp.mat33  # Kirchhoff's, in Pa, before any damage
    memory: float  # the law's one internal variable, which starts at zero: sand's gap, or see mpm.packing
    dissipated: float  # J/m³ in this substep
    slip: float  # the plastic shear strain in this substep
    flowed: bool  # only then are `strain`, `memory` and `dissipated` read


@wp.func
def never_flows(law: Law) -> bool:
    """Whether it is elastic at any stress."""
    return law.kind == NEO_HOOKEAN or law.kind == BRITTLE or (law.kind == COROTATED and law.yield_shear >= 1.0e30)


@wp.func
def flow_stress(law: Law, pressure: float, rate: float) -> float:
    """The shear stress, in Pa, of steady simple shear at this pressure and rate, for a law that flows."""
    if law.kind == GRANULAR:
        return pressure * (law.cone_slope + granular.added_friction(pressure, rate, law.consistency))
    if law.kind == VISCOPLASTIC:
        return law.yield_shear + law.consistency * wp.pow(rate, law.power)
    return law.yield_shear


@wp.func
def _respond_in_hencky_strain(
    law: Law, shear: float, bulk: float, strain: wp.mat33, memory: float, substep: float
) -> Response:
    """Stress is linear in this strain, so a return map only shortens its deviator and sets its trace."""
    trial = hencky_strain(strain)
    distortion, dilation = deviator(trial), wp.trace(trial)
    shear_stress = shear * wp.sqrt(2.0 * wp.ddot(distortion, distortion))
    relaxed, kept_dilation, gap = 0.0, dilation, memory
    if law.kind == GRANULAR:
        packing = dilation + memory  # the gap must close before grains press again, or sand would swell as it is worked
        kept_dilation, gap = wp.min(packing, 0.0), wp.max(packing, 0.0)
        pressure = -bulk * kept_dilation
        excess = shear_stress - law.cone_slope * pressure
        if excess > law.yield_shear:  # a cohesion at rest, which is gone once a substep relaxes twice as much
            flowing = granular.relaxed_stress(excess, pressure, shear, law.consistency, substep)
            relaxed = wp.min(flowing, 2.0 * (excess - law.yield_shear)) / shear_stress
    elif law.kind == VISCOPLASTIC and shear_stress > law.yield_shear:
        excess = shear_stress - law.yield_shear
        relaxed = viscoplastic.relaxed_stress(excess, shear, law.consistency, law.power, substep) / shear_stress
    if relaxed == 0.0 and gap == memory:
        return Response(strain, brittle.kirchhoff_stress(trial, shear, bulk), memory, 0.0, 0.0, False)
    change = isotropic((kept_dilation - dilation) * (1.0 / 3.0)) - distortion * relaxed
    stress = distortion * (2.0 * shear * (1.0 - relaxed)) + isotropic(bulk * kept_dilation)
    slip = shear_stress * relaxed / shear
    return Response(stretched_by(strain, change), stress, gap, shear_stress * (1.0 - relaxed) * slip, slip, True)


@wp.func
def respond(law: Law, shear: float, bulk: float, strain: wp.mat33, memory: float, substep: float) -> Response:
    """To a trial elastic F − I, once per substep."""
    if law.kind == NEO_HOOKEAN:
        return Response(strain, neo_hookean.kirchhoff_stress(strain, shear, bulk), memory, 0.0, 0.0, False)
    if law.kind == COROTATED:
        elastic, stress, slip = corotated.return_map(strain, shear, bulk, law.yield_shear)
        return Response(elastic, stress, memory, slip * law.yield_shear, slip, slip > 0.0)
    return _respond_in_hencky_strain(law, shear, bulk, strain, memory, substep)


@wp.func
def elastic_energy(law: Law, shear: float, bulk: float, strain: wp.mat33) -> wp.vec2:
    """J/m³ of undamaged material: (ψ⁺ of distortion and expansion, ψ⁻ of volumetric compression)."""
    if law.kind == NEO_HOOKEAN:
        return neo_hookean.split_energy(strain, shear, bulk)
    if law.kind == COROTATED:
        return corotated.split_energy(strain, shear, bulk)
    return brittle.split_energy(hencky_strain(strain), shear, bulk)
