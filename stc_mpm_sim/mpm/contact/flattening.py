"""A particle that stiffens meets a surface with its deformed shape.

A push on a particle's centre leaves its outer half unloaded, so the rest of a pressed body takes that half's strain.
A linear solid's contact springs about make up for it. A stress that is exponential in the strain would be far too high.
"""

import warp as wp

from stc_mpm_sim.core.ellipsoids import radius_along
from stc_mpm_sim.core.grid import Grid, tile_position
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.mpm.contact.boundary_layer import MOST_SWELLING, last_velocity_gradient
from stc_mpm_sim.mpm.stencil import nodes_of, scatter


@wp.func
def flattens(model: Model, world: int, particle: int) -> bool:
    if model.stiffens.shape[1] == 0:
        return False
    return model.stiffens[world, int(model.material[world, particle])]


@wp.func
def flattened_radius(model: Model, state: State, world: int, particle: int, outward: wp.vec3) -> float:
    """Return how far a particle reaches in m, towards a surface whose normal in the world is `outward`."""
    stretch = wp.length(outward + outward * state.displacement_gradient[world, particle])
    return radius_along(model, state, world, particle, wp.identity(3, float), outward) * wp.min(stretch, MOST_SWELLING)


@wp.func
def push_on_rim(
    model: Model, state: State, grid: Grid, world: int, particle: int, force: wp.vec3, outward: wp.vec3, arm: float
) -> float:
    """Apply a force in N where a particle touches, `arm` metres from its centre. Return what that adds to its power."""
    push = wp.dot(force, outward)
    slope = wp.outer(outward, outward) * (-4.0 * push * model.substep * arm / model.cell_size)
    nodes = nodes_of(grid.momentum, grid.tile[world, particle])
    scatter(nodes, tile_position(model, grid, world, particle), force * model.substep, slope, 0.0)
    return -push * arm * wp.dot(outward, last_velocity_gradient(model, state, grid, world, particle) * outward)
