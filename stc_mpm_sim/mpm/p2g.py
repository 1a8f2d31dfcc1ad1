"""Particles to grid (P2G), for one particle in one substep.

CUDA calls `particle_to_grid` on each particle. The CPU takes the same steps on a batch of them, in `backends.cpu`.
"""

import warp as wp

from stc_mpm_sim.core.grid import Grid, stencil_planes, tile_position
from stc_mpm_sim.core.model import DIVERGED, TOO_FAST, Model, State, material_of, stop_world
from stc_mpm_sim.mpm.stencil import scatter


@wp.func
def momentum_slope(
    affine: wp.mat33, stress: wp.mat33, density: float, volume: float, cell_size: float, substep: float
) -> wp.mat33:
    """Return MLS-MPM's affine momentum (m C − 4 Δt V τ / Δx²) Δx, in kg m/s per cell. τ is the Kirchhoff stress."""
    return affine * (density * volume * cell_size) + stress * (volume * (-4.0 * substep / cell_size))


@wp.func
def particle_to_grid(
    model: Model,
    state: State,
    grid: Grid,
    world: int,
    particle: int,
    nodes: wp.uint64,
    affine: wp.mat33,
    stress: wp.mat33,
) -> int:
    """Scatter a particle's mass, momentum and Kirchhoff stress to its tile's `nodes`.

    Return the planes of nodes that it reached, as in `Grid.touched`. One that has left its tile stops its world.
    """
    at = tile_position(model, grid, world, particle)
    if not (at[0] > 0.5 and at[0] < 6.5 and at[1] > 0.5 and at[1] < 6.5 and at[2] > 0.5 and at[2] < 6.5):
        stop_world(state, world, wp.where(wp.isfinite(at), TOO_FAST, DIVERGED))
        return 0
    density, volume = material_of(model, world, particle).density, model.volume[world, particle]
    slope = momentum_slope(affine, stress, density, volume, model.cell_size, model.substep)
    scatter(nodes, at, state.velocity[world, particle] * (density * volume), slope, density * volume)
    return stencil_planes(at)
