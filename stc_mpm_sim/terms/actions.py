"""Action terms. Each takes numbers in [−1, 1], and may name a `robot`."""

import numpy as np

from stc_mpm_sim.core.arrays import Array, like, to_numpy
from stc_mpm_sim.core.errors import InputError, require_positive
from stc_mpm_sim.geometry.poses import moved_poses
from stc_mpm_sim.managers.context import Context


class CartesianIncrements:
    """The commanded velocity and spin of the held tool's origin, in world axes, through inverse kinematics."""

    size = 6

    def __init__(
        self, context: Context, *, max_speed: float = 0.25, max_spin: float = 1.0, robot: str | None = None
    ) -> None:
        require_positive("max_speed", max_speed)
        require_positive("max_spin", max_spin)
        self.arm = context.scene.require_arm(robot)
        self.scale = context.arrays.take(np.repeat([max_speed, max_spin], 3) * context.period)  # m and rad a unit

    def __call__(self, action: Array) -> None:
        pose, targets = moved_poses(self.arm.commanded_pose, action * self.scale), self.arm.targets
        targets[:, : self.arm.axes] = self.arm.kinematics.inverse(pose, targets[:, : self.arm.axes], iterations=2)
        self.arm.targets = targets


class JointTargets:
    """Joint positions around the home pose."""

    def __init__(self, context: Context, *, robot: str | None = None) -> None:
        self.arm = context.scene.require_arm(robot)
        self.size = self.arm.axes

    def __call__(self, action: Array) -> None:
        targets = self.arm.targets
        targets[:, : self.size] = like(self.arm.home, action) + like(self.arm.reach, action) * action
        self.arm.targets = targets


class GripperWidth:
    """From closed at −1 to fully open at 1."""

    size = 1

    def __init__(self, context: Context, *, robot: str | None = None) -> None:
        self.arm = context.scene.require_arm(robot)
        self._ends = self.arm.require_gripper(opposed=False).targets[[0, -1]]

    def __call__(self, action: Array) -> None:
        targets, (closed, wide) = self.arm.targets, like(self._ends, action)
        targets[:, self.arm.axes :] = closed + (action + 1) / 2 * (wide - closed)
        self.arm.targets = targets


def find_action(context: Context, kind: type, script: str, robot: str | None = None) -> str:
    """The name of the action of this kind through which a script steers a robot."""
    wanted = context.scene.require_arm(robot).robot
    for name, term in context.action_terms.items():
        if isinstance(term, kind) and term.arm.robot is wanted:  # type: ignore[attr-defined]
            return name
    raise InputError(
        f"script: {script} needs a {kind.__name__} action for {wanted.key}; add one, or set script to null"
    )


def find_cartesian_drive(context: Context, script: str, robot: str | None = None) -> tuple[str, Array]:
    """The name and the scale of the CartesianIncrements action that a script steers."""
    name = find_action(context, CartesianIncrements, script, robot)
    return name, context.arrays.take(to_numpy(context.action_terms[name].scale))
