"""Cameras' pictures as observations, and events that vary how a scene looks from one episode to the next."""

import numpy as np

from stc_mpm_sim.core.arrays import Array
from stc_mpm_sim.core.errors import InputError, require_angle, require_choice, require_within
from stc_mpm_sim.geometry.poses import turns_by
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.sensors.camera import IMAGES, LIGHT, Camera, cameras_of


def image(context: Context, *, camera: str, kind: str = "rgb") -> Array:
    """`rgb` is (height, width, 3) from 0 to 1. `depth`, in metres, and `segmentation` are (height, width)."""
    require_choice("the kind of image", kind, IMAGES)
    pixels = context.arrays.read(_camera(context, camera).render()[kind])
    values = context.xp.asarray(pixels, dtype=context.xp.float32, copy=True)
    if kind == "rgb":
        values /= 255
    return values


def vary_colors(context: Context, chosen: Array, *, share: float = 0.3, labels: list[str] | None = None) -> None:
    """Mix a random colour into each thing's own, or into those of some `labels`. Every camera sees the same one."""
    require_within("the share of vary_colors", share, 0, 1)
    cameras = _cameras(context, "vary_colors")
    labels, take = cameras[0].labels if labels is None else labels, context.arrays.take
    if not labels or not isinstance(labels, list | tuple):
        raise InputError("the labels of vary_colors must be a list, such as [tofu]; leave them out for everything")
    owners = np.array([cameras[0].paints_labelled(label, "each of the labels of vary_colors") for label in labels])
    drawn = context.uniform(chosen, 3 * len(labels)).reshape(-1, len(labels), 3)[:, take(owners.argmax(axis=0))]
    for own in cameras:
        own.change(context.arrays, "colors", chosen, take((1 - share) * own.colors) + share * drawn, owners.max(axis=0))


def vary_light(context: Context, chosen: Array, *, turn: float = 0.6, factor: float = 2.0, tint: float = 0.1) -> None:
    """Turn the lamp by up to ±`turn` radians about each axis, and tint all light by up to ±`tint` in each channel.

    The lamp's brightness and the ambient light's are log-uniform, with `factor` between the lowest and the highest.
    """
    require_angle("the turn of vary_light", turn)
    require_within("the factor of vary_light", factor, 1, 1e3)
    require_within("the tint of vary_light", tint, 0, 1)
    draws, usual = 2 * context.uniform(chosen, 8) - 1, context.arrays.take(LIGHT)
    directions = turns_by(turn * draws[:, :3]) @ usual[0]
    colors = usual[1:] * factor ** (draws[:, 3:5, None] / 2) * (1 + tint * draws[:, None, 5:])
    for own in _cameras(context, "vary_light"):
        own.change(context.arrays, "lights", chosen, context.xp.concat([directions[:, None], colors], axis=1))


def vary_camera_pose(context: Context, chosen: Array, *, camera: str, shift: float = 0.0, turn: float = 0.0) -> None:
    """Move a camera by up to ±`shift` metres along each of its axes, and by up to ±`turn` radians about each."""
    require_within("the shift of vary_camera_pose", shift, 0, 10)
    require_angle("the turn of vary_camera_pose", turn)
    own, draws = _camera(context, camera), 2 * context.uniform(chosen, 6) - 1
    moves = context.arrays.zeros(context.scene.worlds, 4, 4)
    moves[:, :3, :3], moves[:, :3, 3], moves[:, 3, 3] = turns_by(turn * draws[:, 3:]), shift * draws[:, :3], 1
    own.change(context.arrays, "mounts", chosen, context.arrays.take(own.mount) @ moves)


def _camera(context: Context, name: str) -> Camera:
    _cameras(context, f"a term that names the camera {name}")
    require_choice("camera", name, cameras := cameras_of(context.scene))
    return cameras[name]


def _cameras(context: Context, term: str) -> list[Camera]:
    if not (cameras := cameras_of(context.scene)):
        raise InputError(f"{term} needs a camera; add one, such as scene.sensors.front: {{camera: {{}}}}")
    return list(cameras.values())
