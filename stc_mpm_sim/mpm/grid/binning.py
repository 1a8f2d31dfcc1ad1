"""Build the sparse grid around the particles, and sort them by tile."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.grid import (
    BLOCKS,
    FIELD_BLOCKS,
    NONE,
    SORTED,
    TILE_CELLS,
    TILE_NODES,
    TILES,
    FieldBlock,
    Grid,
    block_key,
    claim,
    field_block_key,
    in_use,
    take,
)
from stc_mpm_sim.core.model import DIVERGED, GRID_FULL, UNBINNED, Model, State, particle_count, sleep_stage, stop_world
from stc_mpm_sim.mpm.grid.load_balance import place_tile, share_work, tile_size

wp.set_module_options(KERNEL_OPTIONS)

_CLAIMED = wp.constant(-2)


@wp.kernel
def _clear_tables(grid: Grid, lanes: int) -> None:
    lane = wp.tid()
    for slot in range(lane, grid.room[FIELD_BLOCKS], lanes):
        grid.field_block_keys[slot] = wp.int64(0)
        grid.first_link[slot] = NONE
        grid.corner_tile[slot] = NONE
        grid.corner_particles[slot] = 0
    for slot in range(lane, grid.room[BLOCKS], lanes):
        grid.block_keys[slot] = wp.int64(0)
        grid.first_field_block[slot] = NONE
    for world in range(lane, grid.used.shape[0], lanes):
        for table in range(SORTED + 1):
            grid.used[world, table] = 0
    for table in range(lane, SORTED + 1, lanes):
        grid.taken[table] = 0


@wp.func
def _claim_field_block(grid: Grid, world: int, coordinates: wp.vec3i, field: FieldBlock) -> int:
    block, new_block = claim(grid.block_keys, block_key(world, coordinates))
    if block == NONE:
        return NONE
    if new_block:
        index = take(grid, world, BLOCKS, 1)[0]
        if index == NONE:
            return NONE
        grid.block_order[index] = block
        grid.block_world[block] = world
        grid.block_corner[block] = 4 * coordinates
    wanted = FieldBlock(field.sides, wp.uint64(0), block, field.piece, field.body, 0)
    field_block, added = claim(grid.field_block_keys, field_block_key(wanted))
    if added:
        if take(grid, world, FIELD_BLOCKS, 1)[0] == NONE:
            return NONE
        grid.field_blocks[field_block] = wanted
        grid.next_field_block[field_block] = wp.atomic_exch(grid.first_field_block, block, field_block)
    return field_block


@wp.func
def _claim_tile(grid: Grid, world: int, corner: wp.vec3i, field: FieldBlock) -> int:
    """Find or add a tile. Return the field block at its corner, since another thread may not yet have numbered it."""
    first = _claim_field_block(grid, world, corner, field)
    if first == NONE:
        return NONE
    if grid.corner_tile[first] != NONE or wp.atomic_cas(grid.corner_tile, first, NONE, _CLAIMED) != NONE:
        return first
    taken = take(grid, world, TILES, 1)
    tile = taken[0]
    if tile == NONE:
        return NONE
    grid.tile_world[tile] = world
    grid.tile_number[tile] = taken[1]
    grid.corner_tile[first] = tile
    grid.touched[tile] = 0
    grid.tile_shared[tile] = False
    grid.tile_thinness[tile] = wp.mat33()
    grid.tile_mass[tile] = 0.0
    octant = int(0)
    while octant < 8:
        field_block = _claim_field_block(
            grid, world, corner + wp.vec3i(octant >> 2, (octant >> 1) & 1, octant & 1), field
        )
        if field_block == NONE:
            return NONE
        link = 8 * tile + octant
        grid.link_field_block[link] = field_block
        grid.next_link[link] = wp.atomic_exch(grid.first_link, field_block, link)
        octant += 1
    return first


@wp.func
def _is_left_out(state: State, only: wp.array[wp.bool], world: int) -> bool:
    if only.shape[0] > 0 and not only[world]:
        return True
    return state.fault[world] != 0


@wp.kernel
def _bin_particles(model: Model, state: State, grid: Grid, only: wp.array[wp.bool], lanes: int) -> None:
    """Give each particle its tile.

    That is mostly the one of the particle before, or the one before that, and then needs no look in the tables.
    """
    world, lane = wp.tid()
    if _is_left_out(state, only, world):
        return
    positions, pieces, sides, lost = state.position[world], state.piece[world], state.sides[world], state.lost[world]
    tiles, anchors, travels = grid.tile[world], grid.anchor[world], grid.travel[world]
    origin, per_cell = wp.vec3d(model.origin), wp.float64(1.0) / wp.float64(model.cell_size)
    corner, field, field_block, run = wp.vec3d(), FieldBlock(), int(NONE), int(0)
    last_corner, last_field_block = wp.vec3d(), int(NONE)
    for particle in range(lane, particle_count(model, state, world), lanes):
        if lost[particle] or sleep_stage(model, state, world, pieces[particle]) == UNBINNED:
            tiles[particle] = NONE
            continue
        cells = (positions[particle] - origin) * per_cell
        # Anchors land in [1.5, 5.5), one cell inside the [0.5, 6.5) that a tile's stencils cover.
        own = wp.vec3d()
        for axis in range(3):
            own[axis] = wp.floor((cells[axis] - wp.float64(1.5)) * wp.float64(0.25))
        is_same_field = field_block != NONE and pieces[particle] == field.piece and sides[particle] == field.sides
        if not is_same_field or wp.length_sq(own - corner) != wp.float64(0.0):
            if run > 0:
                wp.atomic_add(grid.corner_particles, field_block, run)
            run = 0
            known = wp.where(
                is_same_field and wp.length_sq(own - last_corner) == wp.float64(0.0), last_field_block, NONE
            )
            last_corner = corner
            last_field_block = wp.where(is_same_field, field_block, NONE)
            corner = own
            field_block = known
            if known == NONE:
                if not wp.isfinite(cells):
                    stop_world(state, world, DIVERGED)
                    return
                field.sides = sides[particle]
                field.piece = pieces[particle]
                field.body = int(model.body[world, particle])
                field_block = _claim_tile(grid, world, wp.vec3i(own), field)
            if field_block == NONE:
                stop_world(state, world, GRID_FULL)
                return
        run += 1
        tiles[particle] = field_block
        anchors[particle] = wp.vec3(cells - own * wp.float64(4.0))
        travels[particle] = wp.vec3()
    if run > 0:
        wp.atomic_add(grid.corner_particles, field_block, run)


@wp.kernel
def _rank_worlds(model: Model, state: State, grid: Grid) -> None:
    """Give each world a run of ranks for its tiles. One that has stopped has none."""
    world = wp.tid()
    tiles = wp.where(state.fault[world] == 0, grid.used[world, TILES], 0)
    first = wp.atomic_add(grid.taken, SORTED, tiles)
    grid.shares[world, 0] = wp.vec2i(first, 0)
    grid.shares[world, model.workers] = wp.vec2i(first + tiles, 0)


@wp.kernel
def _place_tiles(state: State, grid: Grid, lanes: int) -> None:
    for tile in range(wp.tid(), in_use(grid, TILES), lanes):
        world = grid.tile_world[tile]
        if state.fault[world] == 0:
            start = wp.atomic_add(grid.used, world, SORTED, tile_size(grid, tile))
            place_tile(grid, tile, grid.shares[world, 0][0] + grid.tile_number[tile], start)
        else:
            grid.tile_start[tile] = 0
            grid.tile_end[tile] = 0


@wp.kernel
def _sort_particles(model: Model, state: State, grid: Grid, only: wp.array[wp.bool], lanes: int) -> None:
    world, lane = wp.tid()
    tiles, order, ends, numbers = grid.tile[world], grid.order[world], grid.tile_end, grid.corner_tile
    is_left_out = _is_left_out(state, only, world)
    for particle in range(lane, particle_count(model, state, world), lanes):
        if is_left_out:
            tiles[particle] = NONE
        elif tiles[particle] != NONE:
            tile = int(numbers[tiles[particle]])
            tiles[particle] = tile
            order[wp.atomic_add(ends, tile, 1)] = particle


@wp.kernel
def empty_stopped_tiles(model: Model, state: State, grid: Grid) -> None:
    """Clear what a world that stopped in mid-step has left on its tiles, which others may take next."""
    world, lane = wp.tid()
    end = wp.where(state.fault[world] == 0, 0, grid.shares[world, model.workers][0])
    for rank in range(grid.shares[world, 0][0], end):
        tile = grid.tile_order[rank]
        for node in range(lane, TILE_NODES, model.lanes):
            grid.momentum[tile, node] = wp.vec4()
            grid.velocity[tile, node] = wp.vec4()
        for cell in range(lane, wp.where(model.flows, TILE_CELLS, 0), model.lanes):
            grid.cell_sums[tile, cell] = wp.vec2()


def bin_particles(
    model: Model, state: State, grid: Grid, contacts: wp.array, only: wp.array | None, *, lanes: int, pool_lanes: int
) -> None:
    """Rebuild the grid's tables, and sort the particles. `contacts` is the last binning's `Contacts.count`.

    Given a (worlds,) mask, `only` those worlds get any tiles. `lanes` threads stride over each world's particles, and
    `pool_lanes` over a table.
    """
    worlds = len(state.time)
    wp.launch(_clear_tables, pool_lanes, [grid, pool_lanes])
    wp.launch(_bin_particles, (worlds, lanes), [model, state, grid, only, lanes])
    wp.launch(_rank_worlds, worlds, [model, state, grid])
    wp.launch(_place_tiles, pool_lanes, [state, grid, pool_lanes])
    wp.launch(share_work, worlds, [model, state, grid, contacts])
    wp.launch(_sort_particles, (worlds, lanes), [model, state, grid, only, lanes])
