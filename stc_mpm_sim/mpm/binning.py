"""Build the sparse grid around the particles."""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.mpm.grid import BLOCKS, NONE, SHEETS, TILES, Grid, Sheet, block_key, claim, sheet_key
from stc_mpm_sim.mpm.model import DIVERGED, GRID_FULL, Model, State, stop_world

wp.set_module_options(KERNEL_OPTIONS)


@wp.kernel
def _clear_tables(grid: Grid) -> None:
    world, slot = wp.tid()
    grid.sheet_keys[world, slot] = wp.int64(0)
    grid.first_link[world, slot] = NONE
    if slot < grid.block_keys.shape[1]:
        grid.block_keys[world, slot] = wp.int64(0)
        grid.first_sheet[world, slot] = NONE
    if slot < grid.tile_keys.shape[1]:
        grid.tile_keys[world, slot] = wp.int64(0)
        grid.touched[world, slot] = 0
        grid.tile_shared[world, slot] = False
        grid.tile_contested[world, slot] = False
    if slot < grid.used.shape[1]:
        grid.used[world, slot] = 0


@wp.func
def _claim_sheet(grid: Grid, world: int, coordinates: wp.vec3i, strand: Sheet) -> int:
    block, new_block = claim(grid.block_keys, world, block_key(coordinates))
    if block == NONE:
        return NONE
    if new_block:
        grid.block_order[world, wp.atomic_add(grid.used, world, BLOCKS, 1)] = block
    wanted = Sheet(strand.sides, wp.uint64(0), block, strand.piece, strand.body, 0)
    sheet, added = claim(grid.sheet_keys, world, sheet_key(wanted))
    if added:
        grid.sheets[world, sheet] = wanted
        grid.next_sheet[world, sheet] = wp.atomic_exch(grid.first_sheet, world, block, sheet)
        wp.atomic_add(grid.used, world, SHEETS, 1)
    return sheet


@wp.func
def _claim_tile(grid: Grid, world: int, corner: wp.vec3i, strand: Sheet) -> int:
    first = _claim_sheet(grid, world, corner, strand)
    if first == NONE:
        return NONE
    tile, added = claim(grid.tile_keys, world, wp.int64(first + 1))
    if not added:
        return tile
    wp.atomic_add(grid.used, world, TILES, 1)
    octant = int(0)
    while octant < 8:
        sheet = _claim_sheet(grid, world, corner + wp.vec3i(octant >> 2, (octant >> 1) & 1, octant & 1), strand)
        if sheet == NONE:
            return NONE
        link = 8 * tile + octant
        grid.link_sheet[world, link] = sheet
        grid.next_link[world, link] = wp.atomic_exch(grid.first_link, world, sheet, link)
        octant += 1
    return tile


@wp.kernel
def _bin_particles(model: Model, state: State, grid: Grid) -> None:
    world, particle = wp.tid()
    grid.tile[world, particle] = NONE
    if state.lost[world, particle] or state.fault[world] != 0:
        return
    cells = (state.position[world, particle] - model.origin) / wp.float64(model.cell_size)
    if not wp.isfinite(cells):
        stop_world(state, world, DIVERGED)
        return
    # Anchors land in [1.5, 5.5), one cell inside the [0.5, 6.5) that a tile's stencils cover.
    corner = wp.vec3i()
    for axis in range(3):
        corner[axis] = int(wp.floor((cells[axis] - wp.float64(1.5)) * wp.float64(0.25)))
    strand = Sheet()
    strand.sides = state.sides[world, particle]
    strand.piece = state.piece[world, particle]
    strand.body = int(model.body[world, particle])
    tile = _claim_tile(grid, world, corner, strand)
    if tile == NONE:
        stop_world(state, world, GRID_FULL)
    grid.tile[world, particle] = tile
    grid.anchor[world, particle] = wp.vec3(cells - wp.vec3d(corner * 4))
    grid.travel[world, particle] = wp.vec3()


def bin_particles(model: Model, state: State, grid: Grid) -> None:
    wp.launch(_clear_tables, grid.sheet_keys.shape, [grid])
    wp.launch(_bin_particles, grid.tile.shape, [model, state, grid])
