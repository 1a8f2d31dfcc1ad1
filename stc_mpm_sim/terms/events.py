"""Event terms. They run just before the chosen worlds are reset.

Each records its draws in `context.drawn`, under the keys of the task file whose values they replace.
"""

import math

import numpy as np

from stc_mpm_sim.core.arrays import Array
from stc_mpm_sim.core.errors import InputError, require_angle, require_within
from stc_mpm_sim.managers.context import Context


def scatter_body(context: Context, chosen: Array, *, body: str, shift: float = 0.0, yaw: float = 0.0) -> None:
    """Move a body by up to ±`shift` metres in x and y, and turn it by up to ±`yaw` radians about its origin."""
    require_angle("the yaw of scatter_body", yaw)
    placed, take, xp = context.scene.bodies[context.scene.body_index(body)], context.arrays.take, context.xp
    draws, given = 2 * context.uniform(chosen, 3) - 1, placed.config
    places, half = take(placed.position) + draws * take([shift, shift, 0.0]), yaw / 2 * draws[:, 2:]
    x, y, z, w = placed.rotation.as_quat()
    turned = xp.cos(half) * take([x, y, z, w]) + xp.sin(half) * take([-y, x, w, -z])
    context.scene.set_body_start(body, chosen, places[:, :2], turned)
    context.record_draw(f"scene.bodies.{body}.position", chosen, places[:, : len(given.position)])
    angles = take(np.array(given.orientation, float)) + draws * take([0.0, 0.0, yaw])
    context.record_draw(f"scene.bodies.{body}.orientation", chosen, angles)


def _log_uniform(context: Context, draws: Array, spread: float) -> Array:
    """Factors about one from uniform draws, with `spread` between the lowest and the highest."""
    return context.xp.exp(math.log(spread) * (draws - 0.5))


def toughen_one_region(context: Context, chosen: Array, *, body: str, factor: float, spread: float = 1.0) -> None:
    """A hidden inclusion: one of the body's regions, drawn at random, gets `factor` times its own toughness.

    That is log-uniform about the factor, with `spread` between the lowest and the highest.
    """
    require_within("the factor of toughen_one_region", factor, 0, 1e6)
    require_within("the spread of toughen_one_region", spread, 1, 1e6)
    regions = context.scene.config.bodies[body].regions
    if not regions:
        raise InputError(f"toughen_one_region needs scene.bodies.{body}.regions to choose from")
    draws = context.uniform(chosen, 1 if spread == 1 else 2)
    drawn, factors = context.xp.floor(len(regions) * draws[:, 0]), factor * _log_uniform(context, draws[:, -1], spread)
    for index, (name, region) in enumerate(regions.items()):
        toughness = region.material.value("toughness") * context.xp.where(drawn == index, factors, 1)
        context.scene.set_toughness(body, chosen, toughness, region=name)
        context.record_draw(f"scene.bodies.{body}.regions.{name}.material.toughness", chosen, toughness)


def vary_toughness(context: Context, chosen: Array, *, body: str, factor: float) -> None:
    """Log-uniform around the task's value, with `factor` between the lowest and the highest."""
    require_within("the factor of vary_toughness", factor, 1, 1e6)
    nominal = context.scene.config.bodies[body].material.value("toughness")
    toughness = nominal * _log_uniform(context, context.uniform(chosen)[:, 0], factor)
    context.scene.set_toughness(body, chosen, toughness)
    context.record_draw(f"scene.bodies.{body}.material.toughness", chosen, toughness)
