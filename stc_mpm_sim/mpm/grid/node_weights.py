"""What each field block of a shared block has at each node: its centroid, and how much of it each edge has passed."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.core.grid import (
    BLOCK_NODES,
    BLOCKS,
    NONE,
    PAGES,
    FieldBlock,
    Grid,
    in_use,
    is_shared,
    own_blocks,
    own_slots,
    stencil_planes,
    take,
)
from stc_mpm_sim.core.model import GRID_FULL, Model, State, mass_of, stop_world
from stc_mpm_sim.fracture.blade import cut_bit, live_bit, most_passed, passed_share
from stc_mpm_sim.fracture.cohesive.segments import Edges
from stc_mpm_sim.mpm.grid.update import collect_tiles, field_block_nodes, lane_nodes, link_nodes
from stc_mpm_sim.mpm.p2g import Deposit
from stc_mpm_sim.mpm.stencil import nodes_of, octant_weights, scatter, spread_on_octant

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def page_of(field_block: FieldBlock, cut: int) -> int:
    """Return a cut's page of `Grid.passed`. A field block has one for each of its dividing cuts."""
    return field_block.first_page + int(wp.bit_count(field_block.dividing_cuts & (cut_bit(cut) - wp.uint64(1))))


@wp.func
def union_page(field_block: FieldBlock) -> int:
    """Return the page of the mass that any cut has passed, which a field block has if several cuts divide it."""
    return field_block.first_page + int(wp.bit_count(field_block.dividing_cuts))


@wp.func
def _page_count(dividing_cuts: wp.uint64) -> int:
    cuts = int(wp.bit_count(dividing_cuts))
    return wp.where(cuts > 1, cuts + 1, cuts)


@wp.func
def _prepare_field_block(state: State, grid: Grid, world: int, field_block: int) -> None:
    own = grid.field_blocks[field_block]
    dividing_cuts = wp.uint64(0)
    other = grid.first_field_block[own.block]
    while other != NONE:
        if grid.field_blocks[other].piece == own.piece:
            dividing_cuts |= grid.field_blocks[other].sides ^ own.sides
        other = grid.next_field_block[other]
    link = grid.first_link[field_block]
    while link != NONE:
        grid.tile_shared[link >> 3] = True
        link = grid.next_link[link]

    pages = _page_count(dividing_cuts)
    first = int(0)
    if pages > 0:
        first = take(grid, world, PAGES, pages)[0]
    grid.field_blocks[field_block].dividing_cuts = dividing_cuts
    grid.field_blocks[field_block].first_page = first
    if first == NONE:
        stop_world(state, world, GRID_FULL)
        pages = 0
    for page in range(first, first + pages):
        for node in range(BLOCK_NODES):
            grid.passed[page, node] = wp.vec2()


@wp.kernel
def prepare_field_blocks(model: Model, state: State, grid: Grid, stride: int) -> None:
    """Find the cuts that divide each field block's piece within its block, and give it a zeroed page for each."""
    first, lane = wp.tid()
    for index in range(first, in_use(grid, BLOCKS), stride):
        block = grid.block_order[index]
        world = grid.block_world[block]
        if state.fault[world] != 0 or not is_shared(grid, block):
            continue
        field_block, place = int(grid.first_field_block[block]), int(0)
        while field_block != NONE:
            if place % model.lanes == lane:
                _prepare_field_block(state, grid, world, field_block)
            field_block = grid.next_field_block[field_block]
            place += 1


@wp.func(inline=True)
def centroid_deposit(model: Model, state: State, grid: Grid, world: int, tile: int, particle: int) -> Deposit:
    """Return a particle's mass with its first moment, and add its thinness to its tile's."""
    at, mass = grid.anchor[world, particle], mass_of(model, world, particle)
    if model.splits:
        wp.atomic_add(grid.tile_mass, tile, mass)
        thinness = state.thinness[world, particle]
        if wp.trace(thinness) < 0.0:
            turn = wp.identity(3, float) + state.displacement_gradient[world, particle]
            wp.atomic_add(grid.tile_thinness, tile, turn * thinness * wp.transpose(turn) * mass)
    return Deposit(stencil_planes(at), at, wp.vec3(), wp.diag(wp.vec3(-mass)), mass)


@wp.kernel
def scatter_centroids(model: Model, state: State, grid: Grid) -> None:
    """Scatter the mass and its first moment in shared tiles, whose momentum is unused until the first P2G."""
    world = wp.tid()
    slots = own_slots(model, grid, world)
    for slot in range(slots[0], wp.where(state.fault[world] == 0, slots[1], 0)):
        particle = grid.order[world, slot]
        tile = grid.tile[world, particle]
        if grid.tile_shared[tile]:
            deposit = centroid_deposit(model, state, grid, world, tile, particle)
            if deposit.planes & ~grid.touched[tile] != 0:
                grid.touched[tile] = grid.touched[tile] | deposit.planes
            scatter(nodes_of(grid.momentum, tile), deposit.at, deposit.momentum, deposit.slope, deposit.mass)


@wp.func
def _just_gained(state: State, edges: Edges, world: int, particle: int, cut: int) -> float:
    for index in range(state.strokes.shape[1]):
        if live_bit(state.strokes[world, index]) == cut_bit(cut):
            return edges.gained[world, index, particle]
    return 0.0


@wp.func
def _nodes_across_cuts(grid: Grid, field_block: int) -> wp.uint64:
    """Return a mask of a block's nodes that the other fields of a field block's piece have reached."""
    own, nodes = grid.field_blocks[field_block], wp.uint64(0)
    other = wp.where(own.dividing_cuts == wp.uint64(0), NONE, grid.first_field_block[own.block])
    while other != NONE:
        if other != field_block and grid.field_blocks[other].piece == own.piece:
            nodes |= field_block_nodes(grid, other)
        other = grid.next_field_block[other]
    return nodes


@wp.func
def _reach_of(nodes: wp.uint64) -> tuple[wp.vec3, wp.vec3]:
    """Return the box outside which no particle has any weight at these nodes, in cells from their block's corner."""
    first_planes = wp.vec3ul(wp.uint64(0xFFFF), wp.uint64(0xF000F000F000F), wp.uint64(0x1111111111111111))
    low, high = wp.vec3(wp.inf), wp.vec3(-wp.inf)
    for axis in range(3):
        for plane in range(4):
            if nodes & (first_planes[axis] << wp.uint64(plane * (16 >> 2 * axis))) != wp.uint64(0):
                low[axis] = wp.min(low[axis], float(plane) - 1.5)
                high[axis] = float(plane) + 1.5
    return low, high


@wp.func
def _add_passed(
    model: Model, state: State, grid: Grid, edges: Edges, world: int, link: int, nodes: wp.uint64, lane: int
) -> None:
    """Add to the pages one tile's mass that each cut, and any cut, has passed, ever and just now.

    The sums are whole only at these `nodes`.
    """
    field_block = grid.field_blocks[grid.link_field_block[link]]
    corner = wp.vec3(wp.vec3i(link & 4, 2 * (link & 2), 4 * (link & 1)))
    low, high = _reach_of(nodes)
    order, anchors = grid.order[world], grid.anchor[world]
    for slot in range(grid.tile_start[link >> 3] + lane, grid.tile_end[link >> 3], model.lanes):
        particle = order[slot]
        at = anchors[particle] - corner
        if wp.min(wp.min(at - low, high - at)) <= 0.0:
            continue
        most = most_passed(state, world, particle, field_block.dividing_cuts)
        if most == 0.0:
            continue
        mass, weights = mass_of(model, world, particle), octant_weights(at)
        todo, page = wp.uint64(field_block.dividing_cuts), int(field_block.first_page)
        while page < field_block.first_page + _page_count(field_block.dividing_cuts):
            marks = wp.vec2(most, 0.0)
            if todo != wp.uint64(0):
                cut = lowest_bit(todo)
                marks = wp.vec2(
                    passed_share(state, world, cut, particle), _just_gained(state, edges, world, particle, cut)
                )
            spread_on_octant(grid.passed[page].ptr, weights, marks * mass)
            todo = without_lowest_bit(todo)
            page += 1


@wp.func
def _mean_thinness(grid: Grid, field_block: int) -> wp.mat33:
    total, mass = wp.mat33(), float(1.0e-30)
    link = grid.first_link[field_block]
    while link != NONE:
        nodes = float(wp.bit_count(link_nodes(grid, link)))
        total += grid.tile_thinness[link >> 3] * nodes
        mass += grid.tile_mass[link >> 3] * nodes
        link = grid.next_link[link]
    return total / mass


@wp.func
def _weigh_field_block(
    model: Model, state: State, grid: Grid, edges: Edges, world: int, field_block: int, lane: int
) -> None:
    nodes = field_block_nodes(grid, field_block)
    collect_tiles(model, grid, field_block, nodes & lane_nodes(model, lane), grid.moment)
    if lane == 0:
        grid.reached[field_block] = nodes
        if model.splits and nodes != wp.uint64(0):
            grid.thinness[field_block] = _mean_thinness(grid, field_block)
    divided = nodes & _nodes_across_cuts(grid, field_block)
    link = wp.where(divided == wp.uint64(0), NONE, grid.first_link[field_block])
    while link != NONE:
        if divided & link_nodes(grid, link) != wp.uint64(0):
            _add_passed(model, state, grid, edges, world, link, divided & link_nodes(grid, link), lane)
        link = grid.next_link[link]


@wp.kernel
def collect_weights(model: Model, state: State, grid: Grid, edges: Edges, stride: int) -> None:
    """Sum the scattered moments into `grid.moment`, which empties the tiles, and fill the pages of `grid.passed`."""
    first, lane = wp.tid()
    blocks = own_blocks(model, grid)
    for index in range(blocks[0] + first, blocks[1], stride):
        block = grid.block_order[index]
        world = grid.block_world[block]
        if state.fault[world] != 0:
            continue
        field_block = grid.first_field_block[block]
        while field_block != NONE:
            _weigh_field_block(model, state, grid, edges, world, field_block, lane)
            field_block = grid.next_field_block[field_block]
