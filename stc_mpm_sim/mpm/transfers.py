"""MLS-MPM transfers between particles and their tiles.

Between binnings one fused kernel gathers, updates the stress and scatters, so a particle is read once per
substep and its velocity gradient never goes to memory.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.materials.neo_hookean import kirchhoff_stress, volume_change
from stc_mpm_sim.mpm.grid import NONE, Grid
from stc_mpm_sim.mpm.model import DIVERGED, TOO_FAST, Model, State, mass_of, material_of, stop_world
from stc_mpm_sim.mpm.stencil import gather, lowest_node, scatter

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def tile_position(model: Model, grid: Grid, world: int, particle: int) -> wp.vec3:
    """In cells from the tile's corner."""
    return grid.anchor[world, particle] + grid.travel[world, particle] * (1.0 / model.cell_size)


@wp.func
def touch_planes(grid: Grid, world: int, tile: int, at: wp.vec3) -> None:
    """Tell the grid update to visit this stencil's nodes."""
    lowest = lowest_node(at)
    planes = (7 << lowest[0]) | (0x700 << lowest[1]) | (0x70000 << lowest[2])
    if grid.touched[world, tile] & planes != planes:
        wp.atomic_or(grid.touched, world, tile, planes)


@wp.func
def advect(model: Model, state: State, grid: Grid, world: int, particle: int) -> wp.mat33:
    """Take the grid's velocity, then move and deform with it. Returns the velocity gradient."""
    at = tile_position(model, grid, world, particle)
    velocity, moments = gather(grid.velocity, world, grid.tile[world, particle], at)
    affine = moments * (4.0 / model.cell_size)
    step = affine * model.substep
    strain = state.strain[world, particle]
    state.strain[world, particle] = strain + (step + step * strain)
    state.velocity[world, particle] = velocity
    grid.travel[world, particle] = grid.travel[world, particle] + velocity * model.substep
    return affine


@wp.func
def deposit(
    model: Model, state: State, grid: Grid, world: int, particle: int, affine: wp.mat33, stress: wp.mat33
) -> None:
    """Give the tile the particle's mass, its momentum and the impulse of its stress."""
    at = tile_position(model, grid, world, particle)
    if not (at[0] > 0.5 and at[0] < 6.5 and at[1] > 0.5 and at[1] < 6.5 and at[2] > 0.5 and at[2] < 6.5):
        stop_world(state, world, wp.where(wp.isfinite(at), TOO_FAST, DIVERGED))
        grid.tile[world, particle] = NONE
        return
    tile = grid.tile[world, particle]
    touch_planes(grid, world, tile, at)

    volume = model.volume[world, particle]
    mass = mass_of(model, world, particle)
    slope = affine * (mass * model.cell_size) - stress * (volume * (4.0 * model.substep / model.cell_size))
    scatter(grid.momentum, world, tile, at, state.velocity[world, particle] * mass, slope, mass)


@wp.func
def takes_part(state: State, grid: Grid, world: int, particle: int) -> bool:
    """In the substeps after a binning."""
    if state.fault[world] != 0:  # a grid that filled up has tiles with no sheets
        grid.tile[world, particle] = NONE
    return grid.tile[world, particle] != NONE


@wp.func
def _deposit(model: Model, state: State, grid: Grid, world: int, particle: int, affine: wp.mat33) -> None:
    material = material_of(model, world, particle)
    stress = kirchhoff_stress(state.strain[world, particle], material.shear, material.bulk)
    deposit(model, state, grid, world, particle, affine, stress)


@wp.kernel
def particles_to_grid(model: Model, state: State, grid: Grid) -> None:
    world, particle = wp.tid()
    if takes_part(state, grid, world, particle):
        _deposit(model, state, grid, world, particle, state.affine[world, particle])


@wp.kernel
def grid_to_particles_to_grid(model: Model, state: State, grid: Grid) -> None:
    world, particle = wp.tid()
    if grid.tile[world, particle] != NONE:
        _deposit(model, state, grid, world, particle, advect(model, state, grid, world, particle))


@wp.kernel
def grid_to_particles(model: Model, state: State, grid: Grid) -> None:
    """Leaves the whole state on the particles, so that the grid can be thrown away."""
    world, particle = wp.tid()
    if grid.tile[world, particle] == NONE:
        return
    state.affine[world, particle] = advect(model, state, grid, world, particle)
    position = state.position[world, particle] + wp.vec3d(grid.travel[world, particle])
    state.position[world, particle] = position
    if not (wp.isfinite(position) and volume_change(state.strain[world, particle]) > -1.0):
        stop_world(state, world, DIVERGED)
    elif wp.min(wp.min(position - model.lower, model.upper - position)) < wp.float64(0.0):
        state.lost[world, particle] = True
