"""A shape on the host: its surface, its mass properties and its signed distance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.device import find_device, records
from stc_mpm_sim.geometry import distance
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.distance_field import DistanceField, sample_distance
from stc_mpm_sim.geometry.meshes import enclosed_volume, read_mesh
from stc_mpm_sim.geometry.shovel import last_hole, shovel_surface
from stc_mpm_sim.geometry.spoon import spoon_rim, spoon_surface

THICKNESS_PROBES = 16  # along the inward normal of a face


@dataclass
class Solid:
    kind: int  # a constant of geometry.distance
    surface: trimesh.Trimesh
    volume: float  # m³
    particle_spacing: float  # m
    key: str  # where the task file gives it
    bowl: tuple[Any, ...] = (0, 0, 0)  # a row of distance.Bowl
    holes: tuple[Any, ...] = (0, 0, 0)  # a row of distance.Holes

    @cached_property
    def field(self) -> DistanceField:
        return sample_distance(self.surface, self.particle_spacing, self.key)

    @cached_property
    def thickness(self) -> float:
        """Of its thinnest part, in m; infinite where that is over four particle spacings."""
        if self.kind == distance.PLANE:
            return np.inf
        if self.kind in (distance.BOX, distance.SPHERE, distance.CYLINDER):
            return float(self.surface.extents.min())
        depths = np.linspace(0, 4 * self.particle_spacing, THICKNESS_PROBES + 1)[1:]
        faces = np.unique(np.linspace(0, len(self.surface.faces) - 1, 1000).astype(int))
        corners = self.surface.triangles[faces]  # a point is thin near its corner, and not at its faces' middles
        starts = 0.9 * corners + 0.1 * corners.mean(axis=1, keepdims=True)
        probes = starts - self.surface.face_normals[faces, None] * depths[:, None, None, None]
        through = (self.distance(probes.reshape(-1, 3)).reshape(len(depths), -1) > 0).any(axis=1)
        return float(depths[through.argmax()] - depths[0]) if through.any() else np.inf

    def scaled(self, factor: float) -> "Solid":
        """Of a mesh, without reading or sampling it again."""
        surface = trimesh.Trimesh(self.surface.vertices * factor, self.surface.faces, process=False)
        scaled = replace(self, surface=surface, volume=self.volume * factor**3)
        scaled.field = self.field.scaled(factor)
        return scaled

    def distance(self, points: np.ndarray) -> np.ndarray:
        """(n,) signed distances of (n, 3) points in the shape's frame."""
        distances = wp.empty(len(points), dtype=float, device=find_device("cpu"))
        pool = SamplePool()
        with wp.ScopedDevice("cpu"):
            shape = wp.array(records(distance.Shape, [pool.shape_of(self)]), dtype=distance.Shape)
            inputs = [shape, wp.array(pool.samples), wp.array(points, dtype=wp.vec3), distances]
            wp.launch(distance.measure_distances, len(points), inputs)
        return distances.numpy()


def make_solid(config: ShapeConfig, particle_spacing: float, key: str) -> Solid:
    """Any shape but a blade, which is thinner than the grid and has its own model."""
    if spoon := config.spoon:
        surface, bowl = spoon_surface(spoon), (spoon.radius, spoon_rim(spoon), spoon.thickness / 2)
        return Solid(distance.SPOON, surface, surface.volume, particle_spacing, key, bowl=bowl)
    if shovel := config.shovel:
        surface, holes = shovel_surface(shovel), (shovel.hole_size / 2, shovel.hole_pitch, last_hole(shovel))
        return Solid(distance.SHOVEL, surface, surface.volume, particle_spacing, key, holes=holes)
    if config.box is not None:
        kind, surface, volume = distance.BOX, trimesh.creation.box(config.box), float(np.prod(config.box))
    elif config.sphere is not None:
        kind, volume = distance.SPHERE, 4 / 3 * np.pi * config.sphere**3
        surface = trimesh.creation.icosphere(radius=config.sphere)
    elif config.cylinder is not None:
        radius, height = config.cylinder
        kind, volume = distance.CYLINDER, np.pi * radius**2 * height
        surface = trimesh.creation.cylinder(radius, height, sections=64)
    else:
        assert config.mesh is not None
        kind, surface = distance.FIELD, read_mesh(config.mesh, config.scale, key, config.up)
        volume = enclosed_volume(surface)
    return Solid(kind, surface, volume, particle_spacing, key)


def make_plane() -> Solid:
    """The half-space under z = 0."""
    return Solid(distance.PLANE, trimesh.creation.box(), np.inf, np.inf, "scene.table")


class SamplePool:
    """Gathers the fields of many shapes into the one array that the device reads."""

    def __init__(self) -> None:
        self._starts: dict[DistanceField, int] = {}
        self._size = 0

    @property
    def samples(self) -> np.ndarray:
        return np.concatenate([*(field.samples.ravel() for field in self._starts), np.zeros(1, np.float32)])

    def shape_of(self, solid: Solid) -> tuple[Any, ...]:
        """A row of `distance.Shape`."""
        sizes = (solid.kind, solid.surface.extents / 2, np.linalg.norm(solid.surface.vertices, axis=1).max())
        if solid.kind != distance.FIELD:
            return (*sizes, 0, 0, 0, 0, solid.bowl, solid.holes)
        field = solid.field
        if field not in self._starts:
            self._starts[field] = self._size
            self._size += field.samples.size
        return (*sizes, field.corner, field.spacing, field.samples.shape, self._starts[field], solid.bowl, solid.holes)
