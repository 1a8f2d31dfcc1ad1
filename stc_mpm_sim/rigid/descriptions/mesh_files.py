"""Read a link's mesh file as RViz shows it, and hand its triangles to MuJoCo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import mujoco
import numpy as np
import trimesh

from stc_mpm_sim.core.errors import InputError, require_file
from stc_mpm_sim.geometry.meshes import MAX_FILE_BYTES, Y_UP_TO_Z_UP, is_gltf, read_parts

MAX_EXTENT = 10.0  # m; a larger link was almost surely drawn in millimetres
MIN_THICKNESS = 1e-4  # m, of a mesh that needs a convex hull
MIN_AREA = 1e-12  # m²; MuJoCo refuses a mesh with much less

Color = tuple[float, ...]


@dataclass(frozen=True)
class Surface:
    """Triangles of one colour. Their arrays are cached, and must not be changed."""

    vertices: np.ndarray  # (vertices, 3)
    faces: np.ndarray  # (faces, 3)
    rgba: Color | None = None  # None where the file gives none

    def scaled(self, scale: Sequence[float]) -> "Surface":
        """A mirrored surface still faces outward."""
        return Surface(self.vertices * scale, self.faces[:, :: -1 if np.prod(scale) < 0 else 1], self.rgba)

    @property
    def area(self) -> float:
        return float(trimesh.triangles.area(self.vertices[self.faces]).sum())


def read_surfaces(file: Path, scale: Sequence[float]) -> list[Surface]:
    """One surface for each colour in the file, in metres and in the link's axes. Specks are left out."""
    require_file(file, MAX_FILE_BYTES, "decimate it")
    status = file.stat()
    surfaces = [surface.scaled(scale) for surface in _read_cached(file, status.st_mtime_ns, status.st_size)]
    if (extent := max(np.ptp(surface.vertices, axis=0).max() for surface in surfaces)) > MAX_EXTENT:
        raise InputError(
            f"{file} is {extent:.3g} m long, over the limit of {MAX_EXTENT:g} m; "
            'if it is in millimetres, give the mesh scale="0.001 0.001 0.001"'
        )
    return [surface for surface in surfaces if surface.area > MIN_AREA]


def joined(surfaces: Sequence[Surface], rgba: Color | None = None) -> Surface:
    vertices, faces = trimesh.util.append_faces([s.vertices for s in surfaces], [s.faces for s in surfaces])
    return Surface(vertices, faces, rgba)


def thickened(surface: Surface) -> Surface:
    """The surface itself, or its thin hull if it is flat, since MuJoCo collides only what has a volume."""
    centered = surface.vertices - surface.vertices.mean(axis=0)
    axes = np.linalg.eigh(centered.T @ centered)[1].T
    thin = axes[np.ptp(centered @ axes.T, axis=0) < MIN_THICKNESS / 2]
    if not len(thin):
        return surface
    points = surface.vertices
    for axis in thin:
        points = np.concatenate([points - axis * MIN_THICKNESS / 2, points + axis * MIN_THICKNESS / 2])
    hull = trimesh.convex.convex_hull(points)
    return Surface(hull.vertices, hull.faces)


def fill_mesh(mesh: mujoco.MjsMesh, surface: Surface) -> None:
    """The mesh then needs no file."""
    vertices, faces = surface.vertices, surface.faces
    if len(vertices) < 4:  # MuJoCo's least
        vertices, faces = trimesh.remesh.subdivide(vertices, faces)[:2]
    mesh.file, mesh.content_type = "", ""
    mesh.uservert, mesh.userface = vertices.ravel().tolist(), faces.ravel().tolist()


@lru_cache(maxsize=256)
def _read_cached(file: Path, *_version: int) -> list[Surface]:
    by_color = defaultdict(list)
    try:
        for part, pose in read_parts(file, materials=True):
            if len(part.faces):
                # ROS applies a DAE's unit and ignores its up axis, and turns a glTF's y up.
                vertices = trimesh.transform_points(part.vertices, pose) * _metres_per_unit(part, file)
                vertices = vertices @ Y_UP_TO_Z_UP.T if is_gltf(str(file)) else vertices
                faces = np.array(part.faces)[:, :: -1 if np.linalg.det(pose) < 0 else 1]
                by_color[_color(part)].append(Surface(vertices, faces))
        surfaces = [_welded(joined(parts, rgba)) for rgba, parts in by_color.items()]
    except Exception as error:  # each of trimesh's parsers raises its own kinds
        raise InputError(f"cannot read {file} ({error}); export it anew as STL, OBJ, DAE or GLB") from error
    if not (surfaces := [surface for surface in surfaces if len(surface.faces)]):
        raise InputError(f"{file} holds no triangles; export it anew as STL, OBJ, DAE or GLB, or fetch it with Git LFS")
    return surfaces


def _welded(surface: Surface) -> Surface:
    mesh = trimesh.Trimesh(surface.vertices, surface.faces)
    mesh.remove_unreferenced_vertices()
    return Surface(np.array(mesh.vertices), np.array(mesh.faces), surface.rgba)


def _metres_per_unit(part: trimesh.Trimesh, file: Path) -> float:
    return trimesh.units.unit_conversion(part.units or "meters", "meters") if file.suffix.lower() == ".dae" else 1.0


def _color(part: trimesh.Trimesh) -> Color | None:
    """A texture, or colours that vary over the part, count by their mean."""
    visual = part.visual
    if isinstance(visual, trimesh.visual.TextureVisuals):
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        rgba = np.asarray(image.convert("RGBA")).mean(axis=(0, 1)) if image else material.main_color
    elif isinstance(visual, trimesh.visual.ColorVisuals) and visual.defined:
        rgba = visual.vertex_colors.mean(axis=0)
    else:
        return None
    if np.array_equal(rgba[:3], [100, 100, 100]) or np.array_equal(rgba, trimesh.visual.DEFAULT_COLOR):
        return None  # trimesh's stand-ins for a material that is missing
    # Exporters disagree on whether an alpha of zero is clear or opaque, and nobody draws a link to hide it.
    return (*(np.asarray(rgba[:3]) / 255).tolist(), float(rgba[3] / 255) or 1.0)
