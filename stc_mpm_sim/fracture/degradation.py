"""What damage does to stress, whichever model drives it."""

import warp as wp

from stc_mpm_sim.core.model import NO_DAMAGE, DamageLaw, Model, State
from stc_mpm_sim.materials.stretches import volume_change

SHREDDED = wp.constant(100.0)  # ‖F − I‖², at a stretch of about ten


@wp.func
def damage_law_of(model: Model, world: int, particle: int) -> DamageLaw:
    return model.damage_laws[world, int(model.material[world, particle])]


@wp.func
def damage_of(model: Model, state: State, world: int, particle: int) -> float:
    """Return a particle's damage, from 0 to 1. It is zero in a scene that keeps none."""
    if model.inelastic:
        return float(state.damage[world, particle])
    return 0.0


@wp.func
def has_failed(model: Model, state: State, world: int, particle: int) -> bool:
    """Tell whether a particle's damage has reached its model's threshold of failure."""
    law = damage_law_of(model, world, particle)
    return law.kind != NO_DAMAGE and damage_of(model, state, world, particle) >= law.failure


@wp.func
def is_retained(model: Model, state: State, world: int, particle: int) -> bool:
    """Tell whether a particle has failed, and now gives way like a fluid."""
    return damage_law_of(model, world, particle).retained and has_failed(model, state, world, particle)


@wp.func
def degradation(law: DamageLaw, damage: float) -> float:
    """Return the share of its stiffness in distortion and expansion that damaged material keeps."""
    if law.retained and damage >= law.failure:
        return 0.0
    return law.residual + (1.0 - law.residual) * (1.0 - damage) * (1.0 - damage)


@wp.func
def degrade(stress: wp.mat33, share: float) -> wp.mat33:
    """Scale a stress by the `share` that damage has left, but spare its volumetric compression."""
    compression = wp.min(wp.trace(stress) * (1.0 / 3.0), 0.0)
    return stress * share + wp.diag(wp.vec3(compression * (1.0 - share)))


@wp.func
def forget_shredding(state: State, law: DamageLaw, world: int, particle: int) -> None:
    """Reduce a failed particle's F to its volume once it is so distorted that float32 would lose its least stretch."""
    if float(state.damage[world, particle]) >= law.failure:
        grad_u = state.displacement_gradient[world, particle]
        if wp.ddot(grad_u, grad_u) > SHREDDED:
            state.displacement_gradient[world, particle] = wp.diag(wp.vec3(wp.cbrt(1.0 + volume_change(grad_u)) - 1.0))


@wp.func
def note_first(times: wp.array[wp.float64], state: State, world: int) -> None:
    """Record the time of an event, unless it has happened before. All threads of a substep write the same time."""
    if times[world] == wp.float64(0.0):
        times[world] = wp.max(state.time[world], wp.float64(1.0e-30))


@wp.func
def raise_damage(
    model: Model, state: State, law: DamageLaw, world: int, particle: int, damage: wp.float64, energy: wp.Function
) -> None:
    """Set a particle's damage, and count as dissipated the stored energy that goes with the lost stiffness.

    `energy` is that of the scene's `LawSet`.
    """
    stored = energy(model, state, world, particle)
    lost_share = degradation(law, float(state.damage[world, particle])) - degradation(law, float(damage))
    state.dissipated[world, particle] = state.dissipated[world, particle] + lost_share * stored[0]
    state.damage[world, particle] = damage
    note_first(state.first_damage, state, world)
