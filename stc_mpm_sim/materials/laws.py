"""Dispatch to a particle's constitutive law."""

import warp as wp

from stc_mpm_sim.materials import brittle, corotated, granular, neo_hookean, viscoplastic
from stc_mpm_sim.materials.stretches import deviator, hencky_strain, isotropic, stretched_by

NEO_HOOKEAN, COROTATED, BRITTLE, GRANULAR, VISCOPLASTIC = (wp.constant(kind) for kind in range(5))  # as config.LAWS


@wp.struct
class Law:
    kind: int
    yield_shear: float  # Pa: √J₂ at which a corotated or viscoplastic material starts to flow
    cone_slope: float  # √J₂ over the pressure, at which a granular one does
    consistency: float  # Pa s^power
    power: float


@wp.struct
class Response:
    strain: wp.mat33  # the elastic F − I, after any flow
    stress: wp.mat33  # Kirchhoff's, in Pa, before any damage
    memory: float  # the law's one internal variable, which starts at zero; only the granular law has one
    dissipated: float  # J/m³ in this substep
    flowed: bool  # only then are `strain`, `memory` and `dissipated` read


@wp.func
def never_flows(law: Law) -> bool:
    """Whether it is elastic at any stress."""
    return law.kind == NEO_HOOKEAN or law.kind == BRITTLE or (law.kind == COROTATED and law.yield_shear >= 1.0e30)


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
        returned = granular.return_map(shear_stress, dilation, memory, bulk, law.cone_slope)
        relaxed, kept_dilation, gap = returned[0], returned[1], returned[2]
    elif law.kind == VISCOPLASTIC and shear_stress > law.yield_shear:
        excess = shear_stress - law.yield_shear
        relaxed = viscoplastic.relaxed_stress(excess, shear, law.consistency, law.power, substep) / shear_stress
    if relaxed == 0.0 and gap == memory:
        return Response(strain, brittle.kirchhoff_stress(trial, shear, bulk), memory, 0.0, False)
    change = isotropic((kept_dilation - dilation) * (1.0 / 3.0)) - distortion * relaxed
    stress = distortion * (2.0 * shear * (1.0 - relaxed)) + isotropic(bulk * kept_dilation)
    dissipated = shear_stress * shear_stress * relaxed * (1.0 - relaxed) / shear
    return Response(stretched_by(strain, change), stress, gap, dissipated, True)


@wp.func
def respond(law: Law, shear: float, bulk: float, strain: wp.mat33, memory: float, substep: float) -> Response:
    """To a trial elastic F − I, once per substep."""
    if law.kind == NEO_HOOKEAN:
        return Response(strain, neo_hookean.kirchhoff_stress(strain, shear, bulk), memory, 0.0, False)
    if law.kind == COROTATED:
        elastic, stress, slip = corotated.return_map(strain, shear, bulk, law.yield_shear)
        return Response(elastic, stress, memory, slip * law.yield_shear, slip > 0.0)
    return _respond_in_hencky_strain(law, shear, bulk, strain, memory, substep)


@wp.func
def elastic_energy(law: Law, shear: float, bulk: float, strain: wp.mat33) -> wp.vec2:
    """J/m³ of undamaged material: (ψ⁺ of distortion and expansion, ψ⁻ of volumetric compression)."""
    if law.kind == NEO_HOOKEAN:
        return neo_hookean.split_energy(strain, shear, bulk)
    if law.kind == COROTATED:
        return corotated.split_energy(strain, shear, bulk)
    return brittle.split_energy(hencky_strain(strain), shear, bulk)
