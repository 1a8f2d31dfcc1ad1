"""Measures of a cut. The target is the plane through a body's centroid, normal to the body's own y."""

import numpy as np
from scipy.spatial import KDTree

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


class Coverage:
    """(worlds,) in [0, 1]: how much of the target plane is parted, by cuts within about a particle of it."""

    def __init__(self, context: Context, *, body: str) -> None:
        self._scene = scene = context.scene
        filling = scene.bodies[scene.body_index(body)].filling
        rows = _plane_distances(scene, body) / scene.config.spacing
        near = np.flatnonzero((rows < 0) & (rows >= min(-1, rows[rows < 0].max())))
        # Pair the second row on one side with the second row on the other.
        lattice, step = KDTree(filling.position), np.array([0, scene.config.spacing, 0])
        first = scene.body_particles(body).start
        self._pairs = [first + lattice.query(filling.position[near] + rows * step)[1] for rows in (-1, 2)]

    def __call__(self) -> np.ndarray:
        return self._scene.parted(*self._pairs).mean(axis=1)


def piece_count(context: Context, *, body: str, smallest: float = 0.0) -> np.ndarray:
    """(worlds,): the body's pieces that have at least a share `smallest` of its volume."""
    scene = context.scene
    volumes = scene.bodies[scene.body_index(body)].filling.volume
    shares = [
        np.bincount(world + 1, volumes)[1:] / volumes.sum() for world in scene.pieces[:, scene.body_particles(body)]
    ]
    return np.array([(world > smallest).sum() for world in shares])


def diced(context: Context, *, body: str, pieces: int, tolerance: float = 0.3) -> np.ndarray:
    """The body is in so many pieces, none more than `tolerance` short of an equal share, with the tool still held."""
    even = piece_count(context, body=body, smallest=(1 - tolerance) / pieces) == pieces
    return even & (piece_count(context, body=body) == pieces) & ~tool_dropped(context)


def tool_dropped(context: Context, *, slip: float = 0.01) -> np.ndarray:
    """The tool's origin has moved this many metres in the hand."""
    return context.scene.require_arm().tool_slip > slip


def cut_in_two(context: Context, *, body: str, tolerance: float = 0.005, crumbs: float = 0.0) -> np.ndarray:
    """The body is in two pieces that part within `tolerance` of the target, and a robot still has its tool.

    A share `crumbs` of its particles may be elsewhere.
    """
    scene = context.scene
    distances = _plane_distances(scene, body)
    pieces = scene.pieces[:, scene.body_particles(body)]
    low, high = pieces[:, [distances.argmin()]], pieces[:, [distances.argmax()]]
    placed = ((pieces == low) & (distances < tolerance)) | ((pieces == high) & (distances > -tolerance))
    parted = ((~placed).mean(axis=1) <= crumbs) & ((low != high) & (low >= 0) & (high >= 0))[:, 0]
    return parted & ~tool_dropped(context) if scene.arm else parted


def cut_finished(context: Context, *, body: str, tool: str, clearance: float = 0.005) -> np.ndarray:
    """The task has succeeded, and the tool is back above the body."""
    return context.success & (context.scene.tool_pose(tool)[:, 2, 3] > top_height(context, body=body) + clearance)
