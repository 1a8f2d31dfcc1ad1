"""Make solids from their config, and lay them out for the device."""

from typing import Any

import numpy as np

from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.distance import DISTANCES
from stc_mpm_sim.geometry.plane import Plane
from stc_mpm_sim.geometry.solid import Solid


def make_solid(config: ShapeConfig, particle_spacing: float, key: str) -> Solid:
    """Any shape but a blade, which is thinner than the grid and has its own model."""
    return config.kind(config, particle_spacing, key)


def make_plane() -> Solid:
    """The half-space under z = 0."""
    return Plane(None, np.inf, "scene.table")


class SamplePool:
    """Gathers the tables of many shapes into the one array that the device reads."""

    def __init__(self) -> None:
        self._starts: dict[Solid, int] = {}
        self._size = 0

    @property
    def samples(self) -> np.ndarray:
        return np.concatenate([*(solid.samples for solid in self._starts), np.zeros(1)], dtype=np.float32)

    def shape_of(self, solid: Solid) -> tuple[Any, ...]:
        """Its row of `core.shape.Shape`."""
        if solid not in self._starts:
            self._starts[solid] = self._size
            self._size += solid.samples.size
        return solid.shape_row(DISTANCES.index(solid.device_distance), self._starts[solid])
