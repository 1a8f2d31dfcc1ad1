"""Observation terms, in SI units and world axes."""

import numpy as np

from stc_mpm_sim.geometry.poses import quaternions_of
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.cutting import centroid


def joint_positions(context: Context) -> np.ndarray:
    return context.scene.require_arm().positions[:, :7]


def joint_velocities(context: Context) -> np.ndarray:
    return context.scene.require_arm().velocities[:, :7]


def tool_pose(context: Context, *, tool: str) -> np.ndarray:
    """Position, then a quaternion as x, y, z, w with w ≥ 0."""
    pose = context.scene.tool_pose(tool)
    return np.concatenate([pose[:, :3, 3], quaternions_of(pose[:, :3, :3])], axis=1)


def tool_wrench(context: Context, *, tool: str) -> np.ndarray:
    """The material's force, and its torque about the tool's origin, averaged over the last period."""
    return context.wrenches[tool]


def cut_target(context: Context, *, body: str) -> np.ndarray:
    """The body's centroid, then the normal of the plane to cut it on."""
    return np.concatenate([centroid(context, body=body), context.scene.body_start_pose(body)[:, :3, 1]], axis=1)
