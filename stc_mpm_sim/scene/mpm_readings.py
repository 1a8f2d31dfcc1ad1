"""What can be read from a scene only where its material is the MPM solver."""

import numpy as np
import warp as wp

from stc_mpm_sim.core.arrays import Array, label_sums
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.mpm.timing import Timing
from stc_mpm_sim.rigid.motion import Motion
from stc_mpm_sim.scene.mpm_material import MpmMaterial, require_mpm
from stc_mpm_sim.scene.readings import Readings


def _nan_for_zero(times: wp.array) -> np.ndarray:
    return np.where(times.numpy() > 0, times.numpy(), np.nan)


class MpmReadings(Readings):
    """With any other material each of these raises `NeedsPhysicsError`, on which training falls back to the solver."""

    @property
    def mpm(self) -> MpmMaterial:
        return require_mpm(self.material)

    @property
    def model(self) -> Model:
        return self.mpm.model

    @property
    def state(self) -> State:
        return self.mpm.state

    @property
    def motion(self) -> Motion:
        return self.mpm.motion

    @property
    def timing(self) -> Timing:
        return self.mpm.timing

    @property
    def threads(self) -> int:
        """How many the solver uses."""
        return self.mpm.stepper.threads

    @property
    def velocities(self) -> Array:
        """Of a particle that has been split, the mean over its parts, which keeps the momentum."""
        particles = self.particles
        velocities, xp = particles.velocities, self.arrays.xp
        if particles.count == self.first_particles:
            return velocities
        masses = particles.masses
        momenta = xp.stack([self._sum_parts(masses * velocities[..., axis]) for axis in range(3)], axis=2)
        return xp.asarray(momenta / self._sum_parts(masses)[..., None], dtype=velocities.dtype)

    @property
    def masses(self) -> Array:
        """True masses, without mass scaling. That of a particle which has been split is the sum over its parts."""
        return self.once("masses", lambda: self._sum_parts(self.particles.masses))

    def _sum_parts(self, values: Array) -> Array:
        """From a value for each of all the particles to one for each first particle."""
        first = self.first_particles
        if values.shape[1] == first:
            return values
        return label_sums(self.particles.origins, values, first)

    def piece_masses(self, world: int = 0) -> np.ndarray:
        """Largest first."""
        particles = self.seen_with(np).particles
        masses = np.bincount(particles.pieces[world] + 1, particles.masses[world])[1:]
        return np.sort(masses[masses > 0])[::-1]

    @property
    def damage(self) -> Array:
        return self.particles.damage[:, : self.first_particles]

    @property
    def strains(self) -> np.ndarray:
        return self.particles.strains[:, : self.first_particles]

    @property
    def first_damage_time(self) -> np.ndarray:
        """NaN until there is any."""
        return _nan_for_zero(self.state.first_damage)

    @property
    def first_removal_time(self) -> np.ndarray:
        return _nan_for_zero(self.state.first_removal)
