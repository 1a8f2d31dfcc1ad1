"""Give each driven joint a position servo, with the file's gains and limits where it has them."""

from dataclasses import dataclass

import mujoco
import numpy as np

from stc_mpm_sim.rigid.robots.chain import Chain, tendon_joints

NO_LIMIT = 1e6  # rad or m, of a continuous joint
# What a joint gets where its file is silent.
LAG = 0.1  # s by which an arm's servo trails a moving target
FULL_EFFORT_ERROR = 0.02  # rad or m at which it gives all of its effort
EFFORT = 150.0  # N·m or N
ARMATURE = 0.1  # kg m² or kg of its rotor, as the joint feels it
SPEEDS = (np.pi, 0.5)  # rad/s of a joint that turns, and m/s of one that slides
# The same for a finger, at its tip. It is at least this stiff and damped.
FINGER_STIFFNESS, FINGER_DAMPING, FINGER_SPEED, FINGER_MASS = 5e4, 700.0, 0.05, 0.4  # N/m, N·s/m, m/s and kg
FINGER_LEVER = 0.05  # m from a joint that turns
GEAR_TIME = 0.004  # s, of a mimic joint's constraint; gears do not give as MuJoCo's default would


@dataclass
class Servo:
    """Units are the joint's: rad and N·m, or m and N."""

    joint: str
    low: float
    high: float
    max_speed: float
    max_effort: float
    stiffness: float
    damping: float


def driven_fingers(model: mujoco.MjModel, chain: Chain) -> list[int]:
    """The hand's joints that the file's actuators drive, or if there are none, those that mimic no other."""
    actuated = {joint for actuator in range(model.nu) for joint in _transmission(model, actuator)}
    driven = [joint for joint in chain.hand_joints if joint in actuated]
    return driven or [joint for joint in chain.hand_joints if joint not in chain.followers]


def choose_servos(model: mujoco.MjModel, chain: Chain, max_speeds: dict[str, float]) -> list[Servo]:
    """The arm's and then the fingers', from the model as its file gives it."""
    servos = []
    inertias = np.diagonal(sample_inertias(model, sample_joints(model, 20)), axis1=1, axis2=2).max(axis=0)
    for joint in chain.axes + driven_fingers(model, chain):
        name, slides = model.joint(joint).name, _slides(model, joint)
        stiffness, damping, effort = _actuation(model, joint)
        if joint in chain.axes:
            speed, effort = SPEEDS[slides], effort or EFFORT
            # No softer than is damped critically with this lag.
            default = max(min(effort, 1e3) / FULL_EFFORT_ERROR, 4 * (inertias[joint] + ARMATURE) / LAG**2)
            stiffness = stiffness or default
            damping = damping or LAG * stiffness
        else:
            lever = finger_lever(model, joint)
            speed, effort = FINGER_SPEED / lever, np.inf  # the grip's force limits it
            # Most files' fingers are so soft that they would never reach that force.
            stiffness, damping = max(stiffness, FINGER_STIFFNESS * lever**2), max(damping, FINGER_DAMPING * lever**2)
        low, high = model.jnt_range[joint] if model.jnt_limited[joint] else (-NO_LIMIT, NO_LIMIT)
        servos.append(Servo(name, low, high, max_speeds.get(name, speed), effort, stiffness, damping))
    return servos


def fit_servos(spec: mujoco.MjSpec, model: mujoco.MjModel, chain: Chain, servos: list[Servo]) -> None:
    """Replace the actuators of the spec from which `model` was compiled. Real arms bear their own weight too."""
    for actuator in list(spec.actuators):
        spec.delete(actuator)
    for servo in servos:
        actuator = spec.add_actuator(name=servo.joint, target=servo.joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=servo.stiffness, kv=servo.damping)
        actuator.gear[0], actuator.ctrllimited = 1, mujoco.mjtLimited.mjLIMITED_FALSE  # whatever the file's defaults
        actuator.forcelimited, actuator.forcerange = mujoco.mjtLimited.mjLIMITED_TRUE, [-1e9, 1e9]
    for number in range(model.njnt):
        joint = spec.joint(model.joint(number).name)
        joint.actfrclimited, joint.actgravcomp = mujoco.mjtLimited.mjLIMITED_FALSE, False
        finger = FINGER_MASS * finger_lever(model, number) ** 2
        joint.armature = joint.armature or (finger if number in chain.hand_joints else ARMATURE)
        if number in chain.hand_joints:  # the grip's force is what is left at the pads
            joint.frictionloss = 0
    for body in spec.bodies[1:]:
        body.gravcomp = 1
    for equality in spec.equalities:
        if equality.type == mujoco.mjtEq.mjEQ_JOINT:
            equality.solref[0] = min(equality.solref[0], GEAR_TIME)


def sample_joints(model: mujoco.MjModel, count: int) -> np.ndarray:
    """(count, joints), the same at each call: spread evenly within the limits, and within a turn."""
    low, high = np.where(model.jnt_limited[:, None], model.jnt_range, [-np.pi, np.pi]).T
    middle = (low + high) / 2
    bounds = np.maximum(low, middle - np.pi), np.minimum(high, middle + np.pi)
    return np.random.default_rng(0).uniform(*bounds, (count, model.njnt))


def sample_inertias(model: mujoco.MjModel, positions: np.ndarray) -> np.ndarray:
    """(poses, joints, joints): the joint-space inertia at each pose."""
    data, inertias = mujoco.MjData(model), np.zeros((len(positions), model.nv, model.nv))
    for data.qpos[:], inertia in zip(positions, inertias, strict=True):
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_makeM(model, data)
        mujoco.mj_fullM(model, data, inertia)
    return inertias


def finger_lever(model: mujoco.MjModel, joint: int) -> float:
    """A guess at how many metres a fingertip moves for each unit of its joint."""
    return 1.0 if _slides(model, joint) else FINGER_LEVER


def _slides(model: mujoco.MjModel, joint: int) -> bool:
    return bool(model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE)


def _transmission(model: mujoco.MjModel, actuator: int) -> dict[int, float]:
    """By joint, its share of an actuator's length, directly or through a fixed tendon."""
    target, gear = int(model.actuator_trnid[actuator, 0]), float(model.actuator_gear[actuator, 0])
    if model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_JOINT:
        return {target: gear}
    if model.actuator_trntype[actuator] != mujoco.mjtTrn.mjTRN_TENDON:
        return {}
    return {joint: gear * share for joint, share in tendon_joints(model, target).items()}


def _actuation(model: mujoco.MjModel, joint: int) -> tuple[float, float, float]:
    """A joint's stiffness, damping and greatest effort in its file. Each is zero if the file has none."""
    gains, efforts = np.zeros(2), [model.jnt_actfrcrange[joint, 1]] if model.jnt_actfrclimited[joint] else []
    for actuator in range(model.nu):
        shares = _transmission(model, actuator)
        if not (share := abs(shares.get(joint, 0))):
            continue
        if model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE:
            gains -= model.actuator_biasprm[actuator, 1:3] * share * sum(map(abs, shares.values()))
        elif model.actuator_ctrllimited[actuator]:  # a motor
            efforts.append(share * model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[actuator, 1])
        if model.actuator_forcelimited[actuator]:
            efforts.append(share * model.actuator_forcerange[actuator, 1])
    return gains[0], gains[1] * bool(gains[0]), min(efforts, default=0.0)
