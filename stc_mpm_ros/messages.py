"""Convert between the scene's arrays and ROS messages. Jazzy aborts on a NumPy scalar, hence the `tolist`s."""

import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from sensor_msgs.msg import JointState, PointCloud2, PointField
from std_msgs.msg import Header

from stc_mpm_sim.errors import InputError, require_choice
from stc_mpm_sim.managers.scene import Scene
from stc_mpm_sim.rigid.arm import Arm
from stc_mpm_sim.rigid.fr3 import FINGER_JOINTS
from stc_mpm_sim.viz.colors import piece_colors

CLOUD_FIELDS = ("x", "y", "z", "damage", "piece", "rgb")


def time_message(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def joint_state_message(stamp: Time, arm: Arm) -> JointState:
    return JointState(
        header=Header(stamp=stamp),
        name=arm.joint_names,
        position=arm.positions[0].tolist(),
        velocity=arm.velocities[0].tolist(),
        effort=arm.efforts[0].tolist(),
    )


def wrench_message(stamp: Time, tool: str, axes: np.ndarray, wrench: np.ndarray) -> WrenchStamped:
    """`wrench` is in world axes, and the message in the tool's `axes`."""
    force, torque = (Vector3(x=x, y=y, z=z) for x, y, z in (wrench.reshape(2, 3) @ axes).tolist())
    return WrenchStamped(header=Header(stamp=stamp, frame_id=tool), wrench=Wrench(force=force, torque=torque))


def cloud_message(stamp: Time, scene: Scene) -> PointCloud2:
    active = scene.active[0]
    pieces = scene.pieces[0, active]
    rgb = (piece_colors(pieces) @ [1 << 16, 1 << 8, 1]).astype("<u4").view("<f4")  # PCL's packing
    points = np.column_stack([scene.positions[0, active], scene.damage[0, active], pieces, np.zeros(len(pieces))])
    points = points.astype("<f4")
    points[:, -1] = rgb
    return PointCloud2(
        header=Header(stamp=stamp, frame_id="world"),
        height=1,
        width=len(points),
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate(CLOUD_FIELDS)
        ],
        point_step=4 * len(CLOUD_FIELDS),
        row_step=points.nbytes,
        data=array.array("B", points.tobytes()),  # `bytes` would be checked one element at a time
        is_dense=True,
    )


def commanded_targets(command: JointState, arm: Arm) -> np.ndarray:
    """The arm's targets with a command applied. Joints that it gives no position for keep theirs."""
    if not command.position and (command.velocity or command.effort):
        raise InputError("only position commands are supported")
    if len(command.position) > len(command.name):
        raise InputError(f"it has {len(command.position)} positions for {len(command.name)} names")
    targets = arm.targets
    for name, position in zip(command.name, command.position, strict=False):
        require_choice("a joint's name", name, arm.joint_names)
        if not np.isfinite(position):
            raise InputError(f"the position of {name} is {position}")
        # The fingers are one mechanism.
        for joint in FINGER_JOINTS if name in FINGER_JOINTS else [name]:
            targets[0, arm.joint_names.index(joint)] = position
    return targets
