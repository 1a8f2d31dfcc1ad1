"""The STC-MPM paper's damage: driven by the history of tensile strain, and started only at a blade's edge."""

import warp as wp

from stc_mpm_sim.core.grid import NONE, Grid
from stc_mpm_sim.core.model import DamageLaw, Material, Model, State, material_of, youngs_modulus_of
from stc_mpm_sim.fracture.degradation import note_first, raise_damage
from stc_mpm_sim.materials.stretches import volume_change

MAX_VOID = wp.constant(3.0)  # the expansion, in its own volumes, that retained material must undo before it presses


@wp.func
def green_strain(grad_u: wp.mat33) -> wp.mat33:
    """Return the Green–Lagrange strain, from the displacement gradient F − I."""
    return 0.5 * (grad_u + wp.transpose(grad_u) + wp.transpose(grad_u) * grad_u)


@wp.func
def largest_eigenvalue(symmetric: wp.mat33, floor: float) -> float:
    """Return a symmetric tensor's largest eigenvalue, or `floor` if that is larger. Most calls end at a bound."""
    mean = wp.trace(symmetric) * (1.0 / 3.0)
    deviator = symmetric - wp.diag(wp.vec3(mean))
    spread = wp.sqrt(wp.ddot(deviator, deviator) * (1.0 / 6.0))
    if mean + 2.0 * spread <= floor or spread < 1.0e-12:
        return wp.max(mean, floor)
    # Where the two largest meet, acos halves the digits that it is given; so it is given float64.
    exact = wp.mat33d(deviator)
    exact -= wp.diag(wp.vec3d(wp.trace(exact) / wp.float64(3.0)))
    size = wp.sqrt(wp.ddot(exact, exact) / wp.float64(6.0))
    angle = wp.acos(wp.determinant(exact) / (wp.float64(2.0) * size * size * size))
    return wp.max(mean + 2.0 * float(size) * wp.cos(float(angle) / 3.0), floor)


@wp.func
def target_damage(law: DamageLaw, material: Material, history: float) -> float:
    """Return the damage, from 0 to 1, that linear softening gives for the greatest tensile strain so far."""
    interval = 2.0 * material.toughness / (law.length * youngs_modulus_of(material) * law.critical_strain)
    return wp.clamp((history - law.critical_strain) / wp.max(interval, 1.0e-12), 0.0, 1.0)


@wp.func
def limit_rate(damage: wp.float64, target: float, rate_limit: float, substep: float) -> wp.float64:
    """Move damage up to its target by at most `rate_limit` per second. Float32 would lose a microsecond's increment."""
    return wp.min(wp.max(damage, wp.float64(target)), damage + wp.float64(rate_limit * substep))


@wp.func
def _erode(state: State, grid: Grid, world: int, particle: int) -> None:
    """Remove a failed particle from the grid. Its last state stays as a record."""
    state.position[world, particle] = state.position[world, particle] + wp.vec3d(grid.travel[world, particle])
    state.lost[world, particle] = True
    grid.tile[world, particle] = NONE
    note_first(state.first_removal, state, world)


@wp.func
def _keep_volume_only(state: State, world: int, particle: int) -> None:
    """Move the distortion from the elastic deformation into what has been shed, and leave their product alone."""
    grad_u = state.displacement_gradient[world, particle]
    stretch = wp.cbrt(1.0 + wp.min(volume_change(grad_u), MAX_VOID))
    identity = wp.identity(3, float)
    state.shed[world, particle] = (identity + grad_u) * (identity + state.shed[world, particle]) / stretch - identity
    state.displacement_gradient[world, particle] = identity * (stretch - 1.0)


@wp.func
def total_displacement_gradient(state: State, world: int, particle: int) -> wp.mat33:
    """Return a particle's whole F − I, with the distortion that retained material has shed."""
    grad_u = state.displacement_gradient[world, particle]
    if state.shed.shape[1] > 0:
        return grad_u + state.shed[world, particle] + grad_u * state.shed[world, particle]
    return grad_u


@wp.func
def advance_strain_damage(
    model: Model, state: State, grid: Grid, law: DamageLaw, world: int, particle: int, energy: wp.Function
) -> None:
    """Advance a particle's damage by one substep. Its history is kept only above the critical strain."""
    floor = wp.max(state.history[world, particle], law.critical_strain)
    history = largest_eigenvalue(green_strain(total_displacement_gradient(state, world, particle)), floor)
    if history <= law.critical_strain:
        return
    state.history[world, particle] = history
    before = state.damage[world, particle]
    if before == wp.float64(0.0) and not state.in_zone[world, particle]:
        return

    target = target_damage(law, material_of(model, world, particle), history)
    damage = limit_rate(before, target, law.rate_limit, model.substep)
    if damage > before:
        raise_damage(model, state, law, world, particle, damage, energy)
    if float(damage) < law.failure:
        return
    if law.retained:
        _keep_volume_only(state, world, particle)
    elif state.failed_for[world, particle] >= law.erosion_delay:
        _erode(state, grid, world, particle)
    else:
        state.failed_for[world, particle] = state.failed_for[world, particle] + model.substep
