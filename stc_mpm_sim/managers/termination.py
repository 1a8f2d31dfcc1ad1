"""Decide which episodes have ended."""

import numpy as np

from stc_mpm_sim.managers.context import Manager


class TerminationManager(Manager):
    """A term gives (worlds,) booleans, and any one ends the episode."""

    block = "terminations"

    def compute(self) -> np.ndarray:
        return np.any([np.zeros(self.context.scene.worlds, bool), *self.evaluate().values()], axis=0)
