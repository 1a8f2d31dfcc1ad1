"""Reward terms. Shaping pays for the change in a potential, so hovering or going to and fro earns nothing."""

from abc import ABC, abstractmethod

import numpy as np

from stc_mpm_sim.geometry.poses import cross
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.cutting import Coverage, centroid, piece_count


class Potential(ABC):
    def __init__(self, context: Context) -> None:
        self.context = context
        self._last = np.zeros(context.scene.worlds)

    @abstractmethod
    def value(self) -> np.ndarray: ...

    def reset(self, chosen: np.ndarray) -> None:
        self._last[chosen] = self.value()[chosen]

    def __call__(self) -> np.ndarray:
        last, self._last = self._last, self.value().astype(float)
        return self._last - last


class Alignment(Potential):
    """Minus the metres from the tool to the line above the body's centroid, plus `lever` × its tilt off the plane."""

    def __init__(self, context: Context, *, body: str, tool: str, lever: float = 0.05) -> None:
        super().__init__(context)
        self.body, self.tool, self.lever = body, tool, lever

    def value(self) -> np.ndarray:
        scene = self.context.scene
        pose = scene.tool_pose(self.tool)
        offset = pose[:, :2, 3] - centroid(self.context, body=self.body)[:, :2]
        tilt = cross(pose[:, :3, 1], scene.body_start_pose(self.body)[:, :3, 1])
        return -np.linalg.norm(offset, axis=1) - self.lever * np.linalg.norm(tilt, axis=1)


class CutProgress(Potential):
    """The share of the target plane that is parted."""

    def __init__(self, context: Context, *, body: str) -> None:
        super().__init__(context)
        self._coverage = Coverage(context, body=body)

    def value(self) -> np.ndarray:
        return self._coverage()


class PiecesMade(Potential):
    """The number of pieces that have at least a share `smallest` of the body, so that shredding earns nothing."""

    def __init__(self, context: Context, *, body: str, smallest: float) -> None:
        super().__init__(context)
        self.body, self.smallest = body, smallest

    def value(self) -> np.ndarray:
        return piece_count(self.context, body=self.body, smallest=self.smallest)


class BodyTravel(Potential):
    """The metres between the body's centroid and where it started. Give it a negative weight."""

    def __init__(self, context: Context, *, body: str) -> None:
        super().__init__(context)
        self.body = body
        self._start = np.zeros((context.scene.worlds, 3))

    def reset(self, chosen: np.ndarray) -> None:
        self._start[chosen] = centroid(self.context, body=self.body)[chosen]
        super().reset(chosen)

    def value(self) -> np.ndarray:
        return np.linalg.norm(centroid(self.context, body=self.body) - self._start, axis=1)


class SuccessBonus(Potential):
    """Paid when the success test passes, and taken back if it stops passing."""

    def value(self) -> np.ndarray:
        return self.context.success


def tool_impulse(context: Context, *, tool: str) -> np.ndarray:
    """N·s of the material's force on the tool in the last period. Give it a negative weight."""
    return np.linalg.norm(context.wrenches[tool][:, :3], axis=1) * context.period


def elapsed(context: Context) -> np.ndarray:
    """The seconds of the last period. Give it a negative weight, and make ending early by failure cost more."""
    return np.full(context.scene.worlds, context.period)
