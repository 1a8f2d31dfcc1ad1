"""Draw a frame to scale, on a plot's axes."""

import numpy as np
from matplotlib.axes import Axes

from stc_mpm_sim.recording.frames import Frame, Stage
from stc_mpm_sim.viz.camera import Camera, material_bounds, view_axes
from stc_mpm_sim.viz.props import material_props, placed, rigid_props
from stc_mpm_sim.viz.raster import draw

PIXELS = 440
FAR = 1e-3  # rad: a field of view with no perspective to speak of


def draw_frame(axes: Axes, stage: Stage, frame: Frame, azimuth: float, elevation: float, *, tools: bool) -> None:
    """In mm from the point of the table under the material. Pieces have their own colours, stained by damage."""
    view = view_axes(azimuth, elevation)
    seen = material_bounds(stage, [frame], view)
    half = 0.65 * np.ptp(seen, axis=0)[:2].max()
    camera = Camera((seen.mean(axis=0) + [0, 0.15 * half * tools, 0]) @ view, half, azimuth, elevation, FAR)
    props = material_props(stage, frame, "piece") + (placed(rigid_props(stage, robot=False), frame) if tools else [])
    image = draw(props, camera, PIXELS, PIXELS, table=False, backdrop=(1, 1, 1))
    x, y = 1000 * view[:2] @ (camera.target - material_bounds(stage, [frame]).mean(axis=0) * [1, 1, 0])
    axes.imshow(image, extent=(x - 1000 * half, x + 1000 * half, y - 1000 * half, y + 1000 * half))
    axes.set(xlabel="mm", ylabel="mm")
    if stage.table and elevation == 0:
        axes.axhline(0, color="0.3", lw=1)
