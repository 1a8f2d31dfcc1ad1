"""Weigh the reward terms."""

from collections.abc import Mapping

from stc_mpm_sim.core.arrays import Array
from stc_mpm_sim.managers.config import RewardConfig
from stc_mpm_sim.managers.context import Context, Manager


class RewardManager(Manager):
    """A term gives (worlds,) for one control period."""

    block = "rewards"

    def __init__(self, configs: Mapping[str, RewardConfig | None], context: Context) -> None:
        super().__init__(configs, context)
        self._weights = {name: config.weight for name, config in configs.items() if config}

    def compute(self) -> dict[str, Array]:
        return {name: self._weights[name] * value for name, value in self.evaluate().items()}
