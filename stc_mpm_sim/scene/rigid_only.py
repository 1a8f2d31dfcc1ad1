"""Scenes with the arm and its knife but no MPM, for cheap pre-training."""

from collections.abc import Sequence
from functools import partial

from numpy.typing import ArrayLike

from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.material import NeedsPhysicsError
from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.scene.swept_cut import SweptCut


def make_rigid_only_scene(
    config: SceneConfig, *, worlds: int | Sequence[SceneConfig], jitter: ArrayLike, seed: int, device: str | None = None
) -> Scene:
    """Build a scene whose material is a `SweptCut`, or raise `NeedsPhysicsError` if that cannot stand in for it."""
    knife = config.held_tool and config.tools[config.held_tool].is_knife
    if not (knife and len(config.tools) == len(config.bodies) == len(config.all_robots) == 1):
        raise NeedsPhysicsError("rigid-only worlds hold one body and one robot, with a knife as the only tool")
    if any(grip.path for body in config.bodies.values() for grip in body.grips.values()):
        raise NeedsPhysicsError("a grip moves the body, which rigid-only worlds cannot follow")
    return Scene(config, worlds=worlds, device=device, material=partial(SweptCut, jitter=jitter, seed=seed))
