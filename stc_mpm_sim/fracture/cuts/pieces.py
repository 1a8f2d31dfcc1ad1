"""Pieces: the sets of particles that share velocity fields, which is all that holds material together.

A union-find over the grid runs at a fixed interval, and whenever an edge leaves the material. Its result is
written to the particles, and from then on two pieces meet only by contact. When a piece parts, its largest
part keeps its label. A cut that no piece has both faces of is forgotten, which frees its number.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.grid import BLOCK_NODES, NONE, TILES, Grid, lowest_node, sheet_node
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.fracture.blade import live_bit

wp.set_module_options(KERNEL_OPTIONS)


STENCILS = wp.constant(64)  # that a particle can have at a binning: its lowest node is 1 to 4 on each axis


@wp.struct
class Census:
    """Scratch. A *root* is the lowest particle of a connected set."""

    due: wp.array[wp.bool]  # (worlds,)
    # The first particle seen at each node of a sheet, and with each stencil of a tile.
    node_owner: wp.array3d[int]
    stencil_owner: wp.array3d[int]
    # (worlds, particles)
    parent: wp.array2d[int]
    size: wp.array2d[int]  # by root
    plus_faces: wp.array2d[wp.uint64]  # by root: the cuts whose + face it has
    minus_faces: wp.array2d[wp.uint64]
    label: wp.array2d[int]  # by root
    heir: wp.array2d[wp.int64]  # by old label: the greatest claim to it


def allocate_census(grid: Grid) -> Census:
    census = Census()
    census.due = wp.zeros(len(grid.tile), dtype=wp.bool)
    census.node_owner = wp.empty(grid.field.shape, dtype=int)
    census.stencil_owner = wp.empty((*grid.touched.shape, STENCILS), dtype=int)
    census.parent, census.size, census.label = (wp.empty_like(grid.tile) for _ in range(3))
    census.plus_faces, census.minus_faces = (wp.empty(grid.tile.shape, dtype=wp.uint64) for _ in range(2))
    census.heir = wp.empty(grid.tile.shape, dtype=wp.int64)
    return census


@wp.func
def root_of(census: Census, world: int, particle: int) -> int:
    root = int(particle)
    while census.parent[world, root] != root:
        root = census.parent[world, root]
    if root != particle:
        wp.atomic_min(census.parent, world, particle, root)
    return root


@wp.func
def unite(census: Census, world: int, first: int, second: int) -> None:
    a = root_of(census, world, first)
    b = root_of(census, world, second)
    while a != b:
        low, high = wp.min(a, b), wp.max(a, b)
        found = wp.atomic_cas(census.parent, world, high, high, low)
        a = low
        b = low
        if found != high:  # another thread got there first
            b = root_of(census, world, found)


@wp.func
def _live_cuts(state: State, world: int) -> wp.uint64:
    live = wp.uint64(0)
    for index in range(state.strokes.shape[1]):
        live |= live_bit(state.strokes[world, index])
    return live


@wp.kernel
def _schedule(state: State, census: Census, every: int) -> None:
    world = wp.tid()
    state.steps[world] = state.steps[world] + 1
    census.due[world] = state.fault[world] == 0 and (state.recount[world] or state.steps[world] % every == 0)
    state.recount[world] = False
    if census.due[world]:
        state.cuts_in_use[world] = _live_cuts(state, world)


@wp.kernel
def _clear(grid: Grid, census: Census, lanes: int) -> None:
    world, lane = wp.tid()
    if not census.due[world]:
        return
    for particle in range(lane, grid.tile.shape[1], lanes):
        census.parent[world, particle] = particle
    for sheet in range(lane, grid.sheet_keys.shape[1], lanes):
        for node in range(wp.where(grid.sheet_keys[world, sheet] != wp.int64(0), BLOCK_NODES, 0)):
            census.node_owner[world, sheet, node] = NONE
    for tile in range(lane, wp.min(grid.used[world, TILES], grid.touched.shape[1]), lanes):
        for node in range(STENCILS):
            census.stencil_owner[world, tile, node] = NONE


@wp.func
def _connect_particle(grid: Grid, census: Census, world: int, particle: int) -> None:
    tile = grid.tile[world, particle]
    lowest = lowest_node(grid.anchor[world, particle])
    stencil = wp.dot(wp.min(lowest, wp.vec3i(4)) - wp.vec3i(1), wp.vec3i(16, 4, 1))
    twin = wp.atomic_cas(census.stencil_owner, world, tile, stencil, NONE, particle)
    if twin != NONE:
        unite(census, world, twin, particle)
        return
    for offset in range(27):
        sheet, node = sheet_node(grid, world, tile, lowest + wp.vec3i(offset // 9, (offset // 3) % 3, offset % 3))
        if grid.sheets[world, sheet].contested != wp.uint64(0):
            sheet = grid.holder[world, sheet, node]
        owner = wp.atomic_cas(census.node_owner, world, sheet, node, NONE, particle)
        if owner != NONE and census.parent[world, owner] != census.parent[world, particle]:
            unite(census, world, owner, particle)


@wp.func
def _keep_cuts(state: State, world: int, particle: int, kept: wp.uint64) -> None:
    if (state.sides[world, particle] | state.faces[world, particle]) & ~kept != wp.uint64(0):
        state.sides[world, particle] = state.sides[world, particle] & kept
        state.faces[world, particle] = state.faces[world, particle] & kept


@wp.func
def _claim_on_label(census: Census, world: int, root: int) -> wp.int64:
    return (wp.int64(census.size[world, root]) << wp.int64(32)) - wp.int64(root)


CONNECT, OPEN, TALLY, CLAIM, NAME, RELABEL = (wp.constant(stage) for stage in range(6))


@wp.kernel
def _count(
    model: Model, state: State, grid: Grid, census: Census, stage: int, start: int, stop: int, lanes: int
) -> None:
    """Each stage needs all of the one before."""
    world, lane = wp.tid()
    if not census.due[world]:
        return
    live = _live_cuts(state, world)
    for particle in range(start + lane, stop, lanes):
        if grid.tile[world, particle] == NONE:
            continue
        if model.granular[int(model.body[world, particle])]:
            _keep_cuts(state, world, particle, live)
            continue
        if stage == CONNECT:
            _connect_particle(grid, census, world, particle)
            continue
        root = root_of(census, world, particle)
        old = state.piece[world, particle]
        sides = state.sides[world, particle]
        faces = state.faces[world, particle]
        if stage == OPEN and root == particle:  # only roots are written, so most of these arrays take no memory
            census.size[world, root] = 0
            census.plus_faces[world, root] = wp.uint64(0)
            census.minus_faces[world, root] = wp.uint64(0)
            census.heir[world, old] = wp.int64(0)
        elif stage == TALLY:
            wp.atomic_add(census.size, world, root, 1)
            wp.atomic_or(census.plus_faces, world, root, faces & sides)
            wp.atomic_or(census.minus_faces, world, root, faces & ~sides)
        elif stage == CLAIM and root == particle:
            wp.atomic_max(census.heir, world, old, _claim_on_label(census, world, root))
            wp.atomic_or(state.cuts_in_use, world, census.plus_faces[world, root] & census.minus_faces[world, root])
        elif stage == NAME and root == particle:
            census.label[world, root] = old
            if census.heir[world, old] != _claim_on_label(census, world, root):
                census.label[world, root] = wp.atomic_add(state.piece_count, world, 1)
        elif stage == RELABEL:
            kept = live | (census.plus_faces[world, root] & census.minus_faces[world, root])
            state.piece[world, particle] = census.label[world, root]
            _keep_cuts(state, world, particle, kept)


def schedule_census(state: State, census: Census, *, every: int) -> None:
    """Count a rigid step. A census is due after every so many, and when an edge has left the material."""
    wp.launch(_schedule, len(census.due), [state, census, every])


def clear_census(grid: Grid, census: Census, lanes: int) -> None:
    wp.launch(_clear, (len(census.due), lanes), [grid, census, lanes])


def name_pieces(model: Model, state: State, grid: Grid, census: Census, particles: range, lanes: int) -> None:
    """Make a piece of each set that has been united."""
    for stage in (OPEN, TALLY, CLAIM, NAME, RELABEL):
        inputs = [model, state, grid, census, stage, particles.start, particles.stop, lanes]
        wp.launch(_count, (len(census.due), lanes), inputs)


def count_pieces(model: Model, state: State, grid: Grid, census: Census, *, lanes: int) -> None:
    """In the worlds that are due, from the last binning's grid."""
    particles = grid.tile.shape[1]
    clear_census(grid, census, lanes)
    wp.launch(_count, (len(census.due), lanes), [model, state, grid, census, CONNECT, 0, particles, lanes])
    name_pieces(model, state, grid, census, range(particles), lanes)
