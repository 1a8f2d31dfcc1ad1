"""A box about its origin."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.constraints import Size, numbers
from stc_mpm_sim.core.shape import Shape, surface_at
from stc_mpm_sim.geometry.convex_part import ConvexPart
from stc_mpm_sim.geometry.solid import Primitive


@wp.func
def box_distance(half_size: wp.vec3, point: wp.vec3) -> wp.vec4:
    beyond = wp.abs(point) - half_size
    outside = wp.max(beyond, wp.vec3(0.0))
    distance = wp.length(outside)
    if distance > 0.0:
        return surface_at(wp.cw_mul(wp.sign(point), outside) / distance, distance)
    axis = int(wp.argmax(beyond))
    normal = wp.vec3()
    normal[axis] = wp.sign(point[axis])
    return surface_at(normal, beyond[axis])


@wp.func
def _distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    return box_distance(shape.half_size, point)


class Cuboid(Primitive):
    @dataclass
    class Keys:
        box: Annotated[list[Size], numbers(3)] | None = None  # full sizes

    device_distance = _distance
    fills_bounds = True

    @cached_property
    def surface(self) -> trimesh.Trimesh:
        return trimesh.creation.box(self.config.box)

    @property
    def volume(self) -> float:
        return float(np.prod(self.config.box))

    @cached_property
    def convex_parts(self) -> list[ConvexPart]:
        return [ConvexPart("box", np.array(self.config.box) / 2)]
