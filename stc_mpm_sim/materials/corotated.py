"""The fixed corotated solid, ψ = μ |F − R|² + λ/2 (J − 1)², with von Mises plasticity."""

import warp as wp

from stc_mpm_sim.materials.neo_hookean import volume_change
from stc_mpm_sim.materials.stretches import (
    MAX_ITERATIONS,
    deviator,
    isotropic,
    square_root,
    squared_stretch,
    stretched_by,
    symmetric_product,
)

YIELD_TOLERANCE = wp.constant(1.0e-4)  # of the yield stress
MAX_SLIP = wp.constant(0.05)  # in one iteration, so that the flow follows the stress as it turns


@wp.func(inline=True)
def return_map(trial: wp.mat33, shear: float, bulk: float, yield_shear: float) -> tuple[wp.mat33, wp.mat33, float]:
    """The elastic F − I, Kirchhoff's stress, and the plastic shear strain, by cutting planes. Flow keeps the volume."""
    strain, stress, slip = wp.mat33(trial), wp.mat33(), float(0.0)
    for _ in range(MAX_ITERATIONS):
        squared = squared_stretch(strain)
        stretch = square_root(squared)
        stress = (squared - stretch) * (2.0 * shear)
        distortion = deviator(stress)
        shear_stress = wp.sqrt(0.5 * wp.ddot(distortion, distortion))
        miss = wp.where(slip > 0.0, wp.abs(shear_stress - yield_shear), shear_stress - yield_shear)  # it may overshoot
        if not miss > YIELD_TOLERANCE * yield_shear + 1.0e-7 * shear:  # float32 resolves no less
            break
        direction = distortion * (0.5 / wp.max(shear_stress, 1.0e-12))  # Hencky strain per unit of shear strain
        tangent = isotropic(1.0) + squared * 2.0 - stretch  # 2V² − V: the stiffness along each axis, over 2μ
        stiffness = 2.0 * shear * wp.ddot(symmetric_product(direction, direction), tangent)
        step = (shear_stress - yield_shear) / wp.max(stiffness, 0.25 * shear)  # the law softens when crushed
        step = wp.min(step, MAX_SLIP)
        strain = stretched_by(strain, direction * -step)
        slip += step
    change = volume_change(trial)
    return strain, stress + isotropic((bulk - shear * (2.0 / 3.0)) * change * (1.0 + change)), slip


@wp.func
def split_energy(strain: wp.mat33, shear: float, bulk: float) -> wp.vec2:
    """J/m³: (of distortion and expansion, of volumetric compression)."""
    stretch, change = square_root(squared_stretch(strain)), volume_change(strain)
    distortion, trace = deviator(stretch), wp.trace(stretch)
    distortional = shear * wp.ddot(distortion, distortion)
    volumetric = shear * trace * trace * (1.0 / 3.0) + 0.5 * (bulk - shear * (2.0 / 3.0)) * change * change
    return wp.where(change > 0.0, wp.vec2(distortional + volumetric, 0.0), wp.vec2(distortional, volumetric))
