"""A cylinder about its origin, whose axis is z."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.constraints import Size, numbers
from stc_mpm_sim.core.shape import Shape, surface_at
from stc_mpm_sim.geometry.convex_part import ConvexPart
from stc_mpm_sim.geometry.shapes.box import box_distance
from stc_mpm_sim.geometry.solid import Primitive


@wp.func
def cylinder_distance(half_size: wp.vec3, point: wp.vec3) -> wp.vec4:
    radial = wp.vec3(point[0], point[1], 0.0)
    section = box_distance(wp.vec3(half_size[0], 1.0e6, half_size[2]), wp.vec3(wp.length(radial), 0.0, point[2]))
    return surface_at(wp.normalize(radial) * section[0] + wp.vec3(0.0, 0.0, section[2]), section[3])


@wp.func
def _distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    return cylinder_distance(shape.half_size, point)


class Cylinder(Primitive):
    @dataclass
    class Keys:
        cylinder: Annotated[list[Size], numbers(2)] | None = None  # radius, height

    device_distance = _distance

    @cached_property
    def surface(self) -> trimesh.Trimesh:
        radius, height = self.config.cylinder
        return trimesh.creation.cylinder(radius, height, sections=64)

    @property
    def volume(self) -> float:
        radius, height = self.config.cylinder
        return np.pi * radius**2 * height

    @cached_property
    def convex_parts(self) -> list[ConvexPart]:
        radius, height = self.config.cylinder
        return [ConvexPart("cylinder", np.array([radius, height / 2, 0]))]
