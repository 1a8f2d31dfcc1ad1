"""A geometric stand-in for one cut through one body, over a batch of worlds.

The body is rigid and offers no resistance. A blade parts what its edge sweeps, and drags the body sideways.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.rigid.coupling import from_mujoco

wp.set_module_options(KERNEL_OPTIONS)

MARKED_ROWS = wp.constant(4.0)  # of particles on each side of the blade: enough to hold the pairs that measure coverage


@wp.struct
class SweptCut:
    spacing: float
    half_length: float  # of the blade
    clamped: wp.bool

    # (worlds,)
    start_position: wp.array[wp.vec3]
    start_rotation: wp.array[wp.quat]
    in_two: wp.array[wp.bool]
    engaged: wp.array[wp.bool]
    contact: wp.array[wp.vec3]  # the middle of the material that lies on the blade
    standoff: wp.array[float]  # of that point from the blade's plane

    # (worlds, particles)
    rest: wp.array2d[wp.vec3]
    position: wp.array2d[wp.vec3d]
    passed: wp.array2d[float]  # how far through it the edge has gone, from 0 to 1
    side: wp.array2d[wp.bool]


@wp.kernel
def restore_body(cut: SweptCut, chosen: wp.array[wp.bool]) -> None:
    world = wp.tid()
    if not chosen[world]:
        return
    cut.in_two[world] = False
    cut.engaged[world] = False
    start = wp.transform(cut.start_position[world], cut.start_rotation[world])
    for particle in range(cut.rest.shape[1]):
        cut.position[world, particle] = wp.vec3d(wp.transform_point(start, cut.rest[world, particle]))
        cut.passed[world, particle] = 0.0
        cut.side[world, particle] = False


@wp.func
def _seen_from_blade(cut: SweptCut, origin: wp.vec3, axes: wp.mat33, position: wp.vec3d) -> wp.vec2:
    """(rows of particles from the blade's plane, how far through the particle the edge is)."""
    local = (wp.vec3(position) - origin) @ axes
    depth = wp.where(wp.abs(local[0]) < cut.half_length, wp.clamp(local[2] / cut.spacing + 0.5, 0.0, 1.0), 0.0)
    return wp.vec2(local[1] / cut.spacing, depth)


@wp.func
def _drag(cut: SweptCut, world: int, origin: wp.vec3, axes: wp.mat33) -> None:
    """Keep the material on the blade where it was, and find what lies on it now."""
    normal = axes @ wp.vec3(0.0, 1.0, 0.0)
    push = wp.vec3()
    if cut.engaged[world] and not cut.clamped:
        push = (cut.standoff[world] - wp.dot(cut.contact[world] - origin, normal)) * wp.vec3(normal[0], normal[1], 0.0)
    total = wp.vec3d()
    touching = int(0)
    for particle in range(cut.rest.shape[1]):
        position = cut.position[world, particle] + wp.vec3d(push)
        cut.position[world, particle] = position
        seen = _seen_from_blade(cut, origin, axes, position)
        if wp.abs(seen[0]) < 1.0 and seen[1] > 0.0:
            total += position
            touching += 1
    cut.engaged[world] = touching > 0
    cut.contact[world] = wp.vec3(total) / float(wp.max(touching, 1))
    cut.standoff[world] = wp.dot(cut.contact[world] - origin, normal)


@wp.func
def _part(cut: SweptCut, world: int, origin: wp.vec3, axes: wp.mat33) -> None:
    particles = cut.rest.shape[1]
    uncut = int(0)
    on_one_side = int(0)
    for particle in range(particles):
        seen = _seen_from_blade(cut, origin, axes, cut.position[world, particle])
        if cut.passed[world, particle] == 0.0:
            cut.side[world, particle] = seen[0] > 0.0
        if wp.abs(seen[0]) < MARKED_ROWS:
            cut.passed[world, particle] = wp.max(cut.passed[world, particle], seen[1])
        if wp.abs(seen[0]) < 1.0 and cut.passed[world, particle] < 0.5:
            uncut += 1
        if cut.side[world, particle]:
            on_one_side += 1
    cut.in_two[world] = uncut == 0 and on_one_side > 0 and on_one_side < particles


@wp.kernel
def sweep_blade(cut: SweptCut, origins: wp.array[wp.vec3], rotations: wp.array[wp.quat]) -> None:
    """To the blade's new pose, as MuJoCo gives it."""
    world = wp.tid()
    axes = wp.quat_to_matrix(from_mujoco(rotations[world]))
    _drag(cut, world, origins[world], axes)
    if cut.engaged[world] and not cut.in_two[world]:
        _part(cut, world, origins[world], axes)
