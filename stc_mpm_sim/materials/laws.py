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
    dilation: float  # ln J, with any gap between grains
    flowed: bool  # if not, only `stress` is read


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


@wp.func(inline=True)
def return_sand(
    law: Law, shear: float, bulk: float, trial: wp.mat33, gap: float, substep: float
) -> tuple[wp.mat33, wp.mat33, wp.vec3]:
    """As `granular.return_map`."""
    change, stress, flow = granular.return_map(
        trial, gap, shear, bulk, law.yield_shear, law.cone_slope, law.consistency, substep
    )
    return change, stress, flow


@wp.func(inline=True)
def sand_response(strain: wp.mat33, stress: wp.mat33, flow: wp.vec3, gap: float) -> Response:
    """From what `return_sand` gave for this gap, and the F − I that followed."""
    opened = wp.max(flow[2], 0.0)
    return Response(strain, stress, opened, flow[0], flow[1], flow[2], flow[1] > 0.0 or opened != gap)


@wp.func(inline=True)
def _respond_in_hencky_strain(
    law: Law, shear: float, bulk: float, strain: wp.mat33, memory: float, substep: float
) -> Response:
    """Stress is linear in this strain, so a return map only shortens its deviator and sets its trace."""
    trial = hencky_strain(strain)
    if law.kind == GRANULAR:
        change, stress, flow = return_sand(law, shear, bulk, trial, memory, substep)
        return sand_response(stretched_by(strain, change), stress, flow, memory)
    distortion, dilation = deviator(trial), wp.trace(trial)
    shear_stress = shear * wp.sqrt(2.0 * wp.ddot(distortion, distortion))
    if law.kind != VISCOPLASTIC or not shear_stress > law.yield_shear:
        return Response(strain, brittle.kirchhoff_stress(trial, shear, bulk), memory, 0.0, 0.0, 0.0, False)
    relaxed = viscoplastic.relaxed_stress(shear_stress - law.yield_shear, shear, law.consistency, law.power, substep)
    share, slip = relaxed / shear_stress, relaxed / shear
    stress = distortion * (2.0 * shear * (1.0 - share)) + isotropic(bulk * dilation)
    dissipated = (shear_stress - relaxed) * slip
    return Response(stretched_by(strain, distortion * -share), stress, memory, dissipated, slip, dilation, True)


@wp.func(inline=True)
def respond(law: Law, shear: float, bulk: float, strain: wp.mat33, memory: float, substep: float) -> Response:
    """To a trial elastic F − I, once per substep."""
    if law.kind == NEO_HOOKEAN:
        return Response(strain, neo_hookean.kirchhoff_stress(strain, shear, bulk), memory, 0.0, 0.0, 0.0, False)
    if law.kind == COROTATED:
        elastic, stress, slip = corotated.return_map(strain, shear, bulk, law.yield_shear)
        if slip > 0.0:
            dilation = neo_hookean.volume_terms(neo_hookean.volume_change(strain))[0]
            return Response(elastic, stress, memory, slip * law.yield_shear, slip, dilation, True)
        return Response(strain, stress, memory, 0.0, 0.0, 0.0, False)
    return _respond_in_hencky_strain(law, shear, bulk, strain, memory, substep)


@wp.func
def elastic_energy(law: Law, shear: float, bulk: float, strain: wp.mat33) -> wp.vec2:
    """J/m³ of undamaged material: (ψ⁺ of distortion and expansion, ψ⁻ of volumetric compression)."""
    if law.kind == NEO_HOOKEAN:
        return neo_hookean.split_energy(strain, shear, bulk)
    if law.kind == COROTATED:
        return corotated.split_energy(strain, shear, bulk)
    return brittle.split_energy(hencky_strain(strain), shear, bulk)
