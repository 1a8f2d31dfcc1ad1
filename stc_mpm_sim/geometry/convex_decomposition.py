"""Split a closed surface into convex parts, since MuJoCo collides nothing concave."""

from pathlib import Path

import joblib
import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.warp_log import start_warp
from stc_mpm_sim.geometry.convex_part import ConvexPart, hull_of


def tolerance_for(length: float) -> float:
    """How far in m a part may stand proud of a shape of this length: 1 mm, but for a very small or large one."""
    return float(np.clip(0.001, length / 300, length / 40))


def decompose(surface: trimesh.Trimesh) -> list[ConvexPart]:
    """A convex surface gives its hull. CoACD splits any other, once: its parts are kept beside Warp's kernels."""
    start_warp()
    split = joblib.Memory(Path(wp.config.kernel_cache_dir) / "convex_parts", verbose=0).cache(_split)
    closed = _with_holes_capped(surface)
    parts = split(np.array(closed.vertices), np.array(closed.faces), tolerance_for(surface.extents.max()))
    return [hull_of(part) for part in parts]


def _with_holes_capped(surface: trimesh.Trimesh) -> trimesh.Trimesh:
    """CoACD would voxelize a surface that has holes, which thickens it and is slow."""
    rims = surface.edges[trimesh.grouping.group_rows(surface.edges_sorted, require_count=1)].reshape(-1, 2)
    if not len(rims):
        return surface
    labels = trimesh.graph.connected_component_labels(rims, len(surface.vertices))
    holes = np.unique(labels[rims[:, 0]], return_inverse=True)[1]
    middles = np.stack([np.bincount(holes, axis) / np.bincount(holes) for axis in surface.vertices[rims[:, 0]].T], 1)
    fans = np.column_stack([rims[:, ::-1], len(surface.vertices) + holes])
    return trimesh.Trimesh(np.vstack([surface.vertices, middles]), np.vstack([surface.faces, fans]), process=False)


def _split(vertices: np.ndarray, faces: np.ndarray, tolerance: float) -> list[np.ndarray]:
    surface = trimesh.Trimesh(vertices, faces, process=False)
    if surface.is_convex:
        return [np.array(surface.convex_hull.vertices)]
    import coacd  # few scenes need it

    coacd.set_log_level("off")
    parts = coacd.run_coacd(
        coacd.Mesh(vertices, faces),
        threshold=1.35 * tolerance,  # on bowls, plates and mugs, its parts stand proud by up to 0.7 of this
        real_metric=True,
        mcts_nodes=10,  # a shallower search than its default, for speed
        mcts_iterations=30,
        mcts_max_depth=2,
        seed=0,
    )
    return [part for part, _ in parts]
