"""Your own terms. Each is a function that gives one row per world."""

import numpy as np

from stc_mpm_sim.api import Context


def height_error(context: Context, *, tool: str, height: float) -> np.ndarray:
    """Metres between the tool's edge and a height."""
    return np.abs(context.scene.tool_pose(tool)[:, 2, 3] - height)


def at_height(context: Context, *, tool: str, height: float, tolerance: float = 0.002) -> np.ndarray:
    return height_error(context, tool=tool, height=height) < tolerance
