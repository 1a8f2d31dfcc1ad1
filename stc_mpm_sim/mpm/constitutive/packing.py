"""Keep a liquid's volume true, by checking it against how closely its particles are really packed.

A particle's J sums the divergence that the grid shows it, and small errors add up, above all at walls. Gravity favours
those that lose volume. So where particles fill more room than there is, they are told to swell. Where they fill less,
there may be a free surface, and nothing is done.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.frame import seen_by
from stc_mpm_sim.core.grid import NONE, TILE_NODES, Grid, node_coordinates, own_slots, tile_position
from stc_mpm_sim.core.model import Model, State, law_of
from stc_mpm_sim.core.shape import Shape
from stc_mpm_sim.geometry.distance import shape_distance
from stc_mpm_sim.materials.stretches import volume_change
from stc_mpm_sim.mpm.stencil import gather, nodes_of, spline

wp.set_module_options(KERNEL_OPTIONS)

PERIOD = wp.constant(0.02)  # s between checks
RECOVERY = wp.constant(0.1)  # s in which an excess falls by 1/e: several checks, and slower than sound crosses a bowl


@wp.func
def _is_due(model: Model, state: State, world: int) -> bool:
    return state.fault[world] == 0 and float(state.time[world] % wp.float64(PERIOD)) < model.interval


@wp.func
def _share_beyond(distance: float) -> float:
    """Return the share of a node's quadratic spline that lies beyond a plane so many cells away."""
    reach = wp.min(wp.abs(distance), 1.5)
    outer = 1.5 - reach
    share = wp.where(reach < 0.5, 0.5 - reach * (0.75 - reach * reach * (1.0 / 3.0)), outer * outer * outer / 6.0)
    return wp.where(distance > 0.0, share, 1.0 - share)


@wp.func
def _solid_share(model: Model, shape: Shape, point: wp.vec3, surface: wp.vec4) -> float:
    """Return the share of a node's spline inside a shape. `surface` is the shape's (normal, distance) at the node."""
    cell = float(model.cell_size)
    if shape.half_space:
        return _share_beyond(surface[3] / cell)
    # The mean distance over a tetrahedron as wide as the spline allows for curvature.
    near = float(0.0)
    for corner in range(4):
        x, y = float(2 * (corner & 1) - 1), float((corner & 2) - 1)
        near += 0.25 * shape_distance(shape, model.shape_samples, point + wp.vec3(x, y, x * y) * (0.5 * cell))[3]
    # A probe one cell under the surface finds a thin shape's far side.
    probe = surface[3] + cell
    far = probe - shape_distance(shape, model.shape_samples, point - surface[0:3] * probe)[3]
    return wp.max(_share_beyond(near / cell) - _share_beyond(far / cell), 0.0)


@wp.func
def _colliders_near_tile(model: Model, state: State, world: int, corner: wp.vec3i) -> wp.uint64:
    """Return a mask of the colliders that may reach the spline of a tile's node, by their numbers modulo 64."""
    middle = model.origin + wp.vec3d(wp.vec3(corner) + wp.vec3(3.5)) * wp.float64(model.cell_size)
    reach, near = (3.5 * wp.sqrt(3.0) + 1.5) * model.cell_size, wp.uint64(0)
    for index in range(model.colliders.shape[1]):
        collider = model.colliders[world, index]
        rigid, shape = state.rigids[world, collider.rigid], model.shapes[world, collider.shape]
        point = seen_by(rigid, middle) - collider.offset
        beyond = wp.length(point) - shape.radius  # a mesh's own distance may overstate how far it is
        if shape.half_space:
            beyond = shape_distance(shape, model.shape_samples, point)[3]
        if beyond < reach:
            near |= wp.uint64(1) << wp.uint64(index & 63)
    return near


@wp.func
def _room_at(model: Model, state: State, world: int, position: wp.vec3d, near: wp.uint64) -> float:
    """Return the share of a node's spline that none of the tools or walls that are `near` takes.

    Of those that face one way, the nearest counts.
    """
    facing_up, facing_down = wp.vec3(), wp.vec3()  # along each axis
    for index in range(model.colliders.shape[1]):
        if (near >> wp.uint64(index & 63)) & wp.uint64(1) == wp.uint64(0):
            continue
        collider = model.colliders[world, index]
        rigid, shape = state.rigids[world, collider.rigid], model.shapes[world, collider.shape]
        point = seen_by(rigid, position) - collider.offset
        surface = shape_distance(shape, model.shape_samples, point)
        if surface[3] < 1.5 * model.cell_size:
            normal = wp.quat_rotate(rigid.rotation, surface[0:3])
            axis = int(wp.argmax(wp.abs(normal)))
            share = _solid_share(model, shape, point, surface) * model.free_axes[axis]
            if normal[axis] > 0.0:
                facing_up[axis] = wp.max(facing_up[axis], share)
            else:
                facing_down[axis] = wp.max(facing_down[axis], share)
    room = wp.max(wp.vec3(1.0) - facing_up - facing_down, wp.vec3())
    return room[0] * room[1] * room[2]


@wp.func
def _slab_share(model: Model, world: int, body: int, position: wp.vec3d) -> float:
    """Return the share of a node's spline between the two faces of a body in plane strain, or else one."""
    if model.free_axes[1] > 0.0:
        return 1.0
    start = model.bodies[world, body]
    half = wp.dot(wp.abs(wp.quat_to_matrix(start.rotation)[1]), model.shapes[world, body].half_size)
    rows = wp.rint(2.0 * half / model.spacing)
    offset, pitch = (
        (float(position[1] - start.position[1]) + half) / model.cell_size,
        2.0 * half / (rows * model.cell_size),
    )
    share = float(0.0)
    for row in range(int(rows)):  # not an integral, which is 1% less than the particles of a thin slab give
        share += pitch * spline(offset - (float(row) + 0.5) * pitch)
    return share


@wp.func
def _greatest_density(model: Model, world: int, body: int) -> float:
    """Return the greatest density of a body and its regions in kg/m³, so that mass never overstates volume."""
    start, density = model.bodies[world, body], float(model.materials[world, body].density)
    for region in range(start.first_region, start.first_region + start.regions):
        density = wp.max(density, model.materials[world, model.regions[world, region].material].density)
    return density


@wp.kernel
def _measure_nodes(model: Model, state: State, grid: Grid, stride: int) -> None:
    """Turn the tiles' spent velocities into the shares of each node that are filled, that are free, and that exist."""
    world, first, lane = wp.tid()
    if not _is_due(model, state, world):
        return
    for rank in range(grid.shares[world, model.worker][0] + first, grid.shares[world, model.worker + 1][0], stride):
        tile = grid.tile_order[rank]
        field_block, planes = (
            grid.field_blocks[grid.link_field_block[8 * tile]],
            grid.touched[tile],
        )
        corner = node_coordinates(grid, field_block.block, 0)
        near = _colliders_near_tile(model, state, world, corner)
        full = _greatest_density(model, world, field_block.body) * model.cell_size * model.cell_size * model.cell_size
        for node in range(lane, TILE_NODES, model.lanes):
            at = wp.vec3i(node >> 6, (node >> 3) & 7, node & 7)
            if (planes >> at[0]) & (planes >> (8 + at[1])) & (planes >> (16 + at[2])) & 1 != 0:
                position = model.origin + wp.vec3d(corner + at) * wp.float64(model.cell_size)
                slab, filled = (
                    _slab_share(model, world, field_block.body, position),
                    grid.velocity[tile, node][3] / full,
                )
                room = slab * _room_at(model, state, world, position, near)
                grid.velocity[tile, node] = wp.vec4(filled, room, slab, 0.0)


@wp.kernel
def _set_swelling(model: Model, state: State, grid: Grid, lanes: int) -> None:
    world, lane = wp.tid()
    if not _is_due(model, state, world):
        return
    slots = own_slots(model, grid, world)
    for slot in range(slots[0] + lane, slots[1], lanes):
        particle = grid.order[world, slot]
        tile = grid.tile[world, particle]
        if tile == NONE or not law_of(model, world, particle).liquid:
            continue
        last_step = state.velocity[world, particle] * (model.substep / model.cell_size)  # since it gave its mass
        shares, _ = gather(nodes_of(grid.velocity, tile), tile_position(model, grid, world, particle) - last_step)
        excess = shares[0] * (1.0 + volume_change(state.displacement_gradient[world, particle])) - shares[1]
        state.swelling[world, particle] = wp.max(excess, 0.0) / (wp.max(shares[2], 0.1) * RECOVERY)


def check_packing(model: Model, state: State, grid: Grid, *, lanes: int, stride: int) -> None:
    """Give each particle of liquid its `swelling`, in 1/s, after the last G2P on a grid."""
    worlds = len(state.time)
    wp.launch(_measure_nodes, (worlds, stride, model.lanes), [model, state, grid, stride])
    wp.launch(_set_swelling, (worlds, lanes), [model, state, grid, lanes])
