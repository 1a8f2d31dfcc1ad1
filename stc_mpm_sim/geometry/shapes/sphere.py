"""A ball about its origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.constraints import Size
from stc_mpm_sim.core.shape import Shape, surface_at
from stc_mpm_sim.geometry.convex_part import ConvexPart
from stc_mpm_sim.geometry.solid import Primitive


@wp.func
def _distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    return surface_at(wp.normalize(point), wp.length(point) - shape.half_size[0])


class Sphere(Primitive):
    @dataclass
    class Keys:
        sphere: Size | None = None  # radius

    device_distance = _distance

    @cached_property
    def surface(self) -> trimesh.Trimesh:
        return trimesh.creation.icosphere(radius=self.config.sphere)

    @property
    def volume(self) -> float:
        return 4 / 3 * np.pi * self.config.sphere**3

    @cached_property
    def convex_parts(self) -> list[ConvexPart]:
        return [ConvexPart("sphere", np.array([self.config.sphere, 0, 0]))]
