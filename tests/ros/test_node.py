"""The launch file on a real ROS 2, driven from this separate process."""

import contextlib
import os
import signal
import subprocess
import time

import numpy as np
import pytest

from stc_mpm_sim.managers.task_files import load_task
from stc_mpm_sim.rigid.arm_model import tool_kinematics
from stc_mpm_sim.rigid.parts import tool_part

if os.environ.get("STC_MPM_REQUIRE_ROS"):
    import rclpy
else:
    rclpy = pytest.importorskip("rclpy", reason="no ROS 2 is sourced")

from geometry_msgs.msg import WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2

ARM = [f"fr3_joint{number}" for number in range(1, 8)]
TOPICS = {
    "/clock": Clock,
    "/joint_states": JointState,
    "/stc_mpm/tool_wrench": WrenchStamped,
    "/stc_mpm/particles": PointCloud2,
}


def seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9


def points(cloud):
    return np.frombuffer(cloud.data, [(field.name, "<f4") for field in cloud.fields])


class Client:
    def __init__(self, process):
        self.process = process
        self.node = rclpy.create_node("client")
        self.seen = {topic: [] for topic in TOPICS}
        for topic, kind in TOPICS.items():
            self.node.create_subscription(kind, topic, self.seen[topic].append, 1000)
        self.commands = self.node.create_publisher(JointState, "/joint_commands", 10)

    def until(self, condition, timeout=300):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline and self.process.poll() is None
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def now(self):
        self.until(lambda: self.seen["/clock"])
        return seconds(self.seen["/clock"][-1].clock)

    def wait(self, duration):
        end = self.now() + duration - 1e-6
        self.until(lambda: self.now() >= end)

    def command(self, names, positions):
        self.commands.publish(JointState(name=names, position=[float(position) for position in positions]))


@contextlib.contextmanager
def launched(log, *arguments):
    with log.open("w") as output:
        command = ["ros2", "launch", "stc_mpm_ros", "cutting_sim.launch.py", *arguments]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
    rclpy.init()
    client = Client(process)
    try:
        yield client
    finally:
        client.node.destroy_node()
        rclpy.shutdown()
        process.send_signal(signal.SIGINT)
        process.wait(60)
        print(log.read_text())
    assert "Traceback" not in log.read_text()


def test_joint_commands_cut_the_block(tmp_path):
    scene = load_task("cut_tofu").scene
    kinematics = tool_kinematics(scene.robot, tool_part("knife", scene.tools["knife"], scene.spacing))
    with launched(tmp_path / "log", "task:=cut_tofu") as client:
        seen = client.seen
        client.until(lambda: all(seen.values()) and client.commands.get_subscription_count())
        client.command(["elbow"], [1])
        client.command(ARM[:2], [1, np.nan])
        client.wait(0.3)
        state = seen["/joint_states"][-1]
        assert list(state.name) == [*ARM, "fr3_finger_joint1", "fr3_finger_joint2"]
        np.testing.assert_allclose(state.position[:7], scene.robot.home, atol=0.002)
        before = points(seen["/stc_mpm/particles"][-1])
        assert before.dtype.names == ("x", "y", "z", "damage", "piece", "rgb")
        assert len(before) == 1536 and not before["piece"].any()

        joints = np.array([scene.robot.home])
        pose, _ = kinematics.forward(joints)
        for height in [*np.full(15, 0.05), *np.arange(0.05, -0.003, -0.001), *np.full(20, -0.002)]:
            pose[0, :3, 3] = before["x"].mean(), before["y"].mean(), height
            joints = kinematics.inverse(pose, joints)
            client.command(ARM[::-1], joints[0, ::-1])  # by name, in any order
            client.wait(0.02)

        forces = [message.wrench.force.z for message in seen["/stc_mpm/tool_wrench"]]
        assert forces[0] == 0 and 20 * 0.06 < max(forces) < 8
        assert seen["/stc_mpm/tool_wrench"][-1].header.frame_id == "knife"
        after = points(seen["/stc_mpm/particles"][-1])
        assert np.bincount(after["piece"].astype(int)) == pytest.approx([768, 768], rel=0.1)
        assert np.ptp(after["y"]) > np.ptp(before["y"]) + 0.001
        assert len(set(after["rgb"].view("<u4"))) == 2

        client.command(["fr3_finger_joint1"], [0.04])
        client.wait(1.0)
        np.testing.assert_allclose(seen["/joint_states"][-1].position[7:], 0.04, atol=0.001)
        stamps = [seconds(message.header.stamp) for message in seen["/joint_states"]]
        np.testing.assert_allclose(np.diff(stamps), 0.01, atol=1e-9)
        assert stamps[-1] == pytest.approx(client.now(), abs=0.5)
    assert "elbow" in (tmp_path / "log").read_text()


def test_the_wrench_is_in_the_tools_frame_and_time_never_runs_ahead(tmp_path):
    # A knife on its side cuts along the world's y, which is still its own z.
    path = (
        "[{time: 0, position: [0, -0.012, 0.01], orientation: [1.5708, 0, 0]}, {time: 20, position: [0, 0.008, 0.01]}]"
    )
    overrides = (
        "scene.cell_size=0.01 scene.bodies.sample.shape.box=[0.02,0.02,0.02] scene.tools.knife.friction=0 "
        f"scene.tools.knife.shape.blade.thickness=1e-4 'scene.tools.knife.path={path}'"
    )
    with launched(tmp_path / "log", "task:=knife_test", f"overrides:={overrides}") as client:
        client.wait(0.5)
        lead = client.now() - time.monotonic()
        client.until(lambda: client.now() > 4)
        assert client.now() - time.monotonic() - lead < 0.5  # unpaced, this scene runs many times as fast
        forces = [[m.wrench.force.y, m.wrench.force.z] for m in client.seen["/stc_mpm/tool_wrench"][-50:]]
        assert np.mean(forces, axis=0) == pytest.approx([0, 30 * 0.02], abs=0.15)


def test_a_bad_task_is_named(tmp_path):
    with launched(tmp_path / "log", "task:=cut_tofo") as client:
        client.process.wait(120)
    assert "no task named cut_tofo" in (tmp_path / "log").read_text()
