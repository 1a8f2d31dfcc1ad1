"""Read users' mesh files."""

import io
import re
from pathlib import Path
from typing import cast

import numpy as np
import trimesh

from stc_mpm_sim.core.errors import InputError, require_file
from stc_mpm_sim.geometry.mesh_repair import repaired

MAX_FILE_BYTES = 400e6  # a million triangles of ASCII STL take 270 MB
MAX_TRIANGLES = 8_000_000
MAX_EXTENT = 3.0  # m; anything larger was almost surely drawn in millimetres
Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # a quarter turn about x, as Blender imports glTF


def is_gltf(path: str) -> bool:
    return path.lower().endswith((".glb", ".gltf"))


def read_surface(path: str, scale: float, key: str) -> trimesh.Trimesh:
    """All the file's parts where its scene puts them, scaled, with texture seams welded.

    It keeps the file's axes, and need not be closed.
    """
    try:
        mesh = _read_triangles(Path(path), scale)
    except InputError as error:
        raise InputError(f"{key}.mesh: {error}") from error
    if len(mesh.faces) < 4 or mesh.extents.min() <= 0 or not mesh.area:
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
        parts = read_parts(file)
        # A scene can repeat a part, so the file's size does not bound this.
        if (triangles := sum(len(part.faces) for part, _ in parts)) <= MAX_TRIANGLES:
            placed = [trimesh.Trimesh(p.vertices, p.faces, process=False).apply_transform(pose) for p, pose in parts]
            whole = cast(trimesh.Trimesh, trimesh.util.concatenate(placed))
            return trimesh.Trimesh(whole.vertices * scale, whole.faces)
    except Exception as error:  # each of trimesh's parsers raises its own kinds
        raise InputError(f"cannot read {file} ({error}); export it anew as OBJ, STL, PLY or GLB") from error
    raise InputError(f"{file} has {triangles:,} triangles, over the limit of {MAX_TRIANGLES:,}; decimate it")


def read_parts(file: Path, *, materials: bool = False) -> list[tuple[trimesh.Trimesh, np.ndarray]]:
    """A mesh file's surfaces, each with its pose."""
    kind = file.suffix[1:].lower()
    source = {"obj": _plain_obj, "ply": _plain_ply}.get(kind, Path)(file)
    beside = trimesh.resolvers.FilePathResolver(str(file))
    scene = trimesh.load_scene(source, file_type=kind, resolver=beside, skip_materials=not materials, process=False)
    nodes = [(scene.geometry[name], pose) for pose, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    return [(part, pose) for part, pose in nodes if isinstance(part, trimesh.Trimesh)]


def _plain_ply(file: Path) -> io.BytesIO:
    """trimesh stops at a comment that is not UTF-8, and takes some words in one for the header's own."""
    data = re.split(rb"(?m)^(?=end_header)", file.read_bytes(), maxsplit=1)
    data[0] = re.sub(rb"(?m)^(comment|obj_info)\b.*\n", b"", data[0])
    return io.BytesIO(b"".join(data))


def _plain_obj(file: Path) -> io.StringIO:
    """trimesh loses a line that is indented or follows a byte-order mark, and counts −1 from the file's last vertex."""
    lines, vertices = [], 0
    for line in file.read_text("utf-8-sig", "replace").replace("\t", " ").splitlines():
        line = line.strip()
        vertices += line.startswith("v ")
        if line.startswith("f ") and "-" in line:
            corners = (int(corner.partition("/")[0]) for corner in line.partition("#")[0].split()[1:])
            line = " ".join(["f", *(str(index + (vertices + 1) * (index < 0)) for index in corners)])
        lines.append(line)
    return io.StringIO("\n".join(lines))


def read_mesh(path: str, scale: float, key: str, up: str | None = None) -> trimesh.Trimesh:
    """The boundary of a solid, with z up. `up` is the file's upward axis, if it is not its format's own."""
    mesh = repaired(read_surface(path, scale, key))
    if up == "y" or (up is None and is_gltf(path)):
        mesh.vertices = mesh.vertices @ Y_UP_TO_Z_UP.T
    return mesh


def enclosed_volume(mesh: trimesh.Trimesh) -> float:
    """Taken about the middle, so that a small hole makes a small error wherever the origin is."""
    return float(np.linalg.det(mesh.triangles - mesh.bounds.mean(axis=0)).sum()) / 6
