"""Types for the fields of config dataclasses, which pydantic enforces and writes into the JSON Schema.

    friction: Friction = 0.2
    density: Annotated[float, within(10, 1e5, "kg/m³")] | None = None
    solver: Annotated[str, OneOf(SOLVERS)] = "multigrid"
    box: Annotated[list[Size], numbers(3)] | None = None

A rule of your own is an `AfterValidator` that raises a ValueError, whose text follows the key in the message. A
dataclass needs a `check` method only for relations between its keys.
"""

import math
import reprlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from annotated_types import BaseMetadata, Ge, GroupedMetadata, Gt, Le, Lt, MaxLen, MinLen
from pydantic import AfterValidator, GetCoreSchemaHandler, GetJsonSchemaHandler, ValidationError, WrapValidator
from pydantic_core import CoreSchema, core_schema

from stc_mpm_sim.core.errors import FULL_TURN, require_choice, require_orientation

_BROKEN_LIMITS = {"greater_than", "greater_than_equal", "less_than", "less_than_equal", "too_short", "too_long"}


@dataclass(frozen=True, eq=False)
class _Limits(GroupedMetadata):
    """pydantic's own limits, with one message for all of them. pydantic's would name only the one that is broken."""

    limits: tuple[BaseMetadata, ...]
    complaint: Callable[[Any], str]

    def __iter__(self) -> Iterator[object]:
        yield from self.limits
        yield WrapValidator(self._validate)

    def _validate(self, value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            if (first := error.errors()[0])["type"] in _BROKEN_LIMITS and not first["loc"]:
                raise ValueError(self.complaint(first["input"])) from error
            raise


def within(low: float, high: float, unit: str = "") -> _Limits:
    """A number from `low` to `high`, with both ends. An int's limits must be ints."""
    lead = f"({unit}) " * bool(unit)
    return _Limits((Ge(low), Le(high)), lambda value: f"{lead}must be from {low:g} to {high:g}, not {value}")


def between(low: float, high: float, remedy: str = "") -> _Limits:
    """A number from `low` to `high`, with neither end."""
    rule = f"above {low:g} and " + (f"below {high:g}" if high < math.inf else "finite")
    tail = f"; {remedy}" * bool(remedy)
    return _Limits((Gt(low), Lt(high)), lambda value: f"must be {rule}, not {value}{tail}")


def radians(low: float = -FULL_TURN, high: float = FULL_TURN) -> _Limits:
    """An angle. One that is out of range was most likely given in degrees."""

    def complaint(value: float) -> str:
        hint = f"; {value:g}° is {math.radians(value):.5g}" * (low <= math.radians(value) <= high)
        return f"(radians) must be from {low:g} to {high:g}, not {value:g}{hint}"

    return _Limits((Ge(low), Le(high)), complaint)


def numbers(fewest: int, most: int | None = None) -> _Limits:
    """A list of that many numbers, or of up to `most`."""
    most = most or fewest
    count = str(most) if most == fewest else f"{fewest} {'or' if most == fewest + 1 else 'to'} {most}"

    def complaint(values: list[float]) -> str:
        hint = "; a decimal mark is a point" * (len(values) > most)
        return f"must be a list of {count} numbers, not {reprlib.repr(values)}{hint}"

    return _Limits((MinLen(fewest), MaxLen(most)), complaint)


@dataclass(frozen=True, eq=False)
class OneOf:
    """One of `choices`. Unlike a Literal, they may be a registry that grows."""

    choices: Iterable[Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(
            partial(_passing, partial(require_choice, choices=self.choices)), handler(source)
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | {"enum": list(self.choices)}


def _passing(require: Callable[[str, Any], None], value: Any) -> Any:
    require("", value)
    return value


Positive = Annotated[float, between(0, math.inf)]
Fraction = Annotated[float, within(0, 1)]
Friction = Annotated[float, within(0, 100)]
Size = Annotated[float, within(1e-6, 10, "m")]
Coordinate = Annotated[float, within(-1e4, 1e4)]
Vector = Annotated[list[Coordinate], numbers(3)]
Orientation = Annotated[Vector, AfterValidator(partial(_passing, require_orientation))]  # roll, pitch and yaw
