"""Slice the food through its middle with a set downward force, sawing harder when the force rises.

ros2 run stc_mpm_ros force_slice --ros-args -p force:=1.5

Sawing lowers the force that a cut needs. So the knife keeps its speed, and the controller sets its heading: straight
down while the food gives way, and more nearly along the edge the more it resists.
"""

import math

import numpy as np
import rclpy
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String

from stc_mpm_ros.examples.chain import Chain
from stc_mpm_ros.process import LOOPING, STOP
from stc_mpm_sim.errors import InputError, SimulationError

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
        return sawing + SERVO_GAIN * (offset @ across) * across - [0, 0, SPEED * min(descent, descent * self._swing**2)]


class ForceSlice(Node):
    def __init__(self) -> None:
        super().__init__("force_slice")
        self._force = self.declare_parameter("force", 1.5, ParameterDescriptor(dynamic_typing=True)).value
        if type(self._force) not in (int, float) or not 0 < self._force < math.inf:
            raise InputError(f"force must be a number of newtons above zero, not {self._force!r}")
        self.chain: Chain | None = None
        self.food: np.ndarray | None = None
        self._joints, self._wrench, self._time = JointState(), WrenchStamped(), -math.inf
        self.commands = self.create_publisher(JointState, "joint_commands", 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "robot_description", self._on_description, latched)
        self._cloud = self.create_subscription(PointCloud2, "stc_mpm/particles", self._on_cloud, 1)

    def start(self, chain: Chain, food: np.ndarray) -> Slicer:
        self.destroy_subscription(self._cloud)
        self._slicer, self._names = Slicer(chain, self._force, food), chain.names
        franka = "franka_robot_state_broadcaster"
        self.create_subscription(JointState, f"{franka}/measured_joint_states", self._on_state, 1)
        self.create_subscription(WrenchStamped, f"{franka}/external_wrench_in_base_frame", self._on_state, 1)
        return self._slicer

    def _on_description(self, message: String) -> None:
        self.chain = Chain(message.data)

    def _on_cloud(self, cloud: PointCloud2) -> None:
        self.food = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, -1)[:, :3].astype(float)

    def _on_state(self, message: JointState | WrenchStamped) -> None:
        """One command for each pair of messages with the same stamp, which is what lockstep asks for."""
        if isinstance(message, JointState):
            self._joints = message
        else:
            self._wrench = message
        stamp = self._joints.header.stamp
        now = stamp.sec + stamp.nanosec * 1e-9
        if stamp != self._wrench.header.stamp or not (self._joints.name and self._wrench.header.frame_id):
            return
        elapsed, self._time = min(now - self._time, 0.05), now
        angles = np.array([self._joints.position[self._joints.name.index(name)] for name in self._names])
        # Franka's wrench is the robot's on the world, so pressing down makes z negative.
        velocities = self._slicer.joint_velocities(angles, -self._wrench.wrench.force.z, elapsed)
        self.commands.publish(JointState(name=self._names, velocity=velocities.tolist()))


def main() -> None:
    node = ForceSlice()
    node.get_logger().info("Waiting for the simulator.")
    while node.chain is None or node.food is None or not node.commands.get_subscription_count():
        if STOP.is_set():
            return
        rclpy.spin_once(node, timeout_sec=0.1)
    slicer = node.start(node.chain, node.food)
    LOOPING.set()
    while slicer.phase != "done" and not STOP.is_set():
        rclpy.spin_once(node, timeout_sec=0.1)
    if slicer.phase == "done":
        node.get_logger().info("The slice is done.")
