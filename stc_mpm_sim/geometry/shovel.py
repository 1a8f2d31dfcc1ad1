"""A shovel's perforated plate on the host."""

import numpy as np
import trimesh

from stc_mpm_sim.geometry.config import ShovelConfig


def last_hole(shovel: ShovelConfig) -> np.ndarray:
    """x and z of the outermost hole's middle, from the plate's middle."""
    return (np.array(shovel.hole_counts) - 1) * shovel.hole_pitch / 2


def shovel_surface(shovel: ShovelConfig) -> trimesh.Trimesh:
    """The outer faces of a grid of bricks, of which every other one in every other row is a hole."""
    lines = []
    for size, count, last in zip((shovel.width, shovel.height), shovel.hole_counts, last_hole(shovel), strict=True):
        sides = np.linspace(-last, last, count)[:, None] + np.array([-0.5, 0.5]) * shovel.hole_size
        lines.append([-size / 2, *sides.ravel(), size / 2])
    planes = lines[0], [-shovel.thickness / 2, shovel.thickness / 2], np.add(lines[1], shovel.height / 2)
    corners = np.stack(np.meshgrid(*planes, indexing="ij"), axis=-1)
    solid = np.ones(np.subtract(corners.shape[:3], 1), int)
    solid[1::2, :, 1::2] = 0
    quads = []
    for axis in range(3):
        u, v = np.roll(np.eye(3, dtype=int), -axis - 1, axis=0)[:2]
        entering = np.diff(solid, axis=axis, prepend=0, append=0)
        for side in (-1, 1):
            quad = np.argwhere(entering == -side)[:, None] + np.array([0 * u, u, u + v, v])[::side]
            quads.append(np.ravel_multi_index(tuple(quad.T), corners.shape[:3]).T)
    faces = np.concatenate(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return trimesh.Trimesh(corners.reshape(-1, 3), faces, process=False)
