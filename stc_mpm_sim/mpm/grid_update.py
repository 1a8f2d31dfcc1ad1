"""Turn the tiles' momentum into velocity, block by block.

A thread owns the same nodes of a block in every sheet and tile, so nothing here needs an atomic. Node sets
are 64-bit masks, and only nodes that a particle has reached are visited.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.mpm.field_contact import clamped_layers, resolve_fields
from stc_mpm_sim.mpm.grid import BLOCKS, NONE, Grid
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
def sheet_nodes(grid: Grid, world: int, sheet: int) -> wp.uint64:
    """The nodes of a sheet that its particles have reached."""
    nodes = wp.uint64(0)
    link = grid.first_link[world, sheet]
    while link != NONE:
        nodes |= _link_nodes(grid, world, link)
        link = grid.next_link[world, link]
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
def distribute(grid: Grid, world: int, sheet: int, nodes: wp.uint64) -> None:
    link = grid.first_link[world, sheet]
    while link != NONE:
        todo = nodes & _link_nodes(grid, world, link)
        while todo != wp.uint64(0):
            node = lowest_bit(todo)
            grid.velocity[world, link >> 3, _tile_node(link, node)] = grid.field[world, sheet, node]
            todo = without_lowest_bit(todo)
        link = grid.next_link[world, link]


@wp.func
def _find_velocities(model: Model, grid: Grid, world: int, block: int, sheet: int, nodes: wp.uint64) -> None:
    if nodes == wp.uint64(0):
        return
    clamped = clamped_layers(model, grid, world, block, sheet)
    todo = wp.uint64(nodes)
    while todo != wp.uint64(0):
        node = lowest_bit(todo)
        total = grid.field[world, sheet, node]
        velocity = wp.vec3()
        if total[3] > 1.0e-30 and node & 3 >= clamped:
            velocity = wp.vec3(total[0], total[1], total[2]) / total[3] + model.gravity * model.substep
            velocity = wp.cw_mul(velocity, model.free_axes)
        grid.field[world, sheet, node] = wp.vec4(velocity[0], velocity[1], velocity[2], total[3])
        todo = without_lowest_bit(todo)


@wp.func
def join_leaders(grid: Grid, world: int, sheet: int, nodes: wp.uint64, sums: wp.array3d[wp.vec4]) -> None:
    """Add a sheet's sums to its leader's. Only a sheet with a contested cut can have another as its leader."""
    todo = wp.where(grid.sheets[world, sheet].contested == wp.uint64(0), wp.uint64(0), nodes)
    while todo != wp.uint64(0):
        node = lowest_bit(todo)
        leader = grid.leader[world, sheet, node]
        if leader != sheet:
            sums[world, leader, node] = sums[world, leader, node] + sums[world, sheet, node]
        todo = without_lowest_bit(todo)


@wp.func
def is_follower(grid: Grid, world: int, sheet: int, node: int) -> bool:
    reached = (grid.reached[world, sheet] >> wp.uint64(node)) & wp.uint64(1)
    if grid.sheets[world, sheet].contested == wp.uint64(0) or reached == wp.uint64(0):
        return False
    return grid.leader[world, sheet, node] != sheet


@wp.func
def _follow_leaders(grid: Grid, world: int, sheet: int, nodes: wp.uint64) -> None:
    todo = wp.where(grid.sheets[world, sheet].contested == wp.uint64(0), wp.uint64(0), nodes)
    while todo != wp.uint64(0):
        node = lowest_bit(todo)
        grid.field[world, sheet, node] = grid.field[world, grid.leader[world, sheet, node], node]
        todo = without_lowest_bit(todo)


@wp.func
def _update_shared_block(model: Model, grid: Grid, world: int, block: int, own: wp.uint64) -> None:
    """Sheets with one leader form one velocity field. Different fields meet only by ties and contact."""
    first = grid.first_sheet[world, block]
    meeting = wp.uint64(0)
    sheet = int(first)
    while sheet != NONE:  # a leader comes before its followers
        nodes = own & sheet_nodes(grid, world, sheet)
        if nodes != wp.uint64(0):  # most of a small piece's sheets are spare
            collect_tiles(grid, world, sheet, nodes, grid.field)
            join_leaders(grid, world, sheet, own & grid.reached[world, sheet], grid.field)
            meeting |= own & grid.reached[world, sheet]
        sheet = grid.next_sheet[world, sheet]

    sheet = first
    while sheet != NONE:
        _find_velocities(model, grid, world, block, sheet, own & sheet_nodes(grid, world, sheet))
        sheet = grid.next_sheet[world, sheet]
    while meeting != wp.uint64(0):
        resolve_fields(model, grid, world, block, lowest_bit(meeting))
        meeting = without_lowest_bit(meeting)

    sheet = first
    while sheet != NONE:
        _follow_leaders(grid, world, sheet, own & grid.reached[world, sheet])
        distribute(grid, world, sheet, own)
        sheet = grid.next_sheet[world, sheet]


@wp.func
def lane_nodes(model: Model, lane: int) -> wp.uint64:
    return wp.where(model.lanes == 1, ~wp.uint64(0), wp.uint64(1) << wp.uint64(lane))


@wp.kernel
def update_grid(model: Model, grid: Grid) -> None:
    world, index, lane = wp.tid()
    if index >= grid.used[world, BLOCKS]:
        return
    block = grid.block_order[world, index]
    first = grid.first_sheet[world, block]
    if first == NONE:
        return
    if grid.next_sheet[world, first] != NONE:
        _update_shared_block(model, grid, world, block, lane_nodes(model, lane))
        return
    nodes = sheet_nodes(grid, world, first) & lane_nodes(model, lane)
    collect_tiles(grid, world, first, nodes, grid.field)
    _find_velocities(model, grid, world, block, first, nodes)
    distribute(grid, world, first, nodes)
