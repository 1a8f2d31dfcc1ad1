"""The MuJoCo model of the FR3 with a tool in its hand."""

from itertools import product

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.errors import InputError, require_within
from stc_mpm_sim.geometry.knife import Box
from stc_mpm_sim.geometry.poses import pose_matrix
from stc_mpm_sim.rigid.config import RobotConfig
from stc_mpm_sim.rigid.fr3 import FINGER_JOINTS, Part, load_fr3
from stc_mpm_sim.rigid.handles import Handle
from stc_mpm_sim.rigid.kinematics import Kinematics
from stc_mpm_sim.rigid.parts import HAND_BODIES, RigidPart

TOOL_BODY = "tool"
PRELOAD = 1e-4  # m that the pads start inside the handle, so that the grip holds from the first step

# Collision groups. The table meets every shape; the pads meet the handle too.
_TABLE, _GRIP = 1, 2


def _handle(robot: RobotConfig, tool: RigidPart) -> Handle:
    if (handle := tool.handle) is None:
        raise InputError(f"scene.tools.{tool.name}.handle is needed for the robot to hold it")
    require_within("scene.robot.grip.setback", robot.grip.setback, 0, handle.length)
    width = handle.box.size[1]
    require_within(f"the width of scene.tools.{tool.name}.handle", width, 0.002, 2 * load_fr3().finger.travel)
    return handle


def tool_kinematics(robot: RobotConfig, tool: RigidPart) -> Kinematics:
    """To the tool's origin as first gripped: its z towards the wrist, and its x along the hand's."""
    grip = _handle(robot, tool).grip_point(robot.grip.setback)
    in_hand = pose_matrix([0, 0, load_fr3().hand.tcp], roll=np.pi) @ pose_matrix(-grip)
    return Kinematics(pose_matrix(robot.position), in_hand)


def build_arm_model(
    robot: RobotConfig, tool: RigidPart, *, rigid_step: float, gravity: list[float], table_friction: float | None
) -> mujoco.MjModel:
    """Joints, in order: the arm's seven, two fingers, and the free tool. Keyframe 0 is the home pose."""
    handle = _handle(robot, tool)
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    # A friction grip creeps or lets go with a lower impratio, a pyramidal cone or another integrator.
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 1000
    spec.option.timestep = rigid_step
    spec.option.gravity = gravity
    shapes = spec.default.geom
    shapes.solref, shapes.solimp = [0.004, 1], [0.95, 0.99, 0.001, 0.5, 2]
    shapes.contype, shapes.conaffinity = 0, _TABLE
    if table_friction is not None:
        table = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1], contype=_TABLE, conaffinity=0)
        table.friction[0], table.priority = table_friction, 1

    _add_hand(spec, _add_links(spec, robot), robot)
    _add_tool(spec, tool)

    pose = tool_kinematics(robot, tool).forward(np.array([robot.home]))[0][0]
    opening = handle.box.size[1] / 2 - PRELOAD
    turn = Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)
    spec.add_key(qpos=[*robot.home, opening, opening, *pose[:3, 3], *turn], ctrl=[*robot.home, 0, 0])
    return spec.compile()


def corners_at_home(model: mujoco.MjModel, bodies: list[int]) -> np.ndarray:
    """(n, 3) in the tool's frame: the corners of the boxes around these bodies' shapes."""
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_kinematics(model, data)
    own, tool = np.isin(model.geom_bodyid, bodies), data.body(TOOL_BODY)
    local = model.geom_aabb[own, None, :3] + model.geom_aabb[own, None, 3:] * list(product((-1, 1), repeat=3))
    points = local @ data.geom_xmat[own].reshape(-1, 3, 3).swapaxes(1, 2) + data.geom_xpos[own, None]
    return (points.reshape(-1, 3) - tool.xpos) @ tool.xmat.reshape(3, 3)


def _add_body(
    parent: mujoco.MjsBody, name: str, part: Part, position: list[float], angles: list[float]
) -> mujoco.MjsBody:
    return parent.add_body(
        name=name,
        pos=position,
        quat=Rotation.from_euler("xyz", angles, degrees=True).as_quat(scalar_first=True),
        explicitinertial=True,
        mass=part.mass,
        ipos=part.center,
        fullinertia=part.inertia,
        gravcomp=1,  # as the real arm does
    )


def _add_box(body: mujoco.MjsBody, box: Box) -> mujoco.MjsGeom:
    return body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=box.center, size=np.array(box.size) / 2)


def _add_servo(spec: mujoco.MjSpec, joint: str, stiffness: float, damping: float, limit: float) -> None:
    servo = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=[-limit, limit])
    servo.set_to_position(kp=stiffness, kv=damping)


def _add_links(spec: mujoco.MjSpec, robot: RobotConfig) -> mujoco.MjsBody:
    fr3 = load_fr3()
    body = spec.worldbody.add_body(name="fr3_link0", pos=robot.position)
    for link in fr3.links:
        body = _add_body(body, link.name, link, link.origin, [link.roll_degrees, 0, 0])
        body.add_joint(name=link.joint, axis=[0, 0, 1], range=link.range, armature=fr3.armature)
        for *ends, radius in link.capsules:
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=ends, size=[radius, 0, 0])
        _add_servo(spec, link.joint, link.stiffness, link.damping, link.max_torque)
    return body


def _add_hand(spec: mujoco.MjSpec, wrist: mujoco.MjsBody, robot: RobotConfig) -> None:
    hand, finger = load_fr3().hand, load_fr3().finger
    palm = _add_body(wrist, HAND_BODIES[0], hand, [0, 0, hand.flange], [0, 0, hand.yaw_degrees])
    _add_box(palm, hand.box)
    for name, joint, yaw in zip(HAND_BODIES[1:], FINGER_JOINTS, (0, 180), strict=True):
        body = _add_body(palm, name, finger, [0, 0, finger.origin], [0, 0, yaw])
        slide = mujoco.mjtJoint.mjJNT_SLIDE
        body.add_joint(name=joint, type=slide, axis=[0, 1, 0], range=[0, finger.travel], armature=finger.armature)
        _add_box(body, finger.box)
        pad = _add_box(body, Box(finger.pad.center, [robot.grip.pad_length, *finger.pad.size[1:]]))
        pad.contype, pad.priority, pad.friction[0] = _GRIP, 2, robot.grip.friction
        _add_servo(spec, joint, finger.stiffness, finger.damping, robot.grip.force)
    first, second = FINGER_JOINTS
    mirror = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=first, name2=second, solref=[0.004, 1])
    mirror.data[:5] = [0, 1, 0, 0, 0]


def _add_tool(spec: mujoco.MjSpec, part: RigidPart) -> None:
    assert part.handle
    body = spec.worldbody.add_body(
        name=TOOL_BODY,
        explicitinertial=True,
        mass=part.mass,
        ipos=part.center,
        fullinertia=part.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]],
    )
    body.add_freejoint()
    if blade := part.knife:
        _add_box(body, Box([0, 0, blade.height / 2], [blade.length, blade.thickness, blade.height]))
    elif plate := part.start.shape.shovel:
        _add_box(body, Box([0, 0, plate.height / 2], [plate.width, plate.thickness, plate.height]))
    else:  # the table meets only a bowl's convex hull
        spec.add_mesh(name=TOOL_BODY, uservert=part.surfaces[0].convex_hull.vertices.ravel())
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=TOOL_BODY)
    _add_box(body, part.handle.box).conaffinity = _TABLE | _GRIP
