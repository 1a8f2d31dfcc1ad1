"""Measures of a cut. The target is the plane through a body's centroid, normal to the body's own y."""

import numpy as np

from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.managers.scene import Scene


def _plane_distances(scene: Scene, body: str) -> np.ndarray:
    """(particles,) m, in the undeformed body."""
    filling = scene.bodies[scene.body_index(body)].filling
    return filling.position[:, 1] - np.average(filling.position[:, 1], weights=filling.volume)


def centroid(context: Context, *, body: str) -> np.ndarray:
    """(worlds, 3) m."""
    scene = context.scene
    volumes = scene.bodies[scene.body_index(body)].filling.volume
    return volumes @ scene.positions[:, scene.body_particles(body)] / volumes.sum()


def top_height(context: Context, *, body: str) -> np.ndarray:
    """(worlds,) m."""
    scene = context.scene
    return scene.positions[:, scene.body_particles(body), 2].max(axis=1) + scene.config.spacing / 2


def coverage(context: Context, *, body: str) -> np.ndarray:
    """(worlds,) in [0, 1]: how much of the target plane the best single cut has parted."""
    scene = context.scene
    distances = _plane_distances(scene, body)
    rows = np.flatnonzero(np.abs(distances) < 1.5 * scene.config.spacing)
    wanted = np.sign(distances[rows])
    # Each side weighs a half, so that a cut beside the plane, which leaves all on one side, scores zero.
    weights = wanted / (2 * np.where(wanted > 0, (wanted > 0).sum(), (wanted < 0).sum()))
    sides, passed = scene.cut_marks(rows + scene.body_particles(body).start)
    return np.abs((sides * passed) @ weights).max(axis=1, initial=0.0)


def tool_dropped(context: Context, *, slip: float = 0.01) -> np.ndarray:
    """The tool's origin has moved this many metres in the hand."""
    return context.scene.require_arm().tool_slip > slip


def cut_in_two(context: Context, *, body: str, tolerance: float = 0.005) -> np.ndarray:
    """The body is in two pieces that part within `tolerance` of the target, and a robot still has its tool."""
    scene = context.scene
    distances = _plane_distances(scene, body)
    pieces = scene.pieces[:, scene.body_particles(body)]
    low, high = pieces[:, [distances.argmin()]], pieces[:, [distances.argmax()]]
    placed = ((pieces == low) & (distances < tolerance)) | ((pieces == high) & (distances > -tolerance))
    parted = placed.all(axis=1) & (low != high)[:, 0] & (pieces >= 0).all(axis=1)
    return parted & ~tool_dropped(context) if scene.arm else parted


def cut_finished(context: Context, *, body: str, tool: str, clearance: float = 0.005) -> np.ndarray:
    """The task has succeeded, and the tool is back above the body."""
    return context.success & (context.scene.tool_pose(tool)[:, 2, 3] > top_height(context, body=body) + clearance)
