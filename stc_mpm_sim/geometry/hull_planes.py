"""The signed distance to a convex hull, as the greatest over its tangent planes.

That is exact inside and over the faces. Extra planes round off the edges and corners, to 3% of the distance. The planes
are grouped by their normals, and a bound on each group spares a query most of them.
"""

from functools import cache

import numpy as np
import trimesh
import warp as wp
from scipy.spatial import ConvexHull, KDTree

from stc_mpm_sim.core.shape import surface_at

BEVEL = 0.4  # rad: the most between the normals of neighbouring planes
# A group's row: its mean normal, a point, how far its normals and its planes stray from those, and its planes' range.
GROUP, PLANE = wp.constant(10), wp.constant(4)


@cache
def _directions(subdivisions: int) -> np.ndarray:
    return np.array(trimesh.creation.icosphere(subdivisions).vertices)


def _tangent_planes(hull: ConvexHull) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) outward normals, and (n, 3) points at which each plane touches the hull."""
    faces, corners = hull.equations[:, :3], hull.points[hull.vertices]
    normals, points = [faces], [hull.points[hull.simplices[:, 0]]]
    face, side = np.nonzero(hull.neighbors > np.arange(len(faces))[:, None])
    first, second, on_edge = faces[face], faces[hull.neighbors[face, side]], hull.simplices[face, (side + 1) % 3]
    angles = np.arccos(np.clip((first * second).sum(axis=1), -1, 1))
    steps = np.ceil(angles / BEVEL)
    for step in range(1, int(steps.max())):
        sharp = steps > step
        angle, share = angles[sharp, None], step / steps[sharp, None]
        between = np.sin((1 - share) * angle) * first[sharp] + np.sin(share * angle) * second[sharp]
        normals.append(between / np.linalg.norm(between, axis=1, keepdims=True))
        points.append(hull.points[on_edge[sharp]])
    missing = _directions(2)[KDTree(np.concatenate(normals)).query(_directions(2))[0] > BEVEL / 4]
    normals.append(missing)
    points.append(corners[(missing @ corners.T).argmax(axis=1)])
    distinct = np.unique(np.concatenate(normals).round(6) + 0.0, axis=0, return_index=True)[1]
    return np.concatenate(normals)[distinct], np.concatenate(points)[distinct]


def plane_table(hull: ConvexHull) -> np.ndarray:
    """Lay out what `hull_distance` reads: the number of groups, their rows, and each plane's normal and level."""
    normals, points = _tangent_planes(hull)
    nearest = KDTree(_directions(int(np.digitize(len(normals), [200, 1500])))).query(normals)[1]
    order = np.argsort(nearest, kind="stable")
    normals, points = normals[order], points[order]
    _, starts, group, counts = np.unique(nearest[order], return_index=True, return_inverse=True, return_counts=True)
    axes, anchors = (np.add.reduceat(values, starts) / counts[:, None] for values in (normals, points))
    spread = np.maximum.reduceat(np.linalg.norm(normals - axes[group], axis=1), starts)
    rise = np.maximum.reduceat((normals * (anchors[group] - points)).sum(axis=1), starts)
    first = 1 + GROUP * len(starts) + PLANE * starts
    groups = np.column_stack([axes, anchors, spread, rise, first, first + PLANE * counts])
    planes = np.column_stack([normals, (normals * points).sum(axis=1)])
    return np.concatenate([[len(starts)], groups.ravel(), planes.ravel()])


@wp.func
def vector_at(table: wp.array[float], at: int) -> wp.vec3:
    return wp.vec3(table[at], table[at + 1], table[at + 2])


@wp.func
def _farthest_plane(table: wp.array[float], start: int, group: int, point: wp.vec3, so_far: wp.vec4) -> wp.vec4:
    best = wp.vec4(so_far)
    for plane in range(start + int(table[group + 8]), start + int(table[group + 9]), PLANE):
        normal = vector_at(table, plane)
        distance = wp.dot(normal, point) - table[plane + 3]
        if distance > best[3]:
            best = surface_at(normal, distance)
    return best


@wp.func
def hull_distance(table: wp.array[float], start: int, point: wp.vec3, enough: float) -> wp.vec4:
    """The hull's table begins at `start`. Once the distance is known to be over `enough`, the search ends."""
    end = start + 1 + GROUP * int(table[start])
    likeliest, height = int(start + 1), float(-1.0e30)
    for group in range(start + 1, end, GROUP):
        above = wp.dot(vector_at(table, group), point - vector_at(table, group + 3))
        if above > height:
            likeliest = group
            height = above
    best = _farthest_plane(table, start, likeliest, point, wp.vec4(0.0, 0.0, 1.0, -1.0e30))
    for group in range(start + 1, end, GROUP):
        if best[3] > enough:
            break
        offset = point - vector_at(table, group + 3)
        bound = wp.dot(vector_at(table, group), offset) + table[group + 6] * wp.length(offset) + table[group + 7]
        if bound > best[3] and group != likeliest:
            best = _farthest_plane(table, start, group, point, best)
    return best
