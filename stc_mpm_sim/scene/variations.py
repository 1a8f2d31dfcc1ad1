"""Draw the sizes, materials and frictions that each world of a batch keeps for life."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np

from stc_mpm_sim.core.errors import InputError, require_vector, require_within
from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.layout import lay_out
from stc_mpm_sim.scene.variants import leaves, require_variable, set_leaf


def draw_worlds(
    config: SceneConfig, worlds: int, ranges: Mapping[str, Sequence[float]], seed: int
) -> int | list[SceneConfig]:
    """A scene's `worlds`. `ranges` maps dotted keys to [low, high], and world i draws uniformly with `seed + i`."""
    require_within("worlds", worlds, 1, 1e5)
    if not ranges:
        return worlds
    known = dict(leaves(config))
    for key, bounds in ranges.items():
        require_variable(key)
        require_vector(f"the range of {key}", bounds, 2, limit=1e12)
        if key not in known:
            raise InputError(f"cannot vary {key}: the task has no such key")
        if bounds[0] > bounds[1]:
            raise InputError(f"the range of {key} must be [low, high], not {bounds}")
    lay_out(config, worlds)  # which refuses too many worlds, before they are drawn
    variants = [copy.deepcopy(config) for _ in range(worlds)]
    for world, variant in enumerate(variants):
        rng = np.random.default_rng([seed + world, 1])  # apart from the stream that its events draw from
        for key, (low, high) in ranges.items():
            set_leaf(variant, key, float(rng.uniform(low, high)))
    return variants
