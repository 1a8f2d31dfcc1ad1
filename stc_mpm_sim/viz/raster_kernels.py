"""The rasteriser's loops. They run on the CPU; see raster.py for the units."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS

wp.set_module_options(KERNEL_OPTIONS)


@wp.struct
class Triangles:
    vertices: wp.array[wp.vec3]
    normals: wp.array[wp.vec3]
    colors: wp.array[wp.vec3]  # linear
    faces: wp.array[wp.vec3i]
    finishes: wp.array[wp.vec2]  # by face: roughness, and 1 for metal


@wp.struct
class Light:
    axes: wp.mat33  # rows: across its shadow map, down it, and towards the light
    strength: float
    reach: float  # within which things cast a shadow
    texel: float
    texels: int
    first: int  # of its map, in View.shadows


@wp.struct
class View:
    distance: float  # of the eye, along z
    up: wp.vec3
    table_level: float  # along `up`; −∞ with no table
    backdrop: wp.vec3
    lights: wp.array[Light]  # the key light first
    shadows: wp.array[float]


@wp.func
def _on_light(light: Light, point: wp.vec3) -> wp.vec3:
    at, middle = light.axes * point, 0.5 * float(light.texels)
    return wp.vec3(middle + at[0] / light.texel, middle - at[1] / light.texel, at[2])


@wp.kernel
def project_on_light(vertices: wp.array[wp.vec3], light: Light, points: wp.array[wp.vec3]) -> None:
    points[wp.tid()] = _on_light(light, vertices[wp.tid()])


@wp.func
def _turning(a: wp.vec3, b: wp.vec3, x: float, y: float) -> float:
    """Exactly opposite for b and a, so that no pixel falls between two triangles."""
    return float(wp.float64(a[1] - y) * wp.float64(b[0] - x) - wp.float64(a[0] - x) * wp.float64(b[1] - y))


@wp.kernel
def fill_triangles(
    points: wp.array[wp.vec3], faces: wp.array[wp.vec3i], nearness: wp.array2d[float], seen: wp.array2d[int]
) -> None:
    """One thread. A point is a column, a row and its nearness; one with NaN for that is behind the eye."""
    size = wp.vec3(float(seen.shape[1]), float(seen.shape[0]), 0.0)
    for face in range(faces.shape[0]):
        a, b, c = points[faces[face][0]], points[faces[face][1]], points[faces[face][2]]
        area = _turning(a, b, c[0], c[1])
        if not (wp.isfinite(a + b + c) and area != 0.0):
            continue
        low = wp.min(wp.max(wp.min(a, wp.min(b, c)), wp.vec3()), size)
        high = wp.min(wp.max(wp.max(a, wp.max(b, c)), wp.vec3()), size)
        for row in range(int(low[1] + 0.5), int(high[1] + 0.5)):
            for column in range(int(low[0] + 0.5), int(high[0] + 0.5)):
                x, y = float(column) + 0.5, float(row) + 0.5
                shares = wp.vec3(_turning(b, c, x, y), _turning(c, a, x, y), _turning(a, b, x, y)) * (1.0 / area)
                near = wp.dot(shares, wp.vec3(a[2], b[2], c[2]))
                if wp.min(shares) >= 0.0 and near > nearness[row, column]:
                    nearness[row, column] = near
                    seen[row, column] = face


@wp.func
def _lit_share(view: View, light: Light, point: wp.vec3, normal: wp.vec3) -> float:
    """A smooth mean over 3 × 3 texels. Shadows fade out towards the edge of the map."""
    at = _on_light(light, point + normal * (1.6 * light.texel))
    size = float(light.texels)
    inside = wp.min(wp.min(at[0], size - at[0]), wp.min(at[1], size - at[1])) - 2.0
    if not inside > 0.0:
        return 1.0
    column, row = int(at[0]), int(at[1])
    x, y = at[0] - float(column), at[1] - float(row)
    across = wp.vec3(0.5 * (1.0 - x) * (1.0 - x), 0.5 + x * (1.0 - x), 0.5 * x * x)
    down = wp.vec3(0.5 * (1.0 - y) * (1.0 - y), 0.5 + y * (1.0 - y), 0.5 * y * y)
    shaded = float(0.0)
    for i in range(3):
        for j in range(3):
            blocker = view.shadows[light.first + (row + i - 1) * light.texels + column + j - 1]
            closeness = wp.max(1.0 - (blocker - at[2]) / light.reach, 0.0)
            shaded += wp.where(blocker > at[2] + light.texel, down[i] * across[j] * closeness, 0.0)
    return 1.0 - shaded * wp.min(inside * 6.0 / size, 1.0)


@wp.func
def _shade(view: View, point: wp.vec3, normal: wp.vec3, ray: wp.vec3, color: wp.vec3, finish: wp.vec2) -> wp.vec3:
    diffuse, glint = 0.14 + 0.12 * (1.0 - wp.dot(normal, view.up)), float(0.0)  # what the table throws back
    for index in range(view.lights.shape[0]):
        light = view.lights[index]
        facing = wp.dot(normal, light.axes[2])
        if facing > 0.0:
            arriving = light.strength * facing * _lit_share(view, light, point, normal)
            diffuse += arriving
            if index == 0 and finish[0] < 0.8:
                half_way = wp.max(wp.dot(normal, wp.normalize(light.axes[2] - ray)), 0.0)
                glint = 5.0 * arriving * (0.8 - finish[0]) * wp.pow(half_way, 3.0 / (finish[0] * finish[0]))
    # Metal mirrors the table below the horizon, and the sky above it.
    mirrored = wp.dot(ray - normal * (2.0 * wp.dot(ray, normal)), view.up)
    surroundings = wp.lerp(view.backdrop * 0.5 + wp.vec3(0.45), wp.vec3(1.2), wp.smoothstep(-0.5, 0.4, mirrored))
    return wp.cw_mul(color, wp.lerp(wp.vec3(1.0), surroundings * 1.3, finish[1])) * diffuse + wp.vec3(glint)


@wp.func
def _shade_sample(mesh: Triangles, view: View, face: int, x: float, y: float) -> wp.vec3:
    """The ray starts at the target's plane, so that a far eye loses no digits."""
    start, ray = wp.vec3(x, y, 0.0), wp.normalize(wp.vec3(x, y, -view.distance))
    if face >= 0:
        corners = mesh.faces[face]
        a, b, c = mesh.vertices[corners[0]], mesh.vertices[corners[1]], mesh.vertices[corners[2]]
        shares = wp.vec3(
            wp.dot(ray, wp.cross(b - start, c - b)),
            wp.dot(ray, wp.cross(c - start, a - c)),
            wp.dot(ray, wp.cross(a - start, b - a)),
        )
        shares = wp.max(shares * wp.sign(shares[0] + shares[1] + shares[2]), wp.vec3(1.0e-20))
        shares /= shares[0] + shares[1] + shares[2]
        point = a * shares[0] + b * shares[1] + c * shares[2]
        if wp.dot(point, view.up) > view.table_level - 1.0e-3:
            normal, color = wp.vec3(), wp.vec3()
            for corner in range(3):
                normal += mesh.normals[corners[corner]] * shares[corner]
                color += mesh.colors[corners[corner]] * shares[corner]
            return _shade(view, point, wp.normalize(normal), ray, color, mesh.finishes[face])
    descent = -wp.dot(ray, view.up)
    if wp.isfinite(view.table_level) and descent > 1.0e-6:
        point = start + ray * ((wp.dot(start, view.up) - view.table_level) / descent)
        return _shade(view, point, view.up, ray, view.backdrop * 0.8, wp.vec2(1.0, 0.0))
    return view.backdrop


@wp.kernel
def shade_pixels(mesh: Triangles, view: View, seen: wp.array2d[int], light: wp.array2d[wp.vec3]) -> None:
    """`seen` has four samples to a pixel. Those that see the same face as the one before share its colour."""
    row, column = wp.tid()
    total, color, last = wp.vec3(), wp.vec3(), int(-2)
    for sample in range(4):
        i, j = 2 * row + sample // 2, 2 * column + (sample + sample // 2) % 2
        if seen[i, j] != last:
            last = seen[i, j]
            x, y = float(j - light.shape[1]) + 0.5, float(light.shape[0] - i) - 0.5
            color = _shade_sample(mesh, view, last, x / float(light.shape[0]), y / float(light.shape[0]))
        total += color
    light[row, column] = total * 0.25
