"""Decide, at each node of a shared block, which sheets move as one.

Sheets of different bodies never do. Sheets of one body do unless a cut that has them on opposite sides has
reached the node. As the edge goes on, the tie between the two sides is released gradually: parting a whole
layer of nodes at once would put a sawtooth of the grid's pitch on the knife's force.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.fracture.blade import cut_bit, depth_in_outline, live_bit, passed_share
from stc_mpm_sim.fracture.edge import Edges
from stc_mpm_sim.mpm.grid import (
    BLOCK_NODES,
    NONE,
    Grid,
    Tie,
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

# Shares of a node's mass that the edge has passed. Under the quadratic spline, these are the edge at the node and
# three quarters of a cell past it. Any release ahead of the edge would weaken stiff food on a coarse grid.
RELEASE_START = wp.constant(0.5)
RELEASE_END = wp.constant(0.93)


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
        grid.ties[world, sheet, node] = Tie(~wp.uint32(0), 0.0)
    for page in range(first, first + pages):
        for node in range(BLOCK_NODES):
            grid.uncut[world, page, node] = wp.vec2()


@wp.func
def _scatter_uncut(grid: Grid, world: int, tile: int, at: wp.vec3, cut: int, marks: wp.vec2) -> None:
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
                    wp.atomic_add(
                        grid.uncut, world, page, node, marks * (weights[i, 0] * weights[j, 1] * weights[k, 2])
                    )


@wp.kernel
def _scatter_moments(model: Model, state: State, grid: Grid, edges: Edges) -> None:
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
        marks = wp.vec2(1.0 - passed_share(state, world, cut, particle), 0.0)
        for index in range(model.blades.shape[0]):
            if state.strokes[world, index].cut == cut + 1:
                marks[1] = edges.gained[world, index, particle]
        if marks[0] > 1.0e-3 or marks[1] > 0.0:
            _scatter_uncut(grid, world, tile, at, cut, marks * mass)
        todo = without_lowest_bit(todo)


@wp.func
def _slack(model: Model, world: int, body: int, release: float, progress: float) -> float:
    """The share of their relative velocity that two tied fields keep in each substep.

    The tie is a dashpot that flows only as the edge advances, by `progress` per binning. Scaled by the node's
    own elastic stiffness, that sheds the tie's force evenly as `release` goes from 0 to 1.
    """
    material = model.materials[world, body]
    crossing = model.cell_size * model.cell_size * material.density / material.shear  # s², of a shear wave
    relaxation = crossing * progress / (model.interval * (1.0 - release))
    return relaxation / (relaxation + model.substep)


@wp.func
def _split_cuts(
    model: Model, grid: Grid, world: int, block: int, node: int, body: int
) -> tuple[wp.uint32, wp.uint32, float]:
    """The cuts that part one body at a node; those of them that still tie it; and the slack of that tie."""
    contested = _contested_cuts(grid, world, block)
    split = wp.uint32(0)
    tied = wp.uint32(0)
    slack = float(0.0)
    todo = wp.uint64(contested)
    while todo != wp.uint64(0):
        cut = lowest_bit(todo)
        mass = float(1.0e-30)
        marks = wp.vec2()
        sheet = grid.first_sheet[world, block]
        while sheet != NONE:
            if sheet_body(grid, world, sheet) == body:
                marks += grid.uncut[world, _page(grid, world, sheet, contested, cut), node]
                mass += grid.moment[world, sheet, node][3]
            sheet = grid.next_sheet[world, sheet]
        release = (1.0 - marks[0] / mass - RELEASE_START) / (RELEASE_END - RELEASE_START)
        if release >= 1.0:
            split |= cut_bit(cut)
        elif release > 0.0 and marks[1] > 0.0:
            split |= cut_bit(cut)
            tied |= cut_bit(cut)
            slack = wp.max(slack, _slack(model, world, body, release, marks[1] / mass / (RELEASE_END - RELEASE_START)))
        todo = without_lowest_bit(todo)
    return split, tied, slack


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
def _choose_leaders(model: Model, grid: Grid, world: int, block: int, node: int) -> None:
    """A sheet follows the first sheet that it moves with."""
    first = grid.first_sheet[world, block]
    sheet = grid.next_sheet[world, first]
    while sheet != NONE:
        body = sheet_body(grid, world, sheet)
        split, tied, slack = _split_cuts(model, grid, world, block, node, body)
        grid.ties[world, sheet, node] = Tie(split & ~tied, slack)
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
        _choose_leaders(model, grid, world, block, node)
        grid.shielded[world, block, node] = _shielded_cuts(model, state, grid, world, block, node)
        nodes = without_lowest_bit(nodes)


def find_cut_faces(model: Model, state: State, grid: Grid, edges: Edges) -> None:
    wp.launch(_prepare_sheets, grid.sheet_keys.shape, [state, grid])
    wp.launch(_scatter_moments, grid.tile.shape, [model, state, grid, edges])
    wp.launch(_join_sheets, (*grid.block_keys.shape, model.lanes), [model, state, grid])
