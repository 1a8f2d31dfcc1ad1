"""TF and the robot's description."""

from pathlib import Path
from typing import Any

import numpy as np
from ament_index_python import PackageNotFoundError, get_package_share_directory
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from stc_mpm_ros.description import TCP, WORLD, Joint, make_urdf, robot_joints
from stc_mpm_ros.outbox import Outbox
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.poses import pose_matrices, quaternions_of, yaw_turns
from stc_mpm_sim.rigid.parts import HAND_BODIES
from stc_mpm_sim.scene.scene import Scene


def _origins(joints: list[Joint]) -> np.ndarray:
    poses = np.tile(np.eye(4), (len(joints), 1, 1))
    for pose, joint in zip(poses, joints, strict=True):
        pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", joint.angles).as_matrix(), joint.position
    return poses


def _place(message: TFMessage, poses: np.ndarray) -> TFMessage:
    rows = np.concatenate([poses[:, :3, 3], quaternions_of(poses[:, :3, :3])], axis=1).tolist()
    for stamped, row in zip(message.transforms, rows, strict=True):
        point, turn = stamped.transform.translation, stamped.transform.rotation
        point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w = row
    return message


def add_frames(outbox: Outbox, steps: int, scene: Scene) -> None:
    """The held tool's frame is where the tool really is, so it shows a slip or a drop."""
    arm, tools = scene.arm, list(scene.config.tools)
    joints = robot_joints(arm.config) if arm else []
    if taken := {WORLD, *(joint.child for joint in joints)}.intersection(tools):
        raise InputError(f"scene.tools.{taken.pop()} has the name of one of the robot's frames; rename the tool")
    fixed, moving = ([joint for joint in joints if (joint.kind == "fixed") == wanted] for wanted in (True, False))

    def transforms(pairs: list[tuple[str, str]]) -> TFMessage:
        headers = [(Header(stamp=outbox.stamp, frame_id=parent), child) for parent, child in pairs]
        return TFMessage(transforms=[TransformStamped(header=head, child_frame_id=child) for head, child in headers])

    others = [name for name in tools if not (arm and name == arm.config.holds)]
    held = [(TCP, arm.config.holds)] if arm else []
    message = transforms([(joint.parent, joint.child) for joint in moving] + held + [(WORLD, name) for name in others])
    origins, motions = _origins(moving), np.tile(np.eye(4), (len(moving), 1, 1))

    def capture() -> tuple[Any, list[np.ndarray]]:
        return arm and arm.telemetry[0], [scene.tool_pose(name) for name in others]

    def fill(captured: tuple[Any, list[np.ndarray]]) -> TFMessage:
        telemetry, poses = captured
        if arm:
            positions = telemetry["joints"][0].astype(float)
            motions[:7] = yaw_turns(positions[:7])
            motions[7:, 1, 3] = positions[7:]
            both = np.stack([telemetry["tcp"], telemetry["tool"]])
            poses = [origins @ motions, np.linalg.solve(*pose_matrices(both[:, :3], both[:, 3:]))[None], *poses]
        return _place(message, np.concatenate(poses))

    if tools:
        outbox.every(steps, capture, answered=False).add(TFMessage, "tf", fill)
    if arm:
        outbox.latch("tf_static", _place(transforms([(joint.parent, joint.child) for joint in fixed]), _origins(fixed)))


def add_description(outbox: Outbox, scene: Scene, folder: Path) -> None:
    """A URDF can only point at a mesh, so the tool's goes into `folder`. A plain blade needs none."""
    robot = scene.require_arm().config
    tool, meshes = scene.parts[scene.part_index(robot.holds)], _frankas_meshes()
    if not tool.start.shape.blade:
        tool.surface.export(folder / "tool.stl")
        meshes[tool.name] = (folder / "tool.stl").as_uri()
    outbox.latch("robot_description", String(data=make_urdf(robot, tool, meshes)))


def _frankas_meshes() -> dict[str, str]:
    """By link, if franka_description is installed. Its releases keep them in different folders."""
    try:
        share = Path(get_package_share_directory("franka_description"))
    except PackageNotFoundError:
        return {}
    files = {f"fr3_link{number}": f"fr3/visual/link{number}" for number in range(8)}
    for link, part in zip(HAND_BODIES, ("hand", "finger", "finger"), strict=True):
        files[link] = f"franka_hand_white/visual/{part}"
    return {
        link: f"package://franka_description/{path.relative_to(share)}"
        for link, name in files.items()
        for path in share.glob(f"meshes/*/{name}.dae")
    }
