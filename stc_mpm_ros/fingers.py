"""Command a gripper by the position of a driven joint, whichever way that closes."""

import numpy as np

from stc_mpm_sim.rigid.arm import Arm

TOLERANCE = 1 / 80  # of the stroke, which is 0.5 mm of each finger on Franka's hand


class Fingers:
    """They move as one. An opening goes from 0 when they are closed to 1, and joints are numbered as the arm's."""

    def __init__(self, arm: Arm) -> None:
        self._arm, self.first = arm, arm.axes
        self._closed, widest = arm.require_gripper(opposed=False).targets[[0, -1]]
        self._stroke = widest - self._closed

    def opening_at(self, position: float, joint: int) -> float:
        return float((position - self._closed[joint - self.first]) / self._stroke[joint - self.first])

    def opening(self, joint: int) -> float:
        return self.opening_at(self._arm.positions[0, joint], joint)

    @property
    def pressing(self) -> bool:
        """Whether both pads press the tool, or in an empty gripper anything."""
        return not self._arm.config.mount and bool(self._arm.holding[0])

    @property
    def gripping(self) -> bool:
        """The robot's own tool."""
        return self._arm.config.grips_tool and self.pressing

    def command(self, opening: float, force: float | None = 0.0) -> None:
        self._arm.command_finger_joints(self._closed + np.clip(opening, 0, 1) * self._stroke, force)

    def follow(self, position: float, joint: int) -> None:
        """A joint command. An echo of the measured position must not let go of what they hold."""
        opening = self.opening_at(position, joint)
        change = opening - self.opening(joint)
        if self.gripping and change < TOLERANCE:
            self.command(0, force=None)
        elif not (self.pressing and abs(change) < TOLERANCE):
            self.command(opening)

    def stop(self, force: float) -> None:
        """What is between them stays held."""
        joints = self._arm.setpoints if self.pressing else self._arm.positions
        self.command(0 if self.gripping else self.opening_at(joints[0, self.first], self.first), force)
