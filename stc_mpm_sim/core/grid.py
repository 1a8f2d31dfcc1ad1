"""The sparse grid. It is scratch: every binning rebuilds it from the particles.

A *block* is 4³ nodes. A *velocity field* is all the particles of one piece that are on the same side of every cut.
A *field block* is one velocity field's values on one block. A *tile* is 8³ nodes, so 2³ blocks, and is private to the
particles of one velocity field that were binned into its middle.

Particles read and write only their tile, at fixed strides, and know nothing of cuts. The grid update sums
tiles into field blocks, joins the field blocks that no cut separates, and writes velocities back. A tile's spare layer
of nodes lets a particle travel one cell between binnings.

Blocks and field blocks live in hash tables, and an entry's slot is its index into the arrays below. Tiles are
numbered as the particles claim them.
"""

import numpy as np
import warp as wp

from stc_mpm_sim.core.device import element_type, host, sparse_zeros
from stc_mpm_sim.core.model import MAX_TOOLS, Model

BLOCK_NODES = wp.constant(64)
TILE_NODES = wp.constant(512)
TILE_CELLS = wp.constant(64)  # that its particles are binned into
BLOCK_RANGE = wp.constant(1 << 19)  # block coordinates are within ± this
NONE = wp.constant(-1)


# Columns of Grid.used
BLOCKS, FIELD_BLOCKS, TILES, PAGES, PAIRS, SORTED = (wp.constant(column) for column in range(6))
# Of each table; the last column counts particles. Pages grow as field blocks × cuts, so they have the most to spare.
ENTRIES_PER_TILE = np.array([2, 3, 1, 16, 128])


@wp.struct
class FieldBlock:
    sides: wp.uint64
    dividing_cuts: wp.uint64  # the cuts that its piece is on both sides of in this block
    block: int
    piece: int
    body: int
    first_page: int


@wp.struct
class FieldPair:
    """Two velocity fields at one node, which are either tied or may touch."""

    next: int  # at this node
    a: int
    b: int
    normal: wp.vec3  # from a to b; zero for a tie
    give: float  # the speed at which faces may close; or the share of their relative velocity that a tie leaves


@wp.struct
class Grid:
    # (worlds, particles)
    tile: wp.array2d[int]  # NONE for a particle that takes no part
    anchor: wp.array2d[wp.vec3]  # where it was binned, in cells from its tile's corner
    travel: wp.array2d[wp.vec3]  # metres since then
    order: wp.array2d[int]  # the particles, sorted by tile; an index into this is a *slot*

    # (worlds, blocks)
    block_keys: wp.array2d[wp.int64]
    first_field_block: wp.array2d[int]
    block_order: wp.array2d[int]  # those in use, as the particles claimed them: neighbours follow each other

    # (worlds, field blocks)
    field_block_keys: wp.array2d[wp.int64]
    next_field_block: wp.array2d[int]
    first_link: wp.array2d[int]  # a link is 8 × tile + octant
    field_blocks: wp.array2d[FieldBlock]
    corner_tile: wp.array2d[int]  # the tile whose lowest octant this is, or NONE
    corner_particles: wp.array2d[int]  # how many that tile has
    reached: wp.array2d[wp.uint64]  # its nodes that had mass at the binning

    # (worlds, tiles) and (worlds, links)
    tile_order: wp.array2d[int]  # each worker's in turn
    tile_start: wp.array2d[int]  # its slots
    tile_end: wp.array2d[int]
    touched: wp.array2d[int]  # 8 bits per axis: the node planes that its particles have reached
    tile_shared: wp.array2d[wp.bool]  # whether it overlaps a block with more than one field block
    link_field_block: wp.array2d[int]
    next_link: wp.array2d[int]

    # (worlds, tiles, 512)
    momentum: wp.array3d[wp.vec4]  # with mass; all zero between substeps
    velocity: wp.array3d[wp.vec4]

    # Empty if nothing flows, and all zero after each substep. See mpm.constitutive.pressure_sharing.
    flow: wp.array2d[wp.vec3]  # (worlds, particles): its mobility, its ln J, and the ln J that it is due to lose
    cell_sums: wp.array3d[wp.vec2]  # (worlds, tiles, 64): Σ mobility × volume × (ln J, 1/K)

    # (worlds, field blocks, 64)
    field: wp.array3d[wp.vec4]  # momentum, then velocity, with mass

    # Only in shared blocks, those with more than one field block:
    leader: wp.array3d[int]  # the field block whose velocity this one takes at this node
    moment: wp.array3d[wp.vec4]  # Σ w m (particle − node) in cells, with Σ w m
    tie_group: wp.array3d[int]  # the first field block that this one moves with or is still tied to
    beside: wp.array3d[wp.vec2ui]  # the blades at this node that the field is wholly on the + side of; and the −
    first_pair: wp.array3d[int]  # (worlds, blocks, 64)
    pairs: wp.array2d[FieldPair]
    passed: wp.array3d[wp.vec2]  # (worlds, pages, 64): a field block's mass that an edge has passed, ever and just now

    edge_load: wp.array2d[float]  # (worlds, blades): the most that any part of a cohesive edge needs, in N/m
    used: wp.array2d[int]  # (worlds, tables)
    shares: wp.array2d[wp.vec2i]  # (worlds, workers + 1): where each starts in `tile_order`, and its first slot
    block_shares: wp.array2d[int]  # and where each starts in `block_order`
    batches: wp.array2d[float]  # (workers, …): see mpm.backends.cpu_batches


def allocate_grid(model: Model, tiles: int, workers: int, batch_floats: int) -> Grid:
    worlds, particles = model.volume.shape
    blocks, field_blocks, _, pages, pairs = (tiles * ENTRIES_PER_TILE).tolist()
    layout: dict[tuple[str, ...], tuple[int, ...]] = {
        ("tile", "anchor", "travel", "order"): (particles,),
        ("block_keys", "first_field_block", "block_order"): (blocks,),
        (
            "field_block_keys",
            "next_field_block",
            "first_link",
            "field_blocks",
            "corner_tile",
            "corner_particles",
            "reached",
        ): (field_blocks,),
        ("tile_order", "tile_start", "tile_end", "touched", "tile_shared"): (tiles,),
        ("link_field_block", "next_link"): (8 * tiles,),
        ("momentum", "velocity"): (tiles, TILE_NODES),
        ("flow",): (particles * model.flows,),
        ("cell_sums",): (tiles * model.flows, TILE_CELLS),
        ("field", "leader", "moment", "tie_group", "beside"): (field_blocks, BLOCK_NODES),
        ("first_pair",): (blocks, BLOCK_NODES),
        ("pairs",): (pairs,),
        ("passed",): (pages, BLOCK_NODES),
        ("edge_load",): (MAX_TOOLS,),
        ("used",): (SORTED + 1,),
        ("shares", "block_shares"): (workers + 1,),
    }
    grid = Grid()
    for names, shape in layout.items():
        for name in names:
            setattr(grid, name, sparse_zeros((worlds, *shape), element_type(Grid, name)))
    grid.batches = sparse_zeros((workers, batch_floats), float)
    return grid


def fullness(grid: Grid) -> float:
    """Of the fullest table in any world, at the last binning."""
    return float((host(grid.used)[:, :SORTED] / ENTRIES_PER_TILE).max()) / grid.touched.shape[1]


def count_tiles(positions: np.ndarray, cell_size: float) -> int:
    """About how many tiles one velocity field at these (n, 3) positions needs."""
    blocks = np.floor((positions - positions.min(axis=0)) / (4 * cell_size) + 0.5).astype(np.int64)
    return len(np.unique(np.ravel_multi_index(tuple(blocks.T), blocks.max(axis=0) + 1)))


@wp.func
def own_slots(model: Model, grid: Grid, world: int) -> wp.vec2i:
    """The start and end of those in this worker's tiles."""
    return wp.vec2i(grid.shares[world, model.worker][1], grid.shares[world, model.worker + 1][1])


@wp.func
def own_blocks(model: Model, grid: Grid, world: int) -> wp.vec2i:
    """The start and end of this worker's part of `block_order`."""
    return wp.vec2i(grid.block_shares[world, model.worker], grid.block_shares[world, model.worker + 1])


@wp.func
def _scramble(bits: wp.uint64) -> wp.uint64:
    mixed = bits * wp.uint64(0x61C8864680B583EB)
    mixed = (mixed ^ (mixed >> wp.uint64(29))) * wp.uint64(0x61C8864680B583EB)
    return mixed ^ (mixed >> wp.uint64(32))


@wp.func
def claim(keys: wp.array2d[wp.int64], world: int, key: wp.int64) -> tuple[int, bool]:
    """The slot of a non-zero key, or NONE if the table is full; and whether this call added it."""
    capacity = keys.shape[1]
    slot = int(((_scramble(wp.uint64(key)) >> wp.uint64(32)) * wp.uint64(capacity)) >> wp.uint64(32))
    for _ in range(capacity):
        found = keys[world, slot]
        if found == wp.int64(0):
            found = wp.atomic_cas(keys, world, slot, wp.int64(0), key)
        if found == wp.int64(0) or found == key:
            return slot, found != key
        slot = wp.where(slot + 1 < capacity, slot + 1, 0)
    return NONE, False


@wp.func
def block_key(block: wp.vec3i) -> wp.int64:
    key = wp.int64(1)
    for axis in range(3):
        key = (key << wp.int64(20)) | wp.int64(block[axis] + BLOCK_RANGE)
    return key


@wp.func
def node_coordinates(grid: Grid, world: int, block: int, node: int) -> wp.vec3i:
    """In cells from the grid's origin."""
    key = grid.block_keys[world, block]
    coordinates = wp.vec3i(node >> 4, (node >> 2) & 3, node & 3)
    for axis in range(3):
        coordinates[axis] += 4 * (int((key >> wp.int64(40 - 20 * axis)) & wp.int64(0xFFFFF)) - BLOCK_RANGE)
    return coordinates


@wp.func
def field_block_key(field_block: FieldBlock) -> wp.int64:
    """A fingerprint, since what names a field block is too long for one atomic. Two clash with odds of 2⁻⁶³."""
    place = (wp.uint64(field_block.block) << wp.uint64(32)) | wp.uint64(field_block.piece)
    return wp.int64(_scramble(_scramble(place + wp.uint64(1)) ^ field_block.sides) | wp.uint64(1))


@wp.func
def is_shared(grid: Grid, world: int, block: int) -> bool:
    first = grid.first_field_block[world, block]
    if first == NONE:
        return False
    return grid.next_field_block[world, first] != NONE


@wp.func
def field_block_node(grid: Grid, world: int, tile: int, node: wp.vec3i) -> tuple[int, int]:
    """The field block that holds a tile's node, and the node's index there."""
    octant = (node[0] & 4) | ((node[1] & 4) >> 1) | (node[2] >> 2)
    return grid.link_field_block[world, 8 * tile + octant], ((node[0] & 3) << 4) | ((node[1] & 3) << 2) | (node[2] & 3)


@wp.func
def lowest_node(at: wp.vec3) -> wp.vec3i:
    return wp.vec3i(at - wp.vec3(0.5))


@wp.func
def tile_position(model: Model, grid: Grid, world: int, particle: int) -> wp.vec3:
    """In cells from the tile's corner."""
    return grid.anchor[world, particle] + grid.travel[world, particle] * (1.0 / model.cell_size)


@wp.func
def stencil_planes(at: wp.vec3) -> int:
    """As in `Grid.touched`."""
    lowest = lowest_node(at)
    return (7 << lowest[0]) | (0x700 << lowest[1]) | (0x70000 << lowest[2])
