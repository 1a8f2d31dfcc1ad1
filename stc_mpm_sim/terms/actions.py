"""Action terms. Each takes numbers in [−1, 1], and may name a `robot`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stc_mpm_sim.core.arrays import Array, like, to_numpy, where_worlds
from stc_mpm_sim.core.errors import InputError, require_choice, require_positive, require_vector, require_within
from stc_mpm_sim.geometry.poses import moved_poses
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.rigid.compliance import POSTURE_STIFFNESS, STIFFNESS, six_axes

POSTURE_TIME = 0.5  # s, in which the joints' targets near a given posture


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
        self.command(moved_poses(self.arm.commanded_pose, action * self.scale))

    def command(self, pose: Array) -> None:
        """Aim the joints at a (worlds, 4, 4) pose near the last."""
        targets = self.arm.targets
        targets[:, : self.arm.axes] = self.arm.kinematics.inverse(pose, targets[:, : self.arm.axes], iterations=2)
        self.arm.targets = targets


class CartesianImpedance(CartesianIncrements):
    """The same actions move a target, to which a spring and a damper pull the tool in each rigid step.

    A `stiffness_range` over one adds six actions, which scale each axis's stiffness by up to that factor either way.
    `max_wrench` adds six more, which are shares of it that the tool presses with, on top of `wrench`. `posture` has
    the joint positions that a redundant arm prefers. See `Compliance` for the rest.
    """

    least_size = 6  # a script may leave the other actions at zero

    def __init__(
        self,
        context: Context,
        *,
        stiffness: float | Sequence[float] = STIFFNESS,
        damping: float | Sequence[float] | None = None,
        damping_ratio: float = 1.0,
        axes: str = "world",
        stiffness_range: float = 1.0,
        wrench: float | Sequence[float] = 0.0,
        max_wrench: float | Sequence[float] | None = None,
        posture: Sequence[float] | None = None,
        posture_stiffness: float = POSTURE_STIFFNESS,
        admittance: bool = False,
        inertia: float | Sequence[float] = 0.0,
        max_speed: float = 0.25,
        max_spin: float = 1.0,
        robot: str | None = None,
    ) -> None:
        super().__init__(context, max_speed=max_speed, max_spin=max_spin, robot=robot)
        take, compliance = context.arrays.take, self.arm.compliance
        gains: dict[str, Any] = {"damping": damping, "damping_ratio": damping_ratio, "inertia": inertia, "axes": axes}
        compliance.configure(stiffness, posture_stiffness=posture_stiffness, **gains)
        self._gains = compliance.gains
        require_choice("admittance", admittance, [False, True])
        if admittance:
            compliance.require_sensor()
        require_within("stiffness_range", stiffness_range, 1, 1e3)
        if posture is not None:
            require_vector("posture", posture, self.arm.axes)
        self._stiffness, self._range = take(six_axes("stiffness", stiffness)), stiffness_range
        self._wrench, self._admittance = take(six_axes("wrench", wrench, least=-1e4, most=1e4)), admittance
        self._max_wrench = None if max_wrench is None else take(six_axes("max_wrench", max_wrench, most=1e4))
        self._posture = None if posture is None else take(np.clip(posture, *self.arm.kinematics.limits))
        self._settling = min(1.0, context.period / POSTURE_TIME)
        scales = [to_numpy(self.scale)] + [np.full(6, np.log(stiffness_range))] * (stiffness_range > 1)
        self.full_scale = np.concatenate(scales + ([] if self._max_wrench is None else [to_numpy(self._max_wrench)]))
        self.size = len(self.full_scale)

    def reset(self, chosen: Array) -> None:
        """Something else may have set other gains since. The worlds that go on keep their stiffness."""
        compliance = self.arm.compliance
        stiffness = where_worlds(chosen, self._stiffness, compliance.stiffness)
        if compliance.gains is not self._gains:
            compliance.configure(**self._gains)
            self._gains = compliance.gains
        compliance.stiffness = stiffness

    def __call__(self, action: Array) -> None:
        arm, compliance = self.arm, self.arm.compliance
        pose, joints = moved_poses(arm.commanded_pose, action[:, :6] * self.scale), compliance.posture
        if self._posture is not None:
            joints += self._settling * (self._posture - joints)
        joints = arm.kinematics.inverse(pose, joints, iterations=2)  # so the target never leaves the arm's reach
        if self._range > 1:
            compliance.stiffness = self._stiffness * self._range ** action[:, 6:12]
        wrench = self._wrench if self._max_wrench is None else self._wrench + self._max_wrench * action[:, -6:]
        target = arm.kinematics.forward(joints)[0] @ compliance.frame
        compliance.command(target, wrench=wrench, posture=joints, admittance=self._admittance)


class JointTargets:
    """Joint positions around the home pose."""

    def __init__(self, context: Context, *, robot: str | None = None) -> None:
        self.arm = context.scene.require_arm(robot)
        self.size, self.offset, self.scale = self.arm.axes, self.arm.home, self.arm.reach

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
        self.idle = -1 if self.arm.config.grips_tool else 1
        if self.arm.robot.pads:  # in m between them, which for a linkage is true at both ends
            closed, wide = self.arm.require_gripper().widths[[0, -1]]
            self.offset, self.scale = (wide + closed) / 2, (wide - closed) / 2

    def __call__(self, action: Array) -> None:
        closed, wide = like(self._ends, action)
        self.arm.command_finger_targets(closed + (action + 1) / 2 * (wide - closed))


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
    """The name and the scale of the CartesianIncrements or CartesianImpedance action that a script steers."""
    name = find_action(context, CartesianIncrements, script, robot)
    return name, context.arrays.take(to_numpy(context.action_terms[name].scale))
