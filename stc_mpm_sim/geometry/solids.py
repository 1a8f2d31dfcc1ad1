"""A shape on the host: its surface, its mass properties and its signed distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.device import records
from stc_mpm_sim.geometry import distance
from stc_mpm_sim.geometry.config import BladeConfig, ShapeConfig
from stc_mpm_sim.geometry.meshes import DistanceField, enclosed_volume, read_mesh, sample_distance


@dataclass
class Solid:
    kind: int  # a constant of geometry.distance
    surface: trimesh.Trimesh
    volume: float  # m³
    particle_spacing: float  # m
    key: str  # where the task file gives it

    @cached_property
    def field(self) -> DistanceField:
        return sample_distance(self.surface, self.particle_spacing, self.key)

    def distance(self, points: np.ndarray) -> np.ndarray:
        """(n,) signed distances of (n, 3) points in the shape's frame."""
        distances = wp.empty(len(points), dtype=float, device="cpu")
        inputs = [*upload_shapes([self], "cpu"), wp.array(points, dtype=wp.vec3, device="cpu"), distances]
        wp.launch(distance.measure_distances, len(points), inputs, device="cpu")
        return distances.numpy()


def make_solid(config: ShapeConfig, particle_spacing: float, key: str) -> Solid:
    """Any shape but a blade, which is thinner than the grid and has its own model."""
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
        kind, surface = distance.FIELD, read_mesh(config.mesh, config.scale, key)
        volume = enclosed_volume(surface)
    return Solid(kind, surface, volume, particle_spacing, key)


def make_plane() -> Solid:
    """The half-space under z = 0."""
    return Solid(distance.PLANE, trimesh.creation.box(), np.inf, np.inf, "scene.table")


def blade_surface(blade: BladeConfig) -> trimesh.Trimesh:
    half = blade.thickness / 2
    section = [(0.0, 0.0)] + [(y, z) for y in (-half, half) for z in (blade.bevel, blade.height)]
    return trimesh.convex.convex_hull(
        np.array([(x, y, z) for x in (-blade.length / 2, blade.length / 2) for y, z in section])
    )


def upload_shapes(solids: Sequence[Solid], device: wp.DeviceLike) -> tuple[wp.array, wp.array]:
    """The shapes, and the one array that holds all their fields."""
    shapes = records(distance.Shape, len(solids))
    samples = [np.zeros(1, np.float32)]
    for shape, solid in zip(shapes, solids, strict=True):
        shape["kind"] = solid.kind
        shape["half_size"] = solid.surface.extents / 2
        shape["radius"] = np.linalg.norm(solid.surface.vertices, axis=1).max()
        if solid.kind == distance.FIELD:
            shape["corner"] = solid.field.corner
            shape["spacing"] = solid.field.spacing
            shape["counts"] = solid.field.samples.shape
            shape["first_sample"] = sum(map(len, samples))
            samples.append(solid.field.samples.ravel())
    return (
        wp.array(shapes, dtype=distance.Shape, device=device),
        wp.array(np.concatenate(samples), dtype=float, device=device),
    )
