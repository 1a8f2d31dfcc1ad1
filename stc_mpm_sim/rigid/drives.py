"""The joints' controllers. Each step they turn a command into the law of MuJoCo's actuator.

That law is gain × ctrl − stiffness × position − damping × velocity, and MuJoCo takes the last two at the step's end.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.rigid.indexing import ArmIndex
from stc_mpm_sim.rigid.sensing import shifted_wrench, work_along

wp.set_module_options(KERNEL_OPTIONS)

TARGET = wp.constant(0)  # a plain position servo, for tasks' actions
POSITION = wp.constant(1)  # with a velocity fed forward
VELOCITY = wp.constant(2)
EFFORT = wp.constant(3)

ACCELERATION = wp.constant(10.0)  # rad/s², of a commanded velocity and of braking before a joint's limit
UNLIMITED = wp.constant(1.0e9)

ActuatorParameters = wp.types.vector(10, float)


@wp.struct
class Drive:
    arm: int
    qpos: int  # its joint's places in MuJoCo's arrays
    dof: int
    is_finger: bool
    idle_effort: float  # of a finger, against its gripper's own springs; its limit is on top of that
    low: float
    high: float
    max_speed: float
    max_change: float  # in one step
    max_effort: float
    stiffness: float
    damping: float


@wp.struct
class Drives:
    rigid_step: float
    joints: wp.array[Drive]  # of all the arms, as MuJoCo's actuators are
    arms: wp.array[ArmIndex]
    tool_weights: wp.array[wp.vec3]  # by arm, of a tool that it grips; MuJoCo bears a bolted one's with the links'
    holding: wp.array2d[int]  # (worlds, arms)

    # (worlds, joints)
    modes: wp.array2d[int]
    targets: wp.array2d[float]
    feeds: wp.array2d[float]  # the commanded velocity, or in EFFORT the torque
    effort_caps: wp.array2d[float]  # a lower limit than the joint's own, or zero
    setpoints: wp.array2d[float]
    setpoint_speeds: wp.array2d[float]

    # MuJoCo's own arrays
    qpos: wp.array2d[float]
    qvel: wp.array2d[float]
    qfrc_gravcomp: wp.array2d[float]
    body_rootid: wp.array[int]
    subtree_com: wp.array2d[wp.vec3]
    cdof: wp.array2d[wp.spatial_vector]
    xipos: wp.array2d[wp.vec3]
    ctrl: wp.array2d[float]
    actuator_gainprm: wp.array2d[ActuatorParameters]
    actuator_biasprm: wp.array2d[ActuatorParameters]
    actuator_forcerange: wp.array2d[wp.vec2]


@wp.func
def _set_law(
    drives: Drives, world: int, joint: int, ctrl: float, stiffness: float, damping: float, limit: float
) -> None:
    """With no stiffness, `ctrl` is a torque; with some, it is a position."""
    gain, bias = ActuatorParameters(), ActuatorParameters()
    gain[0] = wp.where(stiffness > 0.0, stiffness, 1.0)
    bias[1] = -stiffness
    bias[2] = -damping
    drives.ctrl[world, joint] = ctrl
    drives.actuator_gainprm[world, joint] = gain
    drives.actuator_biasprm[world, joint] = bias
    drives.actuator_forcerange[world, joint] = wp.vec2(-limit, limit)


@wp.func
def _allowed_speed(drive: Drive, speed: float, position: float) -> float:
    """The nearest to `speed` that keeps to the joint's top speed, and can still stop before its limits."""
    down = wp.sqrt(2.0 * ACCELERATION * wp.max(position - drive.low, 0.0))
    up = wp.sqrt(2.0 * ACCELERATION * wp.max(drive.high - position, 0.0))
    return wp.clamp(speed, -wp.min(down, drive.max_speed), wp.min(up, drive.max_speed))


@wp.func
def _grips_tool(drives: Drives, world: int, drive: Drive) -> bool:
    return drives.arms[drive.arm].grips and drives.holding[world, drive.arm] > 0


@wp.func
def _tool_gravity_torque(drives: Drives, world: int, drive: Drive) -> float:
    arm = drives.arms[drive.arm]
    if not _grips_tool(drives, world, drive):
        return 0.0
    lever = drives.xipos[world, arm.tool] - drives.subtree_com[world, drives.body_rootid[arm.wrist]]
    weight = wp.spatial_vector(drives.tool_weights[drive.arm], wp.vec3())
    return work_along(drives.cdof[world, drive.dof], shifted_wrench(weight, lever))


@wp.kernel
def drive_joints(drives: Drives) -> None:
    world, joint = wp.tid()
    drive, mode = drives.joints[joint], drives.modes[world, joint]
    feed = drives.feeds[world, joint]
    position, speed = drives.qpos[world, drive.qpos], drives.qvel[world, drive.dof]
    start = drives.setpoints[world, joint]
    limit = drive.max_effort
    if drives.effort_caps[world, joint] > 0.0:
        limit = wp.min(limit, drives.effort_caps[world, joint])

    setpoint = start + wp.clamp(drives.targets[world, joint] - start, -drive.max_change, drive.max_change)
    setpoint_speed = speed  # so that a velocity command starts from the motion that it finds
    if mode == VELOCITY:
        last, most = drives.setpoint_speeds[world, joint], ACCELERATION * drives.rigid_step
        feed = _allowed_speed(drive, wp.clamp(feed, last - most, last + most), start)
        setpoint_speed = feed
        reach = limit / drive.stiffness  # a blocked joint winds up no further
        setpoint = wp.clamp(start + feed * drives.rigid_step, position - reach, position + reach)
    elif mode == EFFORT:
        setpoint = position
    if mode == VELOCITY or mode == EFFORT:  # noqa: SIM109
        setpoint = wp.clamp(setpoint, drive.low, drive.high)
        drives.targets[world, joint] = setpoint
    drives.setpoints[world, joint] = setpoint
    drives.setpoint_speeds[world, joint] = setpoint_speed
    # At its limit MuJoCo drops the damping that steadies a finger on stiff food. But that damping acts as inertia,
    # with which a slipping tool would throw the pads off.
    if drive.is_finger and not _grips_tool(drives, world, drive):
        wanted = drive.stiffness * (setpoint - position) - drive.damping * speed - drive.idle_effort
        effort = wp.clamp(wanted, -limit, limit)
        forced_back = effort != wanted and effort * speed < 0.0  # then its gears brake it, or it would bounce on food
        lead = wp.where(forced_back, 0.0, drive.damping * speed)
        _set_law(drives, world, joint, drive.idle_effort + effort + lead, 0.0, drive.damping, UNLIMITED)
        return
    if mode == TARGET:
        _set_law(drives, world, joint, setpoint, drive.stiffness, drive.damping, limit)
        return

    # Each of the other modes asks for a speed, which the damping then works towards.
    wanted = feed + (setpoint - feed * drives.rigid_step - position) * drive.stiffness / drive.damping
    if mode == EFFORT:
        wanted = speed + (feed - _tool_gravity_torque(drives, world, drive)) / drive.damping
    allowed = _allowed_speed(drive, wanted, position)
    damping = wp.where(mode == EFFORT and allowed == wanted, 0.0, drive.damping)
    # Limited here, since MuJoCo's own limit would leave gravity out, and make the damping explicit and chatter.
    gravity = drives.qfrc_gravcomp[world, drive.dof]
    torque = wp.clamp(drive.damping * (allowed - speed), -limit - gravity, limit - gravity)
    _set_law(drives, world, joint, torque + damping * speed, 0.0, damping, UNLIMITED)
