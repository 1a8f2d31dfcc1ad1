"""The transfers of a scene with flow or damage. A scene with neither never compiles or pays for them."""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.fracture.degradation import damage_law_of, degradation, degrade
from stc_mpm_sim.fracture.phase_drive import update_drive
from stc_mpm_sim.fracture.strain_damage import advance_strain_damage
from stc_mpm_sim.materials.laws import respond
from stc_mpm_sim.mpm.grid import NONE, Grid
from stc_mpm_sim.mpm.model import PHASE_FIELD, STRAIN_DAMAGE, Model, State, law_of, material_of
from stc_mpm_sim.mpm.transfers import advect, deposit, takes_part

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def _stress(model: Model, state: State, world: int, particle: int) -> wp.mat33:
    material = material_of(model, world, particle)
    response = respond(
        law_of(model, world, particle),
        material.shear,
        material.bulk,
        state.strain[world, particle],
        state.memory[world, particle],
        model.substep,
    )
    if damage_law_of(model, world, particle).kind == PHASE_FIELD:
        update_drive(state, material, world, particle, response.stress)
    damage = float(state.damage[world, particle])
    share = wp.where(damage > 0.0, degradation(damage_law_of(model, world, particle), damage), 1.0)
    if response.flowed:
        state.strain[world, particle] = response.strain
        state.memory[world, particle] = response.memory
        state.dissipated[world, particle] = state.dissipated[world, particle] + share * response.dissipated
    if damage > 0.0:
        return degrade(response.stress, share)
    return response.stress


@wp.func
def _update_and_deposit(model: Model, state: State, grid: Grid, world: int, particle: int, affine: wp.mat33) -> None:
    law = damage_law_of(model, world, particle)
    if law.kind == STRAIN_DAMAGE:
        advance_strain_damage(model, state, grid, law, world, particle)
    if grid.tile[world, particle] != NONE:  # it may just have eroded
        deposit(model, state, grid, world, particle, affine, _stress(model, state, world, particle))


@wp.kernel
def particles_to_grid(model: Model, state: State, grid: Grid) -> None:
    world, particle = wp.tid()
    if takes_part(state, grid, world, particle):
        _update_and_deposit(model, state, grid, world, particle, state.affine[world, particle])


@wp.kernel
def grid_to_particles_to_grid(model: Model, state: State, grid: Grid) -> None:
    world, particle = wp.tid()
    if grid.tile[world, particle] != NONE:
        _update_and_deposit(model, state, grid, world, particle, advect(model, state, grid, world, particle))
