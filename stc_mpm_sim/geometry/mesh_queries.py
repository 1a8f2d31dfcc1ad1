"""Signed distances to a surface of triangles, which need not be quite closed."""

import numpy as np
import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, find_device

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def _signed_distance(mesh: wp.uint64, point: wp.vec3) -> float:
    # The winding number tells inside from outside across small holes too.
    hit = wp.mesh_query_point_sign_winding_number(mesh, point, 1.0e6)
    return hit.sign * wp.length(point - wp.mesh_eval_position(mesh, hit.face, hit.u, hit.v))


@wp.kernel
def _sample_grid(mesh: wp.uint64, corner: wp.vec3, spacing: float, samples: wp.array3d[float]) -> None:
    i, j, k = wp.tid()
    samples[i, j, k] = _signed_distance(mesh, corner + wp.vec3(float(i), float(j), float(k)) * spacing)


@wp.kernel
def _sample_points(mesh: wp.uint64, points: wp.array[wp.vec3], samples: wp.array[float]) -> None:
    samples[wp.tid()] = _signed_distance(mesh, points[wp.tid()])


class SignedDistance:
    """In metres, and negative inside a surface whose faces point outward."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._unit = np.ptp(vertices, axis=0).max()  # Warp's queries skip tiny triangles, so query at unit size
        self._mesh = wp.Mesh(
            wp.array(vertices / self._unit, dtype=wp.vec3, device=find_device("cpu")),
            wp.array(faces.ravel(), dtype=int, device="cpu"),
            support_winding_number=True,
        )

    def on_grid(self, corner: np.ndarray, spacing: float, counts: np.ndarray) -> np.ndarray:
        samples = wp.empty(tuple(counts.tolist()), dtype=float, device="cpu")
        inputs = [self._mesh.id, corner / self._unit, spacing / self._unit, samples]
        wp.launch(_sample_grid, samples.shape, inputs, device="cpu")
        return samples.numpy() * np.float32(self._unit)

    def at(self, points: np.ndarray) -> np.ndarray:
        """(n,) of (n, 3) points."""
        samples = wp.empty(len(points), dtype=float, device="cpu")
        inputs = [self._mesh.id, wp.array(points / self._unit, dtype=wp.vec3, device="cpu"), samples]
        wp.launch(_sample_points, len(points), inputs, device="cpu")
        return samples.numpy() * np.float32(self._unit)
