"""Draw a frame: particles as the small cubes that they stand for, deformed, and the tools over them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from scipy.spatial import ConvexHull

from stc_mpm_sim.envs.frames import Frame
from stc_mpm_sim.managers.scene import Scene
from stc_mpm_sim.viz.colors import piece_colors
from stc_mpm_sim.viz.fields import DAMAGE_COLORS

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
# (6, 4, 3): each face's corners, anticlockwise from outside
_CUBE = 0.5 * np.array(
    [np.roll(np.c_[_SQUARE[::side], np.full(4, side)], axis, axis=1) for axis in range(3) for side in (1, -1)]
)
_LIGHT = np.array([0.3, 0.45, 0.84])  # in the camera's axes


def camera_axes(azimuth: float, elevation: float) -> np.ndarray:
    """Rows: right, up, and towards the viewer."""
    towards = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    return np.array([right, np.cross(towards, right), towards])


def draw_frame(axes: Axes, scene: Scene, frame: Frame, camera: np.ndarray, *, tools: bool) -> None:
    """An orthographic view in mm. A particle has the colour of the piece that it ends in, stained by damage."""
    axes.set_aspect("equal")
    axes.set(xlabel="mm", ylabel="mm")
    if not len(frame.particles):
        return
    centre = frame.positions.mean(axis=0) * [1, 1, 0]
    starts = np.array([scene.body_start_pose(body.name)[0, :3, :3] for body in scene.bodies])
    sizes = np.cbrt(scene.model.volume.numpy()[0, frame.particles])
    shapes = frame.deformations @ starts[scene.model.body.numpy()[0, frame.particles]] * sizes[:, None, None]
    corners = (frame.positions - centre)[:, None, None] + np.einsum("nij,fcj->nfci", shapes, _CUBE)
    faces = 1000 * corners.reshape(-1, 4, 3) @ camera.T
    normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 3] - faces[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    stain = np.minimum(2 * frame.damage, 1)[:, None]
    colors = (1 - stain) * piece_colors(scene.state.piece.numpy()[0, frame.particles]) / 255
    colors = np.repeat(colors + stain * DAMAGE_COLORS(frame.damage)[:, :3], len(_CUBE), axis=0)
    colors *= 0.55 + 0.45 * np.clip(normals @ _LIGHT, 0, 1)[:, None]
    shown = np.flatnonzero(normals[:, 2] > 0.02)
    shown = shown[np.argsort(faces[shown, :, 2].mean(axis=1))]
    axes.add_collection(
        PolyCollection(list(faces[shown, :, :2]), facecolors=colors[shown], edgecolors=0.85 * colors[shown], lw=0.3)
    )

    for name, pose in frame.tool_poses.items() if tools else ():
        for surface in scene.parts[scene.part_index(name)].surfaces:
            points = 1000 * (surface.vertices @ pose[:3, :3].T + pose[:3, 3] - centre) @ camera[:2].T
            outline = points[ConvexHull(points, qhull_options="QJ").vertices]
            axes.fill(*outline.T, facecolor=(0.45, 0.47, 0.5, 0.45), edgecolor="0.2", lw=0.6)
    if scene.config.table and abs(camera[2, 2]) < 1e-6:
        axes.axhline(0, color="0.3", lw=1)

    low, high = faces[..., :2].min(axis=(0, 1)), faces[..., :2].max(axis=(0, 1))
    margin = 0.1 * (high - low).max()
    axes.set(xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - margin, high[1] + 2 * margin))
