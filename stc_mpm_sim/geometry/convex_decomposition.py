"""Split a closed surface into convex parts, since MuJoCo collides nothing concave."""

from pathlib import Path

import joblib
import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.core.warp_log import start_warp
from stc_mpm_sim.geometry.convex_part import ConvexPart, hull_of

TOLERANCE = 0.001  # m by which a part may stand proud of the surface


def decompose(surface: trimesh.Trimesh) -> list[ConvexPart]:
    """A convex surface gives its hull. CoACD splits any other, once: its parts are kept beside Warp's kernels."""
    start_warp()
    cached = joblib.Memory(Path(wp.config.kernel_cache_dir) / "convex_parts", verbose=0).cache(_split)
    return [hull_of(part) for part in cached(np.array(surface.vertices), np.array(surface.faces), TOLERANCE)]


def _split(vertices: np.ndarray, faces: np.ndarray, tolerance: float) -> list[np.ndarray]:
    surface = trimesh.Trimesh(vertices, faces, process=False)
    if surface.is_convex:
        return [surface.convex_hull.vertices]
    import coacd  # few scenes need it

    coacd.set_log_level("off")
    search = {"mcts_iterations": 20, "mcts_nodes": 6, "mcts_max_depth": 2, "merge": False}
    parts = coacd.run_coacd(coacd.Mesh(vertices, faces), tolerance, real_metric=True, seed=0, **search)
    return [part for part, _ in parts]
