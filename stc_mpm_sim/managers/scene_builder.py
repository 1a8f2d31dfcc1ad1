"""Turn a scene's config into particles and a solver model, refusing what cannot run before taking memory."""

import math
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from stc_mpm_sim.device import records
from stc_mpm_sim.errors import InputError
from stc_mpm_sim.geometry.filling import Filling, fill
from stc_mpm_sim.geometry.solids import Solid, make_solid, upload_shapes
from stc_mpm_sim.managers.scene_config import BodyConfig, SceneConfig
from stc_mpm_sim.mpm.grid import BLOCK_RANGE, count_tiles
from stc_mpm_sim.mpm.model import Body, Material, Model
from stc_mpm_sim.mpm.timing import Timing, choose_timing
from stc_mpm_sim.rigid.parts import RigidPart, hand_parts, table_part, tool_part
from stc_mpm_sim.rigid.upload import add_rigids, top_speed

MAX_PARTICLES = 10_000_000  # over all worlds
MAX_LATTICE_CELLS = 40_000_000  # in one body's bounds
DEFAULT_MAX_SPEED = 5.0  # m/s: over an FR3's tip at full speed, and a fall of MAX_FALL
MAX_FALL, MAX_WANDER = 1.0, 10.0  # m from the bodies, beyond which material is lost


@dataclass
class PlacedBody:
    name: str
    config: BodyConfig
    solid: Solid
    position: np.ndarray
    rotation: Rotation
    filling: Filling

    @property
    def points(self) -> np.ndarray:
        return self.position + self.rotation.apply(self.filling.position)

    @property
    def bounds(self) -> np.ndarray:
        vertices = self.position + self.rotation.apply(np.array(self.solid.surface.vertices))
        return np.array([vertices.min(axis=0), vertices.max(axis=0)])


def place_bodies(config: SceneConfig, worlds: int) -> list[PlacedBody]:
    solids = {
        name: make_solid(body.shape, config.spacing, f"scene.bodies.{name}.shape")
        for name, body in config.bodies.items()
    }
    _refuse_too_many_particles(list(solids.values()), config, worlds)
    bodies = []
    for name, body in config.bodies.items():
        rotation = Rotation.from_euler("xyz", body.orientation)
        placed = PlacedBody(name, body, solids[name], np.zeros(3), rotation, fill(solids[name]))
        placed.position = np.array([*body.position, -placed.bounds[0, 2]][:3])
        bodies.append(placed)
    _refuse_overlaps(bodies, config)
    return bodies


def _refuse_too_many_particles(solids: list[Solid], config: SceneConfig, worlds: int) -> None:
    particles = worlds * sum(solid.volume for solid in solids) / config.spacing**3
    widest = max(solids, key=lambda solid: solid.surface.extents.prod())
    remedy = f"raise scene.cell_size ({config.cell_size:g}), or check that {widest.key} is in metres"
    if particles > MAX_PARTICLES:
        raise InputError(f"the scene needs {particles:.3g} particles, over the limit of {MAX_PARTICLES:,}; {remedy}")
    if widest.surface.extents.prod() / config.spacing**3 > MAX_LATTICE_CELLS:
        raise InputError(f"a body's bounds span over {MAX_LATTICE_CELLS:,} particle spacings cubed; {remedy}")


def _refuse_overlaps(bodies: list[PlacedBody], config: SceneConfig) -> None:
    for body in bodies:
        if config.table and (depth := -body.bounds[0, 2]) > config.spacing / 4:
            raise InputError(
                f"scene.bodies.{body.name}.position puts it {depth:.3g} m into the table, whose top is z = 0; "
                "raise it, or give only [x, y] to rest it there"
            )
    bounds = {body.name: body.bounds for body in bodies}
    for first, second in permutations(bodies, 2):
        a, b = bounds[first.name], bounds[second.name]
        if (a[0] < b[1]).all() and (b[0] < a[1]).all():
            inside_second = second.rotation.inv().apply(first.points - second.position)
            if second.solid.distance(inside_second).min() < 0:
                raise InputError(f"scene.bodies.{first.name} and scene.bodies.{second.name} overlap; move one")


def refuse_tools_in_bodies(bodies: list[PlacedBody], parts: list[RigidPart], poses: list[np.ndarray]) -> None:
    """Thick shapes, at their starting poses. A blade may start inside a body, and makes its cut at once."""
    for (part, pose), body in product(zip(parts, poses, strict=True), bodies):
        local = (body.points - pose[:3, 3]) @ pose[:3, :3]
        for solid, offset in part.solids if part.name != "table" else ():
            if solid.distance(local - offset).min() < 0:
                raise InputError(f"{part.name} and scene.bodies.{body.name} overlap at the start; move one")


def make_parts(config: SceneConfig) -> list[RigidPart]:
    """The tools, then the hand's bodies, then the table."""
    parts = [tool_part(name, tool, config.spacing) for name, tool in config.tools.items()]
    if config.robot:
        parts += hand_parts(config.spacing)
    if config.table:
        parts.append(table_part(config.table.friction))
    return parts


def scene_timing(config: SceneConfig, parts: list[RigidPart]) -> Timing:
    slowing = math.sqrt(config.mass_scale)
    given = [top_speed(part) for part in parts if part.tool] + [2.0 if config.robot else 0.0]
    given += [math.hypot(*body.velocity) for body in config.bodies.values()]
    return choose_timing(
        rigid_step=config.rigid_step,
        cell_size=config.cell_size,
        wave_speed=max(body.material.wave_speed for body in config.bodies.values()) / slowing,
        # A rebound can double a speed.
        max_speed=config.max_speed or max(DEFAULT_MAX_SPEED / slowing, 2.5 * max(given)),
        cfl=config.cfl,
    )


def tile_capacity(config: SceneConfig, bodies: list[PlacedBody]) -> int:
    """Room for the bodies to turn and spread, and for the strands that cuts add."""
    occupied = sum(count_tiles(body.filling.position, config.cell_size) + 8 for body in bodies)
    cuts = any(tool.shape.blade for tool in config.tools.values())
    return math.ceil(config.grid_reserve * (3 * occupied + 256 if cuts else 2 * occupied + 32))


def make_model(
    config: SceneConfig, bodies: list[PlacedBody], parts: list[RigidPart], timing: Timing, worlds: int
) -> Model:
    model = Model()
    model.cell_size, model.spacing = config.cell_size, config.spacing
    model.substep, model.interval = timing.substep, timing.substep * max(timing.batches)
    model.gravity = wp.vec3(*(np.array(config.gravity) / config.mass_scale))
    model.face_friction = config.face_friction
    model.has_table = config.table is not None
    model.lanes = 64 if wp.get_device().is_cuda else 1
    origin = _place_grid(model, config, bodies)
    _add_bodies(model, config, bodies, origin, worlds)
    shapes = [body.solid for body in bodies]
    add_rigids(model, parts, shapes)
    model.shapes, model.shape_samples = upload_shapes(shapes, wp.get_device())
    return model


def _place_grid(model: Model, config: SceneConfig, bodies: list[PlacedBody]) -> np.ndarray:
    """The grid moves with the scene, and has a layer of nodes at the first clamp's height."""
    origin = bodies[0].bounds[0]
    origin[2] = next((body.config.fixed_below for body in bodies if body.config.fixed_below is not None), origin[2])
    bounds = np.concatenate([body.bounds for body in bodies])
    reach = 4 * (BLOCK_RANGE - 4) * config.cell_size
    if np.abs(bounds - origin).max() > reach:
        raise InputError(f"scene.bodies and their fixed_below must lie within {reach:.3g} m at this scene.cell_size")
    model.origin = wp.vec3d(*origin)
    model.lower = wp.vec3d(*np.maximum(bounds.min(axis=0) - [MAX_WANDER, MAX_WANDER, MAX_FALL], origin - reach))
    model.upper = wp.vec3d(*np.minimum(bounds.max(axis=0) + MAX_WANDER, origin + reach))
    return origin


def _add_bodies(model: Model, config: SceneConfig, bodies: list[PlacedBody], origin: np.ndarray, worlds: int) -> None:
    def per_world(values: np.ndarray, dtype: type) -> wp.array:
        return wp.array(np.repeat(values[None], worlds, axis=0), dtype=dtype)

    fillings = [body.filling for body in bodies]
    owners = np.repeat(np.arange(len(bodies)), [len(filling.volume) for filling in fillings])
    model.rest = per_world(np.concatenate([filling.position for filling in fillings]), wp.vec3)
    model.volume = per_world(np.concatenate([filling.volume for filling in fillings]), float)
    model.rest_radius = per_world(np.concatenate([filling.radius for filling in fillings]), float)
    model.body = per_world(owners, wp.uint8)
    model.material = per_world(owners, wp.uint8)

    placements, materials = [], []
    for body in bodies:
        height, material = body.config.fixed_below, body.config.material
        layer = np.iinfo(np.int32).min if height is None else (height - origin[2]) / config.cell_size + 1e-6
        layer = math.floor(np.clip(layer, -(2**30), 2**30))
        placements.append((body.position, body.rotation.as_quat(), body.config.velocity, layer))
        density = material.value("density") * config.mass_scale
        materials.append(
            (material.shear_modulus, material.bulk_modulus, density, *map(material.value, ("toughness", "strength")))
        )
    model.bodies = per_world(records(Body, placements), Body)
    model.materials = per_world(records(Material, materials), Material)
