"""Read a link's mesh file as RViz shows it, and hand its triangles to MuJoCo."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

import collada
import mujoco
import numpy as np
import trimesh
from PIL import Image, ImageStat

from stc_mpm_sim.core.errors import InputError, require_file
from stc_mpm_sim.geometry.meshes import MAX_FILE_BYTES, Y_UP_TO_Z_UP, is_gltf, read_parts

MAX_EXTENT = 10.0  # m; a larger link was almost surely drawn in millimetres
MIN_THICKNESS = 1e-4  # m, of a mesh that needs a convex hull
MIN_AREA = 1e-12  # m²; MuJoCo refuses a mesh with much less
STAND_IN_GREYS = (100, 102)  # of 255, which trimesh gives to a part whose material is missing
# All of a DAE that is about looks and not about shape.
DAE_LOOKS = re.compile(
    rb"(?s)<(library_(?:images|effects|materials|lights|cameras)|bind_material|instance_light|instance_camera)\b"
    rb"(?:[^>]*/>|.*?</\1>)"
)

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
        for part in _dae_parts(file) if file.suffix.lower() == ".dae" else _other_parts(file):
            by_color[part.rgba].append(part)
        surfaces = [_welded(joined(parts, rgba)) for rgba, parts in by_color.items()]
    except Exception as error:  # each parser raises its own kinds
        raise InputError(f"cannot read {file} ({error}); export it anew as STL, OBJ, DAE or GLB") from error
    if not (surfaces := [surface for surface in surfaces if len(surface.faces)]):
        raise InputError(f"{file} holds no triangles; export it anew as STL, OBJ, DAE or GLB, or fetch it with Git LFS")
    return surfaces


def _welded(surface: Surface) -> Surface:
    mesh = trimesh.Trimesh(surface.vertices, surface.faces)
    mesh.remove_unreferenced_vertices()
    return Surface(np.array(mesh.vertices), np.array(mesh.faces), surface.rgba)


def _dae_parts(file: Path) -> Iterator[Surface]:
    """ROS applies a DAE's unit, and ignores its up axis."""
    document = collada.Collada(str(file), ignore=[collada.DaeError])
    if document.errors:  # a fault in a material, which is common, loses the triangles that have it
        bare = io.BytesIO(DAE_LOOKS.sub(b"", file.read_bytes()))
        document = collada.Collada(bare, ignore=[collada.common.DaeUnsupportedError, collada.common.DaeIncompleteError])
    unit = document.assetInfo.unitmeter or 1.0
    for geometry in document.scene.objects("geometry") if document.scene else ():
        for primitive in geometry.primitives():
            triangles = primitive.triangleset() if hasattr(primitive, "triangleset") and len(primitive) else primitive
            if isinstance(triangles, collada.triangleset.BoundTriangleSet) and len(triangles):
                faces = triangles.vertex_index[:, :: -1 if np.linalg.det(geometry.matrix) < 0 else 1]
                yield Surface(triangles.vertex.astype(float) * unit, faces, _dae_color(primitive.material, file))


def _dae_color(material: collada.material.Material | None, file: Path) -> Color | None:
    diffuse = material.effect.diffuse if material else None
    if not isinstance(diffuse, collada.material.Map):
        return None if diffuse is None else _rgba(diffuse)
    try:
        with Image.open(file.parent / unquote(diffuse.sampler.surface.image.path)) as image:
            return _rgba(_mean_color(image))
    except OSError:  # packages often leave their textures out
        return None


def _other_parts(file: Path) -> Iterator[Surface]:
    """RViz turns a glTF's y up."""
    for part, pose in read_parts(file, materials=True):
        if len(part.faces):
            vertices = trimesh.transform_points(part.vertices, pose)
            faces = np.array(part.faces)[:, :: -1 if np.linalg.det(pose) < 0 else 1]
            yield Surface(vertices @ Y_UP_TO_Z_UP.T if is_gltf(str(file)) else vertices, faces, _part_color(part))


def _part_color(part: trimesh.Trimesh) -> Color | None:
    """A texture, or colours that vary over the part, count by their mean."""
    visual = part.visual
    if isinstance(visual, trimesh.visual.TextureVisuals):
        image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
        color = _mean_color(image) if image else visual.material.main_color / 255
    elif isinstance(visual, trimesh.visual.ColorVisuals) and visual.defined:
        color = visual.vertex_colors.mean(axis=0) / 255
    else:
        return None
    return None if any(np.allclose(color[:3], grey / 255) for grey in STAND_IN_GREYS) else _rgba(color)


def _mean_color(image: Image.Image) -> np.ndarray:
    return np.array(ImageStat.Stat(image.convert("RGB")).mean) / 255


def _rgba(color: Iterable[float]) -> Color:
    """Exporters disagree on whether an alpha of zero is clear or opaque, and nobody draws a link to hide it."""
    red, green, blue, alpha = np.clip([*color, 1, 1, 1][:4], 0, 1).tolist()
    return red, green, blue, alpha or 1.0
