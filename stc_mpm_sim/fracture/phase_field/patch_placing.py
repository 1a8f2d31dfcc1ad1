"""Keep a patch of voxels centred on where its tool works, in the undeformed body."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.frame import seen_by
from stc_mpm_sim.core.model import PHASE_FIELD, Blade, Model, State
from stc_mpm_sim.fracture.blade import edge_distance
from stc_mpm_sim.fracture.degradation import damage_law_of
from stc_mpm_sim.fracture.phase_field.lattice import Lattice, voxel_of
from stc_mpm_sim.geometry.distance import shape_distance

wp.set_module_options(KERNEL_OPTIONS)

ENGAGED = wp.constant(1.5)  # cells from an edge, or from a thick tool's surface


@wp.struct
class Follower:
    """The place of a patch of voxels that follows one tool."""

    rigid: int
    shape: wp.vec3i  # of the patch
    last_corner: wp.vec3i
    corner: wp.array[wp.vec3i]  # (worlds,)
    placed: wp.array[wp.bool]  # the tool has reached the body
    span: wp.array2d[wp.vec3i]  # (worlds, 2): the engaged voxels' greatest coordinates, and their least negated


@wp.func
def _distance_to_edges(model: Model, blades: wp.array2d[Blade], world: int, rigid: int, arm: wp.vec3) -> float:
    for index in range(blades.shape[1]):
        if blades[world, index].rigid == rigid:
            return edge_distance(model, blades[world, index], arm - blades[world, index].offset)
    return wp.inf


@wp.func
def _distance_to_tool(model: Model, world: int, rigid: int, arm: wp.vec3) -> float:
    """Return the distance in m to a knife's edge, or to the surface of any other tool."""
    distance = wp.min(
        _distance_to_edges(model, model.blades, world, rigid, arm),
        _distance_to_edges(model, model.resolved_blades, world, rigid, arm),
    )
    if wp.isfinite(distance):
        return distance
    for index in range(model.colliders.shape[1]):
        collider = model.colliders[world, index]
        if collider.rigid == rigid:
            surface = shape_distance(model.shapes[world, collider.shape], model.shape_samples, arm - collider.offset)
            distance = wp.min(distance, surface[3])
    return distance


@wp.kernel
def _span_engaged(model: Model, state: State, lattice: Lattice, follower: Follower) -> None:
    world, member = wp.tid()
    rigid = state.rigids[world, follower.rigid]
    arm = seen_by(rigid, state.position[world, lattice.first + member])
    if _distance_to_tool(model, world, follower.rigid, arm) < ENGAGED * model.cell_size:
        wp.atomic_max(follower.span, world, 0, voxel_of(lattice, member))
        wp.atomic_max(follower.span, world, 1, -voxel_of(lattice, member))


@wp.kernel
def _centre_patch(follower: Follower) -> None:
    """Centre a patch on the voxels that its tool engages. Once the tool leaves, the patch stays where it was."""
    world = wp.tid()
    high, low = follower.span[world, 0], -follower.span[world, 1]
    if high[0] >= low[0]:
        corner = (low + high + wp.vec3i(1) - follower.shape) / 2
        follower.corner[world] = wp.max(wp.min(corner, follower.last_corner), wp.vec3i())
        follower.placed[world] = True


@wp.kernel
def _mark_patch(model: Model, state: State, lattice: Lattice, follower: Follower, adds: bool) -> None:
    world, member = wp.tid()
    particle = lattice.first + member
    if damage_law_of(model, world, particle).kind != PHASE_FIELD:
        return
    at = voxel_of(lattice, member) - follower.corner[world]
    if follower.placed[world] and wp.min(at) >= 0 and wp.min(follower.shape - at) > 0:
        state.was_in_patch[world, particle] = True
        state.in_zone[world, particle] = True
    elif not adds:
        state.in_zone[world, particle] = False


@wp.kernel
def _mark_whole_body(model: Model, state: State, lattice: Lattice) -> None:
    world, member = wp.tid()
    if damage_law_of(model, world, lattice.first + member).kind == PHASE_FIELD:
        state.in_zone[world, lattice.first + member] = True


def place_patches(model: Model, state: State, lattice: Lattice, followers: list[Follower]) -> None:
    """Move each patch to its tool, and mark the particles in it. A body with no patches is marked whole."""
    threads = (len(state.time), len(lattice.place))
    if not followers:
        wp.launch(_mark_whole_body, threads, [model, state, lattice])
    for index, follower in enumerate(followers):
        follower.span.fill_(wp.vec3i(-(2**30)))
        wp.launch(_span_engaged, threads, [model, state, lattice, follower])
        wp.launch(_centre_patch, len(state.time), [follower])
        wp.launch(_mark_patch, threads, [model, state, lattice, follower, index > 0])
