"""Users' meshes: reading them, and sampling their signed distance."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import trimesh
import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.errors import InputError, require_file

wp.set_module_options(KERNEL_OPTIONS)

MAX_FILE_BYTES = 400e6  # a million triangles of ASCII STL take 270 MB
MAX_TRIANGLES = 8_000_000
MAX_EXTENT = 3.0  # m; anything larger was almost surely drawn in millimetres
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


def read_surface(path: str, scale: float, key: str) -> trimesh.Trimesh:
    """All the file's parts where its scene puts them, scaled, with texture seams welded. It need not be closed."""
    try:
        mesh = _read_triangles(Path(path), scale)
    except InputError as error:
        raise InputError(f"{key}.mesh: {error}") from error
    if len(mesh.faces) < 4 or mesh.extents.min() <= 0:
        raise InputError(f"{key}.mesh: {path} holds no solid; save a closed surface of triangles, uncompressed")
    if mesh.extents.max() > MAX_EXTENT:
        raise InputError(
            f"{key}.mesh: {path} is {mesh.extents.max():.3g} m long, over the limit of {MAX_EXTENT:g} m. "
            "If it is in millimetres, set scale: 0.001; for centimetres 0.01, and for inches 0.0254"
        )
    return mesh


def _read_triangles(file: Path, scale: float) -> trimesh.Trimesh:
    require_file(file, MAX_FILE_BYTES, "decimate it, or save it as binary PLY")
    try:
        parts = _read_parts(file)
        # A scene can repeat a part, so the file's size does not bound this.
        if (triangles := sum(len(part.faces) for part, _ in parts)) <= MAX_TRIANGLES:
            placed = [trimesh.Trimesh(p.vertices, p.faces, process=False).apply_transform(pose) for p, pose in parts]
            whole = cast(trimesh.Trimesh, trimesh.util.concatenate(placed))
            return trimesh.Trimesh(whole.vertices * scale, whole.faces)
    except Exception as error:  # each of trimesh's parsers raises its own kinds
        raise InputError(f"cannot read {file} ({error}); export it anew as OBJ, STL, PLY or GLB") from error
    raise InputError(f"{file} has {triangles:,} triangles, over the limit of {MAX_TRIANGLES:,}; decimate it")


def _read_parts(file: Path) -> list[tuple[trimesh.Trimesh, np.ndarray]]:
    """Its surfaces, each with its pose."""
    kind = file.suffix[1:].lower()
    # trimesh would lose the vertex after a byte-order mark, and looks for a space after each keyword.
    source = io.StringIO(file.read_text("utf-8-sig", "replace").replace("\t", " ")) if kind == "obj" else file
    scene = trimesh.load_scene(source, file_type=kind, skip_materials=True, process=False)
    nodes = [(scene.geometry[name], pose) for pose, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    return [(part, pose) for part, pose in nodes if isinstance(part, trimesh.Trimesh)]


def read_mesh(path: str, scale: float, key: str) -> trimesh.Trimesh:
    """A surface with an inside, and its faces turned outward."""
    mesh = read_surface(path, scale, key)
    if not mesh.is_winding_consistent:
        raise InputError(
            f"{key}.mesh: the faces of {path} point both in and out; make it one closed surface, and "
            "recalculate its normals"
        )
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
