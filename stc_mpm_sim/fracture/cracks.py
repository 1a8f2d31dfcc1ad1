"""Part a piece along a crack that runs right through it.

Until then a crack is a band of material with no tension in it. Sound particles hold on to their sound neighbours,
unless a cut lies between them. A failed particle holds only to its least damaged neighbour, so the damage gradient
gives it its side, and no chain of them can join two sound parts.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.fracture.blade import most_passed
from stc_mpm_sim.fracture.degradation import has_failed
from stc_mpm_sim.fracture.lattice import Lattice, neighbour_of
from stc_mpm_sim.fracture.pieces import Census, clear_census, name_pieces, unite
from stc_mpm_sim.mpm.grid import NONE, Grid
from stc_mpm_sim.mpm.model import Model, State

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def _is_bonded(state: State, grid: Grid, world: int, particle: int, other: int) -> bool:
    if other == NONE:
        return False
    if grid.tile[world, other] == NONE or state.piece[world, other] != state.piece[world, particle]:
        return False
    between = state.sides[world, other] ^ state.sides[world, particle]
    return most_passed(state, world, particle, between) + most_passed(state, world, other, between) < 1.0


@wp.func
def _is_sounder(state: State, world: int, first: int, second: int) -> bool:
    a, b = state.damage[world, first], state.damage[world, second]
    return a < b or (a == b and first < second)


@wp.kernel
def _keep_cracked(state: State, census: Census) -> None:
    world = wp.tid()
    census.due[world] = census.due[world] and state.cracked[world]


@wp.kernel
def _connect(model: Model, state: State, grid: Grid, census: Census, lattice: Lattice, lanes: int) -> None:
    world, lane = wp.tid()
    if not census.due[world]:
        return
    for member in range(lane, lattice.place.shape[0], lanes):
        particle = lattice.first + member
        if grid.tile[world, particle] == NONE:
            continue
        failed, soundest = has_failed(model, state, world, particle), int(particle)
        for direction in range(7):
            other = neighbour_of(lattice, member, direction)
            if _is_bonded(state, grid, world, particle, other):
                if failed and _is_sounder(state, world, other, soundest):
                    soundest = other
                elif not failed and not has_failed(model, state, world, other):
                    unite(census, world, particle, other)
        unite(census, world, particle, soundest)


def part_at_cracks(model: Model, state: State, grid: Grid, census: Census, lattice: Lattice, *, lanes: int) -> None:
    """After a census, in the worlds that took it."""
    wp.launch(_keep_cracked, len(census.due), [state, census])
    clear_census(grid, census, lanes)
    wp.launch(_connect, (len(census.due), lanes), [model, state, grid, census, lattice, lanes])
    name_pieces(model, state, grid, census, range(lattice.first, lattice.first + len(lattice.place)), lanes)
