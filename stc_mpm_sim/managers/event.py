"""Change worlds as they restart."""

import numpy as np

from stc_mpm_sim.managers.context import Manager


class EventManager(Manager):
    """A term is called with `chosen`, a (worlds,) mask, once for each world that is about to be reset."""

    block = "events"

    def apply(self, chosen: np.ndarray) -> None:
        context, shared = self.context, self.context.rng
        for world in np.flatnonzero(chosen):
            context.rng = context.world_rngs[world]
            for term in self.terms.values():
                term(np.arange(len(chosen)) == world)
        context.rng = shared
