"""Read a force curve from a logger's text file or a ROS bag. What the file leaves unclear, the user is asked to say."""

import unicodedata
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from stc_mpm_sim.core.errors import InputError, require_choice, require_file, require_positive
from stc_mpm_sim.studies.calibration.bags import is_bag, read_wrenches
from stc_mpm_sim.studies.calibration.log_table import MIN_ROWS, PLAIN_NUMBERS, LogTable, read_table
from stc_mpm_sim.studies.calibration.quantities import (
    FORCE,
    TIME,
    Quantity,
    columns_named,
    doubts_about_si,
    named_unit,
    names_a_quantity,
    words,
)

MAX_FILE_BYTES = 50e6
COUNTS_OVER = 1e5  # N; a larger force is surely in a sensor's counts


@dataclass(frozen=True)
class Curve:
    time: np.ndarray  # s, rising
    force: np.ndarray  # N

    def without_last(self, seconds: float) -> "Curve":
        kept = self.time <= self.time[-1] - seconds
        if kept.sum() < MIN_ROWS:
            raise InputError(f"dropping {seconds:g} s leaves under {MIN_ROWS} rows of the curve")
        return Curve(self.time[kept], self.force[kept])


@dataclass(frozen=True)
class LogFormat:
    """What the user says of a log, in place of what the file does. Each is an option of `stc-mpm calibrate`."""

    column: str | None = None  # of the force: its name, the start of that, or its number from 1
    time_column: str | None = None  # likewise; or two as SECONDS+NANOSECONDS
    rate: float | None = None  # Hz, in place of a time column
    time_unit: str | None = None
    force_unit: str | None = None
    counts_per_unit: float | None = None
    topic: str | None = None  # of a bag

    def check(self, *, bag: bool) -> None:
        for option, value in (("--rate", self.rate), ("--counts-per-unit", self.counts_per_unit)):
            if value is not None:
                require_positive(option, value)
        if (bag or self.rate) and (self.time_column or self.time_unit):
            raise InputError(f"--time-column and --time-unit do not go with {'a bag' if bag else '--rate'}")
        if self.topic and not bag:
            raise InputError("--topic goes with a ROS bag: its folder, or a file that ends in .mcap, .db3 or .bag")


def read_curve(path: Path, given: LogFormat | None = None) -> Curve:
    """In seconds from its first sample, and in newtons."""
    given = given or LogFormat()
    given.check(bag=is_bag(path))
    time, force = _read_bag(path, given) if is_bag(path) else _read_text(path, given)
    force = force / (given.counts_per_unit or 1)
    if (peak := np.abs(force).max()) > COUNTS_OVER:
        raise InputError(f"{path} would reach {peak:.3g} N; if its numbers are counts, give --counts-per-unit")
    times, sample = np.unique(time, return_inverse=True)  # a coarse clock repeats its stamps
    if len(times) < MIN_ROWS or (len(times) < len(time) / 2 and np.median(np.diff(times)) >= 1):
        raise InputError(
            f"{path} has only {len(times)} different times in {len(time)} samples; it needs {MIN_ROWS}, and a clock "
            "finer than a second. Give the samples per second with --rate"
        )
    return Curve(times - times[0], np.bincount(sample, force) / np.bincount(sample))


def _read_bag(path: Path, given: LogFormat) -> tuple[np.ndarray, np.ndarray]:
    axes, column = ["fx", "fy", "fz"], (given.column or "fz").lower()
    require_choice("a bag's --column", column, axes)
    topic, time, forces = read_wrenches(path, given.topic)
    force = forces[:, axes.index(column)] * _given_unit(FORCE, given.force_unit or "N")
    if given.rate:
        time = np.arange(len(time)) / given.rate
    if not np.isfinite(force).all():
        raise InputError(f"{path}: the force on {topic} is not finite at {time[~np.isfinite(force)][0]:g} s")
    if (np.diff(time) < 0).any():
        raise InputError(f"{path}: the stamps on {topic} run backwards; record one cut, or give --rate")
    return time, force


def _read_text(path: Path, given: LogFormat) -> tuple[np.ndarray, np.ndarray]:
    require_file(path, MAX_FILE_BYTES, "keep only the cut")
    table = read_table(path)
    if "tool" in table.names and len({tuple(row[table.names.index("tool") :][:1]) for row in table.rows.values()}) > 1:
        raise InputError(f"{path} has rows of several tools; keep those of one")
    clock, column = _choose_columns(table, given)
    force = table.numbers(column)
    time = np.arange(len(force)) / given.rate if given.rate else table.numbers(clock[0])
    if len(clock) == 2:
        time = time - time[0] + 1e-9 * table.numbers(clock[1])
    if (falls := np.flatnonzero(np.diff(time) < 0)).size:
        raise InputError(f"{path}, line {list(table.rows)[falls[0] + 1]}: time runs backwards; keep one cut, in order")

    doubts: list[str] = []  # gathered, so that one message asks for all that is missing
    seconds = _unit(table, TIME, clock[0], time, given.time_unit, doubts) if len(clock) == 1 else 1.0
    newtons = _unit(table, FORCE, column, force / (given.counts_per_unit or 1), given.force_unit, doubts)
    counted = [text for text in (table.names[column], *table.notes) if "counts" in words(text)]
    if counted and not doubts and not given.counts_per_unit:
        doubts.append(f"it says {_quoted(counted)}; give --counts-per-unit, which is 1 if the force is not in counts")
    if doubts:
        raise InputError(f"{path}: {'. And '.join(doubts)}")
    return (time - time[0]) * seconds, force * newtons


def _choose_columns(table: LogTable, given: LogFormat) -> tuple[list[int], int]:
    """The columns of the time, which are none for a rate and two for seconds and nanoseconds; and that of the force."""
    names, first = table.names, next(iter(table.rows.values()))

    def picked(option: str) -> list[int]:
        if option.strip().isdecimal():
            return [index for index in table.numeric if index + 1 == int(option)]
        own, start = {index: names[index].lower() for index in table.numeric}, option.strip().lstrip("#%").lower()
        return [index for index in own if own[index] == start] or [i for i in own if own[i].startswith(start)]

    times = columns_named(TIME, {index: names[index] for index in table.numeric})
    clock = [picked(own) for own in given.time_column.split("+", 1)] if given.time_column else [times]
    others = [index for index in table.numeric if index not in times + clock[0] + clock[-1]]
    forces = columns_named(FORCE, {index: names[index] for index in others})
    if given.column is not None:
        forces = picked(given.column)
    elif len(forces) > 1:
        forces = [index for index in forces if "z" in words(names[index])]
    # With no header, time comes first, unless a cell before it may be a clock.
    bare = not (table.has_header or times or any(map(str.isdigit, "".join(first[: table.numeric[0]]))))
    if bare and len(table.numeric) == 2 - bool(given.rate) and not given.time_column:
        clock = [[index for index in table.numeric if index not in (forces or table.numeric[-1:])]]
        forces = forces if given.column else table.numeric[-1:]

    missing = []
    if not given.rate and any(len(own) != 1 for own in clock):
        missing.append(
            "name the time with --time-column (a ROS stamp's seconds and nanoseconds as 1+2), or give the samples "
            "per second with --rate"
        )
    if len(forces) != 1 or (not given.rate and forces in clock):
        missing.append("name the force with --column")
    if missing:
        raise InputError(f"{table.path}: {'; and '.join(missing)}. {_describe_columns(table)}")
    return [] if given.rate else [own[0] for own in clock], forces[0]


def _describe_columns(table: LogTable) -> str:
    """Each by its number, name and last cell."""
    columns = list(zip_longest(table.names, next(reversed(table.rows.values())), fillvalue=""))
    text = "Its columns of numbers are " + ", ".join(
        f"{index + 1} ({' = '.join(filter(None, columns[index])).strip()})" for index in table.numeric
    )
    for index, (name, cell) in enumerate(columns):
        if index not in table.numeric and names_a_quantity(name):
            text += f". {name} holds {cell[:40]!r}, and a column is read only if it holds {PLAIN_NUMBERS}"
    return text


def _unit(
    table: LogTable, quantity: Quantity, column: int, values: np.ndarray, given: str | None, doubts: list[str]
) -> float:
    """Its size in SI. A column that states none is in SI only if nothing in the file suggests another."""
    name = table.names[column]
    if size := _given_unit(quantity, given) if given else named_unit(quantity, name):
        return size
    texts, span = doubts_about_si(quantity, name, table.notes), np.ptp(values)
    if texts or span > quantity.plausible:
        cause = f"the file says {_quoted(texts)}" if texts else f"its numbers span {span:.3g}"
        remedy = "s, ms, us, ns or min" if quantity is TIME else "N, kN, mN, g, kg, lbf or oz"
        remedy += ", with --counts-per-unit if the numbers are counts or volts" * (quantity is FORCE)
        doubts.append(f"the unit of {quantity.name} is unclear, since {cause}; give --{quantity.name}-unit {remedy}")
    return 1.0


def _quoted(texts: list[str]) -> str:
    return " and ".join(repr(" ".join(text.split())[:120]) for text in texts[:8])


def _given_unit(quantity: Quantity, unit: str) -> float:
    spelled = unicodedata.normalize("NFKC", unit).lower()
    require_choice(f"--{quantity.name}-unit", spelled, quantity.units)
    return quantity.units[spelled]
