"""Where a tool's handle is, and where the hand takes it."""

from dataclasses import dataclass

import numpy as np

from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.knife import Box
from stc_mpm_sim.geometry.spoon import spoon_rim

BACK, UP = (-1.0, 0.0, 0.0), (0.0, 0.0, 1.0)


@dataclass
class Handle:
    """The hand comes from the tool's +z, and its pads press the box's y faces."""

    box: Box
    outward: tuple[float, float, float] = BACK  # from the tool's working part

    @property
    def length(self) -> float:
        return float(np.abs(self.outward) @ self.box.size)

    def grip_point(self, setback: float) -> np.ndarray:
        outward = np.array(self.outward)
        return self.box.center - outward * self.length / 2 + outward * setback


def fit_handle(shape: ShapeConfig, size: list[float]) -> Handle:
    """Behind a spoon's rim and level with it, or standing on a shovel's top edge."""
    if shape.spoon:
        reach, height = spoon_rim(shape.spoon)
        return Handle(Box([-reach - size[0] / 2, 0, height - size[2] / 2], size))
    assert shape.shovel
    return Handle(Box([0, 0, shape.shovel.height + size[2] / 2], size), UP)
