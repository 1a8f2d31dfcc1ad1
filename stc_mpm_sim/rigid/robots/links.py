"""A robot's links and its tool as the material meets them: their shapes, and the inertia behind each."""

from dataclasses import replace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.geometry.convex import convex_union
from stc_mpm_sim.rigid.config import ToolConfig
from stc_mpm_sim.rigid.geoms import body_pose, collision_geoms, convex_part
from stc_mpm_sim.rigid.parts import RigidPart
from stc_mpm_sim.rigid.robots.chain import joint_map
from stc_mpm_sim.rigid.robots.robot import Robot
from stc_mpm_sim.rigid.robots.servos import sample_inertias, sample_joints

LINK_FRICTION = 0.5  # against the material
POSES = 40
MOST_MASS, MOST_INERTIA = 1e3, 1e2  # kg and kg m², of a point or an axis that no joint moves


def link_parts(robot: Robot, spacing: float, rigid_step: float) -> list[RigidPart]:
    """One for each link that has a shape, from the base outwards."""
    model, data = robot.model, mujoco.MjData(robot.model)
    bodies = np.unique(model.geom_bodyid).tolist()
    inertias = _least_inertias(robot, [(body, model.body_ipos[body]) for body in bodies], rigid_step)
    mujoco.mj_kinematics(model, data)
    parts = []
    for body, (mass, inertia) in zip(bodies, inertias, strict=True):
        name, geoms = robot.link_names[body - 1], collision_geoms(model, [body])
        solid = convex_union([convex_part(model, geom) for geom in geoms], spacing, f"{robot.key}'s link {name}")
        solid.thickness = float(solid.surface.extents.min())  # a thin pad is backed by its finger
        grips_food = body in robot.pads and not robot.tool
        part = RigidPart(name, robot.config.grip_settings.friction if grips_food else LINK_FRICTION, is_link=True)
        part.solids.append((solid, np.zeros(3)))
        if model.body_weldid[body]:
            part.mass, part.center, part.inertia = mass, model.body_ipos[body].copy(), inertia * np.eye(3)
        else:
            pose = robot.base @ body_pose(data, body)
            angles = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz", suppress_warnings=True)
            part.start = ToolConfig(position=pose[:3, 3].tolist(), orientation=angles.tolist())
        parts.append(part)
    return parts


def backed_by_arm(robot: Robot, rigid_step: float) -> RigidPart:
    """Its tool as that answers a sudden force, while it is bolted on or does not slip."""
    tool = robot.tool
    assert tool and tool.mass is not None
    center = (robot.tip @ [*tool.center, 1])[:3]
    ((mass, inertia),) = _least_inertias(robot, [(robot.chain.wrist, center)], rigid_step)
    return replace(tool, mass=tool.mass + mass, inertia=tool.inertia + inertia * np.eye(3))


def _least_inertias(robot: Robot, points: list[tuple[int, np.ndarray]], rigid_step: float) -> np.ndarray:
    """(points, 2): the least mass and moment of inertia that the robot puts behind each, in any direction and pose.

    A point is a body and a place in its frame. A proxy is stable with up to twice the true inertia; see rigid.coupling.
    """
    model, data, chain = robot.model, mujoco.MjData(robot.model), robot.chain
    spread, offsets = joint_map(model, chain)
    poses = sample_joints(model, POSES)[:, chain.axes] @ spread + offsets
    inertias = sample_inertias(model, poses)
    for servo in robot.servos[len(chain.axes) :]:  # a finger's damping is implicit, and so acts as inertia
        joint = model.joint(servo.joint).id
        inertias[:, joint, joint] += rigid_step * servo.damping
    jacobians = np.zeros((POSES, len(points), 2, 3, model.nv))
    for data.qpos[:], of_pose in zip(poses, jacobians, strict=True):
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        for (body, place), (linear, angular) in zip(points, of_pose, strict=True):
            mujoco.mj_jac(model, data, linear, angular, data.xpos[body] + data.xmat[body].reshape(3, 3) @ place, body)
    mobilities = jacobians @ np.linalg.inv(inertias)[:, None, None] @ jacobians.swapaxes(-1, -2)
    return 1 / np.maximum(np.linalg.eigvalsh(mobilities).max(axis=(0, 3)), [1 / MOST_MASS, 1 / MOST_INERTIA])
