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
    """Also in a scene that keeps no damage."""
    if model.inelastic:
        return float(state.damage[world, particle])
    return 0.0


@wp.func
def has_failed(model: Model, state: State, world: int, particle: int) -> bool:
    law = damage_law_of(model, world, particle)
    return law.kind != NO_DAMAGE and damage_of(model, state, world, particle) >= law.failure


@wp.func
def is_retained(model: Model, state: State, world: int, particle: int) -> bool:
    """Whether it has failed, and now gives way like a fluid."""
    return damage_law_of(model, world, particle).retained and has_failed(model, state, world, particle)


@wp.func
def degradation(law: DamageLaw, damage: float) -> float:
    """The share of its stiffness in distortion and expansion that damaged material keeps."""
    if law.retained and damage >= law.failure:
        return 0.0
    return law.residual + (1.0 - law.residual) * (1.0 - damage) * (1.0 - damage)


@wp.func
def degrade(stress: wp.mat33, share: float) -> wp.mat33:
    """Volumetric compression is spared."""
    compression = wp.min(wp.trace(stress) * (1.0 / 3.0), 0.0)
    return stress * share + wp.diag(wp.vec3(compression * (1.0 - share)))


@wp.func
def forget_shredding(state: State, law: DamageLaw, world: int, particle: int) -> None:
    """Nothing bounds failed material's distortion, and float32 would lose its least stretch. Only its volume counts."""
    if float(state.damage[world, particle]) >= law.failure:
        strain = state.displacement_gradient[world, particle]
        if wp.ddot(strain, strain) > SHREDDED:
            state.displacement_gradient[world, particle] = wp.diag(wp.vec3(wp.cbrt(1.0 + volume_change(strain)) - 1.0))


@wp.func
def note_first(times: wp.array[wp.float64], state: State, world: int) -> None:
    """Every thread that gets here in one substep writes the same time."""
    if times[world] == wp.float64(0.0):
        times[world] = wp.max(state.time[world], wp.float64(1.0e-30))


@wp.func
def raise_damage(
    model: Model, state: State, law: DamageLaw, world: int, particle: int, damage: wp.float64, energy: wp.Function
) -> None:
    """And record the stored energy that goes with the stiffness. `energy` is that of the scene's `LawSet`."""
    stored = energy(model, state, world, particle)
    lost_share = degradation(law, float(state.damage[world, particle])) - degradation(law, float(damage))
    state.dissipated[world, particle] = state.dissipated[world, particle] + lost_share * stored[0]
    state.damage[world, particle] = damage
    note_first(state.first_damage, state, world)
