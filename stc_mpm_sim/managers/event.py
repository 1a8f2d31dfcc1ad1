"""Change worlds as they restart."""

import numpy as np

from stc_mpm_sim.managers.context import Manager


class EventManager(Manager):
    """A term is called with `chosen`, the (worlds,) mask of the worlds that are about to be reset."""

    block = "events"

    def apply(self, chosen: np.ndarray) -> None:
        for term in self.terms.values():
            term(chosen)
