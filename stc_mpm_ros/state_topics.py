"""The clock, joint states, wrenches and Franka's state topics. Jazzy aborts on a NumPy scalar, so all are floats."""

from collections.abc import Callable

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from stc_mpm_ros.description import BASE, TCP
from stc_mpm_ros.outbox import Cadence
from stc_mpm_ros.readings import Reading, Vector

FRANKA = "franka_robot_state_broadcaster"


def add_state_topics(cadence: Cadence, stamp: Time, tool: str | None, joints: list[str]) -> None:
    """`joints` is empty with no robot."""
    clock, pose = Clock(clock=stamp), PoseStamped(header=Header(stamp=stamp, frame_id=BASE))

    def add_joints(topic: str, frame: str, names: list[str], read: Callable[[Reading], list[Vector]]) -> None:
        message = JointState(header=Header(stamp=stamp, frame_id=frame), name=names)

        def fill(reading: Reading) -> JointState:
            message.position, message.velocity, message.effort = (row[: len(names)] for row in read(reading))
            return message

        cadence.add(JointState, topic, fill)

    def add_wrench(topic: str, frame: str, read: Callable[[Reading], list[Vector]]) -> None:
        message = WrenchStamped(header=Header(stamp=stamp, frame_id=frame))
        force, torque = message.wrench.force, message.wrench.torque

        def fill(reading: Reading) -> WrenchStamped:
            (force.x, force.y, force.z), (torque.x, torque.y, torque.z) = read(reading)
            return message

        cadence.add(WrenchStamped, topic, fill)

    def fill_pose(reading: Reading) -> PoseStamped:
        point, turn = pose.pose.position, pose.pose.orientation
        point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w = reading.telemetry["tcp"].tolist()
        return pose

    cadence.add(Clock, "clock", lambda _: clock, depth=10)
    if joints:
        add_joints("joint_states", "", joints, Reading.joints)
        add_joints("robot_joint_states", "", joints, Reading.joints)
        arm, zeros = joints[:7], [0.0] * 7
        add_joints(f"{FRANKA}/measured_joint_states", BASE, arm, Reading.joints)
        add_joints(f"{FRANKA}/external_joint_torques", BASE, arm, lambda now: [zeros, zeros, now.external_torques()])
        add_wrench(f"{FRANKA}/external_wrench_in_base_frame", BASE, Reading.base_wrench)
        add_wrench(f"{FRANKA}/external_wrench_in_stiffness_frame", TCP, Reading.tcp_wrench)
        cadence.add(PoseStamped, f"{FRANKA}/current_pose", fill_pose)
    if tool:
        add_wrench("stc_mpm/tool_wrench", tool, Reading.tool_wrench)
