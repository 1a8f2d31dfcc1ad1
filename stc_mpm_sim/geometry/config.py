"""A shape as a task file gives it."""

from dataclasses import dataclass, fields, make_dataclass
from typing import Any

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.kinds import SHAPE_KINDS
from stc_mpm_sim.geometry.solid import Solid

_AllKeys: Any = make_dataclass("_AllKeys", [], bases=tuple(kind.Keys for kind in reversed(SHAPE_KINDS.values())))


@dataclass
class ShapeConfig(_AllKeys):
    """Exactly one kind of shape. Primitives are centred on their origin, and a cylinder's axis is z."""

    @property
    def kind(self) -> type[Solid]:
        return SHAPE_KINDS[self._given[0]]

    @property
    def _given(self) -> list[str]:
        return [name for name in SHAPE_KINDS if getattr(self, name) is not None]

    def check(self, key: str) -> None:
        if len(given := self._given) != 1:
            raise InputError(
                f"{key} needs exactly one of {', '.join(SHAPE_KINDS)}; it has {' and '.join(given) or 'none'}"
            )
        for name, kind in SHAPE_KINDS.items():
            for field in fields(kind.Keys):
                if name not in given and getattr(self, field.name) != field.default:
                    raise InputError(
                        f"{key}.{field.name} applies to a {name} only; change the {given[0]}'s sizes or its "
                        "orientation instead"
                    )
        self.kind.check(self, key)
