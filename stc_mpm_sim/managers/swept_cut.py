"""A geometric stand-in for one cut through one body, over a batch of worlds."""

import numpy as np

MARKED_ROWS = 4  # of particles on each side of the blade: enough to hold the pairs that measure coverage


class SweptCut:
    """The body is rigid and offers no resistance. A blade parts what its edge sweeps, and drags the body sideways."""

    def __init__(self, positions: np.ndarray, *, spacing: float, half_length: float, clamped: bool) -> None:
        """`positions` is (worlds, particles, 3), and is moved in place."""
        self._positions, self._spacing, self._half_length, self._clamped = positions, spacing, half_length, clamped
        self.passed = np.zeros(positions.shape[:2])  # how far through each particle the edge has gone, from 0 to 1
        self.sides = np.zeros(positions.shape[:2], bool)
        self.in_two = np.zeros(len(positions), bool)
        self._engaged = np.zeros(len(positions), bool)
        self._contact = np.zeros((len(positions), 3))  # the middle of the material that lies on the blade
        self._standoff = np.zeros(len(positions))  # of that point from the blade's plane

    def reset(self, chosen: np.ndarray) -> None:
        for array in (self.passed, self.sides, self.in_two, self._engaged):
            array[chosen] = 0

    def sweep(self, blade: np.ndarray) -> None:
        """To the blade's new (worlds, 4, 4) pose."""
        origin, normal = blade[:, :3, 3], blade[:, :3, 1]
        if not self._clamped:
            push = self._engaged * (self._standoff - ((self._contact - origin) * normal).sum(axis=1))
            self._positions += (push[:, None] * normal * [1, 1, 0])[:, None]
        axes = blade[:, :3, :3].swapaxes(1, 2)
        along, across, above = (axes @ self._positions.swapaxes(1, 2) - axes @ origin[..., None]).swapaxes(0, 1)
        depth = np.clip(above / self._spacing + 0.5, 0, 1) * (np.abs(along) < self._half_length)
        on_plane = np.abs(across) < self._spacing
        touching = on_plane & (depth > 0)
        self._engaged = touching.any(axis=1)
        self._contact = (touching[:, None] @ self._positions)[:, 0] / np.maximum(touching.sum(axis=1), 1)[:, None]
        self._standoff = ((self._contact - origin) * normal).sum(axis=1)

        cutting = self._engaged & ~self.in_two
        np.copyto(self.sides, across > 0, where=cutting[:, None] & (self.passed == 0))
        marked = cutting[:, None] & (np.abs(across) < MARKED_ROWS * self._spacing)
        np.maximum(self.passed, depth * marked, out=self.passed)
        through = ~(on_plane & (self.passed < 0.5)).any(axis=1)
        self.in_two |= cutting & through & self.sides.any(axis=1) & ~self.sides.all(axis=1)
