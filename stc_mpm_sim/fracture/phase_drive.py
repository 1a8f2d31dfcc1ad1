"""What drives the phase field: the most tensile energy that a particle has held, beyond what its strength bears."""

import warp as wp

from stc_mpm_sim.mpm.model import Material, State, youngs_modulus_of


@wp.func
def tensile_energy(stress: wp.mat33, shear: float, bulk: float) -> float:
    """Amor's ψ⁺ in J/m³, from the undamaged stress. It is exact for Hencky's law, and no rotation changes it."""
    mean = wp.trace(stress) * (1.0 / 3.0)
    deviator = stress - wp.diag(wp.vec3(mean))
    expansion = wp.max(mean, 0.0)
    return (wp.ddot(deviator, deviator) * bulk + 2.0 * shear * expansion * expansion) / (4.0 * shear * bulk)


@wp.func
def update_drive(state: State, material: Material, world: int, particle: int, stress: wp.mat33) -> None:
    threshold = 0.5 * material.strength * material.strength / youngs_modulus_of(material)
    drive = tensile_energy(stress, material.shear, material.bulk) - threshold
    if drive > state.history[world, particle] and state.in_zone[world, particle]:
        state.history[world, particle] = drive
        state.driven[world] = True
