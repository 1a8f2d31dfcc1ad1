"""Where a picture is taken from, and where its light comes from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stc_mpm_sim.recording.frames import Frame, Stage

# Degrees from the first tool's x axis. From further round, a blade would hide one side of its cut.
AZIMUTH_OF_KNIFE, AZIMUTH_OF_OTHERS = 13.0, -50.0
ELEVATION = 24.0
FIELD_OF_VIEW = np.radians(20)  # over the picture's height
_WORLD_AXES = np.eye(3)


def view_axes(azimuth: float, elevation: float) -> np.ndarray:
    """Rows: right, up, and towards the viewer."""
    towards = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    return np.array([right, np.cross(towards, right), towards])


@dataclass
class Camera:
    target: np.ndarray
    half_height: float  # m of the picture, at the target
    azimuth: float
    elevation: float
    field_of_view: float = FIELD_OF_VIEW

    @property
    def axes(self) -> np.ndarray:
        return view_axes(self.azimuth, self.elevation)

    @property
    def distance(self) -> float:
        return self.half_height / np.tan(self.field_of_view / 2)

    @property
    def position(self) -> np.ndarray:
        return self.target + self.distance * self.axes[2]

    @property
    def key_light(self) -> tuple[float, float]:
        """Its azimuth and elevation: high, and over the viewer's shoulder, so that the faces of a block differ."""
        return self.azimuth + np.radians(34), np.radians(52)


def edge_azimuth(stage: Stage, frame: Frame) -> float:
    """Of the first tool's x axis, which is a blade's edge."""
    return float(np.arctan2(frame.poses[0, 1, 0], frame.poses[0, 0, 0])) if stage.tools else 0.0


def material_bounds(stage: Stage, frames: Sequence[Frame], axes: np.ndarray = _WORLD_AXES) -> np.ndarray:
    """(2, 3) along these axes, without the few particles that were flung away."""
    kept = [frame.position[frame.piece >= 0] for frame in frames]
    points = np.concatenate(kept if sum(map(len, kept)) else [frame.position for frame in frames])
    half_cell = max(max(body.cell) for body in stage.bodies) / 2
    return np.quantile(points @ axes.T, [0.001, 0.999], axis=0) + [[-half_cell], [half_cell]]


def frame_camera(
    stage: Stage,
    frames: Sequence[Frame],
    *,
    azimuth: float | None = None,
    elevation: float = ELEVATION,
    zoom: float = 1.0,
) -> Camera:
    """On the material in these frames, with room above it for the tool. Angles are in degrees.

    Zooming out also looks higher, towards the middle of the arm.
    """
    if azimuth is None:
        azimuth = AZIMUTH_OF_KNIFE if stage.knives else AZIMUTH_OF_OTHERS
    angles = edge_azimuth(stage, frames[-1]) + np.radians(azimuth), np.radians(elevation)
    axes = view_axes(*angles)
    bounds = material_bounds(stage, frames)
    width, height, _ = np.ptp(material_bounds(stage, frames, axes), axis=0)
    fitted = max(0.52 * width, 1.08 * height)
    if stage.knives:  # a blade much longer than the food would fill the picture
        blade = [shape for shape in stage.shapes if shape.metal and stage.links[shape.link] == stage.knives[0]]
        fitted = np.clip(max((0.45 * np.ptp(shape.vertices[:, 0]) for shape in blade), default=0), fitted, 2 * fitted)
    target, half_height = bounds.mean(axis=0) + 0.18 * fitted * axes[1], fitted / zoom
    if len(links := frames[-1].poses[len(stage.tools) :, :3, 3]):
        low, high = np.minimum(links.min(axis=0), bounds[0]), np.maximum(links.max(axis=0), bounds[1])
        share = np.clip((half_height - fitted) / max(0.68 * (high - low)[2] - fitted, 1e-9), 0, 1)
        target += ((low + high) / 2 - target) * [share**2, share**2, share**1.3]
    return Camera(target, half_height, *angles)
