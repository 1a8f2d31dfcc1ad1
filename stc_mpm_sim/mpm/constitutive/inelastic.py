"""A particle's stress in a scene with flow or damage. A scene with neither never compiles or pays for it."""

import warp as wp

from stc_mpm_sim.core.grid import Grid
from stc_mpm_sim.core.model import PHASE_FIELD, STRAIN_DAMAGE, Model, State, law_of, material_of
from stc_mpm_sim.fracture.degradation import damage_law_of, degradation, degrade, forget_shredding
from stc_mpm_sim.fracture.phase_field.drive import update_drive
from stc_mpm_sim.fracture.strain_damage.evolution import advance_strain_damage
from stc_mpm_sim.materials.laws import NEO_HOOKEAN, Response, respond
from stc_mpm_sim.mpm.constitutive.pressure_sharing import offer_volume


@wp.func
def is_plainly_elastic(model: Model, state: State, world: int, particle: int, strain_squared: float) -> bool:
    """Whether `inelastic_stress` would change nothing, and return the Neo-Hookean stress.

    `strain_squared` is the Green–Lagrange strain's squared norm, which bounds its largest eigenvalue.
    """
    law = damage_law_of(model, world, particle)
    if law_of(model, world, particle).kind != NEO_HOOKEAN or law.kind == PHASE_FIELD:
        return False
    if law.kind == STRAIN_DAMAGE:
        return strain_squared < law.critical_strain * law.critical_strain and state.history[world, particle] == 0.0
    return True


@wp.func(inline=True)
def keep_flow(
    model: Model, state: State, grid: Grid, world: int, particle: int, response: Response, share: float
) -> None:
    """Store a response in which a particle flowed. `share` is that of its stiffness which damage has left."""
    state.displacement_gradient[world, particle] = response.strain
    state.memory[world, particle] = response.memory
    state.dissipated[world, particle] = state.dissipated[world, particle] + share * response.dissipated
    if share == 1.0 and response.slip > 0.0:
        offer_volume(model, grid, world, particle, response)


@wp.func(inline=True)
def inelastic_stress(model: Model, state: State, grid: Grid, world: int, particle: int) -> wp.mat33:
    """Once per substep, since it advances flow and damage. The particle may erode."""
    damage_law, material = damage_law_of(model, world, particle), material_of(model, world, particle)
    if damage_law.kind == STRAIN_DAMAGE:
        advance_strain_damage(model, state, grid, damage_law, world, particle)
    elif damage_law.kind == PHASE_FIELD:
        forget_shredding(state, damage_law, world, particle)
    response = respond(
        law_of(model, world, particle),
        material.shear,
        material.bulk,
        state.displacement_gradient[world, particle],
        state.memory[world, particle],
        model.substep,
    )
    if damage_law.kind == PHASE_FIELD:
        update_drive(state, damage_law, material, world, particle, response.stress)
    damage = float(state.damage[world, particle])
    share = wp.where(damage > 0.0, degradation(damage_law, damage), 1.0)
    if response.flowed:
        keep_flow(model, state, grid, world, particle, response, share)
    if damage > 0.0:
        return degrade(response.stress, share)
    return response.stress
