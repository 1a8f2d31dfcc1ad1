"""Measures and rewards of scooping a lump out of a body with a spoon."""

import math

from stc_mpm_sim.core.arrays import Array, as_float, lengths, namespace_of
from stc_mpm_sim.core.errors import InputError, require_angle, require_positive
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.cutting import first_top, still_held
from stc_mpm_sim.terms.pieces import piece_sums
from stc_mpm_sim.terms.rewards import Potential

BRIM = 1.25  # of the bowl's radius: a heaped scoop reaches beyond the bowl's own sphere


def _spoon_radius(context: Context, tool: str) -> float:
    spoon = context.scene.parts[context.scene.part_index(tool)].start.shape.spoon
    if spoon is None:
        raise InputError(f"a scooping term needs a tool with the shape of a spoon, and {tool} has another")
    return spoon.radius


def _bowl_masses(context: Context, body: str, tool: str) -> Array:
    """(worlds, particles) kg: inside the spoon's sphere, or heaped just over its rim."""
    scene, radius = context.scene, _spoon_radius(context, tool)

    def weigh() -> Array:
        own, pose = scene.body_particles(body), scene.tool_pose(tool)
        points = (scene.positions[:, own] - pose[:, None, :3, 3]) @ pose[:, :3, :3]
        reach = radius * namespace_of(points).where(points[..., 2] > 0, BRIM, 1)
        return scene.masses[:, own] * (lengths(points) < reach)

    return scene.once(("bowl", body, tool), weigh)


def bowl_mass(context: Context, *, body: str, tool: str) -> Array:
    """(worlds,) kg."""
    return _bowl_masses(context, body, tool).sum(axis=1)


def scooped(context: Context, *, body: str, tool: str, mass: float, clearance: float = 0.01) -> Array:
    """One piece has `mass` kg in the bowl, all of it `clearance` above the body's first top, with the tool held.

    Most of that piece is in the bowl, so it is not the whole block. The bowl bears it, so it is not in flight.
    """
    scene, own = context.scene, context.scene.body_particles(body)
    low = scene.positions[:, own, 2] <= first_top(context, body=body)[:, None] + clearance
    held = piece_sums(context, body, _bowl_masses(context, body, tool))
    lifted = piece_sums(context, body, as_float(low)) == 0
    lump = 2 * held > piece_sums(context, body, scene.masses[:, own])
    borne = -2 * context.wrenches[tool][:, 2] >= -scene.config.gravity[2] * mass
    return still_held(context, ((held >= mass) & lifted & lump).any(axis=1) & borne)


def scoop_finished(context: Context, *, tool: str, max_tilt: float = 0.2) -> Array:
    """The task has succeeded with the bowl within `max_tilt` radians of level, so the lump is carried and not flung."""
    require_angle("the max_tilt of scoop_finished", max_tilt, 0, math.pi)
    return context.success & (context.scene.tool_pose(tool)[:, 2, 2] > math.cos(max_tilt))


class BowlFill(Potential):
    """The bowl's share of `mass` kg, up to one, times one plus the share of `lift` metres that it is above the body."""

    def __init__(self, context: Context, *, body: str, tool: str, mass: float, lift: float = 0.04) -> None:
        super().__init__(context)
        require_positive("the mass of BowlFill", mass)
        require_positive("the lift of BowlFill", lift)
        self.body, self.tool, self.mass, self.lift = body, tool, mass, lift

    def value(self) -> Array:
        context = self.context
        fill = (bowl_mass(context, body=self.body, tool=self.tool) / self.mass).clip(max=1)
        height = context.scene.tool_pose(self.tool)[:, 2, 3] - first_top(context, body=self.body)
        return fill * (1 + (height / self.lift).clip(0, 1))
