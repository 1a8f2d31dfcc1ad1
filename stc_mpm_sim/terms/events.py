"""Event terms. They run just before the chosen worlds are reset.

Each records its draws in `context.drawn`, under the keys of the task file whose values they replace.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.errors import InputError, require_angle, require_within
from stc_mpm_sim.managers.context import Context


def scatter_body(context: Context, chosen: np.ndarray, *, body: str, shift: float = 0.0, yaw: float = 0.0) -> None:
    """Move a body by up to ±`shift` metres in x and y, and turn it by up to ±`yaw` radians about its origin."""
    require_angle("the yaw of scatter_body", yaw)
    placed = context.scene.bodies[context.scene.body_index(body)]
    draws = context.rng.uniform(-1, 1, (chosen.sum(), 3))
    turns = Rotation.from_rotvec(draws * [0, 0, yaw])
    places, given = placed.position + shift * draws * [1, 1, 0], placed.config
    context.scene.set_body_start(body, chosen, places[:, :2], turns * placed.rotation)
    context.record_draw(f"scene.bodies.{body}.position", chosen, places[:, : len(given.position)])
    context.record_draw(f"scene.bodies.{body}.orientation", chosen, given.orientation + draws * [0, 0, yaw])


def toughen_one_region(context: Context, chosen: np.ndarray, *, body: str, factor: float) -> None:
    """A hidden inclusion: one of the body's regions, drawn at random, gets `factor` times its own toughness."""
    require_within("the factor of toughen_one_region", factor, 0, 1e6)
    regions = context.scene.config.bodies[body].regions
    if not regions:
        raise InputError(f"toughen_one_region needs scene.bodies.{body}.regions to choose from")
    drawn = context.rng.integers(len(regions), size=chosen.sum())
    for index, (name, region) in enumerate(regions.items()):
        toughness = region.material.value("toughness") * np.where(drawn == index, factor, 1)
        context.scene.set_toughness(body, chosen, toughness, region=name)
        context.record_draw(f"scene.bodies.{body}.regions.{name}.material.toughness", chosen, toughness)


def vary_toughness(context: Context, chosen: np.ndarray, *, body: str, factor: float) -> None:
    """Log-uniform around the task's value, with `factor` between the lowest and the highest."""
    require_within("the factor of vary_toughness", factor, 1, 1e6)
    nominal = context.scene.config.bodies[body].material.value("toughness")
    toughness = nominal * factor ** context.rng.uniform(-0.5, 0.5, chosen.sum())
    context.scene.set_toughness(body, chosen, toughness)
    context.record_draw(f"scene.bodies.{body}.material.toughness", chosen, toughness)
