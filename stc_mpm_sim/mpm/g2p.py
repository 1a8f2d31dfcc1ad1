"""MLS-MPM for one particle in one substep. Both devices' transfers are made of these."""

import warp as wp

from stc_mpm_sim.core.grid import Grid
from stc_mpm_sim.core.model import DIVERGED, Model, State, stop_world


@wp.func
def velocity_gradient(moments: wp.mat33, cell_size: float) -> wp.mat33:
    return moments * (4.0 / cell_size)


@wp.func
def deform(strain: wp.mat33, affine: wp.mat33, substep: float) -> wp.mat33:
    """The next F − I."""
    step = affine * substep
    return strain + (step + step * strain)


@wp.func
def settle(model: Model, state: State, grid: Grid, world: int, particle: int, affine: wp.mat33, change: float) -> None:
    """Leave the whole state on the particle, so that the grid can be thrown away. `change` is J − 1."""
    state.affine[world, particle] = affine
    position = state.position[world, particle] + wp.vec3d(grid.travel[world, particle])
    state.position[world, particle] = position
    low, high = position - model.lower, model.upper - position
    zero = wp.float64(0.0)
    inside = low[0] >= zero and low[1] >= zero and low[2] >= zero and high[0] >= zero and high[1] >= zero
    if not (inside and high[2] >= zero and change > -1.0):
        if wp.isfinite(position) and change > -1.0:
            state.lost[world, particle] = True
        else:
            stop_world(state, world, DIVERGED)
