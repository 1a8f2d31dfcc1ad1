"""Turn the tiles' momentum into velocity, block by block.

A thread owns the same nodes of a block in every sheet and tile, so nothing here needs an atomic. Node sets
are 64-bit masks, and only nodes that a particle has reached are visited.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.mpm.field_contact import is_clamped, resolve_fields
from stc_mpm_sim.mpm.grid import NONE, Grid
from stc_mpm_sim.mpm.model import Model

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def _link_nodes(grid: Grid, world: int, link: int) -> wp.uint64:
    """The nodes of one octant of a tile that its particles have reached."""
    touched = grid.touched[world, link >> 3]
    x = wp.uint64((touched >> (link & 4)) & 15)
    y = wp.uint64((touched >> (8 + 2 * (link & 2))) & 15)
    z = wp.uint64((touched >> (16 + 4 * (link & 1))) & 15)
    # Each product spreads four bits to that axis's stride: 16 nodes for x, 4 for y and 1 for z.
    x = ((x * wp.uint64(0x200040008001)) & wp.uint64(0x1000100010001)) * wp.uint64(0xFFFF)
    y = (((y & wp.uint64(7)) * wp.uint64(0x49)) & wp.uint64(0x111)) | ((y & wp.uint64(8)) << wp.uint64(9))
    return x & (y * wp.uint64(0xF000F000F000F)) & (z * wp.uint64(0x1111111111111111))


@wp.func
def _tile_node(link: int, node: int) -> int:
    corner = ((link & 4) << 6) | ((link & 2) << 4) | ((link & 1) << 2)
    return corner + (((node & 48) << 2) | ((node & 12) << 1) | (node & 3))


@wp.func
def reached_nodes(grid: Grid, world: int, block: int) -> wp.uint64:
    nodes = wp.uint64(0)
    sheet = grid.first_sheet[world, block]
    while sheet != NONE:
        link = grid.first_link[world, sheet]
        while link != NONE:
            nodes |= _link_nodes(grid, world, link)
            link = grid.next_link[world, link]
        sheet = grid.next_sheet[world, sheet]
    return nodes


@wp.func
def collect_tiles(grid: Grid, world: int, sheet: int, nodes: wp.uint64, sums: wp.array3d[wp.vec4]) -> None:
    """Move what was scattered on a sheet's tiles into `sums`, at these nodes."""
    todo = wp.uint64(nodes)
    while todo != wp.uint64(0):
        sums[world, sheet, lowest_bit(todo)] = wp.vec4()
        todo = without_lowest_bit(todo)
    link = grid.first_link[world, sheet]
    while link != NONE:
        todo = nodes & _link_nodes(grid, world, link)
        while todo != wp.uint64(0):
            node = lowest_bit(todo)
            source = _tile_node(link, node)
            sums[world, sheet, node] = sums[world, sheet, node] + grid.momentum[world, link >> 3, source]
            grid.momentum[world, link >> 3, source] = wp.vec4()
            todo = without_lowest_bit(todo)
        link = grid.next_link[world, link]


@wp.func
def _distribute(grid: Grid, world: int, sheet: int, nodes: wp.uint64) -> None:
    link = grid.first_link[world, sheet]
    while link != NONE:
        todo = nodes & _link_nodes(grid, world, link)
        while todo != wp.uint64(0):
            node = lowest_bit(todo)
            grid.velocity[world, link >> 3, _tile_node(link, node)] = grid.field[world, sheet, node]
            todo = without_lowest_bit(todo)
        link = grid.next_link[world, link]


@wp.func
def _find_velocity(model: Model, grid: Grid, world: int, block: int, sheet: int, node: int) -> None:
    total = grid.field[world, sheet, node]
    mass = total[3]
    velocity = wp.vec3()
    if mass > 1.0e-30 and not is_clamped(model, grid, world, block, sheet, node):
        velocity = wp.vec3(total[0], total[1], total[2]) / mass + model.gravity * model.substep
    grid.field[world, sheet, node] = wp.vec4(velocity[0], velocity[1], velocity[2], mass)


@wp.func
def _update_shared_node(model: Model, grid: Grid, world: int, block: int, node: int) -> None:
    """Sheets with one leader form one velocity field. Different fields meet only by contact."""
    first = grid.first_sheet[world, block]
    sheet = int(first)
    while sheet != NONE:
        leader = grid.leader[world, sheet, node]
        if leader != sheet:
            grid.field[world, leader, node] = grid.field[world, leader, node] + grid.field[world, sheet, node]
        sheet = grid.next_sheet[world, sheet]

    fields = int(0)
    sheet = first
    while sheet != NONE:
        if grid.leader[world, sheet, node] == sheet:
            _find_velocity(model, grid, world, block, sheet, node)
            fields += wp.where(grid.field[world, sheet, node][3] > 0.0, 1, 0)
        sheet = grid.next_sheet[world, sheet]
    if fields > 1:
        resolve_fields(model, grid, world, block, node)

    sheet = first
    while sheet != NONE:
        grid.field[world, sheet, node] = grid.field[world, grid.leader[world, sheet, node], node]
        sheet = grid.next_sheet[world, sheet]


@wp.func
def lane_nodes(model: Model, lane: int) -> wp.uint64:
    return wp.where(model.lanes == 1, ~wp.uint64(0), wp.uint64(1) << wp.uint64(lane))


@wp.kernel
def update_grid(model: Model, grid: Grid) -> None:
    world, block, lane = wp.tid()
    first = grid.first_sheet[world, block]
    if first == NONE:
        return
    nodes = reached_nodes(grid, world, block) & lane_nodes(model, lane)

    sheet = int(first)
    while sheet != NONE:
        collect_tiles(grid, world, sheet, nodes, grid.field)
        sheet = grid.next_sheet[world, sheet]

    shared = grid.next_sheet[world, first] != NONE
    todo = wp.uint64(nodes)
    while todo != wp.uint64(0):
        if shared:
            _update_shared_node(model, grid, world, block, lowest_bit(todo))
        else:
            _find_velocity(model, grid, world, block, first, lowest_bit(todo))
        todo = without_lowest_bit(todo)

    sheet = first
    while sheet != NONE:
        _distribute(grid, world, sheet, nodes)
        sheet = grid.next_sheet[world, sheet]
