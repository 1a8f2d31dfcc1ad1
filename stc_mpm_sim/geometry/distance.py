"""Signed distances on the device. Each function returns (outward normal, distance) in the shape's frame."""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS

wp.set_module_options(KERNEL_OPTIONS)

PLANE = wp.constant(0)
BOX = wp.constant(1)
SPHERE = wp.constant(2)
CYLINDER = wp.constant(3)
FIELD = wp.constant(4)


@wp.struct
class Shape:
    kind: int
    half_size: wp.vec3  # of the bounds of a primitive
    radius: float  # of a ball about the origin that holds it
    # A field is a box of samples inside one array that all shapes share.
    corner: wp.vec3
    spacing: float
    counts: wp.vec3i
    first_sample: int


@wp.func
def _pack(normal: wp.vec3, distance: float) -> wp.vec4:
    return wp.vec4(normal[0], normal[1], normal[2], distance)


@wp.func
def box_distance(half_size: wp.vec3, point: wp.vec3) -> wp.vec4:
    beyond = wp.abs(point) - half_size
    outside = wp.max(beyond, wp.vec3(0.0))
    distance = wp.length(outside)
    if distance > 0.0:
        return _pack(wp.cw_mul(wp.sign(point), outside) / distance, distance)
    axis = int(wp.argmax(beyond))
    normal = wp.vec3()
    normal[axis] = wp.sign(point[axis])
    return _pack(normal, beyond[axis])


@wp.func
def cylinder_distance(half_size: wp.vec3, point: wp.vec3) -> wp.vec4:
    radial = wp.vec3(point[0], point[1], 0.0)
    section = box_distance(wp.vec3(half_size[0], 1.0e6, half_size[2]), wp.vec3(wp.length(radial), 0.0, point[2]))
    return _pack(wp.normalize(radial) * section[0] + wp.vec3(0.0, 0.0, section[2]), section[3])


@wp.func
def field_distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    """Trilinear. Beyond the samples, the distance to their box is added."""
    at = (point - shape.corner) / shape.spacing
    within = wp.min(wp.max(at, wp.vec3(0.0)), wp.vec3(shape.counts) - wp.vec3(1.001))
    cell = wp.vec3i(within)
    t = within - wp.vec3(cell)
    distance = float(0.0)
    gradient = wp.vec3()
    for corner in range(8):
        step = wp.vec3i(corner >> 2, (corner >> 1) & 1, corner & 1)
        node = cell + step
        value = samples[shape.first_sample + (node[0] * shape.counts[1] + node[1]) * shape.counts[2] + node[2]]
        slope = 2.0 * wp.vec3(step) - wp.vec3(1.0)
        w = wp.vec3(1.0) - wp.vec3(step) + wp.cw_mul(slope, t)
        distance += value * w[0] * w[1] * w[2]
        gradient += value * wp.cw_mul(slope, wp.vec3(w[1] * w[2], w[0] * w[2], w[0] * w[1]))
    return _pack(wp.normalize(gradient), distance + wp.length(at - within) * shape.spacing)


@wp.func
def shape_distance(shape: Shape, samples: wp.array[float], point: wp.vec3) -> wp.vec4:
    if shape.kind == PLANE:
        return wp.vec4(0.0, 0.0, 1.0, point[2])
    if shape.kind == BOX:
        return box_distance(shape.half_size, point)
    if shape.kind == SPHERE:
        return _pack(wp.normalize(point), wp.length(point) - shape.half_size[0])
    if shape.kind == CYLINDER:
        return cylinder_distance(shape.half_size, point)
    return field_distance(shape, samples, point)


@wp.kernel
def measure_distances(
    shapes: wp.array[Shape], samples: wp.array[float], points: wp.array[wp.vec3], distances: wp.array[float]
) -> None:
    """Distances to the first shape."""
    i = wp.tid()
    distances[i] = shape_distance(shapes[0], samples, points[i])[3]
