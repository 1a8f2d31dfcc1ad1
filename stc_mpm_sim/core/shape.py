"""A shape as the device holds it, whatever its kind."""

import warp as wp

SIZE_COUNT = 8


class Sizes(wp.types.vector(SIZE_COUNT, float)):  # type: ignore[misc]
    """The numbers that a kind of shape gives its own distance function."""


@wp.struct
class Shape:
    kind: int  # selects the distance function; see geometry.distance
    half_space: bool  # it is all that lies behind a plane
    half_size: wp.vec3  # m, of its bounds
    radius: float  # m, of a ball about the origin that holds it
    first_sample: int  # where its own table starts, in the one array that all shapes share
    sizes: Sizes


@wp.func
def surface_at(normal: wp.vec3, distance: float) -> wp.vec4:
    """Pack what every distance function returns: the outward normal, and the distance in m, negative inside."""
    return wp.vec4(normal[0], normal[1], normal[2], distance)
