"""The two ways a command can fail, and the checks that raise the first."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

FULL_TURN = 6.3  # rad: 2π, however a user rounds it


class InputError(ValueError):
    """The user's input cannot be run. The message names the key or file and the remedy."""

    exit_code = 2


class SimulationError(RuntimeError):
    """A result cannot be trusted: a world stopped, or a validation case missed."""

    exit_code = 1


def require_positive(key: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise InputError(f"{key} must be a finite number above zero, not {value}")


def require_within(key: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{key} must be from {low:g} to {high:g}, not {value}")


def require_vector(key: str, values: object, *lengths: int, limit: float = 1e4) -> None:
    numbers = values if isinstance(values, list | tuple) else ()
    if len(numbers) not in lengths or not all(isinstance(v, int | float) and abs(v) <= limit for v in numbers):
        counts = " or ".join(map(str, lengths))
        hint = "; a decimal mark is a point" * (len(numbers) > max(lengths))
        raise InputError(f"{key} must be a list of {counts} numbers within ±{limit:g}, not {values}{hint}")


def require_angle(key: str, value: float, low: float = -FULL_TURN, high: float = FULL_TURN) -> None:
    """An angle beyond its range was most likely given in degrees."""
    if not low <= value <= high:
        hint = f"; {value:g}° is {math.radians(value):.5g}" * (low <= math.radians(value) <= high)
        raise InputError(f"{key} (radians) must be from {low:g} to {high:g}, not {value:g}{hint}")


def require_orientation(key: str, angles: Any, *, turning: Sequence[bool] = (False, False, False)) -> None:
    """Roll, pitch and yaw. Only an angle that is `turning` along a path may pass a full turn."""
    require_vector(key, angles, 3)
    if any(abs(angle) > FULL_TURN and not turns for angle, turns in zip(angles, turning, strict=True)):
        given, radians = (", ".join(f"{angle:.5g}" for angle in own) for own in (angles, map(math.radians, angles)))
        raise InputError(
            f"{key} is [{given}], which is over a full turn, since angles are in radians; "
            f"for that many degrees, write [{radians}]"
        )


def require_choice(key: str, value: object, choices: Iterable[object]) -> None:
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{key} is {value!r}; choose from: {', '.join(map(str, choices)) or 'nothing'}")


def require_file(path: Path, most_bytes: float, too_large: str) -> None:
    """`too_large` is the remedy for that."""
    if not os.path.isfile(path):  # Path.is_file raises on a name that is too long, or in a folder that is closed
        raise InputError(f"there is no file at {path}; check its name, or give its full path")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} cannot be read; check its permissions")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path} is over {most_bytes / 1e6:.0f} MB; {too_large}")
