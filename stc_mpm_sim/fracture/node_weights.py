"""What each sheet of a shared block has at each node: its centroid, and how much of it each edge has passed."""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.fracture.blade import cut_bit, live_bit, most_passed, passed_share
from stc_mpm_sim.fracture.edge import Edges
from stc_mpm_sim.mpm.grid import BLOCK_NODES, NONE, PAGES, Grid, Sheet, is_shared
from stc_mpm_sim.mpm.grid_update import collect_tiles, lane_nodes, sheet_nodes
from stc_mpm_sim.mpm.model import GRID_FULL, Model, State, mass_of, stop_world
from stc_mpm_sim.mpm.stencil import lowest_node, scatter, spline_weights
from stc_mpm_sim.mpm.transfers import touch_planes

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
def _prepare_sheets(state: State, grid: Grid) -> None:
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
        if contested != wp.uint64(0):
            grid.tile_contested[world, link >> 3] = True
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


Weights = wp.types.vector(27, float)
Nodes = wp.types.vector(27, int)


@wp.func
def _scatter_passed(
    state: State, grid: Grid, edges: Edges, world: int, particle: int, octant: wp.vec3i, mass: float
) -> None:
    """Straight to the sheet of one octant of the particle's tile."""
    link = 8 * grid.tile[world, particle] + 4 * octant[0] + 2 * octant[1] + octant[2]
    sheet = grid.sheets[world, grid.link_sheet[world, link]]
    most = most_passed(state, world, particle, sheet.contested)
    if most == 0.0:
        return

    at = grid.anchor[world, particle]
    spline = spline_weights(at - wp.vec3(lowest_node(at)))
    start = lowest_node(at) - octant * 4
    weights, nodes, count = Weights(), Nodes(), int(0)
    for i in range(wp.max(start[0], 0), wp.min(start[0] + 3, 4)):
        for j in range(wp.max(start[1], 0), wp.min(start[1] + 3, 4)):
            for k in range(wp.max(start[2], 0), wp.min(start[2] + 3, 4)):
                weights[count] = mass * spline[i - start[0], 0] * spline[j - start[1], 1] * spline[k - start[2], 2]
                nodes[count] = 16 * i + 4 * j + k
                count += 1

    todo = wp.uint64(sheet.contested)
    for page in range(sheet.first_page, sheet.first_page + _page_count(sheet.contested)):
        marks = wp.vec2(most, 0.0)
        if todo != wp.uint64(0):
            marks[0] = passed_share(state, world, lowest_bit(todo), particle)
            for index in range(state.strokes.shape[1]):
                if live_bit(state.strokes[world, index]) == cut_bit(lowest_bit(todo)):
                    marks[1] = edges.gained[world, index, particle]
        todo = without_lowest_bit(todo)
        for index in range(count):
            wp.atomic_add(grid.passed, world, page, nodes[index], marks * weights[index])


@wp.kernel
def _scatter_weights(model: Model, state: State, grid: Grid, edges: Edges) -> None:
    """The centroids borrow the tiles, which are empty until the first substep."""
    world, particle = wp.tid()
    tile = grid.tile[world, particle]
    if tile == NONE or state.fault[world] != 0 or not grid.tile_shared[world, tile]:
        return
    at = grid.anchor[world, particle]
    mass = mass_of(model, world, particle)
    touch_planes(grid, world, tile, at)
    scatter(grid.momentum, world, tile, at, wp.vec3(), wp.diag(wp.vec3(-mass)), mass)
    if not grid.tile_contested[world, tile]:
        return
    lowest = lowest_node(at)
    for x in range(lowest[0] >> 2, ((lowest[0] + 2) >> 2) + 1):
        for y in range(lowest[1] >> 2, ((lowest[1] + 2) >> 2) + 1):
            for z in range(lowest[2] >> 2, ((lowest[2] + 2) >> 2) + 1):
                _scatter_passed(state, grid, edges, world, particle, wp.vec3i(x, y, z), mass)


@wp.kernel
def _collect_centroids(model: Model, grid: Grid) -> None:
    """This also empties the tiles."""
    world, sheet, lane = wp.tid()
    if grid.sheet_keys[world, sheet] != wp.int64(0):
        nodes = sheet_nodes(grid, world, sheet)
        collect_tiles(grid, world, sheet, nodes & lane_nodes(model, lane), grid.moment)
        if lane == 0:
            grid.reached[world, sheet] = nodes


def weigh_nodes(model: Model, state: State, grid: Grid, edges: Edges) -> None:
    wp.launch(_prepare_sheets, grid.sheet_keys.shape, [state, grid])
    wp.launch(_scatter_weights, grid.tile.shape, [model, state, grid, edges])
    wp.launch(_collect_centroids, (*grid.sheet_keys.shape, model.lanes), [model, grid])
