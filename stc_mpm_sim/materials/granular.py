"""Drucker–Prager sand with no cohesion and no dilation, after Klár et al. (2016): √J₂ ≤ slope × pressure."""

import math

import warp as wp


def cone_slope(friction_angle: float) -> float:
    """The cone that matches Mohr–Coulomb in plane strain. Klár's matches it in triaxial compression."""
    tangent = math.tan(friction_angle)
    return 3 * tangent / math.sqrt(9 + 12 * tangent**2)


@wp.func
def return_map(shear_stress: float, dilation: float, gap: float, bulk: float, slope: float) -> wp.vec3:
    """(the share of the trial shear stress that flow relaxes, the elastic ln J, the new gap).

    `dilation` is the trial ln J. `gap` is the ln J by which the grains have drawn apart, and it must close before
    they press again. Without it sand would keep every expansion, and swell.
    """
    packing = dilation + gap
    if packing >= 0.0:
        return wp.vec3(1.0, 0.0, packing)
    limit = -slope * bulk * packing
    if shear_stress <= limit:
        return wp.vec3(0.0, packing, 0.0)
    return wp.vec3(1.0 - limit / shear_stress, packing, 0.0)
