"""The control law of `force_slice`, which needs no ROS.

Sawing lowers the force that a cut needs. So the knife keeps its speed, and the controller sets its heading: straight
down while the food gives way, and more nearly along the edge the more it resists. It slows down as it
lands on the board.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_ros.examples.chain import Chain
from stc_mpm_sim.core.errors import SimulationError

SPEED, TRAVEL_SPEED = 0.03, 0.1  # m/s, in the food and above it
STROKE, TURN_TIME = 0.04, 0.2  # m to each side, and s to reverse
CLEARANCE, ON_BOARD = 0.008, 0.0003  # m above the food, and above the table
SERVO_GAIN = 8.0  # 1/s, on the errors of pose
PROPORTIONAL, INTEGRAL = 0.6, 8.0  # 1/N and 1/(N s), from the error of force to the share of the speed that descends
FORCE_LAG = 0.02  # s, of the filter on the measured force
PATIENCE, HEADWAY = 4.0, 0.0005  # it gives up after so many seconds without so many metres of descent


class Slicer:
    """The control law. The table is at z = 0, and the blade's edge runs along its own x."""

    def __init__(self, chain: Chain, force: float, food: np.ndarray) -> None:
        self.phase = "approach"
        self._chain, self._force = chain, force
        self._above = np.append(food[:, :2].mean(axis=0), food[:, 2].max() + CLEARANCE)
        self._felt, self._integral = 0.0, 0.0
        self._stroke = self._swing = -1.0  # the direction of sawing, and what has been reached of it
        self._lowest, self._stuck_for = math.inf, 0.0
        self._height = self._sinking = 0.0  # at the last call, and the downward speed that it asked for
        self._axes: np.ndarray | None = None

    def joint_velocities(self, angles: np.ndarray, pressing: float, elapsed: float) -> np.ndarray:
        """`pressing` is the downward force in newtons, and `elapsed` the seconds since the last call."""
        pose, jacobian = self._chain.forward(angles)
        self._axes = pose[:3, :3] if self._axes is None else self._axes
        offset = self._above - pose[:3, 3]
        if self.phase == "cut":
            velocity = self._cut(self._axes, offset, pressing, elapsed)
        else:
            if self.phase == "approach":  # with the heel, for a long first stroke: each turn disturbs the force
                offset += STROKE * self._axes[:, 0]
            velocity = SERVO_GAIN * offset
            velocity *= TRAVEL_SPEED / max(TRAVEL_SPEED, float(np.linalg.norm(velocity)))
            if np.linalg.norm(offset) < 0.001:
                self.phase = "cut" if self.phase == "approach" else "done"
        spin = SERVO_GAIN * Rotation.from_matrix(self._axes @ pose[:3, :3].T).as_rotvec()
        return np.linalg.pinv(jacobian) @ np.append(velocity, spin) * (self.phase != "done")

    def _cut(self, axes: np.ndarray, offset: np.ndarray, pressing: float, elapsed: float) -> np.ndarray:
        along, across, height = axes[:, 0], axes[:, 1], self._above[2] - offset[2]
        self._felt += (pressing - self._felt) * min(1, elapsed / FORCE_LAG)
        error = self._force - self._felt
        # The integral never winds up beyond full speed, so the knife eases off before the force gets there.
        self._integral = max(min(self._integral + INTEGRAL * error * elapsed, 1 - PROPORTIONAL * error), 0)
        descent = np.clip(self._integral + PROPORTIONAL * error, -0.5, 1)
        if -offset @ along * self._stroke > STROKE:
            self._stroke *= -1
        self._swing = np.clip(self._swing + self._stroke * 2 * elapsed / TURN_TIME, -1, 1)

        self._stuck_for += elapsed
        if height < self._lowest - HEADWAY:
            self._lowest, self._stuck_for = height, 0
        if self._stuck_for > PATIENCE:
            raise SimulationError(f"The knife is stuck {1000 * height:.0f} mm above the table. Raise the force.")
        if height < ON_BOARD:
            self.phase, self._above[:2] = "lift", self._above[:2] - offset[:2]
        sawing = SPEED * math.sqrt(1 - descent**2) * self._swing * along
        sinking = self._land(SPEED * min(descent, descent * self._swing**2), height, elapsed)
        return sawing + SERVO_GAIN * (offset @ across) * across - [0, 0, sinking]

    def _land(self, sinking: float, height: float, elapsed: float) -> float:
        """Slow down towards the board, and take back the speed that the arm gains when the food lets go of it."""
        overrun = max((self._height - height) / elapsed - self._sinking, 0) if elapsed > 0 else 0
        self._height, self._sinking = height, min(sinking, SERVO_GAIN * height - overrun)
        return self._sinking
