"""Put the rigid parts' motion on the device."""

from collections.abc import Collection, Sequence

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.device import records
from stc_mpm_sim.rigid.motion import FREE, MAX_SUPPORTS, PRESCRIBED, PROXY, Keyframe, Motion, Mover
from stc_mpm_sim.rigid.parts import RigidPart


def _supports(part: RigidPart) -> np.ndarray:
    """(n, 4): a sphere is one ball; any other shape is its outermost vertices."""
    if part.start.shape.sphere:
        return np.array([[0, 0, 0, part.start.shape.sphere]])
    vertices = part.surface.vertices - part.center
    directions = trimesh.creation.icosphere(1).vertices[:MAX_SUPPORTS] + np.array([0.01, 0.02, 0.03])  # off the faces
    outermost = np.unique((vertices @ directions.T).argmax(axis=0))
    return np.pad(vertices[outermost], ((0, 0), (0, 1)))


def make_motion(
    parts: Sequence[RigidPart],
    *,
    free: Collection[int],
    in_mujoco: bool,
    worlds: int,
    gravity: Sequence[float],
    table_friction: float | None,
) -> Motion:
    """`free` numbers the tools with a mass that no robot holds. With `in_mujoco`, all that has a mass is a proxy."""
    movers = []
    keyframes: list[tuple[float, list[float], list[float]]] = []
    supports: list[np.ndarray] = []
    for index, part in enumerate(parts):
        kind = PRESCRIBED if part.mass is None else PROXY if in_mujoco else FREE
        path = part.keyframes
        balls = _supports(part) if index in free and table_friction is not None else np.empty((0, 4))
        movers.append((kind, len(keyframes), len(path), part.start.velocity, len(supports), len(balls)))
        keyframes += [*path, path[-1]]  # with a spare, so that any prescribed part has the two that steering writes
        supports.extend(balls)
    motion = Motion()
    motion.movers = wp.array(records(Mover, movers), dtype=Mover)
    motion.keyframes = wp.array(records(Keyframe, keyframes), dtype=Keyframe)
    motion.supports = wp.array(np.reshape(supports, (-1, 4)), dtype=wp.vec4)
    motion.gravity = wp.vec3(*gravity)
    motion.table_friction = table_friction or 0.0
    motion.outside = wp.zeros((worlds, len(parts)), dtype=wp.spatial_vector)
    motion.step_impulse = wp.zeros_like(motion.outside)
    motion.impulse = wp.zeros((worlds, len(parts)), dtype=wp.spatial_vectord)
    motion.table_impulse = wp.zeros((worlds, len(parts)), dtype=wp.vec3d)
    return motion
