"""What the sensors read at one moment."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stc_mpm_ros.settings import NOISES, Settings
from stc_mpm_ros.simulation import Simulation
from stc_mpm_sim.geometry.poses import quaternions_of

# Which of NOISES goes with each number that has some. The fingers have none.
_JOINTS, _TOOL, _EXTERNAL = slice(0, 21), slice(21, 27), slice(27, 40)
_KINDS = np.repeat([0, 1, 2, 3, 4, 3, 4, 2], [7, 7, 7, 3, 3, 3, 3, 7])

# Vectors here are lists: for three numbers, a call of NumPy costs more than the arithmetic does in Python.
Vector = list[float]


def _cross(a: Vector, b: Vector) -> Vector:
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def _in_axes(turn: Vector, vector: Vector) -> Vector:
    """Of the frame that a quaternion turns to."""
    once = _cross(vector, turn)
    return [v + 2 * (turn[3] * a + b) for v, a, b in zip(vector, once, _cross(once, turn), strict=True)]


@dataclass
class Reading:
    """It holds copies, and works out only what is asked for. Wrenches are means since the reading before."""

    telemetry: Any  # the arm's, if there is one
    tool_turn: np.ndarray | None  # of a tool that no arm holds
    impulses: tuple[np.ndarray, np.ndarray]  # the material's on the tool, and the arm's external impulse
    earlier: tuple[np.ndarray, np.ndarray]
    elapsed: float
    noise: np.ndarray | None

    def joints(self) -> list[Vector]:
        """Positions, velocities and efforts."""
        joints = self.telemetry["joints"]
        if self.noise is not None:
            joints = joints + np.pad(self.noise[_JOINTS].reshape(3, 7), ((0, 0), (0, 2)))
        return joints.tolist()

    def tool_wrench(self) -> list[Vector]:
        """The material's on the tool, in the tool's frame."""
        wrench = self._mean(self.impulses[0] - self.earlier[0], _TOOL)
        turn = (self.telemetry["tool"][3:] if self.tool_turn is None else self.tool_turn).tolist()
        return [_in_axes(turn, wrench[:3]), _in_axes(turn, wrench[3:])]

    def external_torques(self) -> Vector:
        """These and the two wrenches below have Franka's sign: they are the robot's on the world."""
        return self._external()[6:]

    def base_wrench(self) -> list[Vector]:
        """In the frame of the robot's base, and about its origin."""
        external = self._external()
        return [external[:3], external[3:6]]

    def tcp_wrench(self) -> list[Vector]:
        """The same wrench in the TCP's frame, and about its origin."""
        (force, torque), tcp = self.base_wrench(), self.telemetry["tcp"].tolist()
        torque = [total - part for total, part in zip(torque, _cross(tcp, force), strict=True)]
        return [_in_axes(tcp[3:], force), _in_axes(tcp[3:], torque)]

    def _external(self) -> Vector:
        external = self._mean(self.earlier[1] - self.impulses[1], _EXTERNAL)
        if self.noise is not None:  # it is that of a sensor at the TCP
            external[3:6] = (np.cross(self.telemetry["tcp"][:3], self.noise[_EXTERNAL][:3]) + external[3:6]).tolist()
        return external

    def _mean(self, impulse: np.ndarray, noises: slice) -> Vector:
        mean = impulse / self.elapsed
        return (mean if self.noise is None else mean + self.noise[noises]).tolist()


class Sensors:
    """The tool is the held one, or else the first."""

    def __init__(self, simulation: Simulation, settings: Settings) -> None:
        self._simulation, self._settings = simulation, settings
        self._scene = scene = simulation.scene
        self.tool = scene.config.robot.holds if scene.config.robot else next(iter(scene.config.tools), None)
        self.reset(reseed=True)

    def reset(self, *, reseed: bool) -> None:
        if reseed:
            self._rng = np.random.default_rng([self._simulation.seed, 1])
        self._steps = 0
        self._reading = self._take((np.zeros(6), np.zeros(13)), elapsed=1.0)

    def read(self) -> Reading:
        if (steps := self._simulation.steps) > self._steps:
            self._reading = self._take(self._reading.impulses, (steps - self._steps) * self._simulation.rigid_step)
            self._steps = steps
        return self._reading

    def _take(self, earlier: tuple[np.ndarray, np.ndarray], elapsed: float) -> Reading:
        scene, arm, tool = self._scene, self._scene.arm, self.tool
        deviations = [getattr(self._settings, name) for name in NOISES]
        noise = self._rng.normal(0, np.array(deviations)[_KINDS]) if any(deviations) else None
        impulses = scene.tool_impulse(tool)[0] if tool else earlier[0], arm.external_impulse[0] if arm else earlier[1]
        if arm:
            return Reading(arm.telemetry[0], None, impulses, earlier, elapsed, noise)
        turn = quaternions_of(scene.tool_pose(tool)[:, :3, :3] if tool else np.eye(3)[None])[0]
        return Reading(None, turn, impulses, earlier, elapsed, noise)
