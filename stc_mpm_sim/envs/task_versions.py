"""Bring a task that an earlier release wrote up to today's format.

Version 1 took a glTF file's axes as they were, and version 2 takes its y as up. Nothing else differs.
"""

import math
from collections.abc import Iterator
from typing import Any

from omegaconf import DictConfig

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.interpolation import resolved
from stc_mpm_sim.geometry.meshes import is_gltf
from stc_mpm_sim.managers.config import FORMAT_VERSION
from stc_mpm_sim.scene.config import SceneConfig


def migrate(written: DictConfig, shapes: list[DictConfig], source: str) -> None:
    """In place. `shapes` are its shape blocks. A task that states no version is taken to be of today's."""
    if "format_version" not in written:
        return
    version = str(written.format_version)
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise InputError(f"{source} has format_version {version}, and this release reads 1 to {FORMAT_VERSION}")
    if version == "1":
        # Turning the owner back instead would also turn its regions, its cut's plane, or the angles along its path.
        for shape in shapes:
            if "mesh" in set(shape) and is_gltf(str(resolved(shape, "mesh"))) and shape.get("up") is None:
                shape.up = "z"
    written.format_version = FORMAT_VERSION


def refuse_gltf_stood_up_by_hand(scene: SceneConfig) -> None:
    """For a task of no stated version. A quarter roll stood a glTF mesh up in version 1, and now lays it down."""
    for key, owner, orientations in _placed_shapes(scene):
        shape = owner.shape
        rolled = any(math.isclose(roll, math.pi / 2, abs_tol=0.05) for roll, _, _ in orientations)
        if rolled and shape and shape.mesh and is_gltf(shape.mesh) and shape.up is None:
            raise InputError(
                f"{key} rolls a glTF mesh by a quarter turn, but glTF is now read upright, and the task has no "
                f"format_version to show which is meant. If the roll is there to stand it up, set {key}.shape.up to z; "
                "if it is to lay it down, set that to y"
            )


def _placed_shapes(scene: SceneConfig) -> Iterator[tuple[str, Any, list[list[float]]]]:
    """The key, config and orientations of all that has a shape, but for knives, which are moved to a blade's frame."""
    for name, body in scene.bodies.items():
        parts: dict[str, Any] = {"": body, ".cohort": body.cohort}
        parts |= {f".regions.{own}": region for own, region in body.regions.items()}
        parts |= {f".grips.{own}": grip for own, grip in body.grips.items()}
        yield from ((f"scene.bodies.{name}{own}", part, [part.orientation]) for own, part in parts.items() if part)
    for name, tool in scene.tools.items():
        if not tool.is_knife:
            along = [waypoint.orientation for waypoint in tool.path if waypoint.orientation]
            yield f"scene.tools.{name}", tool, [tool.orientation, *along]
