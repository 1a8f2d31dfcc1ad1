"""A spoon's bowl."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.constraints import Size
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.shape import Shape, surface_at
from stc_mpm_sim.geometry.convex_decomposition import tolerance_for
from stc_mpm_sim.geometry.convex_part import ConvexPart, hull_of
from stc_mpm_sim.geometry.handle import Box, Handle
from stc_mpm_sim.geometry.solid import Solid

RINGS, SECTIONS = 13, 48


@dataclass
class SpoonConfig:
    """A cap of a spherical shell with a rounded rim. The origin is the sphere's centre; the bowl opens towards +z."""

    radius: Size = 0.03  # to the middle of the wall
    depth: Size = 0.02  # from the rim to the middle of the wall; the radius makes a hemisphere
    thickness: Size = 0.002


@wp.struct
class Bowl:
    """A spoon's wall: the part of a sphere about the origin that is under the rim, thickened."""

    radius: float
    rim: wp.vec2  # its distance from the z axis, and its z
    half_thickness: float


@wp.func
def bowl_of(shape: Shape) -> Bowl:
    """Read the wall of a shape that `is_bowl` from its first four sizes."""
    return Bowl(shape.sizes[0], shape.sizes[1:3], shape.sizes[3])


@wp.func
def _distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    bowl = bowl_of(shape)
    reach = wp.sqrt(point[0] * point[0] + point[1] * point[1])
    if point[2] * bowl.rim[0] < reach * bowl.rim[1]:  # within the cone from the centre to the rim
        length = wp.length(point)
        beyond = length - bowl.radius
        return surface_at(point * (wp.sign(beyond) / length), wp.abs(beyond) - bowl.half_thickness)
    outward = wp.where(reach > 0.0, wp.vec3(point[0], point[1], 0.0) / reach, wp.vec3(1.0, 0.0, 0.0))
    from_rim = outward * (reach - bowl.rim[0]) + wp.vec3(0.0, 0.0, point[2] - bowl.rim[1])
    return surface_at(wp.normalize(from_rim), wp.length(from_rim) - bowl.half_thickness)


def _rim(spoon: SpoonConfig) -> tuple[float, float]:
    """The middle of the wall at the rim: its distance from the axis, and its z."""
    return (spoon.depth * (2 * spoon.radius - spoon.depth)) ** 0.5, spoon.depth - spoon.radius


def _surface(spoon: SpoonConfig) -> trimesh.Trimesh:
    def arc(radius: float, angles: np.ndarray) -> np.ndarray:
        """Angles are from −z."""
        return radius * np.stack([np.sin(angles), -np.cos(angles)], axis=1)

    half = spoon.thickness / 2
    wall = np.linspace(0, np.arccos(1 - spoon.depth / spoon.radius), RINGS)
    lip = _rim(spoon) + arc(half, wall[-1] + np.linspace(0, np.pi, 7)[1:-1])
    profile = np.concatenate([arc(spoon.radius + half, wall), lip, arc(spoon.radius - half, wall[::-1])])
    # At unit size, since trimesh drops faces under a fixed area.
    return trimesh.creation.revolve(profile / spoon.thickness, sections=SECTIONS).apply_scale(spoon.thickness)


def _tiles(spoon: SpoonConfig) -> list[ConvexPart]:
    """Tile the wall with a cap and rings of sectors. A tile's flat inner face cuts across the bowl's hollow.

    Its corners are sunk into the wall, so that the face is out by no more than the tolerance either way.
    """
    inner, outer = spoon.radius - spoon.thickness / 2, spoon.radius + spoon.thickness / 2
    tolerance = tolerance_for(2 * inner)
    sunk = inner + min(0.7 * tolerance, 0.6 * spoon.thickness)
    reach = np.arccos((inner - tolerance) / sunk)  # rad from a tile's middle to its corners
    wall = np.arccos(1 - spoon.depth / spoon.radius)
    wall += 0.35 * spoon.thickness / spoon.radius  # a square end in place of the rounded rim
    rings = int(np.ceil(max(wall - reach, 0) / (reach * 2**0.5)))
    levels = np.linspace(min(reach, wall), wall, rings + 1)

    def tile(polar: np.ndarray, around: np.ndarray, steps: int) -> ConvexPart:
        radii = np.array([sunk, sunk, outer, outer, outer])[:, None]
        up = np.array([*polar, *polar, polar.mean()])[:, None]
        turn = np.linspace(around[0], around[1], steps)
        x, y, z = np.broadcast_arrays(np.sin(up) * np.cos(turn), np.sin(up) * np.sin(turn), -np.cos(up))
        return hull_of((radii * np.stack([x, y, z])).reshape(3, -1).T)

    tiles = [tile(np.array([0, levels[0]]), np.array([0, 2 * np.pi]), 13)]
    for polar in np.stack([levels[:-1], levels[1:]], axis=1):
        half_width = (reach**2 - (np.ptp(polar) / 2) ** 2) ** 0.5
        sectors = max(int(np.ceil(np.pi * np.sin(polar[1]) / half_width)), 3)
        tiles += [tile(polar, np.array([sector, sector + 1]) * 2 * np.pi / sectors, 3) for sector in range(sectors)]
    return tiles


class Spoon(Solid):
    @dataclass
    class Keys:
        spoon: SpoonConfig | None = None

    device_distance = _distance
    parts_flow = is_bowl = True

    @staticmethod
    def check(config: Any, key: str) -> None:
        spoon = config.spoon
        for name, bound in (("depth", "radius"), ("thickness", "depth")):
            if (size := getattr(spoon, name)) > (most := getattr(spoon, bound)):
                raise InputError(f"{key}.spoon.{name} ({size} m) must not exceed the spoon's {bound} ({most} m)")

    @staticmethod
    def place_handle(config: Any, size: list[float]) -> Handle:
        """Put it behind the rim, and level with it."""
        reach, height = _rim(config.spoon)
        return Handle(Box([-reach - size[0] / 2, 0, height - size[2] / 2], size))

    @cached_property
    def surface(self) -> trimesh.Trimesh:
        return _surface(self.config.spoon)

    @property
    def sizes(self) -> tuple[float, ...]:
        spoon = self.config.spoon
        return spoon.radius, *_rim(spoon), spoon.thickness / 2

    @cached_property
    def convex_parts(self) -> list[ConvexPart]:
        return _tiles(self.config.spoon)
