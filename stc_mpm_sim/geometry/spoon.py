"""A spoon's bowl on the host."""

import numpy as np
import trimesh

from stc_mpm_sim.geometry.config import SpoonConfig

RINGS, SECTIONS = 13, 48


def spoon_rim(spoon: SpoonConfig) -> tuple[float, float]:
    """The middle of the wall at the rim: its distance from the axis, and its z."""
    return (spoon.depth * (2 * spoon.radius - spoon.depth)) ** 0.5, spoon.depth - spoon.radius


def spoon_surface(spoon: SpoonConfig) -> trimesh.Trimesh:
    def arc(radius: float, angles: np.ndarray) -> np.ndarray:
        """Angles are from −z."""
        return radius * np.stack([np.sin(angles), -np.cos(angles)], axis=1)

    half = spoon.thickness / 2
    wall = np.linspace(0, np.arccos(1 - spoon.depth / spoon.radius), RINGS)
    lip = spoon_rim(spoon) + arc(half, wall[-1] + np.linspace(0, np.pi, 7)[1:-1])
    profile = np.concatenate([arc(spoon.radius + half, wall), lip, arc(spoon.radius - half, wall[::-1])])
    # At unit size, since trimesh drops faces under a fixed area.
    return trimesh.creation.revolve(profile / spoon.thickness, sections=SECTIONS).apply_scale(spoon.thickness)
