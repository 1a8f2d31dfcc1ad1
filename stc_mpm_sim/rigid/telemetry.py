"""The arm's state as one record per world, so that a reader at the rate of the rigid step pays for one copy."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.rigid.coupling import from_mujoco
from stc_mpm_sim.rigid.drives import Drives

wp.set_module_options(KERNEL_OPTIONS)

JOINTS = wp.constant(9)
JointTable = wp.types.matrix((3, JOINTS), float)


@wp.struct
class Telemetry:
    """Poses are a position, and a quaternion with w last."""

    joints: JointTable  # type: ignore[valid-type]  # positions, velocities and efforts
    tcp: wp.transform  # the point between the fingertips, from the robot's base
    tool: wp.transform  # the tool's origin, from the robot's base


@wp.struct
class Gauges:
    base: wp.vec3
    hand: int
    tcp_in_hand: wp.vec3

    # MuJoCo's own arrays
    qacc: wp.array2d[float]
    actuator_force: wp.array2d[float]
    xpos: wp.array2d[wp.vec3]
    xquat: wp.array2d[wp.quat]


@wp.func
def _effort(drives: Drives, gauges: Gauges, world: int, joint: int) -> float:
    """MuJoCo reports the actuator's law at the step's start. Unless that saturates, it applies it at the end."""
    effort, bias = gauges.actuator_force[world, joint], drives.actuator_biasprm[world, joint]
    rate = bias[1] * drives.qvel[world, joint] + bias[2] * gauges.qacc[world, joint]
    saturated = wp.abs(effort) >= drives.actuator_forcerange[world, joint][1]
    return effort + wp.where(saturated, 0.0, rate * drives.rigid_step) + drives.qfrc_gravcomp[world, joint]


@wp.func
def _pose(gauges: Gauges, world: int, body: int, point: wp.vec3) -> wp.transform:
    rotation = from_mujoco(gauges.xquat[world, body])
    return wp.transform(gauges.xpos[world, body] - gauges.base + wp.quat_rotate(rotation, point), rotation)


@wp.kernel
def take_telemetry(drives: Drives, gauges: Gauges, telemetry: wp.array[Telemetry]) -> None:
    world = wp.tid()
    joints = JointTable()
    for joint in range(JOINTS):
        joints[0, joint] = drives.qpos[world, joint]
        joints[1, joint] = drives.qvel[world, joint]
        joints[2, joint] = _effort(drives, gauges, world, joint)
    tcp = _pose(gauges, world, gauges.hand, gauges.tcp_in_hand)
    telemetry[world] = Telemetry(joints, tcp, _pose(gauges, world, drives.tool, wp.vec3()))  # type: ignore[call-arg]
