"""Dispatch to a particle's constitutive law."""

import warp as wp

from stc_mpm_sim.materials.neo_hookean import kirchhoff_stress, split_energy

NEO_HOOKEAN = wp.constant(0)


@wp.struct
class Law:
    kind: int


@wp.struct
class Response:
    strain: wp.mat33  # the elastic F − I, after any flow
    stress: wp.mat33  # Kirchhoff's, in Pa, before any damage
    memory: float  # the law's one internal variable, which starts at zero
    dissipated: float  # J/m³ in this substep
    flowed: bool  # only then are `strain`, `memory` and `dissipated` read


@wp.func
def respond(law: Law, shear: float, bulk: float, strain: wp.mat33, memory: float, substep: float) -> Response:
    """To a trial elastic F − I, once per substep."""
    return Response(strain, kirchhoff_stress(strain, shear, bulk), memory, 0.0, False)


@wp.func
def elastic_energy(law: Law, shear: float, bulk: float, strain: wp.mat33) -> wp.vec2:
    """J/m³ of undamaged material: (ψ⁺ of distortion and expansion, ψ⁻ of volumetric compression)."""
    return split_energy(strain, shear, bulk)
