"""The geometry of one cut through one body, over a batch of worlds.

The body is rigid and offers no resistance. A blade parts what its edge sweeps, and drags the body sideways.
"""

import numpy as np
import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, element_type, records
from stc_mpm_sim.rigid.indexing import from_mujoco
from stc_mpm_sim.scene.layout import Layout

wp.set_module_options(KERNEL_OPTIONS)

MARKED_ROWS = wp.constant(4.0)  # of particles on each side of the blade: enough to hold the pairs that measure coverage


@wp.struct
class Start:
    position: wp.vec3
    rotation: wp.quat


@wp.struct
class Sweep:
    spacing: float
    half_length: float  # of the blade
    clamped: wp.bool
    starts: wp.array2d[Start]  # (worlds, 1): the body's pose at a reset

    # (worlds,)
    in_two: wp.array[wp.bool]
    engaged: wp.array[wp.bool]
    contact: wp.array[wp.vec3]  # the middle of the material that lies on the blade
    standoff: wp.array[float]  # of that point from the blade's plane

    # (worlds, particles)
    rest: wp.array2d[wp.vec3]
    position: wp.array2d[wp.vec3d]
    passed: wp.array2d[float]  # how far through it the edge has gone, from 0 to 1
    side: wp.array2d[wp.bool]


def allocate_sweep(layouts: list[Layout]) -> Sweep:
    """From a layout for each world, whose first body is cut by its first tool."""
    placed, knife = [layout.bodies[0] for layout in layouts], layouts[0].parts[0].knife
    assert knife
    cut = Sweep()
    cut.spacing, cut.half_length = layouts[0].config.spacing, knife.length / 2
    cut.clamped = placed[0].config.fixed_below is not None
    cut.starts = wp.array(records(Start, [[(body.position, body.rotation.as_quat())] for body in placed]), dtype=Start)
    cut.rest = wp.array(np.stack([body.filling.position for body in placed]), dtype=wp.vec3)
    for name in ("in_two", "engaged", "contact", "standoff"):
        setattr(cut, name, wp.zeros(len(placed), dtype=element_type(Sweep, name)))
    for name in ("position", "passed", "side"):
        setattr(cut, name, wp.zeros(cut.rest.shape, dtype=element_type(Sweep, name)))
    return cut


@wp.kernel
def restore_body(cut: Sweep, chosen: wp.array[wp.bool]) -> None:
    world = wp.tid()
    if not chosen[world]:
        return
    cut.in_two[world] = False
    cut.engaged[world] = False
    start = wp.transform(cut.starts[world, 0].position, cut.starts[world, 0].rotation)
    for particle in range(cut.rest.shape[1]):
        cut.position[world, particle] = wp.vec3d(wp.transform_point(start, cut.rest[world, particle]))
        cut.passed[world, particle] = 0.0
        cut.side[world, particle] = False


@wp.func
def _seen_from_blade(cut: Sweep, origin: wp.vec3, axes: wp.mat33, position: wp.vec3d) -> wp.vec2:
    """(rows of particles from the blade's plane, how far through the particle the edge is)."""
    local = (wp.vec3(position) - origin) @ axes
    depth = wp.where(wp.abs(local[0]) < cut.half_length, wp.clamp(local[2] / cut.spacing + 0.5, 0.0, 1.0), 0.0)
    return wp.vec2(local[1] / cut.spacing, depth)


@wp.func
def _drag(cut: Sweep, world: int, origin: wp.vec3, axes: wp.mat33) -> None:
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
def _part(cut: Sweep, world: int, origin: wp.vec3, axes: wp.mat33) -> None:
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
def sweep_blade(cut: Sweep, origins: wp.array[wp.vec3], rotations: wp.array[wp.quat]) -> None:
    """To the blade's new pose, as MuJoCo gives it."""
    world = wp.tid()
    axes = wp.quat_to_matrix(from_mujoco(rotations[world]))
    _drag(cut, world, origins[world], axes)
    if cut.engaged[world] and not cut.in_two[world]:
        _part(cut, world, origins[world], axes)
