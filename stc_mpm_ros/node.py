"""The node: step a task's scene at the pace of the wall clock, and trade messages between steps."""

import contextlib
import shlex
import time

import numpy as np
import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2

from stc_mpm_ros import messages
from stc_mpm_sim.device import quieten_warp
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.errors import InputError, SimulationError, require_within
from stc_mpm_sim.managers.task_files import load_task

MAX_CATCH_UP = 0.05  # s; a longer stall is dropped, so that the simulation never races afterwards
COMMAND_DEPTH = 10


class CuttingSim(Node):
    """The task's terminations and time limit do not apply: the scene runs until the node stops."""

    def __init__(self) -> None:
        super().__init__("cutting_sim")
        try:
            overrides = shlex.split(self.declare_parameter("overrides", "").value)
        except ValueError as error:
            raise InputError(f"overrides: {error}") from error
        config = load_task(self.declare_parameter("task", "cut_tofu").value, overrides)
        self._rigid_step = config.scene.rigid_step
        self._state_every = self._steps_between("state_rate", 100.0)
        self._cloud_every = self._steps_between("cloud_rate", 10.0)
        self.get_logger().info("Building the scene. The first run compiles kernels for about a minute.")
        self.scene = Task(config, device=self.declare_parameter("device", "").value or None).scene
        self._tool = config.scene.robot.holds if config.scene.robot else next(iter(config.scene.tools), None)
        self._impulse = np.zeros(6)
        self._steps = 0
        self._commanded = False

        # Publishers are reliable, which suits every subscriber. A best-effort subscriber suits every publisher.
        self._clock_topic = self.create_publisher(Clock, "/clock", 10)
        self._wrench_topic = self.create_publisher(WrenchStamped, "stc_mpm/tool_wrench", 100)
        self._cloud_topic = self.create_publisher(PointCloud2, "stc_mpm/particles", 2)
        if self.scene.arm:
            self._joint_topic = self.create_publisher(JointState, "joint_states", 100)
            commands = QoSProfile(depth=COMMAND_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
            self.create_subscription(JointState, "joint_commands", self._on_command, commands)

    def _steps_between(self, parameter: str, default: float) -> int:
        rate = self.declare_parameter(parameter, default).value
        require_within(parameter, rate, 0.001, 1 / self._rigid_step)
        return round(1 / (rate * self._rigid_step))

    def _on_command(self, command: JointState) -> None:
        self._commanded = True
        arm = self.scene.require_arm()
        try:
            arm.targets = messages.commanded_targets(command, arm)
        except InputError as error:
            self.get_logger().warning(f"Ignored a joint command: {error}", throttle_duration_sec=1.0)

    def _step(self) -> None:
        self.scene.step()
        self.scene.raise_on_fault()
        self._steps += 1
        if self._steps % self._state_every == 0:
            self._publish_state()
        if self._steps % self._cloud_every == 0 and self._cloud_topic.get_subscription_count():
            stamp = messages.time_message(self._steps * self._rigid_step)
            self._cloud_topic.publish(messages.cloud_message(stamp, self.scene))

    def _publish_state(self) -> None:
        stamp = messages.time_message(self._steps * self._rigid_step)
        self._clock_topic.publish(Clock(clock=stamp))
        if self.scene.arm:
            self._joint_topic.publish(messages.joint_state_message(stamp, self.scene.arm))
        if self._tool:
            last, self._impulse = self._impulse, self.scene.tool_impulse(self._tool)[0]
            wrench = (self._impulse - last) / (self._state_every * self._rigid_step)
            axes = self.scene.tool_pose(self._tool)[0, :3, :3]
            self._wrench_topic.publish(messages.wrench_message(stamp, self._tool, axes, wrench))

    def run(self) -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        self.get_logger().info(f"Running {self.scene.model.volume.size} particles on {self.scene.device.alias}.")
        due = time.monotonic()
        while rclpy.ok():
            for _ in range(COMMAND_DEPTH):  # a spin takes one message, and a controller may be faster than the step
                self._commanded = False
                executor.spin_once(timeout_sec=0)
                if not self._commanded:
                    break
            self._step()
            now = time.monotonic()
            due = max(due + self._rigid_step, now - MAX_CATCH_UP)
            if due > now:
                time.sleep(due - now)


def main() -> None:
    quieten_warp()
    rclpy.init()
    try:
        with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
            CuttingSim().run()
    except (InputError, SimulationError) as error:
        rclpy.logging.get_logger("cutting_sim").fatal(str(error))
        raise SystemExit(error.exit_code) from None
    except RuntimeError:
        if rclpy.ok():  # otherwise Ctrl-C closed the context in the middle of a publish
            raise
    finally:
        rclpy.try_shutdown()
