"""Signed distances on the device. Each function returns (outward normal, distance) in the shape's frame."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS

wp.set_module_options(KERNEL_OPTIONS)

PLANE = wp.constant(0)
BOX = wp.constant(1)
SPHERE = wp.constant(2)
CYLINDER = wp.constant(3)
FIELD = wp.constant(4)
SPOON = wp.constant(5)
SHOVEL = wp.constant(6)


@wp.struct
class Bowl:
    """A spoon's wall: the part of a sphere about the origin that is under the rim, thickened."""

    radius: float
    rim: wp.vec2  # its distance from the z axis, and its z
    half_thickness: float


@wp.struct
class Holes:
    """A shovel's, in x and z from the plate's middle."""

    half_size: float  # zero for none
    pitch: float
    last: wp.vec2  # the outermost one's middle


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
    bowl: Bowl
    holes: Holes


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
def spoon_distance(bowl: Bowl, point: wp.vec3) -> wp.vec4:
    reach = wp.sqrt(point[0] * point[0] + point[1] * point[1])
    if point[2] * bowl.rim[0] < reach * bowl.rim[1]:  # within the cone from the centre to the rim
        length = wp.length(point)
        beyond = length - bowl.radius
        return _pack(point * (wp.sign(beyond) / length), wp.abs(beyond) - bowl.half_thickness)
    outward = wp.where(reach > 0.0, wp.vec3(point[0], point[1], 0.0) / reach, wp.vec3(1.0, 0.0, 0.0))
    from_rim = outward * (reach - bowl.rim[0]) + wp.vec3(0.0, 0.0, point[2] - bowl.rim[1])
    return _pack(wp.normalize(from_rim), wp.length(from_rim) - bowl.half_thickness)


@wp.func
def _from_nearest_hole(position: float, last: float, pitch: float) -> float:
    return position + last - pitch * wp.rint((wp.clamp(position, -last, last) + last) / pitch)


@wp.func
def shovel_distance(half_size: wp.vec3, holes: Holes, point: wp.vec3) -> wp.vec4:
    """The perforated outline's distance in x and z, extruded along y."""
    x, z = point[0], point[2] - half_size[2]
    outline = box_distance(wp.vec3(half_size[0], 1.0e6, half_size[2]), wp.vec3(x, 0.0, z))
    if holes.half_size > 0.0:
        x, z = _from_nearest_hole(x, holes.last[0], holes.pitch), _from_nearest_hole(z, holes.last[1], holes.pitch)
        hole = box_distance(wp.vec3(holes.half_size, 1.0e6, holes.half_size), wp.vec3(x, 0.0, z))
        if -hole[3] > outline[3]:
            outline = -hole
    sideways, through = wp.vec3(outline[0], 0.0, outline[2]), wp.vec3(0.0, wp.sign(point[1]), 0.0)
    gap = wp.abs(point[1]) - half_size[1]
    if outline[3] > 0.0 and gap > 0.0:
        away = sideways * outline[3] + through * gap
        return _pack(wp.normalize(away), wp.length(away))
    return wp.where(gap > outline[3], _pack(through, gap), outline)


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
    if shape.kind == SPOON:
        return spoon_distance(shape.bowl, point)
    if shape.kind == SHOVEL:
        return shovel_distance(shape.half_size, shape.holes, point)
    return field_distance(shape, samples, point)


@wp.kernel
def measure_distances(
    shapes: wp.array[Shape], samples: wp.array[float], points: wp.array[wp.vec3], distances: wp.array[float]
) -> None:
    """Distances to the first shape."""
    i = wp.tid()
    distances[i] = shape_distance(shapes[0], samples, points[i])[3]
