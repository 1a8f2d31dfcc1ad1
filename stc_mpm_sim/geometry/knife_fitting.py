"""Measure a knife from its mesh.

A scan is lumpy and a CAD file is often open, so the blade is not used triangle by triangle. Its edge and spine
are traced, its thickness and bevel are medians along its length, and its handle becomes a box.
"""

import numpy as np
import trimesh
from scipy import ndimage, stats

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.knife import STATIONS, Box, Knife

SAMPLES = 300_000
SLICES = 48  # along the whole knife, to tell the blade from the handle
HANDLE_SLICES = 4  # behind the heel, which show where the handle meets the blade
FLATNESS = 0.3  # a blade's section is thinner than this share of its height
LEVELS = 16  # from edge to spine, at which the thickness is measured


def fit_knife(mesh: trimesh.Trimesh, edge: np.ndarray | None, key: str) -> Knife:
    """`edge` is (n, 3) from heel to tip, in the mesh's frame; it is found if not given."""
    points = trimesh.sample.sample_surface(mesh, SAMPLES, seed=0)[0]
    if edge is None:
        origin, axes, length = _find_blade(points, key)
    else:
        origin, axes, length = _blade_from_edge(points, edge, key)
    x, y, z = ((points - origin) @ axes.T).T
    in_blade = np.abs(x) <= length / 2
    stations = np.linspace(-length / 2, length / 2, STATIONS)
    station = np.round((x[in_blade] / length + 0.5) * (STATIONS - 1)).astype(int)
    if len(np.unique(station)) < STATIONS:
        raise InputError(f"{key}.edge.points run beyond the mesh; give them in its own units and axes, heel first")
    low, high = (np.array(find(z[in_blade], station, range(STATIONS))) for find in (ndimage.minimum, ndimage.maximum))
    if edge is not None:
        given = (edge - origin) @ axes.T
        low = np.interp(stations, given[:, 0], given[:, 2])
    profile = np.stack([low, np.maximum(low, high)], axis=1) - low.min()
    thickness, bevel = _fit_taper(station, y[in_blade], z[in_blade] - np.interp(x[in_blade], stations, low))
    knife = Knife(length, thickness, bevel, profile)

    handle = np.stack([x, y, z - low.min()], axis=1)[x < -length / 2]
    if len(handle) > 0.02 * SAMPLES:
        # Its section is taken away from the heel, where some blade may remain.
        corners = np.percentile(handle[handle[:, 0] < np.percentile(handle[:, 0], 85)], [0.5, 99.5], axis=0)
        corners[1, 0] = -length / 2
        knife.handle = Box(corners.mean(axis=0).tolist(), np.ptp(corners, axis=0).tolist())
    return knife


def _principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spreads and axes (as rows), widest first."""
    variances, axes = np.linalg.eigh(np.cov(points.T))
    return np.sqrt(np.maximum(variances[::-1], 0)), axes.T[::-1]


def _flat_slices(points: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's slice across a direction, and which slices have a blade's section."""
    along = points @ direction
    slices = np.minimum((SLICES * (along - along.min()) / np.ptp(along)).astype(int), SLICES - 1)
    across = points - np.outer(along, direction)
    flat = np.zeros(SLICES, bool)
    for index in np.flatnonzero(np.bincount(slices) > 20):
        spreads, _ = _principal_axes(across[slices == index])
        flat[index] = spreads[1] < FLATNESS * spreads[0]
    return slices, flat


def _flat_stretch(points: np.ndarray, direction: np.ndarray, key: str) -> tuple[np.ndarray, np.ndarray]:
    """Each point's slice, and the longest run of flat slices."""
    slices, flat = _flat_slices(points, direction)
    runs, _ = ndimage.label(flat)
    if np.bincount(runs)[1:].max(initial=0) < SLICES / 8:
        raise InputError(
            f"{key}: no blade was found in its mesh; give {key}.edge.points, or set {key}.edge to null for a thick tool"
        )
    return slices, np.flatnonzero(runs == np.bincount(runs)[1:].argmax() + 1)


def _find_blade(points: np.ndarray, key: str) -> tuple[np.ndarray, np.ndarray, float]:
    """The blade's origin, axes (as rows) and length. It is the longest flat stretch, and all beyond it to the tip.

    Its edge is its thinner side.
    """
    # A holder can skew the whole mesh's long axis, so look again along the blade's own.
    slices, stretch = _flat_stretch(points, _principal_axes(points)[1][0], key)
    direction = _principal_axes(points[np.isin(slices, stretch)])[1][0]
    slices, stretch = _flat_stretch(points, direction, key)
    if (slices < stretch[0]).sum() < (slices > stretch[-1]).sum():  # the tip is the smaller end
        direction, slices, stretch = -direction, SLICES - 1 - slices, SLICES - 1 - stretch[::-1]
    sound = points[np.isin(slices, stretch[1:-1])]
    origin, normal = sound.mean(axis=0), _principal_axes(sound)[1][2]
    up = np.cross(direction, normal)
    axes = _axes(np.cross(normal, up), up)

    x, y, z = ((sound - origin) @ axes.T).T
    strips = np.minimum((8 * (x - x.min()) / np.ptp(x)).astype(int), 7)
    low, high = (np.array(find(z, strips, range(8))) for find in (ndimage.minimum, ndimage.maximum))
    share = (z - low[strips]) / (high - low)[strips]
    lower, upper = (
        np.median([np.std(y[(strips == strip) & (np.abs(share - level) < 0.15)]) for strip in range(8)])
        for level in (0.15, 0.85)
    )
    spine_side = np.sign(upper - lower)
    if not abs(lower - upper) > 0.1 * max(lower, upper):
        handle = (points[(slices < stretch[0]) & (slices >= stretch[0] - HANDLE_SLICES)] - origin) @ axes[2]
        spine_side = _handle_side(handle, np.median(low), np.median(high), key)
    # x follows the straight part of the edge.
    slope = stats.siegelslopes(low if spine_side > 0 else high, ndimage.mean(x, strips, range(8)))[0]
    axes = _axes(axes[0] + slope * axes[2], axes[2] * spine_side)
    along = (points[slices >= stretch[0]] - origin) @ axes[0]
    heel = np.percentile(along[slices[slices >= stretch[0]] == stretch[0]], 50) if stretch[0] else along.min()
    return origin + axes[0] * (heel + along.max()) / 2, axes, float(along.max() - heel)


def _handle_side(handle: np.ndarray, low: float, high: float, key: str) -> float:
    """±1. A blade that is drawn as a plain plate has no thinner side, but a knife's handle is nearer its spine."""
    offset = np.median(handle) - (low + high) / 2 if len(handle) else 0.0
    if not abs(offset) > 0.1 * (high - low):
        raise InputError(
            f"{key}: both sides of its blade are equally thin, and no handle shows which is the spine; "
            f"give {key}.edge.points, the edge from heel to tip in the mesh's own axes and units"
        )
    return float(np.sign(offset))


def _blade_from_edge(points: np.ndarray, edge: np.ndarray, key: str) -> tuple[np.ndarray, np.ndarray, float]:
    spans = np.diff(edge, axis=0)
    longest = spans[np.linalg.norm(spans, axis=1).argmax()]  # the straight part
    direction = longest / max(np.linalg.norm(longest), 1e-30)
    origin, length = (edge[0] + edge[-1]) / 2, float((edge[-1] - edge[0]) @ direction)
    if not (np.diff(edge @ direction) > 0).all():
        raise InputError(f"{key}.edge.points must run from heel to tip without turning back")
    along = (points - origin) @ direction
    blade = points[np.abs(along) < length / 2]
    if len(blade) < 1000 or np.linalg.norm(points - edge[0], axis=1).min() > 0.1 * length:
        raise InputError(f"{key}.edge.points are not on the mesh; give them in its own units and axes")
    slices, flat = _flat_slices(blade, direction)
    across = blade[flat[slices]] if flat.any() else blade
    across = across - np.outer(across @ direction, direction)
    up = _principal_axes(across)[1][0]
    return origin, _axes(direction, up * np.sign(up @ (across.mean(axis=0) - edge.mean(axis=0)))), length


def _axes(x: np.ndarray, up: np.ndarray) -> np.ndarray:
    y = np.cross(up, x)
    axes = np.array([x, y, np.cross(x, y)])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _fit_taper(station: np.ndarray, y: np.ndarray, depth: np.ndarray) -> tuple[float, float]:
    """The thickness and bevel of the ramp that best fits the median section."""
    height = float(np.median(ndimage.maximum(depth, station, range(STATIONS))))
    bins = [np.arange(STATIONS + 1), np.linspace(0, height, LEVELS + 1)]
    spans = stats.binned_statistic_2d(station, depth, y, "max", bins).statistic
    spans -= stats.binned_statistic_2d(station, depth, y, "min", bins).statistic
    section = np.nanmedian(spans, axis=0)
    tops = bins[1][1:]  # a band is widest at its top
    bevels = np.linspace(height / LEVELS, height, 61)
    ramps = np.minimum(1, tops / bevels[:, None])
    thicknesses = ramps @ section / (ramps**2).sum(axis=1)
    best = np.linalg.norm(thicknesses[:, None] * ramps - section, axis=1).argmin()
    return float(thicknesses[best]), float(bevels[best])
