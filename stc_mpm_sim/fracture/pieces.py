"""Pieces: the sets of particles that share velocity fields, which is all that holds material together."""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.mpm.grid import NONE, Grid, is_shared, sheet_block, sheet_node
from stc_mpm_sim.mpm.model import State
from stc_mpm_sim.mpm.stencil import lowest_node

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def _root(parents: wp.array2d[int], world: int, particle: int) -> int:
    root = int(particle)
    while parents[world, root] != root:
        root = parents[world, root]
    if root != particle:
        wp.atomic_min(parents, world, particle, root)
    return root


@wp.func
def _unite(parents: wp.array2d[int], world: int, first: int, second: int) -> None:
    a, b = _root(parents, world, first), _root(parents, world, second)
    while a != b:
        low, high = wp.min(a, b), wp.max(a, b)
        found = wp.atomic_cas(parents, world, high, high, low)
        a = low
        b = wp.where(found == high, low, found)
        if found != high:  # another thread got there first
            b = _root(parents, world, b)


@wp.kernel
def _start(parents: wp.array2d[int]) -> None:
    world, particle = wp.tid()
    parents[world, particle] = particle


@wp.kernel
def _connect(state: State, grid: Grid, owners: wp.array3d[int], parents: wp.array2d[int]) -> None:
    world, particle = wp.tid()
    tile = grid.tile[world, particle]
    if tile == NONE or state.fault[world] != 0:
        return
    lowest = lowest_node(grid.anchor[world, particle])
    for offset in range(27):
        sheet, node = sheet_node(grid, world, tile, lowest + wp.vec3i(offset // 9, (offset // 3) % 3, offset % 3))
        if is_shared(grid, world, sheet_block(grid, world, sheet)):
            sheet = grid.leader[world, sheet, node]
        owner = wp.atomic_cas(owners, world, sheet, node, NONE, particle)
        if owner != NONE and parents[world, owner] != parents[world, particle]:
            _unite(parents, world, owner, particle)


@wp.kernel
def _label(state: State, parents: wp.array2d[int], labels: wp.array2d[int]) -> None:
    world, particle = wp.tid()
    gone = state.lost[world, particle] or state.fault[world] != 0
    labels[world, particle] = wp.where(gone, NONE, _root(parents, world, particle))


class Pieces:
    """A union-find over a freshly built grid."""

    def __init__(self, grid: Grid) -> None:
        self._owners = wp.empty_like(grid.leader)
        self._parents = wp.empty_like(grid.tile)
        # (worlds, particles): the lowest particle of the piece; −1 if lost, or in a world that has stopped
        self.labels = wp.empty_like(grid.tile)

    def find(self, state: State, grid: Grid) -> None:
        self._owners.fill_(NONE)
        wp.launch(_start, grid.tile.shape, [self._parents])
        wp.launch(_connect, grid.tile.shape, [state, grid, self._owners, self._parents])
        wp.launch(_label, grid.tile.shape, [state, self._parents, self.labels])
