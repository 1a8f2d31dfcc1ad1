"""What each sheet of a shared block has at each node: its centroid, and how much of it each edge has passed."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.core.grid import (
    BLOCK_NODES,
    NONE,
    PAGES,
    Grid,
    Sheet,
    is_shared,
    own_blocks,
    own_slots,
    stencil_planes,
)
from stc_mpm_sim.core.model import GRID_FULL, Model, State, mass_of, stop_world
from stc_mpm_sim.fracture.blade import cut_bit, live_bit, most_passed, passed_share
from stc_mpm_sim.fracture.cohesive.edge import Edges
from stc_mpm_sim.mpm.grid.update import collect_tiles, lane_nodes, link_nodes, sheet_nodes
from stc_mpm_sim.mpm.stencil import nodes_of, octant_weights, scatter, spread_on_octant

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def page_of(sheet: Sheet, cut: int) -> int:
    """A sheet has one page of `Grid.passed` for each of its contested cuts."""
    return sheet.first_page + int(wp.bit_count(sheet.contested & (cut_bit(cut) - wp.uint64(1))))


@wp.func
def union_page(sheet: Sheet) -> int:
    """With several, it has one more, of the mass that any of them has passed."""
    return sheet.first_page + int(wp.bit_count(sheet.contested))


@wp.func
def _page_count(contested: wp.uint64) -> int:
    cuts = int(wp.bit_count(contested))
    return wp.where(cuts > 1, cuts + 1, cuts)


@wp.kernel
def prepare_sheets(state: State, grid: Grid) -> None:
    world, sheet = wp.tid()
    if grid.sheet_keys[world, sheet] == wp.int64(0):
        return
    own = grid.sheets[world, sheet]
    if not is_shared(grid, world, own.block):
        return
    contested = wp.uint64(0)
    other = grid.first_sheet[world, own.block]
    while other != NONE:
        if grid.sheets[world, other].piece == own.piece:
            contested |= grid.sheets[world, other].sides ^ own.sides
        other = grid.next_sheet[world, other]
    link = grid.first_link[world, sheet]
    while link != NONE:
        grid.tile_shared[world, link >> 3] = True
        link = grid.next_link[world, link]

    pages = _page_count(contested)
    first = wp.atomic_add(grid.used, world, PAGES, pages)
    grid.sheets[world, sheet].contested = contested
    grid.sheets[world, sheet].first_page = first
    if first + pages > grid.passed.shape[1]:
        stop_world(state, world, GRID_FULL)
        pages = 0
    for page in range(first, first + pages):
        for node in range(BLOCK_NODES):
            grid.passed[world, page, node] = wp.vec2()


@wp.kernel
def scatter_centroids(model: Model, state: State, grid: Grid, lanes: int) -> None:
    """They borrow the tiles, which are empty until the first substep."""
    world, lane = wp.tid()
    slots = own_slots(model, grid, world)
    for slot in range(slots[0] + lane, wp.where(state.fault[world] == 0, slots[1], 0), lanes):
        particle = grid.order[world, slot]
        tile = grid.tile[world, particle]
        if grid.tile_shared[world, tile]:
            at, mass = grid.anchor[world, particle], mass_of(model, world, particle)
            if stencil_planes(at) & ~grid.touched[world, tile] != 0:
                wp.atomic_or(grid.touched, world, tile, stencil_planes(at))
            scatter(nodes_of(grid.momentum, world, tile), at, wp.vec3(), wp.diag(wp.vec3(-mass)), mass)


@wp.func
def _just_gained(state: State, edges: Edges, world: int, particle: int, cut: int) -> float:
    for index in range(state.strokes.shape[1]):
        if live_bit(state.strokes[world, index]) == cut_bit(cut):
            return edges.gained[world, index, particle]
    return 0.0


@wp.func
def _add_passed(model: Model, state: State, grid: Grid, edges: Edges, world: int, link: int, lane: int) -> None:
    """To a sheet's pages: the mass of one tile that each cut has passed, ever and just now; and that any has."""
    sheet = grid.sheets[world, grid.link_sheet[world, link]]
    corner = wp.vec3(wp.vec3i(link & 4, 2 * (link & 2), 4 * (link & 1)))
    order, anchors = grid.order[world], grid.anchor[world]
    for slot in range(grid.tile_start[world, link >> 3] + lane, grid.tile_end[world, link >> 3], model.lanes):
        particle = order[slot]
        at = anchors[particle] - corner
        if at[0] >= 4.5 or at[1] >= 4.5 or at[2] >= 4.5 or at[0] <= -1.5 or at[1] <= -1.5 or at[2] <= -1.5:
            continue
        most = most_passed(state, world, particle, sheet.contested)
        if most == 0.0:
            continue
        mass, weights = mass_of(model, world, particle), octant_weights(at)
        todo, page = wp.uint64(sheet.contested), int(sheet.first_page)
        while page < sheet.first_page + _page_count(sheet.contested):
            marks = wp.vec2(most, 0.0)
            if todo != wp.uint64(0):
                cut = lowest_bit(todo)
                marks = wp.vec2(
                    passed_share(state, world, cut, particle), _just_gained(state, edges, world, particle, cut)
                )
            spread_on_octant(grid.passed[world, page].ptr, weights, marks * mass)
            todo = without_lowest_bit(todo)
            page += 1


@wp.func
def _weigh_sheet(model: Model, state: State, grid: Grid, edges: Edges, world: int, sheet: int, lane: int) -> None:
    nodes = sheet_nodes(grid, world, sheet)
    collect_tiles(model, grid, world, sheet, nodes & lane_nodes(model, lane), grid.moment)
    if lane == 0:
        grid.reached[world, sheet] = nodes
    link = wp.where(grid.sheets[world, sheet].contested == wp.uint64(0), NONE, grid.first_link[world, sheet])
    while link != NONE:
        if link_nodes(grid, world, link) != wp.uint64(0):
            _add_passed(model, state, grid, edges, world, link, lane)
        link = grid.next_link[world, link]


@wp.kernel
def collect_weights(model: Model, state: State, grid: Grid, edges: Edges, stride: int) -> None:
    """This also empties the tiles."""
    world, first, lane = wp.tid()
    blocks = own_blocks(model, grid, world)
    for index in range(blocks[0] + first, wp.where(state.fault[world] == 0, blocks[1], 0), stride):
        sheet = grid.first_sheet[world, grid.block_order[world, index]]
        while sheet != NONE:
            _weigh_sheet(model, state, grid, edges, world, sheet, lane)
            sheet = grid.next_sheet[world, sheet]
