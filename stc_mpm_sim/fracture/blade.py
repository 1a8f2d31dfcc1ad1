"""A blade's geometry. Points are in its frame: x along the edge, y through the faces, z up to the spine.

The *outline* is everything that cuts: the edge, and the two ends, so that a short blade can slice and stab.
"""

import warp as wp

from stc_mpm_sim.mpm.model import Blade, Model, State, Stroke

# A particle remembers its route to the blade, since a blade is too thin for its distance field to tell.
BY_EDGE = wp.constant(wp.uint8(0))
BY_FLANK = wp.constant(wp.uint8(1))
BY_SPINE = wp.constant(wp.uint8(2))

TIE_BREAK = wp.constant(0.02)  # particle spacings


@wp.func
def side_of(model: Model, standoff: float) -> float:
    """±1. A row that lies in the blade's very plane goes wholly to the − side, and not wherever rounding sends it."""
    return wp.sign(standoff - TIE_BREAK * model.spacing)


@wp.func
def standoff_at(model: Model, y: float, radius: float) -> float:
    """Of a particle that is not being cut: its surface is one radius away, unless the blade is already nearer."""
    radius = wp.max(radius, 2.0 * TIE_BREAK * model.spacing)
    return wp.clamp(y, -radius, radius)


@wp.func
def depth_in_outline(blade: Blade, point: wp.vec3) -> float:
    """Negative ahead of the edge."""
    return wp.min(point[2], blade.half_length - wp.abs(point[0]))


@wp.func
def _taper(depth: float, bevel: float, spacing: float) -> wp.vec2:
    """(share of the full thickness, its slope), averaged over a particle so that no row jolts at the shoulder."""
    rounding = wp.clamp(depth - bevel + 0.5 * spacing, 0.0, spacing)
    share = wp.min(depth, bevel + 0.5 * spacing) - 0.5 * rounding * rounding / spacing
    return wp.vec2(share, 1.0 - rounding / spacing) / bevel


@wp.func
def flank_profile(model: Model, blade: Blade, point: wp.vec3) -> wp.vec3:
    """(slope along x, half the thickness, slope along z). The ends taper too, over five thicknesses."""
    edge = _taper(point[2], blade.bevel, model.spacing)
    end = _taper(blade.half_length - wp.abs(point[0]), wp.min(blade.bevel, 10.0 * blade.half_thickness), model.spacing)
    if end[1] == 0.0 or edge[0] <= end[0]:
        return wp.vec3(0.0, edge[0], edge[1]) * blade.half_thickness
    return wp.vec3(-wp.sign(point[0]) * end[1], end[0], 0.0) * blade.half_thickness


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
