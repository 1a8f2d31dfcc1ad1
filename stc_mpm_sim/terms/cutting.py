"""Measures of a cut. The target is the plane through a body's centroid, normal to the body's own y."""

import numpy as np
from scipy.spatial import KDTree

from stc_mpm_sim.arrays import Array
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.managers.scene import Scene

_TAKES_TENSORS = True


def _plane_distances(scene: Scene, body: str) -> np.ndarray:
    """(particles,) m, in the undeformed body."""
    filling = scene.bodies[scene.body_index(body)].filling
    return filling.position[:, 1] - filling.volume @ filling.position[:, 1] / filling.volume.sum()


def centroid(context: Context, *, body: str) -> Array:
    """(worlds, 3) m."""
    return context.scene.body_centroid(body)


def top_height(context: Context, *, body: str) -> Array:
    """(worlds,) m."""
    scene = context.scene
    return context.xp.amax(scene.positions[:, scene.body_particles(body), 2], axis=1) + scene.config.spacing / 2


def first_top(context: Context, *, body: str) -> Array:
    """(worlds,) m: the height of the body's top before it has moved."""
    return context.arrays.take(context.scene.first_tops[:, context.scene.body_index(body)])


def piece_sums(context: Context, body: str, values: Array) -> Array:
    """(worlds, labels): the sum over each piece of a value for each of the body's particles. Lost ones are left out."""
    xp, scene = context.xp, context.scene
    labels = scene.pieces[:, scene.body_particles(body)] + 1
    width = max(int(labels.max()), 1) + 1
    bins = labels + context.arrays.take(width * np.arange(scene.worlds))[:, None]
    sums = xp.bincount(bins.ravel(), xp.broadcast_to(values, bins.shape).ravel(), minlength=scene.worlds * width)
    return sums.reshape(scene.worlds, width)[:, 1:]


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
        pairs = [first + lattice.query(filling.position[near] + rows * step)[1] for rows in (-1, 2)]
        self._pairs = context.arrays.take(pairs)

    def __call__(self) -> Array:
        return self._scene.parted(*self._pairs).mean(axis=1)


def piece_count(context: Context, *, body: str, smallest: float = 0.0) -> Array:
    """(worlds,): the body's pieces that have at least a share `smallest` of its volume."""
    scene = context.scene
    volumes = scene.bodies[scene.body_index(body)].filling.volume
    return (piece_sums(context, body, context.arrays.take(volumes)) > smallest * volumes.sum()).sum(axis=1)


def diced(context: Context, *, body: str, pieces: int, tolerance: float = 0.3) -> Array:
    """The body is in so many pieces, none more than `tolerance` short of an equal share, with the tool still held."""
    even = piece_count(context, body=body, smallest=(1 - tolerance) / pieces) == pieces
    return even & (piece_count(context, body=body) == pieces) & ~tool_dropped(context)


def tool_dropped(context: Context, *, slip: float = 0.01) -> Array:
    """The tool's origin has moved this many metres in the hand."""
    return context.scene.require_arm().tool_slip > slip


def cut_in_two(context: Context, *, body: str, tolerance: float = 0.005, crumbs: float = 0.0) -> Array:
    """The body is in two pieces that part within `tolerance` of the target, and a robot still has its tool.

    A share `crumbs` of its particles may be elsewhere.
    """
    scene = context.scene
    distances = _plane_distances(scene, body)
    pieces = scene.pieces[:, scene.body_particles(body)]
    low, high = (pieces[:, int(farthest), None] for farthest in (distances.argmin(), distances.argmax()))
    may_be_low, may_be_high = context.arrays.take([distances < tolerance, distances > -tolerance])
    placed = ((pieces == low) & may_be_low) | ((pieces == high) & may_be_high)
    parted = ((~placed).sum(axis=1) <= crumbs * len(distances)) & ((low != high) & (low >= 0) & (high >= 0))[:, 0]
    return parted & ~tool_dropped(context) if scene.arm else parted


def cut_finished(context: Context, *, body: str, tool: str, clearance: float = 0.005) -> Array:
    """The task has succeeded, and the tool is back above the body."""
    return context.success & (context.scene.tool_pose(tool)[:, 2, 3] > top_height(context, body=body) + clearance)
