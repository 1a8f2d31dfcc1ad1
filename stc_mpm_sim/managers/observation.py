"""Join the observation terms into one vector."""

import numpy as np

from stc_mpm_sim.managers.context import Manager


class ObservationManager(Manager):
    """A term gives (worlds,) or (worlds, n). They are joined in the task file's order."""

    block = "observations"

    def layout(self) -> dict[str, int]:
        """How many numbers each term gives."""
        return {name: value[0].size for name, value in self.evaluate().items()}

    def compute(self) -> np.ndarray:
        worlds = self.context.scene.worlds
        columns = [value.reshape(worlds, -1) for value in self.evaluate().values()]
        return np.concatenate([np.zeros((worlds, 0)), *columns], axis=1, dtype=np.float32)
