"""A closed surface from a file, whose distance is sampled on a grid."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.constraints import OneOf, Positive
from stc_mpm_sim.core.shape import Shape, surface_at
from stc_mpm_sim.geometry.distance_field import DistanceField, sample_distance
from stc_mpm_sim.geometry.meshes import enclosed_volume, read_mesh
from stc_mpm_sim.geometry.solid import Solid


@wp.func
def _distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    """Interpolate trilinearly. Beyond the samples, the distance to their box is added."""
    origin, spacing, extent = shape.sizes[0:3], shape.sizes[3], shape.sizes[4:7]
    counts = wp.vec3i(extent)
    at = (point - origin) / spacing
    within = wp.min(wp.max(at, wp.vec3(0.0)), extent - wp.vec3(1.001))
    cell = wp.vec3i(within)
    t = within - wp.vec3(cell)
    distance = float(0.0)
    gradient = wp.vec3()
    for corner in range(8):
        step = wp.vec3i(corner >> 2, (corner >> 1) & 1, corner & 1)
        node = cell + step
        value = samples[shape.first_sample + (node[0] * counts[1] + node[1]) * counts[2] + node[2]]
        slope = 2.0 * wp.vec3(step) - wp.vec3(1.0)
        w = wp.vec3(1.0) - wp.vec3(step) + wp.cw_mul(slope, t)
        distance += value * w[0] * w[1] * w[2]
        gradient += value * wp.cw_mul(slope, wp.vec3(w[1] * w[2], w[0] * w[2], w[0] * w[1]))
    return surface_at(wp.normalize(gradient), distance + wp.length(at - within) * spacing)


class Mesh(Solid):
    @dataclass
    class Keys:
        mesh: str | None = None
        scale: Positive = 1.0
        up: Annotated[str, OneOf(("y", "z"))] | None = None  # the file's axis that becomes z: y in glTF, and else z

    device_distance = _distance

    def __init__(self, config: Any, particle_spacing: float, key: str) -> None:
        super().__init__(config, particle_spacing, key)
        self.surface = read_mesh(config.mesh, config.scale, key, config.up)

    @cached_property
    def field(self) -> DistanceField:
        return sample_distance(self.surface, self.particle_spacing, self.key)

    @property
    def sizes(self) -> tuple[float, ...]:
        return *self.field.corner, self.field.spacing, *self.field.samples.shape

    @property
    def samples(self) -> np.ndarray:
        return self.field.samples.ravel()

    @property
    def volume(self) -> float:
        return enclosed_volume(self.surface)

    @property
    def greatest_depth(self) -> float:
        return -float(self.field.samples.min())

    def varied(self, config: Any) -> "Mesh":
        """Scale it, without reading or sampling it again."""
        factor, scaled = config.scale / self.config.scale, Mesh.__new__(Mesh)
        Solid.__init__(scaled, config, self.particle_spacing, self.key)
        scaled.surface = trimesh.Trimesh(self.surface.vertices * factor, self.surface.faces, process=False)
        scaled.field = self.field.scaled(factor)
        return scaled
