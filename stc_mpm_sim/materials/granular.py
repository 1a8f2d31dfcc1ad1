"""Drucker–Prager sand with no cohesion and no dilation, after Klár et al. (2016): √J₂ ≤ slope × pressure.

Friction rises with the inertial number I = γ̇ d √(ρ/p), by the μ(I) law of Jop, Forterre and Pouliquen (2006). That is
what stops a thin, fast tongue of sand, which would otherwise run a third further than a measured one.
"""

import math

import warp as wp

from stc_mpm_sim.materials.stretches import deviator, isotropic

FRICTION_RISE, HALFWAY_NUMBER = wp.constant(0.26), 0.279  # μ₂ − μₛ and I₀: that paper's, for glass beads
# Of the weight of a layer one cell deep. A slope's outermost nodes lie in the air, where only cohesion can hold them,
# and without it they would pull its surface downhill for ever. It is lost as soon as the sand gives way.
RESTING_COHESION = 0.1
DAMPING = wp.constant(0.3)  # its bulk viscosity, over K × the substep


def cone_slope(friction_angle: float) -> float:
    """The cone that matches Mohr–Coulomb in plane strain. Klár's matches it in triaxial compression."""
    tangent = math.tan(friction_angle)
    return 3 * tangent / math.sqrt(9 + 12 * tangent**2)


def inertial_scale(grain_size: float, density: float) -> float:
    """I/I₀ is this times γ̇/√p."""
    return grain_size * math.sqrt(density) / HALFWAY_NUMBER


@wp.func
def added_friction(pressure: float, rate: float, scale: float) -> float:
    """μ(I) − μₛ, under a pressure above zero."""
    return FRICTION_RISE * rate * scale / (rate * scale + wp.sqrt(pressure))


@wp.func(inline=True)
def damped(stress: wp.mat33, affine: wp.mat33, bulk: float, substep: float) -> wp.mat33:
    """With a bulk viscosity between grains that press, without which a bed would ring for seconds."""
    pressure = wp.max(wp.trace(stress) * (-1.0 / 3.0), 0.0)
    return stress + isotropic(wp.clamp(DAMPING * bulk * substep * wp.trace(affine), -pressure, pressure))


@wp.func(inline=True)
def _relaxed_stress(excess: float, pressure: float, shear: float, scale: float, substep: float) -> float:
    """The part of a trial shear stress's `excess` over the cone that flows away in one backward Euler step, in Pa."""
    halfway = shear * substep * wp.sqrt(pressure) / wp.max(scale, 1.0e-7)  # what would flow away at I₀
    linear = halfway + FRICTION_RISE * pressure - excess
    root = wp.sqrt(linear * linear + 4.0 * excess * halfway)
    return wp.where(linear > 0.0, 2.0 * excess * halfway / wp.max(root + linear, 1.0e-20), 0.5 * (root - linear))


@wp.func(inline=True)
def return_map(
    trial: wp.mat33, gap: float, shear: float, bulk: float, cohesion: float, slope: float, scale: float, substep: float
) -> tuple[wp.mat33, wp.mat33, wp.vec3]:
    """The change to a trial Hencky strain, the stress, and (J/m³ dissipated, plastic shear strain, ln J with the gap).

    `gap` is the ln J by which the grains have drawn apart, and it must close before they press again. Without it sand
    would keep every expansion, and swell. There is no branch, so that a CPU can do several particles at once.
    """
    distortion, packing = deviator(trial), wp.trace(trial) + gap
    dilation = wp.min(packing, 0.0)
    shear_stress, pressure = shear * wp.sqrt(2.0 * wp.ddot(distortion, distortion)), -bulk * dilation
    excess = wp.max(shear_stress - slope * pressure, 0.0)
    # The cohesion at rest is gone once a substep relaxes twice as much.
    relaxed = wp.min(_relaxed_stress(excess, pressure, shear, scale, substep), 2.0 * wp.max(excess - cohesion, 0.0))
    share, slip = relaxed / wp.max(shear_stress, 1.0e-20), relaxed / shear
    change = isotropic((dilation - wp.trace(trial)) * (1.0 / 3.0)) - distortion * share
    stress = distortion * (2.0 * shear * (1.0 - share)) - isotropic(pressure)
    return change, stress, wp.vec3(wp.max(shear_stress - relaxed, 0.0) * slip, slip, packing)
