"""A mesh's signed distance, sampled on a grid."""

from dataclasses import dataclass

import numpy as np
import trimesh

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.mesh_queries import SignedDistance
from stc_mpm_sim.geometry.meshes import enclosed_volume

FIELD_SAMPLES = 1e6  # in the finest field
VOLUME_TOLERANCE = 0.02
PROBES = 28  # along each side of the bounds, to measure the inside of a mesh whose first field misses its volume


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


def sample_distance(mesh: trimesh.Trimesh, particle_spacing: float, key: str) -> DistanceField:
    """A field that is refined until it holds the mesh's volume."""
    distance, volume = SignedDistance(mesh.vertices, mesh.faces), enclosed_volume(mesh)

    def sampled(spacing: float) -> DistanceField:
        margin = min(particle_spacing, 8 * spacing) + spacing  # contact reaches one particle spacing out
        corner = mesh.bounds[0] - margin
        counts = np.ceil((mesh.extents + 2 * margin) / spacing).astype(int) + 1
        return DistanceField(corner, float(spacing), distance.on_grid(corner, spacing, counts))

    finest = (np.prod(mesh.extents) / FIELD_SAMPLES) ** (1 / 3)
    field = sampled(max(finest, min(particle_spacing, mesh.extents.min() / 16)))
    if abs(field.volume - volume) < VOLUME_TOLERANCE * field.volume:
        return field

    # Fine fields are slow, and none can hold the volume of a mesh whose inside is unclear, so look for that first.
    inside, uncertainty = _measure_inside(mesh, distance)
    if abs(inside - volume) > VOLUME_TOLERANCE * inside + uncertainty:
        raise InputError(f"{key}.mesh {_fault_of(mesh, distance)} in a mesh editor, to make it one closed surface")
    if abs(inside - volume) > uncertainty:
        volume = inside
    while abs(field.volume - volume) >= VOLUME_TOLERANCE * field.volume:
        if field.spacing <= finest:
            raise InputError(f"{key}.mesh {_fault_of(mesh, distance, thin=True)} in a mesh editor")
        field = sampled(max(finest, field.spacing / 2))
    return field


def _measure_inside(mesh: trimesh.Trimesh, distance: SignedDistance) -> tuple[float, float]:
    """Its volume in m³, from a random point in each cell of a lattice; and a bound on three standard errors."""
    cell = mesh.extents / PROBES
    lattice = np.indices((PROBES,) * 3).reshape(3, -1).T
    distances = distance.at(mesh.bounds[0] + (lattice + np.random.default_rng(0).random(lattice.shape)) * cell)
    crossed = (np.abs(distances) < np.linalg.norm(cell) / 2).sum()
    return float((distances < 0).sum() * cell.prod()), float(1.5 * np.sqrt(crossed + 1) * cell.prod())


def _fault_of(mesh: trimesh.Trimesh, distance: SignedDistance, *, thin: bool = False) -> str:
    """Why a field misses the mesh's volume, with the remedy. `thin` says that its inside seems sound."""
    points, faces = trimesh.sample.sample_surface(mesh, 2000, seed=0)[:2]
    step = 1e-4 * mesh.extents.max() * mesh.face_normals[faces]
    if (distance.at(points + step) < 0).mean() > 0.01:  # there is material on both sides of the surface
        return "has parts that overlap, or a surface inside it; unite them"
    if thin:
        return "is too thin for its bounds; lay it along an axis, or thicken it,"
    if not mesh.is_watertight:
        return "has holes too large to close; fill them"
    return "passes through itself, so that some of it is inside out; remesh it"
