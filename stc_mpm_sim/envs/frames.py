"""What pictures need of world 0 at one moment."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from stc_mpm_sim.managers.scene import Scene

MAX_DRAWN = 100_000  # particles in a frame


@dataclass
class Frame:
    """The particles at a surface or a cut face, and the tools."""

    time: float
    particles: np.ndarray  # (n,) indices
    positions: np.ndarray  # (n, 3)
    deformations: np.ndarray  # (n, 3, 3): F
    damage: np.ndarray
    tool_poses: dict[str, np.ndarray]


@dataclass
class Section:
    """The particles in a slab across the material, whether active or not."""

    time: float
    particles: np.ndarray
    points: np.ndarray  # (n, 2): across the slab, and up
    strain: np.ndarray
    damage: np.ndarray
    active: np.ndarray


def take_frame(scene: Scene) -> Frame:
    exposed = np.flatnonzero(_exposed(scene))
    particles = exposed[:: len(exposed) // MAX_DRAWN + 1]
    return Frame(
        float(scene.time[0]),
        particles.astype(np.int32),
        scene.positions[0, particles].astype(np.float32),
        (np.eye(3) + scene.state.strain.numpy()[0, particles]).astype(np.float16),  # enough to draw
        scene.damage[0, particles],
        {name: scene.tool_pose(name)[0] for name in scene.config.tools},
    )


def _exposed(scene: Scene) -> np.ndarray:
    spacing, active = scene.config.spacing, scene.active[0]
    exposed = scene.state.radius.numpy()[0] < 0.999 * spacing
    if (opened := ~active | (scene.damage[0] > 0.5)).any():
        rest = scene.model.rest.numpy()[0]
        near = ((rest > rest[opened].min(axis=0) - 2 * spacing) & (rest < rest[opened].max(axis=0) + 2 * spacing)).all(
            1
        )
        exposed[near] |= np.isfinite(KDTree(rest[opened]).query(rest[near], distance_upper_bound=1.8 * spacing)[0])
    return active & exposed


def take_section(scene: Scene, *, azimuth: float, thickness: float) -> Section:
    """An upright slab through the middle of where the first body started, seen along `azimuth`."""
    middle = scene.body_start_pose(scene.bodies[0].name)[0, :3, 3] * [1, 1, 0]
    cos, sin = np.cos(azimuth), np.sin(azimuth)
    points = (scene.positions[0] - middle) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    inside = np.flatnonzero((points[:, 0] > -thickness / 2) & (points[:, 0] <= thickness / 2))
    fields = (field[0, inside] for field in (scene.strains, scene.damage, scene.active))
    return Section(float(scene.time[0]), inside, points[inside, 1:], *fields)
