"""Everything that commands the arms. The newest command wins, and ends the goal that had its joints."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rclpy.node import Node
from sensor_msgs.msg import JointState

from stc_mpm_ros.inbox import Inbox
from stc_mpm_ros.joint_commands import JointCommands, check_command
from stc_mpm_ros.outbox import Outbox
from stc_mpm_ros.robot_frames import RobotFrames
from stc_mpm_ros.settings import Settings
from stc_mpm_ros.simulation import Simulation
from stc_mpm_sim.rigid.arm import Arm

if TYPE_CHECKING:
    from stc_mpm_ros.arm_controller import ArmController
    from stc_mpm_ros.gripper import Gripper


def _steered_arms(simulation: Simulation, arms: list[Arm]) -> dict[int, Arm]:
    """By number, those that the task's action moves. A term with no `arm` might move any."""
    named = [getattr(term, "arm", None) for term in simulation.task.actions.terms.values()]
    names = {arm.robot.name if isinstance(arm, Arm) else None for arm in named}
    return {number: arm for number, arm in enumerate(arms) if names & {arm.robot.name, None}}


class Robots:
    def __init__(
        self,
        node: Node,
        simulation: Simulation,
        robots: Sequence[RobotFrames],
        settings: Settings,
        inbox: Inbox,
        outbox: Outbox,
        state_steps: int,
    ) -> None:
        self._simulation, self._inbox = simulation, inbox
        arms = [simulation.scene.arms[frames.robot.name] for frames in robots]
        self._axes = [name for arm in arms for name in arm.joint_names[: arm.axes]]
        self._fingers = [name for arm in arms for name in arm.joint_names[arm.axes :]]
        self._commands = [JointCommands(arm, settings) for arm in arms]
        for name in ("joint_commands", "robot_joint_commands"):
            inbox.subscribe(JointState, name, self._on_command, state_steps)
        self._steered = _steered_arms(simulation, arms)
        self._controllers: dict[ArmController | Gripper, list[str]] = {}  # each with its joints
        if not find_spec("control_msgs"):  # which a base installation of ROS lacks
            node.get_logger().warning("Install control_msgs for trajectories and the gripper's actions.")
            return
        from stc_mpm_ros import arm_controller, gripper

        for arm, frames, commands in zip(arms, robots, self._commands, strict=True):
            controller = arm_controller.ArmController(
                node, simulation, inbox, outbox, arm, frames.names.controller, state_steps, commands.forget
            )
            self._controllers[controller] = arm.joint_names[: arm.axes]
            if fingers := arm.joint_names[arm.axes :]:
                self._controllers[gripper.Gripper(node, simulation, inbox, arm, frames.names.gripper_actions)] = fingers

    @property
    def busy(self) -> bool:
        """With a trajectory or a goal."""
        return any(controller.busy for controller in self._controllers)

    def before_step(self) -> None:
        if stopped := [name for commands in self._commands for name in commands.stop_silent(self._simulation.time)]:
            self._inbox.warn("A stream of commands fell silent, so these joints hold", ", ".join(stopped))
        for controller in self._controllers:
            controller.before_step()

    def after_step(self) -> None:
        for controller in self._controllers:
            controller.after_step()

    def follow_action(self) -> None:
        for number, arm in self._steered.items():
            self._abort(set(arm.joint_names), "a policy took over")
            self._commands[number].follow_action(self._simulation.time)

    def release(self, cause: str) -> None:
        """End every stream and goal."""
        for commands in self._commands:
            commands.forget()
        for controller in self._controllers:
            controller.abort(cause)

    def _on_command(self, command: JointState) -> None:
        self._abort(check_command(command, self._axes, self._fingers), "a joint command took over")
        for commands in self._commands:
            commands.apply(command, self._simulation.time)

    def _abort(self, taken: set[str], cause: str) -> None:
        """The goals that have any of these joints."""
        for controller, joints in self._controllers.items():
            if not taken.isdisjoint(joints):
                controller.abort(cause)
