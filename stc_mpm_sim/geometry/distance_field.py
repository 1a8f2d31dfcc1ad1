"""A mesh's signed distance, sampled on a grid."""

from dataclasses import dataclass

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS, find_device
from stc_mpm_sim.errors import InputError
from stc_mpm_sim.geometry.meshes import enclosed_volume

wp.set_module_options(KERNEL_OPTIONS)

FIELD_SAMPLES = 1e6  # in the finest field
VOLUME_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class DistanceField:
    corner: np.ndarray  # (3,) m
    spacing: float  # m
    samples: np.ndarray  # (nx, ny, nz) m, negative inside

    @property
    def volume(self) -> float:
        return float(np.clip(0.5 - self.samples / self.spacing, 0, 1).sum()) * self.spacing**3

    def scaled(self, factor: float) -> "DistanceField":
        return DistanceField(self.corner * factor, self.spacing * factor, self.samples * np.float32(factor))


@wp.kernel
def _sample_mesh(mesh: wp.uint64, corner: wp.vec3, spacing: float, samples: wp.array3d[float]) -> None:
    i, j, k = wp.tid()
    point = corner + wp.vec3(float(i), float(j), float(k)) * spacing
    # The winding number tells inside from outside across small holes too.
    hit = wp.mesh_query_point_sign_winding_number(mesh, point, 1.0e6)
    samples[i, j, k] = hit.sign * wp.length(point - wp.mesh_eval_position(mesh, hit.face, hit.u, hit.v))


def sample_distance(mesh: trimesh.Trimesh, particle_spacing: float, key: str) -> DistanceField:
    """A field that is refined until it holds the mesh's volume."""
    unit = mesh.extents.max()  # Warp's queries skip tiny triangles, so query at unit size
    surface = wp.Mesh(
        wp.array(mesh.vertices / unit, dtype=wp.vec3, device=find_device("cpu")),
        wp.array(mesh.faces.ravel(), dtype=int, device="cpu"),
        support_winding_number=True,
    )
    finest = (np.prod(mesh.extents) / FIELD_SAMPLES) ** (1 / 3)
    spacing = max(finest, min(particle_spacing, mesh.extents.min() / 16))
    while True:
        # Contact reaches one particle spacing out.
        margin = min(particle_spacing, 8 * spacing) + spacing
        corner = mesh.bounds[0] - margin
        counts = np.ceil((mesh.extents + 2 * margin) / spacing).astype(int) + 1
        samples = wp.empty(tuple(counts.tolist()), dtype=float, device="cpu")
        wp.launch(_sample_mesh, samples.shape, [surface.id, corner / unit, spacing / unit, samples], device="cpu")
        field = DistanceField(corner, float(spacing), samples.numpy() * np.float32(unit))
        if abs(field.volume - enclosed_volume(mesh)) < VOLUME_TOLERANCE * field.volume:
            return field
        if spacing <= finest:
            cause, remedy = "holes too large to close", "fill them"
            if mesh.is_watertight:
                cause, remedy = "overlapping parts, or is thin for its bounds", "unite them, or lay it along an axis,"
            raise InputError(f"{key}.mesh has {cause}, so its inside is unclear; {remedy} in a mesh editor")
        spacing = max(finest, spacing / 2)
