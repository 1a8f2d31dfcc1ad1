"""The hand's GripperCommand action, under the names of Franka's driver and of its MoveIt configuration."""

import math
from typing import Any

from control_msgs.action import GripperCommand
from rclpy.node import Node
from stc_mpm_sim.rigid.fr3 import load_fr3

from stc_mpm_ros.goals import Goals
from stc_mpm_ros.inbox import Inbox
from stc_mpm_ros.joint_commands import FINGER_TOLERANCE
from stc_mpm_ros.simulation import Simulation
from stc_mpm_sim.core.errors import InputError, require_within

NAMES = ["franka_gripper/gripper_action", "fr3_gripper/gripper_action"]
FINGER = 7
STILL_TIME = 0.1  # s in which the fingers move less than the tolerance, after which a goal ends


class Gripper:
    def __init__(self, node: Node, simulation: Simulation, inbox: Inbox) -> None:
        self._simulation, self._arm = simulation, simulation.scene.require_arm()
        self._goals = Goals(node, inbox, GripperCommand, NAMES, start=self._start, cancel=self._stop)
        self._target, self._force, self._closing = 0.0, 0.0, False
        self._still_at, self._still_since = 0.0, 0.0

    @property
    def busy(self) -> bool:
        return self._goals.active

    @property
    def _position(self) -> float:
        return float(self._arm.positions[0, FINGER])

    def before_step(self) -> None:
        """As the real hand does, one that closes on the tool squeezes it with the whole of the goal's effort."""
        if self.busy:
            grasps = self._closing and self._arm.holding[0]
            self._arm.command_fingers(0 if grasps else self._target, self._force)

    def after_step(self) -> None:
        if not self.busy:
            return
        arm, now = self._arm, self._simulation.time
        self._goals.give_feedback(now, lambda: self._report(GripperCommand.Feedback))
        # The set point of a squeeze is inside the handle, so the fingers may stand while it still travels.
        if (
            abs(self._position - self._still_at) > FINGER_TOLERANCE
            or abs(arm.setpoints - arm.targets)[0, FINGER] > 1e-6
        ):
            self._still_at, self._still_since = self._position, now
        elif now - self._still_since >= STILL_TIME:
            result = self._report(GripperCommand.Result)
            result.stalled = not result.reached_goal
            self._goals.succeed(result)

    def abort(self, cause: str) -> None:
        """Its result has no room for the cause."""
        if self.busy:
            self._goals.abort(self._stop())

    def _start(self, goal: Any) -> None:
        require_within(
            "position, which is half the width,", round(goal.command.position, 6), 0, load_fr3().finger.travel
        )
        if math.isnan(goal.command.max_effort):
            raise InputError("max_effort is nan")
        self.abort("a new goal took its place")
        self._target, self._force = goal.command.position, max(goal.command.max_effort, 0)
        self._closing = self._target < self._position + FINGER_TOLERANCE
        self._still_at, self._still_since = self._position, self._simulation.time

    def _stop(self) -> Any:
        """A tool that is still between the fingers stays gripped."""
        self._arm.command_fingers(0 if self._arm.holding[0] else self._position, self._force)
        return self._report(GripperCommand.Result)

    def _report(self, kind: type) -> Any:
        effort = abs(float(self._arm.efforts[0, FINGER]))
        return kind(
            position=self._position, effort=effort, reached_goal=abs(self._position - self._target) < FINGER_TOLERANCE
        )
