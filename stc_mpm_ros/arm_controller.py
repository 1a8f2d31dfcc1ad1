"""An arm's controller: follow joint trajectories, from its topic or its action."""

from collections.abc import Callable
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.node import Node
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from stc_mpm_ros.goals import Goals
from stc_mpm_ros.inbox import Inbox
from stc_mpm_ros.outbox import Outbox, set_time
from stc_mpm_ros.simulation import Simulation
from stc_mpm_ros.trajectory import Tolerances, Trajectory, axis_limits
from stc_mpm_sim.rigid.arm import Arm

AHEAD = 50  # steps that are sampled at once, which costs little more than one
Result = FollowJointTrajectory.Result


def _fill_points(points: list[Any], desired: np.ndarray, actual: np.ndarray) -> None:
    for point, values in zip(points, (desired, actual, desired - actual), strict=True):
        point.positions, point.velocities = values.tolist()


class ArmController:
    def __init__(
        self,
        node: Node,
        simulation: Simulation,
        inbox: Inbox,
        outbox: Outbox,
        arm: Arm,
        name: str,
        state_steps: int,
        on_start: Callable[[], None],
    ) -> None:
        self._simulation, self._arm, self._inbox = simulation, arm, inbox
        self._axes, self._limits = slice(arm.axes), axis_limits(arm.robot)
        self._on_start = on_start
        self._trajectory: Trajectory | None = None
        self._samples, self._sampled_from = np.empty(0), 0
        self._goals = Goals(
            node,
            inbox,
            FollowJointTrajectory,
            [f"{name}/follow_joint_trajectory"],
            start=self._start,
            cancel=self._hold,
        )
        self._state = JointTrajectoryControllerState(header=Header(stamp=outbox.stamp), joint_names=list(self._limits))
        self._feedback = FollowJointTrajectory.Feedback(joint_names=list(self._limits))
        inbox.subscribe(JointTrajectory, f"{name}/joint_trajectory", self._on_trajectory, 1, reliable=True)
        states = outbox.every(state_steps, lambda: (self._desired(), self._actual()))
        states.add(JointTrajectoryControllerState, f"{name}/controller_state", self._fill_state)

    @property
    def busy(self) -> bool:
        return self._trajectory is not None

    def before_step(self) -> None:
        if self._trajectory:
            sample = self._sample(self._trajectory, self._simulation.ticks + 1)
            self._arm.command_positions(self._axes, sample[0], sample[1])

    def after_step(self) -> None:
        if not (trajectory := self._trajectory):
            return
        now, tolerances = self._simulation.time, self._tolerances
        if self._goals.active:
            self._goals.give_feedback(now, self._fill_feedback)
        if now < trajectory.end - 1e-9:
            if tolerances.on_path and (cause := tolerances.violation(self._errors(), tolerances.path)):
                self._fail(Result.PATH_TOLERANCE_VIOLATED, cause)
        elif not (cause := tolerances.violation(self._errors(), tolerances.goal)):
            self._trajectory = None
            self._goals.succeed(Result(error_code=Result.SUCCESSFUL))
        elif now > trajectory.end + tolerances.goal_time:
            self._fail(Result.GOAL_TOLERANCE_VIOLATED, f"{tolerances.goal_time:g} s after the end, {cause}")

    def abort(self, cause: str) -> None:
        """End the trajectory, if there is one, and hold."""
        if self._trajectory:
            self._hold()
            self._goals.abort(Result(error_code=Result.INVALID_GOAL, error_string=cause))

    def _on_trajectory(self, message: JointTrajectory) -> None:
        self._start(FollowJointTrajectory.Goal(trajectory=message))

    def _start(self, goal: Any) -> None:
        trajectory = Trajectory(goal.trajectory, self._limits, self._simulation.time, *self._actual())
        self._tolerances = Tolerances.of(goal, list(self._limits))
        self.abort("a new trajectory took its place")
        self._on_start()
        self._arm.hold(self._axes)  # so that the set points start where the trajectory does
        self._trajectory, self._samples = trajectory, np.empty(0)

    def _hold(self) -> Any:
        self._trajectory = None
        self._arm.hold(self._axes)
        return Result()

    def _fail(self, code: int, cause: str) -> None:
        self._hold()
        self._inbox.warn("Aborted a trajectory", cause)
        self._goals.abort(Result(error_code=code, error_string=cause))

    def _actual(self) -> np.ndarray:
        return self._arm.telemetry["joints"][0, :2, self._axes].astype(float)

    def _sample(self, trajectory: Trajectory, tick: int) -> np.ndarray:
        if not 0 <= tick - self._sampled_from < len(self._samples):
            self._samples = trajectory.sample((tick + np.arange(AHEAD)) * self._simulation.rigid_step)
            self._sampled_from = tick
        return self._samples[tick - self._sampled_from]

    def _desired(self) -> np.ndarray:
        if self._trajectory:
            return self._sample(self._trajectory, self._simulation.ticks)
        return np.array([self._arm.targets[0, self._axes], np.zeros(self._arm.axes)])

    def _errors(self) -> np.ndarray:
        return self._desired() - self._actual()

    def _fill_state(self, captured: tuple[np.ndarray, np.ndarray]) -> Any:
        state = self._state
        _fill_points([state.reference, state.feedback, state.error], *captured)
        state.output = state.reference
        return state

    def _fill_feedback(self) -> Any:
        assert self._trajectory
        feedback, now = self._feedback, self._simulation.time
        _fill_points([feedback.desired, feedback.actual, feedback.error], self._desired(), self._actual())
        set_time(feedback.header.stamp, now)
        feedback.actual.time_from_start = set_time(feedback.desired.time_from_start, now - self._trajectory.start)
        return feedback
