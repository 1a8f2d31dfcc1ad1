"""Decide which episodes have ended."""

import numpy as np

from stc_mpm_sim.core.arrays import Array, to_numpy
from stc_mpm_sim.managers.context import Manager


class TerminationManager(Manager):
    """A term gives (worlds,) booleans, and any one ends the episode."""

    block = "terminations"

    def compute(self) -> Array:
        ended = self.context.arrays.zeros(self.context.scene.worlds, dtype="bool")
        self._fired = {name: value != 0 for name, value in self.evaluate().items()}
        for fired in self._fired.values():
            ended |= fired
        return ended

    def causes(self) -> np.ndarray:
        """(worlds,): the name of the first term that held at the last `compute`, or None."""
        names = np.full(self.context.scene.worlds, None)
        for name, fired in reversed(self._fired.items()):
            names[to_numpy(fired)] = name
        return names
