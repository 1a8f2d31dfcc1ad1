"""What can be read from a scene only where its material is the MPM solver."""

import numpy as np
import warp as wp

from stc_mpm_sim.core.arrays import Array, as_float
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.mpm.measures import measure_tensile_strain
from stc_mpm_sim.mpm.timing import Timing
from stc_mpm_sim.rigid.motion import Motion
from stc_mpm_sim.scene.material import NeedsPhysicsError
from stc_mpm_sim.scene.mpm_material import MpmMaterial
from stc_mpm_sim.scene.readings import Readings


def _nan_for_zero(times: wp.array) -> np.ndarray:
    return np.where(times.numpy() > 0, times.numpy(), np.nan)


class MpmReadings(Readings):
    """With any other material each of these raises `NeedsPhysicsError`, on which training falls back to the solver."""

    @property
    def mpm(self) -> MpmMaterial:
        if not isinstance(self.material, MpmMaterial):
            raise NeedsPhysicsError("a term of this task reads the solver's state, and rigid-only worlds have none")
        return self.material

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
        return self.arrays.copy(self.state.velocity)

    @property
    def masses(self) -> Array:
        """True masses, without mass scaling."""
        xp, read, model = self.arrays.xp, self.arrays.read, self.model
        rows = self.arrays.take(np.arange(self.worlds))[:, None], xp.asarray(read(model.material), dtype=xp.int64)
        return as_float(read(model.materials, "density"))[rows] * read(model.volume) / self.config.inertia_scale

    def piece_masses(self, world: int = 0) -> np.ndarray:
        """Largest first."""
        masses = np.bincount(self.pieces[world] + 1, self.masses[world])[1:]
        return np.sort(masses[masses > 0])[::-1]

    @property
    def damage(self) -> Array:
        """From 0 to 1. The cohesive edge parts material without damaging it."""
        arrays = self.arrays
        damage = arrays.read(self.state.damage) if self.model.inelastic else arrays.zeros(*self.model.volume.shape)
        return arrays.xp.asarray(damage, dtype=arrays.xp.float32)

    @property
    def strains(self) -> np.ndarray:
        """The largest principal Green–Lagrange strain, or zero. Of a material that flows, the elastic part."""
        strains = wp.empty(self.model.volume.shape, dtype=float, device=self.device)
        wp.launch(measure_tensile_strain, strains.shape, [self.state, strains], device=self.device)
        return strains.numpy().copy()

    @property
    def first_damage_time(self) -> np.ndarray:
        """NaN until there is any."""
        return _nan_for_zero(self.state.first_damage)

    @property
    def first_removal_time(self) -> np.ndarray:
        return _nan_for_zero(self.state.first_removal)
