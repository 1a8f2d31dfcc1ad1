"""What the solver does when its state is set from outside: a reset, or a restored snapshot."""

import warp as wp

from stc_mpm_sim.core.device import arrays_of, zero_worlds
from stc_mpm_sim.core.model import place_particles
from stc_mpm_sim.fracture.cuts.bonds import cut_bonds
from stc_mpm_sim.fracture.cuts.notches import cut_notch
from stc_mpm_sim.fracture.cuts.pieces import count_pieces
from stc_mpm_sim.mpm.constitutive.prestretch import orient_skins
from stc_mpm_sim.mpm.solver import Solver
from stc_mpm_sim.mpm.stages import build_grid


def reset_worlds(solver: Solver, chosen: wp.array) -> None:
    """Put the particles back, uncut, where `model.bodies` says. `chosen` is a (worlds,) mask.

    It only launches kernels, so that it can be captured in a graph.
    """
    model, state, grid = solver.model, solver.state, solver.grid
    for array in (*dict(arrays_of(state)).values(), *solver.phase_fields.state_arrays.values()):
        zero_worlds(array, chosen)
    zero_worlds(grid.flow, chosen)  # a world that stopped may have left some
    wp.launch(place_particles, grid.tile.shape, [model, state, chosen])
    orient_skins(model, state, chosen)
    if notches := len(model.notches):
        wp.launch(cut_notch, (solver.worlds, notches, model.first_particles), [model, state, chosen])
    if model.bond_cuts:
        cut_bonds(model, state, chosen)
    build_grid(solver, only=chosen)
    wp.copy(solver.components.due, chosen)
    count_pieces(model, state, grid, solver.components, lanes=solver.particle_lanes, stride=solver.pool_blocks)


def fit_grid(solver: Solver) -> None:
    """Grow the grid until it has room for the present state. Graphs must then be captured anew."""
    faults = wp.clone(solver.state.fault)
    solver.resize(solver.room)
    while True:
        build_grid(solver)
        wp.copy(solver.state.fault, faults)
        if not solver.crowded:
            return
        solver.grow()
