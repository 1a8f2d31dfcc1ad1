"""Put rigid parts on the device."""

from collections.abc import Collection, Sequence

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.device import records
from stc_mpm_sim.geometry.solids import Solid
from stc_mpm_sim.mpm.model import Blade, Collider, Inertia, Model
from stc_mpm_sim.rigid.config import ToolConfig
from stc_mpm_sim.rigid.motion import CARRIED, FREE, MAX_SUPPORTS, PRESCRIBED, Keyframe, Motion, Mover
from stc_mpm_sim.rigid.parts import RigidPart


def add_rigids(model: Model, parts: Sequence[RigidPart], shapes: list[Solid]) -> None:
    """Fill the model's inertias, colliders and blades, appending the colliders' solids to `shapes`."""
    inertias = records(Inertia, len(parts))
    colliders, blades = [], []
    for index, part in enumerate(parts):
        if part.mass is not None:
            inertias[index] = (part.center, 1 / part.mass, part.inertia, np.linalg.inv(part.inertia))
        for solid, offset in part.solids:
            colliders.append((index, len(shapes), offset - part.center, part.friction))
            shapes.append(solid)
        if part.tool and (blade := part.tool.shape.blade):
            sizes = (blade.length / 2, blade.height, blade.thickness / 2, blade.bevel, part.tool.edge.radius)
            blades.append((index, -part.center, *sizes, part.friction))
    model.inertias = wp.array(inertias, dtype=Inertia)
    model.colliders = wp.array(records(Collider, colliders), dtype=Collider)
    model.blades = wp.array(records(Blade, blades), dtype=Blade)


def keyframes_of(tool: ToolConfig) -> list[tuple[float, list[float], list[float]]]:
    """(time, position, angles), and at least one."""
    keyframes, angles = [], tool.orientation
    for waypoint in tool.path:
        angles = waypoint.orientation or angles
        keyframes.append((waypoint.time, waypoint.position, angles))
    return keyframes or [(0.0, tool.position, angles)]


def top_speed(part: RigidPart) -> float:
    """Of any point of a tool, as its task file moves it."""
    assert part.tool
    times, positions, angles = map(np.array, zip(*keyframes_of(part.tool), strict=True))
    radius = np.linalg.norm(part.surface.vertices, axis=1).max()
    travel = np.linalg.norm(np.diff(positions, axis=0), axis=1) + radius * np.abs(np.diff(angles, axis=0)).sum(axis=1)
    return float((travel / np.diff(times)).max(initial=np.linalg.norm(part.tool.velocity)))


def _supports(part: RigidPart) -> np.ndarray:
    """(n, 4): a sphere is one ball; any other shape is its outermost vertices."""
    if part.tool and part.tool.shape.sphere:
        return np.array([[0, 0, 0, part.tool.shape.sphere]])
    vertices = part.surface.vertices - part.center
    directions = trimesh.creation.icosphere(1).vertices[:MAX_SUPPORTS] + np.array([0.01, 0.02, 0.03])  # off the faces
    outermost = np.unique((vertices @ directions.T).argmax(axis=0))
    return np.pad(vertices[outermost], ((0, 0), (0, 1)))


def make_motion(
    parts: Sequence[RigidPart],
    *,
    carried: Collection[str],
    worlds: int,
    gravity: Sequence[float],
    table_friction: float | None,
) -> Motion:
    movers = []
    keyframes: list[tuple[float, list[float], list[float]]] = []
    supports: list[np.ndarray] = []
    for part in parts:
        kind = CARRIED if part.name in carried else PRESCRIBED if part.mass is None else FREE
        tool = part.tool or ToolConfig()
        path = keyframes_of(tool)
        balls = _supports(part) if kind == FREE and table_friction is not None else np.empty((0, 4))
        movers.append((kind, len(keyframes), len(path), tool.velocity, len(supports), len(balls)))
        keyframes += path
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
    return motion
