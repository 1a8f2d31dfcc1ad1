"""Split an action among the action terms."""

from collections.abc import Mapping

import numpy as np

from stc_mpm_sim.errors import InputError
from stc_mpm_sim.managers.context import Context, Manager
from stc_mpm_sim.managers.task_config import TermConfig


class ActionManager(Manager):
    """A term is a class with a `size`, called with its (worlds, size) share of the action."""

    block = "actions"

    def __init__(self, configs: Mapping[str, TermConfig | None], context: Context) -> None:
        super().__init__(configs, context)
        context.action_terms = self.terms
        self.size = 0
        self._slices = {}
        for name, term in self.terms.items():
            if not hasattr(term, "size"):
                raise InputError(f"actions.{name}.func must name a class with a `size`")
            self._slices[name] = slice(self.size, self.size + term.size)
            self.size += term.size

    def apply(self, action: np.ndarray) -> None:
        expected = (self.context.scene.worlds, self.size)
        if action.shape != expected or not np.isfinite(action).all():
            raise InputError(f"an action must be {self.size} finite numbers per world, not {action}")
        for name, term in self.terms.items():
            term(np.clip(action[:, self._slices[name]], -1, 1))

    def join(self, parts: Mapping[str, np.ndarray]) -> np.ndarray:
        """A whole action from some terms' shares, with zero for the rest."""
        action = np.zeros((self.context.scene.worlds, self.size), np.float32)
        for name, part in parts.items():
            action[:, self._slices[name]] = part
        return action
