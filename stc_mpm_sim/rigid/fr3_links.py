"""The FR3's links for pictures: where they are, and their primitives as triangles."""

import numpy as np
import trimesh

from stc_mpm_sim.geometry.poses import pose_matrix
from stc_mpm_sim.rigid.fr3 import load_fr3
from stc_mpm_sim.rigid.fr3_shapes import Primitive
from stc_mpm_sim.rigid.parts import HAND_BODIES


def link_poses(base: list[float], joints: np.ndarray) -> dict[str, np.ndarray]:
    """From the seven joints and the two fingers."""
    fr3, pose = load_fr3(), pose_matrix(base)
    poses = {"fr3_link0": pose}
    for link, angle in zip(fr3.links, joints[:7], strict=True):
        pose = pose @ pose_matrix(link.origin, roll=np.radians(link.roll_degrees)) @ pose_matrix([0, 0, 0], yaw=angle)
        poses[link.name] = pose
    palm = poses[HAND_BODIES[0]] = pose @ pose_matrix([0, 0, fr3.hand.flange], yaw=np.radians(fr3.hand.yaw_degrees))
    for name, opening, yaw in zip(HAND_BODIES[1:], joints[7:] * [1, -1], (0, np.pi), strict=True):
        poses[name] = palm @ pose_matrix([0, opening, fr3.finger.origin], yaw=yaw)
    return poses


def primitive_surface(primitive: Primitive) -> trimesh.Trimesh:
    """In its link's frame."""
    pose = trimesh.transformations.euler_matrix(*primitive.orientation)
    pose[:3, 3] = primitive.position
    if primitive.kind == "box":
        return trimesh.creation.box(primitive.size, pose)
    if primitive.kind == "cylinder":
        radius, length = primitive.size
        return trimesh.creation.cylinder(radius, length, sections=40, transform=pose)
    return trimesh.creation.icosphere(3, *primitive.size).apply_transform(pose)
