"""Everything that commands the arm. The newest command wins, and ends the goal that had its joints."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from rclpy.node import Node
from sensor_msgs.msg import JointState

from stc_mpm_ros.inbox import Inbox
from stc_mpm_ros.joint_commands import JointCommands, check_command
from stc_mpm_ros.outbox import Outbox
from stc_mpm_ros.settings import Settings
from stc_mpm_ros.simulation import Simulation

if TYPE_CHECKING:
    from stc_mpm_ros.arm_controller import ArmController
    from stc_mpm_ros.gripper import Gripper


class Robot:
    def __init__(
        self, node: Node, simulation: Simulation, settings: Settings, inbox: Inbox, outbox: Outbox, state_steps: int
    ) -> None:
        self._simulation, self._inbox = simulation, inbox
        self._commands = JointCommands(simulation.scene.require_arm(), settings)
        for name in ("joint_commands", "robot_joint_commands"):
            inbox.subscribe(JointState, name, self._on_command, state_steps)
        self._controllers: list[ArmController | Gripper] = []
        if find_spec("control_msgs"):  # which a base installation of ROS lacks
            from stc_mpm_ros import arm_controller, gripper

            self._controllers = [
                arm_controller.ArmController(node, simulation, inbox, outbox, state_steps, self._commands.forget),
                gripper.Gripper(node, simulation, inbox),
            ]
        else:
            node.get_logger().warning("Install control_msgs for trajectories and the gripper's actions.")

    @property
    def busy(self) -> bool:
        """With a trajectory or a goal."""
        return any(controller.busy for controller in self._controllers)

    def before_step(self) -> None:
        if stopped := self._commands.stop_silent(self._simulation.time):
            self._inbox.warn("A stream of commands fell silent, so these joints hold", ", ".join(stopped))
        for controller in self._controllers:
            controller.before_step()

    def after_step(self) -> None:
        for controller in self._controllers:
            controller.after_step()

    def follow_action(self) -> None:
        self.release("a policy took over")
        self._commands.follow_action(self._simulation.time)

    def release(self, cause: str) -> None:
        """End every stream and goal."""
        self._commands.forget()
        for controller in self._controllers:
            controller.abort(cause)

    def _on_command(self, command: JointState) -> None:
        commanded = check_command(command, self._simulation.scene.require_arm().joint_names)
        for controller, overruled in zip(self._controllers, commanded, strict=False):
            if overruled:
                controller.abort("a joint command took over")
        self._commands.apply(command, self._simulation.time)
