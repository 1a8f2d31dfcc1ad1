"""Action terms. Each takes numbers in [−1, 1]."""

import numpy as np

from stc_mpm_sim.core.arrays import Array, like, to_numpy
from stc_mpm_sim.core.errors import InputError, require_positive
from stc_mpm_sim.geometry.poses import moved_poses
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.rigid.fr3 import load_fr3

_TAKES_TENSORS = True


class CartesianIncrements:
    """The commanded velocity and spin of the held tool's origin, in world axes, through inverse kinematics."""

    size = 6

    def __init__(self, context: Context, *, max_speed: float = 0.25, max_spin: float = 1.0) -> None:
        require_positive("max_speed", max_speed)
        require_positive("max_spin", max_spin)
        self._arm = context.scene.require_arm()
        self.scale = context.arrays.take(np.repeat([max_speed, max_spin], 3) * context.period)  # m and rad a unit

    def __call__(self, action: Array) -> None:
        pose, targets = moved_poses(self._arm.commanded_pose, action * self.scale), self._arm.targets
        targets[:, :7] = self._arm.kinematics.inverse(pose, targets[:, :7], iterations=2)
        self._arm.targets = targets


def find_cartesian_drive(context: Context, script: str) -> tuple[str, Array]:
    """The name and the scale of the CartesianIncrements action that a script steers."""
    for name, term in context.action_terms.items():
        if isinstance(term, CartesianIncrements):
            return name, context.arrays.take(to_numpy(term.scale))
    raise InputError(f"script: {script} needs a CartesianIncrements action; add one, or set script to null")


class JointTargets:
    """Joint positions around the home pose."""

    size = 7
    RANGE = np.array([2.5, 1.7, 2.5, 1.7, 2.5, 2.0, 2.5])  # rad

    def __init__(self, context: Context) -> None:
        self._arm = context.scene.require_arm()

    def __call__(self, action: Array) -> None:
        targets = self._arm.targets
        targets[:, :7] = like(np.array(self._arm.config.home), action) + like(self.RANGE, action) * action
        self._arm.targets = targets


class GripperWidth:
    """From closed at −1 to fully open at 1."""

    size = 1

    def __init__(self, context: Context) -> None:
        self._arm = context.scene.require_arm()

    def __call__(self, action: Array) -> None:
        targets = self._arm.targets
        targets[:, 7:] = (action + 1) / 2 * load_fr3().finger.travel
        self._arm.targets = targets
