"""Where a tool's handle is, and where the hand takes it."""

from dataclasses import dataclass

import numpy as np

BACK, UP = (-1.0, 0.0, 0.0), (0.0, 0.0, 1.0)


@dataclass
class Box:
    center: list[float]
    size: list[float]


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
