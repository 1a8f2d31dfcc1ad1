"""Read the particles' stress off their state, for pictures. The step itself never stores it."""

from functools import cache

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.fracture.degradation import damage_law_of, damage_of, degradation
from stc_mpm_sim.fracture.strain_damage.evolution import green_strain, largest_eigenvalue, total_displacement_gradient
from stc_mpm_sim.materials.dispatch import LawSet, point_of
from stc_mpm_sim.materials.stretches import deviator, volume_change

wp.set_module_options(KERNEL_OPTIONS)


@cache
def von_mises_kernel(laws: LawSet) -> wp.Kernel:
    respond = laws.respond

    @wp.kernel(module="unique", module_options=KERNEL_OPTIONS)
    def measure_von_mises(model: Model, state: State, particles: wp.array[int], stresses: wp.array[float]) -> None:
        """Find von Mises' measure in Pa of the Cauchy stress, after damage, for the given particles of world 0."""
        index = wp.tid()
        particle = particles[index]
        point = point_of(model, state, 0, particle, state.affine[0, particle])
        response = respond(model, state, 0, particle, point, False)
        distortion = deviator(response.stress) / (1.0 + volume_change(point.displacement_gradient))
        share = degradation(damage_law_of(model, 0, particle), damage_of(model, state, 0, particle))
        stresses[index] = wp.where(state.lost[0, particle], 0.0, share * wp.sqrt(1.5 * wp.ddot(distortion, distortion)))

    return measure_von_mises


@wp.kernel
def measure_tensile_strain(state: State, strains: wp.array2d[float]) -> None:
    """Fill (worlds, particles) `strains` with the largest principal Green–Lagrange strain, or zero."""
    world, particle = wp.tid()
    strains[world, particle] = largest_eigenvalue(
        green_strain(total_displacement_gradient(state, world, particle)), 0.0
    )
