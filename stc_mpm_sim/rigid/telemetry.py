"""The arms' state as one row per world, so that a reader at the rate of the rigid step pays for one copy."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.rigid.drives import Drives
from stc_mpm_sim.rigid.indexing import NONE, from_mujoco

wp.set_module_options(KERNEL_OPTIONS)


@wp.struct
class Gauges:
    readings: wp.array2d[float]  # (worlds, the arms' columns); see Arm.telemetry

    # MuJoCo's own arrays
    qacc: wp.array2d[float]
    actuator_force: wp.array2d[float]
    xpos: wp.array2d[wp.vec3]
    xquat: wp.array2d[wp.quat]


@wp.func
def _effort(drives: Drives, gauges: Gauges, world: int, joint: int) -> float:
    """MuJoCo reports the actuator's law at the step's start. Unless that saturates, it applies it at the end."""
    dof = drives.joints[joint].dof
    effort, bias = gauges.actuator_force[world, joint], drives.actuator_biasprm[world, joint]
    rate = bias[1] * drives.qvel[world, dof] + bias[2] * gauges.qacc[world, dof]
    saturated = wp.abs(effort) >= drives.actuator_forcerange[world, joint][1]
    return effort + wp.where(saturated, 0.0, rate * drives.rigid_step) + drives.qfrc_gravcomp[world, dof]


@wp.func
def _pose(gauges: Gauges, world: int, body: int) -> wp.transform:
    return wp.transform(gauges.xpos[world, body], from_mujoco(gauges.xquat[world, body]))


@wp.kernel
def take_telemetry(drives: Drives, gauges: Gauges) -> None:
    world, index = wp.tid()
    arm = drives.arms[index]
    for own in range(arm.drives):
        joint, column = arm.first_drive + own, arm.first_reading + own
        gauges.readings[world, column] = drives.qpos[world, drives.joints[joint].qpos]
        gauges.readings[world, column + arm.drives] = drives.qvel[world, drives.joints[joint].dof]
        gauges.readings[world, column + 2 * arm.drives] = _effort(drives, gauges, world, joint)
    tcp = wp.transform_inverse(arm.base) * _pose(gauges, world, arm.wrist) * arm.tcp
    tool = wp.transform(tcp)
    if arm.tool != NONE:
        tool = wp.transform_inverse(arm.base) * _pose(gauges, world, arm.tool)
    for number in range(7):
        gauges.readings[world, arm.first_reading + 3 * arm.drives + number] = tcp[number]
        gauges.readings[world, arm.first_reading + 3 * arm.drives + 7 + number] = tool[number]
