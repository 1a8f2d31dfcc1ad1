"""What may differ between the worlds of one batch."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.materials.config import COMMON_VALUES, LAW_VALUES
from stc_mpm_sim.scene.config import SceneConfig

_MATERIAL = rf"material\.({'|'.join([*COMMON_VALUES, *LAW_VALUES])}|damage\.(critical_strain|rate_limit))"
_SIZE = r"shape\.(box\.\d|sphere|cylinder\.\d|scale)"
_VARIABLE = re.compile(
    rf"scene\.(bodies\.\w+\.(regions\.\w+\.)?({_MATERIAL}|{_SIZE}|skin)"
    r"|tools\.\w+\.(friction|edge\.radius|shape\.blade\.(thickness|bevel))|table\.friction)"
)


def require_variable(key: str) -> None:
    """List items are named as in `shape.box.0`."""
    if not _VARIABLE.fullmatch(key):
        raise InputError(
            f"{key} cannot differ between worlds. These can: one number of a body's or region's material or size "
            "(such as scene.bodies.NAME.shape.box.0), a skin, a friction, edge.radius, and a blade's thickness or bevel"
        )


def leaves(value: Any, key: str = "scene") -> Iterator[tuple[str, Any]]:
    """Every value in a config, by its dotted key."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, f"{key}.{name}")
    else:
        yield key, value


def set_leaf(config: SceneConfig, key: str, value: float) -> None:
    node: Any = config
    *parents, last = key.split(".")[1:]
    for name in parents:
        node = node[name] if isinstance(node, dict) else getattr(node, name)
    if isinstance(node, list):
        node[int(last)] = value
    else:
        setattr(node, last, value)


def check_variant(variant: SceneConfig, reference: SceneConfig) -> None:
    variant.check()
    for key, _ in sorted(set(leaves(variant)) ^ set(leaves(reference)), key=lambda leaf: leaf[0]):
        require_variable(key)
