"""Decide which episodes have ended."""

from stc_mpm_sim.arrays import Array
from stc_mpm_sim.managers.context import Manager


class TerminationManager(Manager):
    """A term gives (worlds,) booleans, and any one ends the episode."""

    block = "terminations"

    def compute(self) -> Array:
        ended = self.context.arrays.zeros(self.context.scene.worlds, dtype="bool")
        for value in self.evaluate().values():
            ended |= value != 0
        return ended
