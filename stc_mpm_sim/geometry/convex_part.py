"""A convex piece of a rigid body, as MuJoCo collides it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import trimesh


@dataclass(eq=False)
class ConvexPart:
    """Primitives are centred on their frame, and a cylinder's or a capsule's axis is its z."""

    kind: Literal["box", "sphere", "cylinder", "capsule", "ellipsoid", "hull"]
    size: np.ndarray = field(default_factory=lambda: np.zeros(3))  # m: MuJoCo's geom sizes, so radii and halves
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # (4, 4), in the solid's frame
    vertices: np.ndarray | None = None  # (n, 3) m: a hull's, in the part's frame

    @property
    def half_size(self) -> np.ndarray:
        """(3,) m: half the sides of the least box about the part's origin that holds it, in its own axes."""
        if self.vertices is not None:
            return np.abs(self.vertices).max(axis=0)
        if self.kind in ("box", "ellipsoid"):
            return np.asarray(self.size, float)
        radius, half_length = self.size[0], 0 if self.kind == "sphere" else self.size[1]
        return np.array([radius, radius, half_length + radius * (self.kind != "cylinder")])

    @property
    def surface(self) -> trimesh.Trimesh:
        """Its triangles, in the solid's frame."""
        unit = self.half_size.max()  # trimesh drops faces under a fixed area, so it works at unit size
        half = self.half_size / unit
        if self.vertices is not None:
            surface = trimesh.convex.convex_hull(self.vertices / unit)
        elif self.kind == "box":
            surface = trimesh.creation.box(2 * half)
        elif self.kind == "cylinder":
            surface = trimesh.creation.cylinder(half[0], 2 * half[2], sections=32)
        elif self.kind == "capsule":
            surface = trimesh.creation.capsule(2 * (half[2] - half[0]), half[0], count=[16, 16])
        else:
            surface = trimesh.creation.icosphere(2).apply_scale(half)
        return surface.apply_transform(self.pose @ np.diag([unit, unit, unit, 1]))


def hull_of(vertices: np.ndarray) -> ConvexPart:
    """The convex hull of (n, 3) points in the solid's frame."""
    return ConvexPart("hull", vertices=np.array(vertices, float))
