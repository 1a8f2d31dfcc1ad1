"""Lay a scene out on the host: particles and rigid parts. What cannot run is refused before memory is taken."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.errors import InputError
from stc_mpm_sim.geometry.filling import Filling, contact_radii, fill
from stc_mpm_sim.geometry.solids import Solid, make_solid
from stc_mpm_sim.managers.body_config import BodyConfig, PartConfig
from stc_mpm_sim.managers.scene_config import SceneConfig
from stc_mpm_sim.mpm.timing import Timing, choose_timing
from stc_mpm_sim.rigid.config import Waypoint
from stc_mpm_sim.rigid.parts import RigidPart, grip_part, hand_parts, plane_part, tool_part

MAX_PARTICLES = 10_000_000  # over all worlds
MAX_LATTICE_CELLS = 40_000_000  # in one body's bounds
SMALLEST_HOLE = 2.0  # cells
DEFAULT_MAX_SPEED = 5.0  # m/s: over an FR3's tip at full speed, and a fall of one metre


@dataclass
class PlacedBody:
    name: str
    config: BodyConfig
    solid: Solid
    filling: Filling
    region_solids: dict[str, Solid]  # a skin has none

    def __post_init__(self) -> None:
        self.rotation = Rotation.from_euler("xyz", self.config.orientation)
        vertices = self.rotation.apply(np.array(self.solid.surface.vertices))
        self.position = np.array([*self.config.position, -vertices[:, 2].min()][:3])
        self.bounds = self.position + np.array([vertices.min(axis=0), vertices.max(axis=0)])

    @property
    def points(self) -> np.ndarray:
        return self.position + self.rotation.apply(self.filling.position)

    def distances_to(self, part: PartConfig, solid: Solid) -> np.ndarray:
        """From each particle to a shape that is placed in the body's frame."""
        undo = Rotation.from_euler("xyz", part.orientation).inv()
        return solid.distance(undo.apply(self.filling.position - part.position))

    @cached_property
    def cohort(self) -> np.ndarray:
        """Its particles that reach into the cohort's shape by over a quarter of their spacing."""
        part, key = self.config.cohort, f"scene.bodies.{self.name}.cohort"
        assert part and part.shape
        spacing = self.solid.particle_spacing
        members = np.flatnonzero(self.distances_to(part, make_solid(part.shape, spacing, f"{key}.shape")) < spacing / 4)
        if not len(members):
            raise InputError(f"{key} holds no particle; its position is in the body's own frame")
        return members

    def regions_of_particles(self) -> np.ndarray:
        """Each particle's region, or −1. Later regions lie over earlier ones."""
        numbers = np.full(len(self.filling.volume), -1)
        for number, (name, region) in enumerate(self.config.regions.items()):
            if region.skin is None:
                numbers[self.distances_to(region, self.region_solids[name]) < 0] = number
            else:
                numbers[self.solid.distance(self.filling.position) > -region.skin] = number
        return numbers


@dataclass
class Layout:
    config: SceneConfig
    bodies: list[PlacedBody]
    parts: list[RigidPart]  # the tools, the grips, the hand's bodies, the walls, then the table


def lay_out(config: SceneConfig, worlds: int) -> Layout:
    _refuse_small_holes(config)
    solids = {name: _body_solid(config, name) for name in config.bodies}
    _refuse_too_many_particles(list(solids.values()), config, worlds)
    bodies = [
        PlacedBody(name, body, solids[name], fill(solids[name]), _region_solids(config, name))
        for name, body in config.bodies.items()
    ]
    _refuse_misplaced(bodies, config)
    return Layout(config, bodies, _make_parts(config, bodies))


def lay_out_variant(config: SceneConfig, reference: Layout) -> Layout:
    """With the reference's particles, stretched to the variant's sizes."""
    bodies = []
    for body in reference.bodies:
        own = config.bodies[body.name]
        solid = body.solid if own.shape == body.config.shape else _body_solid(config, body.name)
        stretch = solid.surface.extents / body.solid.surface.extents
        position = body.filling.position * stretch
        filling = replace(body.filling, position=position, volume=body.filling.volume * stretch.prod())
        if solid is not body.solid:
            filling = replace(filling, radius=contact_radii(solid, position))
        bodies.append(PlacedBody(body.name, own, solid, filling, _region_solids(config, body.name)))
    return Layout(config, bodies, _make_parts(config, bodies))


def _body_solid(config: SceneConfig, name: str) -> Solid:
    return make_solid(config.bodies[name].shape, config.spacing, f"scene.bodies.{name}.shape")


def _region_solids(config: SceneConfig, body: str) -> dict[str, Solid]:
    return {
        name: make_solid(region.shape, config.spacing, f"scene.bodies.{body}.regions.{name}.shape")
        for name, region in config.bodies[body].regions.items()
        if region.shape
    }


def _make_parts(config: SceneConfig, bodies: list[PlacedBody]) -> list[RigidPart]:
    parts = [tool_part(name, tool, config.spacing) for name, tool in config.tools.items()]
    first = 0
    for body in bodies:
        for name, grip in body.config.grips.items():
            key = f"scene.bodies.{body.name}.grips.{name}"
            assert grip.shape
            held = np.flatnonzero(body.distances_to(grip, make_solid(grip.shape, config.spacing, f"{key}.shape")) < 0)
            if not len(held):
                raise InputError(f"{key} holds no particle; its position is in the body's own frame")
            origin = body.position + body.rotation.apply(grip.position)
            path = [Waypoint(point.time, (origin + point.position).tolist()) for point in grip.path]
            parts.append(grip_part(name, origin, path, first + held))
        first += len(body.filling.volume)
    if config.robot:
        parts += hand_parts(config.spacing)
    parts += [plane_part(name, wall.friction, wall.position, wall.normal) for name, wall in config.walls.items()]
    if config.table:
        parts.append(plane_part("table", config.table.friction, [0, 0, 0], [0, 0, 1]))
    return parts


def _refuse_small_holes(config: SceneConfig) -> None:
    """The bars on either side hold all the grid nodes of a narrower hole, so it acts as if it were closed."""
    smallest = SMALLEST_HOLE * config.cell_size
    for name, tool in config.tools.items():
        hole = tool.shape.shovel.hole_size if tool.shape.shovel else 0
        if 0 < hole < smallest * (1 - 1e-9) and any(material.flows for material in config.materials):
            raise InputError(
                f"scene.tools.{name}.shape.shovel.hole_size is under {SMALLEST_HOLE:g} cells ({smallest:g} m), "
                "so nothing could pass; raise it, lower scene.cell_size, or set it to 0 for a plate with no holes"
            )


def _refuse_too_many_particles(solids: list[Solid], config: SceneConfig, worlds: int) -> None:
    particles = worlds * sum(solid.volume for solid in solids) / config.spacing**3
    widest = max(solids, key=lambda solid: solid.surface.extents.prod())
    remedy = f"raise scene.cell_size ({config.cell_size:g}), or check that {widest.key} is in metres"
    if particles > MAX_PARTICLES:
        raise InputError(f"the scene needs {particles:.3g} particles, over the limit of {MAX_PARTICLES:,}; {remedy}")
    if widest.surface.extents.prod() / config.spacing**3 > MAX_LATTICE_CELLS:
        raise InputError(f"a body's bounds span over {MAX_LATTICE_CELLS:,} particle spacings cubed; {remedy}")


def _refuse_misplaced(bodies: list[PlacedBody], config: SceneConfig) -> None:
    for body in bodies:
        if body.config.cohort:
            _ = body.cohort  # refuses an empty one
        if notch := body.config.notch:
            _, y, z = (
                Rotation.from_euler("xyz", notch.orientation).inv().apply(body.filling.position - notch.position).T
            )
            if len(np.unique(y[z > 0] > 0)) < 2:
                raise InputError(f"scene.bodies.{body.name}.notch misses the body; place it in the body's frame")
        for name, solid in body.region_solids.items():
            if body.distances_to(body.config.regions[name], solid).min() > config.spacing:
                raise InputError(
                    f"scene.bodies.{body.name}.regions.{name} lies outside the body; place it in the body's frame"
                )
        if config.table and (depth := -body.bounds[0, 2]) > config.spacing / 4:
            raise InputError(
                f"scene.bodies.{body.name}.position puts it {depth:.3g} m into the table, whose top is z = 0; "
                "raise it, or give only [x, y] to rest it there"
            )
    for first, second in permutations(bodies, 2):
        a, b = first.bounds, second.bounds
        if (a[0] < b[1]).all() and (b[0] < a[1]).all():
            inside_second = second.rotation.inv().apply(first.points - second.position)
            if second.solid.distance(inside_second).min() < 0:
                raise InputError(f"scene.bodies.{first.name} and scene.bodies.{second.name} overlap; move one")


def refuse_tools_in_bodies(layout: Layout, poses: list[np.ndarray]) -> None:
    """At the tools' starting poses."""
    for (part, pose), body in product(zip(layout.parts, poses, strict=True), layout.bodies):
        local = (body.points - pose[:3, 3]) @ pose[:3, :3]
        overlaps = [solid.distance(local - offset).min() < 0 for solid, offset in part.solids]
        if part.knife:
            overlaps.append(part.knife.runs_through(local, body.filling.radius, layout.config.spacing))
        if part.name != "table" and any(overlaps):
            raise InputError(f"{part.name} and scene.bodies.{body.name} overlap at the start; move one, or the path")


def scene_timing(layouts: list[Layout]) -> Timing:
    config = layouts[0].config
    slowing = math.sqrt(config.mass_scale)
    given = [part.top_speed for part in layouts[0].parts] + [2.0 if config.robot else 0.0]
    given += [math.hypot(*body.velocity) for body in config.bodies.values()]
    return choose_timing(
        rigid_step=config.rigid_step,
        cell_size=config.cell_size,
        wave_speed=max(material.wave_speed for layout in layouts for material in layout.config.materials) / slowing,
        # A rebound can double a speed.
        max_speed=config.max_speed or max(DEFAULT_MAX_SPEED / slowing, 2.5 * max(given)),
        cfl=config.cfl,
    )
