"""Keep the events from drawing again a value that the user has overridden."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from stc_mpm_sim.core.yaml_files import overridden_keys
from stc_mpm_sim.managers.config import TaskConfig
from stc_mpm_sim.terms import events

# Each event's spreads: the parameter, its value for no spread, and the keys of the event's body that it varies.
# A preset counts as a toughness, since it brings one.
SPREADS = {
    "scatter_body": [("shift", 0.0, ["position*"]), ("yaw", 0.0, ["orientation*"])],
    "vary_toughness": [("factor", 1.0, ["material.toughness", "material.preset"])],
    "toughen_one_region": [
        (name, 1.0, ["regions.*.material.toughness", "regions.*.material.preset"]) for name in ("factor", "spread")
    ],
}


def pin_overridden_values(config: TaskConfig, overrides: Sequence[str]) -> None:
    """Set to nothing each event's spread about a value that `overrides` give, unless they give that spread as well.

    The events still run, so a seed draws the same for every other value, and the stored task repeats the episode.
    """
    given = overridden_keys(overrides)
    for key in list(config.scene.vary):
        if f"scene.vary.{key}" not in given and given & {key, key.rpartition(".")[0]}:  # a list is overridden whole
            del config.scene.vary[key]
    for name, event in config.events.items():
        if event is None:
            continue
        module, _, function = event.func.replace(":", ".").rpartition(".")
        body = f"scene.bodies.{event.params.get('body')}"
        for parameter, no_spread, varied in SPREADS.get(function, []) if module == events.__name__ else []:
            overridden = any(fnmatchcase(key, f"{body}.{pattern}") for key in given for pattern in varied)
            if overridden and f"events.{name}.params.{parameter}" not in given:
                event.params[parameter] = no_spread
