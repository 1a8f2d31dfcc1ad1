"""A blade's geometry. Points are in its frame: x along the edge, y through the faces, z up to the spine.

The *outline* is everything that cuts: the edge, and the two ends, so that a short blade can slice and stab.
"""

import warp as wp

from stc_mpm_sim.mpm.model import Blade, Model, State, Stroke

# A particle remembers its route to the blade, since a blade is too thin for its distance field to tell.
BY_EDGE = wp.constant(wp.uint8(0))
BY_FLANK = wp.constant(wp.uint8(1))
BY_SPINE = wp.constant(wp.uint8(2))


@wp.func
def depth_in_outline(blade: Blade, point: wp.vec3) -> float:
    """Negative ahead of the edge."""
    return wp.min(point[2], blade.half_length - wp.abs(point[0]))


@wp.func
def flank_profile(blade: Blade, point: wp.vec3) -> wp.vec3:
    """(slope along x, half the thickness, slope along z). The ends taper too, over five thicknesses."""
    end_bevel = wp.min(blade.bevel, 10.0 * blade.half_thickness)
    up_bevel = point[2] / blade.bevel
    up_end = (blade.half_length - wp.abs(point[0])) / end_bevel
    if wp.min(up_bevel, up_end) >= 1.0:
        return wp.vec3(0.0, blade.half_thickness, 0.0)
    if up_bevel <= up_end:
        return wp.vec3(0.0, up_bevel, 1.0 / blade.bevel) * blade.half_thickness
    return wp.vec3(-wp.sign(point[0]) / end_bevel, up_end, 0.0) * blade.half_thickness


@wp.func
def swept_share(model: Model, depth: float) -> float:
    """How much of a particle at this depth in the outline the edge has passed."""
    return wp.clamp(depth / model.spacing + 0.5, 0.0, 1.0)


@wp.func
def passed_share(state: State, world: int, cut: int, particle: int) -> float:
    return float(state.passed[world, cut, particle]) * (1.0 / 255.0)


@wp.func
def cut_bit(cut: int) -> wp.uint32:
    return wp.uint32(1) << wp.uint32(cut)


@wp.func
def live_bit(stroke: Stroke) -> wp.uint32:
    if stroke.live:
        return cut_bit(stroke.cut - 1)
    return wp.uint32(0)
