"""A shovel's perforated plate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.constraints import Size, within
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.shape import Shape, surface_at
from stc_mpm_sim.geometry.convex_part import ConvexPart
from stc_mpm_sim.geometry.handle import UP, Box, Handle
from stc_mpm_sim.geometry.poses import euler_pose
from stc_mpm_sim.geometry.shapes.box import box_distance
from stc_mpm_sim.geometry.solid import Solid

MAX_HOLES = 100  # along each side


@dataclass
class ShovelConfig:
    """A flat plate with a centred grid of square holes. Its origin and axes are a blade's."""

    width: Size = 0.12  # along the edge
    height: Size = 0.085
    thickness: Size = 0.003
    hole_size: Annotated[float, within(0, 10, "m")] = 0.02  # zero for a plate with no holes
    hole_pitch: Size = 0.035

    @property
    def hole_counts(self) -> list[int]:
        """Across and up: as many as leave a border as wide as the bars between them."""
        bar = self.hole_pitch - self.hole_size
        return [int((side - bar) / self.hole_pitch + 1e-6) * (self.hole_size > 0) for side in (self.width, self.height)]


@wp.func
def _from_nearest_hole(position: float, last: float, pitch: float) -> float:
    return position + last - pitch * wp.rint((wp.clamp(position, -last, last) + last) / pitch)


@wp.func
def _distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    """The perforated outline's distance in x and z, extruded along y."""
    half_size, half_hole, pitch, last = shape.half_size, shape.sizes[0], shape.sizes[1], shape.sizes[2:4]
    x, z = point[0], point[2] - half_size[2]
    outline = box_distance(wp.vec3(half_size[0], 1.0e6, half_size[2]), wp.vec3(x, 0.0, z))
    if half_hole > 0.0:
        x, z = _from_nearest_hole(x, last[0], pitch), _from_nearest_hole(z, last[1], pitch)
        hole = box_distance(wp.vec3(half_hole, 1.0e6, half_hole), wp.vec3(x, 0.0, z))
        if -hole[3] > outline[3]:
            outline = -hole
    sideways, through = wp.vec3(outline[0], 0.0, outline[2]), wp.vec3(0.0, wp.sign(point[1]), 0.0)
    gap = wp.abs(point[1]) - half_size[1]
    if outline[3] > 0.0 and gap > 0.0:
        away = sideways * outline[3] + through * gap
        return surface_at(wp.normalize(away), wp.length(away))
    return wp.where(gap > outline[3], surface_at(through, gap), outline)


def _last_hole(shovel: ShovelConfig) -> np.ndarray:
    """x and z of the outermost hole's middle, from the plate's middle."""
    return (np.array(shovel.hole_counts) - 1) * shovel.hole_pitch / 2


def _surface(shovel: ShovelConfig) -> trimesh.Trimesh:
    """The outer faces of a grid of bricks, of which every other one in every other row is a hole."""
    lines = []
    for size, count, last in zip((shovel.width, shovel.height), shovel.hole_counts, _last_hole(shovel), strict=True):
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


class Shovel(Solid):
    @dataclass
    class Keys:
        shovel: ShovelConfig | None = None

    device_distance = _distance
    parts_flow = True

    @staticmethod
    def check(config: Any, key: str) -> None:
        shovel = config.shovel
        if shovel.hole_size >= shovel.hole_pitch:
            raise InputError(f"{key}.shovel.hole_size must be from 0 to under hole_pitch ({shovel.hole_pitch} m)")
        if shovel.hole_size and not all(1 <= count <= MAX_HOLES for count in shovel.hole_counts):
            raise InputError(
                f"{key}.shovel.hole_pitch must fit 1 to {MAX_HOLES} holes along each side, inside a border as wide "
                "as the bars between them; change it, or set hole_size to 0 for a plate with no holes"
            )

    @staticmethod
    def openings(config: Any) -> dict[str, float]:
        return {"shovel.hole_size": config.shovel.hole_size}

    @staticmethod
    def place_handle(config: Any, size: list[float]) -> Handle:
        """Stand it on the plate's top edge."""
        return Handle(Box([0, 0, config.shovel.height + size[2] / 2], size), UP)

    @cached_property
    def surface(self) -> trimesh.Trimesh:
        return _surface(self.config.shovel)

    @property
    def sizes(self) -> tuple[float, ...]:
        shovel = self.config.shovel
        return shovel.hole_size / 2, shovel.hole_pitch, *_last_hole(shovel)

    @cached_property
    def convex_parts(self) -> list[ConvexPart]:
        """Rigid things meet the plate as if it had no holes."""
        return [ConvexPart("box", self.half_size, euler_pose([0, 0, self.half_size[2]]))]
