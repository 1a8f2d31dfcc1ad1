"""The half-space of a table or a wall."""

from functools import cached_property

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.shape import Shape
from stc_mpm_sim.geometry.solid import Solid


@wp.func
def _distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    return wp.vec4(0.0, 0.0, 1.0, point[2])


class Plane(Solid):
    """All that lies under z = 0."""

    device_distance = _distance
    half_space = True
    thickness = volume = np.inf

    @cached_property
    def surface(self) -> trimesh.Trimesh:
        """A unit cube stands for it, since it has no closed surface."""
        return trimesh.creation.box()
