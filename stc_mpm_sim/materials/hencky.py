"""Linear elasticity in the Hencky strain ε = ln V: ψ = μ |dev ε|² + K/2 (tr ε)².

Stress is linear in this strain, so a return map only shortens its deviator and sets its trace.
"""

import warp as wp

from stc_mpm_sim.materials.stretches import deviator, hencky_strain, isotropic


@wp.func
def kirchhoff_stress(hencky: wp.mat33, shear: float, bulk: float) -> wp.mat33:
    return hencky * (2.0 * shear) + isotropic((bulk - shear * (2.0 / 3.0)) * wp.trace(hencky))


@wp.func
def split_energy(grad_u: wp.mat33, shear: float, bulk: float) -> wp.vec2:
    """J/m³ from F − I, split as Amor et al. (2009) do: (of distortion and expansion, of volumetric compression)."""
    hencky = hencky_strain(grad_u)
    distortion = deviator(hencky)
    expansion, compression = wp.max(wp.trace(hencky), 0.0), wp.min(wp.trace(hencky), 0.0)
    opening = shear * wp.ddot(distortion, distortion) + 0.5 * bulk * expansion * expansion
    return wp.vec2(opening, 0.5 * bulk * compression * compression)
