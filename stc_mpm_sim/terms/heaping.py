"""Measures and rewards of heaping a bed up. The goal is on the table, `ahead` metres along the bed's own y."""

import math

from stc_mpm_sim.core.arrays import Array, lengths, namespace_of
from stc_mpm_sim.core.errors import require_positive
from stc_mpm_sim.geometry.poses import cross
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.cutting import first_top, still_held
from stc_mpm_sim.terms.rewards import Potential


def heap_goal(context: Context, *, body: str, ahead: float) -> Array:
    """(worlds, 4): the goal's x and y, then those of the direction to push in."""
    start = context.scene.body_start_pose(body)
    return namespace_of(start).concat([start[:, :2, 3] + ahead * start[:, :2, 1], start[:, :2, 1]], axis=1)


def _goal_distances(context: Context, body: str, ahead: float) -> Array:
    """(worlds, particles) m, seen from above."""
    positions = context.scene.positions[:, context.scene.body_particles(body), :2]
    return lengths(positions - heap_goal(context, body=body, ahead=ahead)[:, None, :2])


def _heaped_masses(context: Context, body: str, ahead: float, radius: float) -> Array:
    """(worlds, particles) kg within `radius` of the goal, and above the bed's first top."""
    require_positive("the radius of a heap", radius)
    scene = context.scene
    own, top = scene.body_particles(body), first_top(context, body=body)[:, None]
    above = ((scene.positions[:, own, 2] - top) / scene.config.spacing + 0.5).clip(0, 1)
    return scene.masses[:, own] * above * (_goal_distances(context, body, ahead) < radius)


def heap_mass(context: Context, *, body: str, ahead: float, radius: float) -> Array:
    """(worlds,) kg within `radius` of the goal, and above the bed's first top."""
    return _heaped_masses(context, body, ahead, radius).sum(axis=1)


def heaped(context: Context, *, body: str, ahead: float, radius: float, mass: float, max_speed: float = 0.02) -> Array:
    """The heap has `mass` kg at rest, besides what the tools carry or prop up, and a robot still has its tool."""
    scene = context.scene
    resting = lengths(scene.velocities[:, scene.body_particles(body)]) < max_speed
    gravity = math.hypot(*scene.config.gravity)
    weight = gravity * (_heaped_masses(context, body, ahead, radius) * resting).sum(axis=1)
    borne = sum(lengths(context.wrenches[tool][:, :3]) for tool in scene.config.tools)
    return still_held(context, weight - borne > gravity * mass)


def heap_finished(context: Context, *, body: str, tool: str, clearance: float = 0.05) -> Array:
    """The task has succeeded with the tool's origin `clearance` above the bed's first top, so the heap stands alone."""
    return context.success & (context.scene.tool_pose(tool)[:, 2, 3] > first_top(context, body=body) + clearance)


class LaneAlignment(Potential):
    """Minus the metres from the tool to the bed's middle line along y, plus `lever` × its tilt from facing along it."""

    def __init__(self, context: Context, *, body: str, tool: str, lever: float = 0.05) -> None:
        super().__init__(context)
        self.body, self.tool, self.lever = body, tool, lever

    def value(self) -> Array:
        pose, start = self.context.scene.tool_pose(self.tool), self.context.scene.body_start_pose(self.body)
        aside = ((pose[:, :3, 3] - start[:, :3, 3]) * start[:, :3, 0]).sum(axis=1)
        return -abs(aside) - self.lever * lengths(cross(pose[:, :3, 1], start[:, :3, 1]))


class Gathering(Potential):
    """Minus the mean metres from the bed's particles to the goal."""

    def __init__(self, context: Context, *, body: str, ahead: float) -> None:
        super().__init__(context)
        self.body, self.ahead = body, ahead

    def value(self) -> Array:
        return -_goal_distances(self.context, self.body, self.ahead).mean(axis=1)


class HeapProgress(Potential):
    """The heap's share of `mass` kg, up to one."""

    def __init__(self, context: Context, *, body: str, ahead: float, radius: float, mass: float) -> None:
        super().__init__(context)
        require_positive("the mass of HeapProgress", mass)
        self.body, self.ahead, self.radius, self.mass = body, ahead, radius, mass

    def value(self) -> Array:
        return (heap_mass(self.context, body=self.body, ahead=self.ahead, radius=self.radius) / self.mass).clip(max=1)
