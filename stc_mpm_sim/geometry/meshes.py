"""Users' meshes: reading them, and sampling their signed distance."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.errors import InputError

wp.set_module_options(KERNEL_OPTIONS)

MAX_FILE_BYTES = 200e6
MAX_EXTENT = 3.0  # m; anything larger was almost surely drawn in millimetres
MAX_SAMPLES = 1e6
VOLUME_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class DistanceField:
    corner: np.ndarray  # (3,) m
    spacing: float  # m
    samples: np.ndarray  # (nx, ny, nz) m, negative inside

    @property
    def volume(self) -> float:
        return float(np.clip(0.5 - self.samples / self.spacing, 0, 1).sum()) * self.spacing**3


def read_surface(path: str, scale: float, key: str) -> trimesh.Trimesh:
    """The scaled mesh, with its texture seams welded. It need not be closed."""
    file = Path(path)
    if not file.is_file():
        raise InputError(f"{key}.mesh: no file at {path}; give its path from the task file, or in full")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{key}.mesh: {path} is over {MAX_FILE_BYTES / 1e6:.0f} MB; decimate it")
    try:
        loaded = trimesh.load_mesh(file, skip_materials=True)
        mesh = trimesh.Trimesh(loaded.vertices * scale, loaded.faces)
    except Exception as error:  # each of trimesh's parsers raises its own kinds
        raise InputError(f"{key}.mesh: cannot read {path} ({error}); save it as OBJ, STL, PLY or GLB") from error
    if len(mesh.faces) < 4 or mesh.extents.min() <= 0:
        raise InputError(f"{key}.mesh: {path} holds no solid; save a closed triangle surface")
    if mesh.extents.max() > MAX_EXTENT:
        raise InputError(
            f"{key}.mesh: {path} is {mesh.extents.max():.0f} m long. If it is in millimetres, set scale: 0.001"
        )
    return mesh


def read_mesh(path: str, scale: float, key: str) -> trimesh.Trimesh:
    """A surface with an inside, and its faces turned outward."""
    mesh = read_surface(path, scale, key)
    if not mesh.is_winding_consistent:
        raise InputError(f"{key}.mesh: the faces of {path} point both in and out; recalculate its normals")
    if enclosed_volume(mesh) < 0:
        mesh.invert()
    return mesh


def enclosed_volume(mesh: trimesh.Trimesh) -> float:
    """Taken about the middle, so that a small hole makes a small error wherever the origin is."""
    return float(np.linalg.det(mesh.triangles - mesh.bounds.mean(axis=0)).sum()) / 6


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
        wp.array(mesh.vertices / unit, dtype=wp.vec3, device="cpu"),
        wp.array(mesh.faces.ravel(), dtype=int, device="cpu"),
        support_winding_number=True,
    )
    finest = (np.prod(mesh.extents) / MAX_SAMPLES) ** (1 / 3)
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
            cause = "has thin walls or overlapping parts" if mesh.is_watertight else "has holes too large to close"
            raise InputError(f"{key}.mesh {cause}, so its inside is unclear; repair it in a mesh editor")
        spacing = max(finest, spacing / 2)
