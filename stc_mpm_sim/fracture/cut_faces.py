"""Decide, at each node of a shared block, which sheets move as one.

Sheets of different bodies never do. Sheets of one body do unless a cut that has them on opposite sides has
run through the node, which is when its edge has passed enough of the node's mass.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.fracture.blade import cut_bit, depth_in_outline, live_bit, passed_share
from stc_mpm_sim.mpm.grid import (
    BLOCK_NODES,
    NONE,
    Grid,
    is_shared,
    node_coordinates,
    sheet_block,
    sheet_body,
    sheet_node,
    sheet_sides,
)
from stc_mpm_sim.mpm.grid_update import collect_tiles, lane_nodes, reached_nodes
from stc_mpm_sim.mpm.model import GRID_FULL, Model, State, mass_of, stop_world
from stc_mpm_sim.mpm.stencil import lowest_node, scatter, spline_weights
from stc_mpm_sim.mpm.transfers import touch_planes

wp.set_module_options(KERNEL_OPTIONS)

# The share of the quadratic spline that lies over a quarter cell to one side. So a node splits when the edge
# is a quarter cell past it. Splitting any earlier weakens stiff food on a coarse grid.
UNCUT_SHARE = wp.constant(0.5 - 0.75 * 0.25 + 0.25**3 / 3.0)


@wp.func
def _contested_cuts(grid: Grid, world: int, block: int) -> wp.uint32:
    return grid.sides_set[world, block] & grid.sides_clear[world, block]


@wp.func
def _page(grid: Grid, world: int, sheet: int, contested: wp.uint32, cut: int) -> int:
    """A sheet has one page of `Grid.uncut` for each cut that is contested in its block."""
    return grid.first_page[world, sheet] + int(wp.bit_count(contested & (cut_bit(cut) - wp.uint32(1))))


@wp.kernel
def _prepare_sheets(state: State, grid: Grid) -> None:
    world, sheet = wp.tid()
    if grid.sheet_keys[world, sheet] == wp.int64(0):
        return
    block = sheet_block(grid, world, sheet)
    if not is_shared(grid, world, block):
        return
    contested = _contested_cuts(grid, world, block)
    link = grid.first_link[world, sheet]
    while link != NONE:
        grid.tile_shared[world, link >> 3] = 1
        wp.atomic_or(grid.tile_cuts, world, link >> 3, contested)
        link = grid.next_link[world, link]
    pages = int(wp.bit_count(contested))
    first = wp.atomic_add(grid.page_count, world, pages)
    grid.first_page[world, sheet] = first
    if first + pages > grid.uncut.shape[1]:
        stop_world(state, world, GRID_FULL)
        pages = 0
    for node in range(BLOCK_NODES):
        grid.moment[world, sheet, node] = wp.vec4()
        grid.leader[world, sheet, node] = sheet
    for page in range(first, first + pages):
        for node in range(BLOCK_NODES):
            grid.uncut[world, page, node] = 0.0


@wp.func
def _scatter_uncut(grid: Grid, world: int, tile: int, at: wp.vec3, cut: int, mass: float) -> None:
    lowest = lowest_node(at)
    weights = spline_weights(at - wp.vec3(lowest))
    last_sheet, page = int(NONE), int(NONE)
    for k in range(3):
        for j in range(3):
            for i in range(3):
                sheet, node = sheet_node(grid, world, tile, lowest + wp.vec3i(i, j, k))
                if sheet != last_sheet:
                    contested = _contested_cuts(grid, world, sheet_block(grid, world, sheet))
                    held = contested & cut_bit(cut) != wp.uint32(0)
                    page = wp.where(held, _page(grid, world, sheet, contested, cut), NONE)
                    last_sheet = sheet
                if page != NONE:
                    wp.atomic_add(grid.uncut, world, page, node, mass * weights[i, 0] * weights[j, 1] * weights[k, 2])


@wp.kernel
def _scatter_moments(model: Model, state: State, grid: Grid) -> None:
    """Borrows the tiles, which are empty until the first substep."""
    world, particle = wp.tid()
    tile = grid.tile[world, particle]
    if tile == NONE or state.fault[world] != 0 or grid.tile_shared[world, tile] == 0:
        return
    at = grid.anchor[world, particle]
    mass = mass_of(model, world, particle)
    touch_planes(grid, world, tile, at)
    scatter(grid.momentum, world, tile, at, wp.vec3(), wp.diag(wp.vec3(-mass)), mass)

    todo = wp.uint64(grid.tile_cuts[world, tile])
    while todo != wp.uint64(0):
        cut = lowest_bit(todo)
        if state.passed[world, cut, particle] != wp.uint8(255):
            _scatter_uncut(grid, world, tile, at, cut, mass * (1.0 - passed_share(state, world, cut, particle)))
        todo = without_lowest_bit(todo)


@wp.func
def _split_cuts(grid: Grid, world: int, block: int, node: int, body: int) -> wp.uint32:
    """The cuts that have run through one body at a node."""
    contested = _contested_cuts(grid, world, block)
    split = wp.uint32(0)
    todo = wp.uint64(contested)
    while todo != wp.uint64(0):
        cut = lowest_bit(todo)
        holding = float(0.0)
        sheet = grid.first_sheet[world, block]
        while sheet != NONE:
            if sheet_body(grid, world, sheet) == body:
                uncut = grid.uncut[world, _page(grid, world, sheet, contested, cut), node]
                holding += uncut - UNCUT_SHARE * grid.moment[world, sheet, node][3]
            sheet = grid.next_sheet[world, sheet]
        if holding <= 0.0:
            split |= cut_bit(cut)
        todo = without_lowest_bit(todo)
    return split


@wp.func
def _shielded_cuts(model: Model, state: State, grid: Grid, world: int, block: int, node: int) -> wp.uint32:
    """Where a blade is between its cut's faces they press on it, and not on each other."""
    position = model.origin + wp.vec3d(node_coordinates(grid, world, block, node)) * wp.float64(model.cell_size)
    shielded = wp.uint32(0)
    for index in range(model.blades.shape[0]):
        blade = model.blades[index]
        rigid = state.rigids[world, blade.rigid]
        point = wp.quat_rotate_inv(rigid.rotation, wp.vec3(position - rigid.position)) - blade.offset
        covered = depth_in_outline(blade, point) > -2.0 * model.cell_size and point[2] < blade.height
        if covered and wp.abs(point[1]) < 2.0 * model.cell_size:
            shielded |= live_bit(state.strokes[world, index])
    return shielded


@wp.func
def _choose_leaders(grid: Grid, world: int, block: int, node: int) -> None:
    """A sheet follows the first sheet that it moves with."""
    first = grid.first_sheet[world, block]
    sheet = grid.next_sheet[world, first]
    while sheet != NONE:
        body = sheet_body(grid, world, sheet)
        split = _split_cuts(grid, world, block, node, body)
        leader = int(first)
        while leader != sheet:
            between = sheet_sides(grid, world, sheet) ^ sheet_sides(grid, world, leader)
            if sheet_body(grid, world, leader) == body and between & split == wp.uint32(0):
                break
            leader = grid.next_sheet[world, leader]
        grid.leader[world, sheet, node] = leader
        sheet = grid.next_sheet[world, sheet]

    sheet = first
    while sheet != NONE:
        leader = grid.leader[world, sheet, node]
        if leader != sheet:
            grid.moment[world, leader, node] = grid.moment[world, leader, node] + grid.moment[world, sheet, node]
        sheet = grid.next_sheet[world, sheet]


@wp.kernel
def _join_sheets(model: Model, state: State, grid: Grid) -> None:
    world, block, lane = wp.tid()
    if state.fault[world] != 0 or grid.first_sheet[world, block] == NONE:
        return
    shared = is_shared(grid, world, block)
    # Collecting also empties the tiles, so every block does it. A node with no mass yet stays split.
    nodes = reached_nodes(grid, world, block) & lane_nodes(model, lane)
    sheet = grid.first_sheet[world, block]
    while sheet != NONE:
        collect_tiles(grid, world, sheet, nodes, grid.moment)
        sheet = grid.next_sheet[world, sheet]
    while shared and nodes != wp.uint64(0):
        node = lowest_bit(nodes)
        _choose_leaders(grid, world, block, node)
        grid.shielded[world, block, node] = _shielded_cuts(model, state, grid, world, block, node)
        nodes = without_lowest_bit(nodes)


def find_cut_faces(model: Model, state: State, grid: Grid) -> None:
    wp.launch(_prepare_sheets, grid.sheet_keys.shape, [state, grid])
    wp.launch(_scatter_moments, grid.tile.shape, [model, state, grid])
    wp.launch(_join_sheets, (*grid.block_keys.shape, model.lanes), [model, state, grid])
