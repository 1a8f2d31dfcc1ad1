"""A slab of world 0's particles, for plots of strain and damage."""

import numpy as np

from stc_mpm_sim.recording.frames import Section
from stc_mpm_sim.scene.scene import Scene


def take_section(scene: Scene, *, azimuth: float, thickness: float) -> Section:
    """An upright slab through the middle of where the first body started, seen along `azimuth`."""
    middle = scene.body_start_pose(scene.bodies[0].name)[0, :3, 3] * [1, 1, 0]
    cos, sin = np.cos(azimuth), np.sin(azimuth)
    points = (scene.positions[0] - middle) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    inside = np.flatnonzero((points[:, 0] > -thickness / 2) & (points[:, 0] <= thickness / 2))
    fields = (field[0, inside] for field in (scene.strains, scene.damage, scene.active))
    return Section(float(scene.time[0]), inside, points[inside, 1:], *fields)
