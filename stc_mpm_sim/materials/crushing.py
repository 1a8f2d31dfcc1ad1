"""Food that has no other way to fail is crushed at its strength, by Beltrami's criterion.

It yields once it stores as much energy as a bar at that stress does. The flow is along the elastic strain, so porous
food loses volume as it gives way, and food that is nearly incompressible flows as von Mises' solid.
"""

import warp as wp

from stc_mpm_sim.materials.stretches import deviator, isotropic


@wp.func
def compliant_strain(stress: wp.mat33, shear: float, bulk: float) -> wp.mat33:
    """The Hencky strain that gives this stress under Hooke's law."""
    return deviator(stress) * (0.5 / shear) + isotropic(wp.trace(stress) / (9.0 * bulk))


@wp.func
def equivalent_stress(stress: wp.mat33, shear: float, bulk: float) -> float:
    """The uniaxial stress, in Pa, that stores as much energy."""
    youngs_modulus = 9.0 * bulk * shear / (3.0 * bulk + shear)
    return wp.sqrt(youngs_modulus * wp.ddot(stress, compliant_strain(stress, shear, bulk)))


@wp.func
def safe_stress_squared(strength: float, shear: float, bulk: float) -> float:
    """No stress whose squared norm is under this reaches the strength, whatever its direction."""
    return strength * strength * wp.min(2.0 * shear, 3.0 * bulk) * (3.0 * bulk + shear) / (9.0 * bulk * shear)
