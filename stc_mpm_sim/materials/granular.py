"""Drucker–Prager sand with no cohesion and no dilation, after Klár et al. (2016): √J₂ ≤ slope × pressure.

Friction rises with the inertial number I = γ̇ d √(ρ/p), by the μ(I) law of Jop, Forterre and Pouliquen (2006). That is
what stops a thin, fast tongue of sand, which would otherwise run further on every finer grid.
"""

import math

import warp as wp

FRICTION_RISE, HALFWAY_NUMBER = wp.constant(0.26), 0.279  # μ₂ − μₛ and I₀: that paper's, for glass beads
# Of the weight of a layer one cell deep. A slope's outermost nodes lie in the air, where only cohesion can hold them,
# and without it they would pull its surface downhill for ever. It is lost as soon as the sand gives way.
RESTING_COHESION = 0.1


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


@wp.func
def relaxed_stress(excess: float, pressure: float, shear: float, scale: float, substep: float) -> float:
    """The part of a trial shear stress's `excess` over the cone that flows away in one backward Euler step, in Pa."""
    if scale == 0.0 or pressure == 0.0:
        return excess
    halfway = shear * substep * wp.sqrt(pressure) / scale  # what would flow away at I₀
    linear = halfway + FRICTION_RISE * pressure - excess
    root = wp.sqrt(linear * linear + 4.0 * excess * halfway)
    return wp.where(linear > 0.0, 2.0 * excess * halfway / (root + linear), 0.5 * (root - linear))
