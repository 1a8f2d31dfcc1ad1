"""How large a scene may be. Each size is refused from an estimate, before its memory is taken."""

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.solids import Solid
from stc_mpm_sim.rigid.parts import RigidPart
from stc_mpm_sim.scene.config import SceneConfig

# Over all worlds:
MAX_PARTICLES = 10_000_000
MAX_PAIRS = 80_000_000  # of a particle and a tool or wall, which take up to 65 bytes each
MAX_TILES = 2_000_000  # that the grids start with
MAX_EDGE_SEGMENTS = 10_000_000
MAX_MESH_SAMPLES = 1_000_000_000  # they share one array of float32

MAX_LATTICE_CELLS = 40_000_000  # in the bounds of one world's bodies
SMALLEST_HOLE = 2.0  # cells


def _refuse_over(limit: int, each: float, worlds: int, things: str, remedy: str) -> None:
    if each * worlds > limit:
        subject = "the scene needs" if worlds == 1 else f"{worlds:,} worlds need"
        remedy = remedy if each > limit else f"use at most {int(limit / each):,} worlds"
        raise InputError(f"{subject} {each * worlds:.3g} {things}, over the limit of {limit:,}; {remedy}")


def _coarser(config: SceneConfig, key: str) -> str:
    return f"raise scene.cell_size ({config.cell_size:g}), or check that {key} is in metres"


def refuse_large_bodies(config: SceneConfig, solids: list[Solid], worlds: int) -> None:
    particles = sum(solid.volume for solid in solids) / config.spacing**3
    bounds = [solid.surface.extents.prod() / config.spacing**3 for solid in solids]
    remedy = _coarser(config, solids[bounds.index(max(bounds))].key)
    _refuse_over(MAX_PARTICLES, particles, worlds, "particles", remedy)
    _refuse_over(MAX_LATTICE_CELLS, sum(bounds), 1, "places for particles in its bodies' bounds", remedy)
    pairs = particles * (len(config.tools) + len(config.walls))
    _refuse_over(MAX_PAIRS, pairs, worlds, "pairs of a particle and a tool or wall", f"use fewer tools, {remedy}")


def refuse_large_grids(config: SceneConfig, tiles: int, worlds: int) -> None:
    _refuse_over(MAX_TILES, tiles, worlds, "tiles of grid", _coarser(config, "each body"))


def refuse_long_edges(config: SceneConfig, parts: list[RigidPart], worlds: int) -> None:
    """Every knife has room for as many segments as the longest."""
    outlines = {part.name: part.knife.length + 2 * part.knife.height for part in parts if part.knife}
    for name, outline in outlines.items():
        segments = len(outlines) * outline / config.spacing
        _refuse_over(MAX_EDGE_SEGMENTS, segments, worlds, "segments of edge", _coarser(config, f"scene.tools.{name}"))


def refuse_varied_mesh(solid: Solid, worlds: int) -> None:
    """Each world keeps its own samples and surface of a mesh whose scale varies."""
    samples = solid.samples.size + 12 * len(solid.surface.faces)  # a triangle takes 48 bytes on the host
    _refuse_over(MAX_MESH_SAMPLES, samples, worlds, f"samples of {solid.key}.mesh", "decimate it")


def refuse_small_holes(config: SceneConfig) -> None:
    """The bars on either side hold all the grid nodes of a narrower hole, so it acts as if it were closed."""
    smallest = SMALLEST_HOLE * config.cell_size
    for name, tool in config.tools.items():
        for key, hole in tool.shape.kind.openings(tool.shape).items():
            if 0 < hole < smallest * (1 - 1e-9) and any(material.flows for material in config.materials):
                raise InputError(
                    f"scene.tools.{name}.shape.{key} is under {SMALLEST_HOLE:g} cells ({smallest:g} m), "
                    "so nothing could pass; raise it, lower scene.cell_size, or set it to 0 for no holes"
                )
