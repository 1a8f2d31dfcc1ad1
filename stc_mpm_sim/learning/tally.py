"""Figures of the episodes that end during training."""

from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np


class Tally:
    def __init__(self, worlds: int) -> None:
        self._running: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(worlds))
        self._ended: dict[str, list[float]] = defaultdict(list)

    def add(self, rewards: np.ndarray, ended: np.ndarray, info: dict[str, Any]) -> None:
        terms = {f"Reward/{name}": value for name, value in info["reward_terms"].items() if not name.startswith("_")}
        for tag, value in ({"Episode/Return": rewards, "Episode/Steps": 1} | terms).items():
            self._running[tag] += value
            self._ended[tag] += self._running[tag][ended].tolist()
            self._running[tag][ended] = 0
        self._ended["Episode/Success"] += info["is_success"][ended].tolist()
        self._ended["Episode/Diverged"] += [fault is not None for fault in info["fault"][ended]]

    def take_curves(self) -> dict[str, float]:
        """Means since the last call."""
        curves = {tag: fmean(values) for tag, values in self._ended.items() if values}
        self._ended.clear()
        return curves
