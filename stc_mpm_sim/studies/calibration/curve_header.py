"""What a force curve's header says: which columns are the time and the force, and in what units."""

import re
from pathlib import Path

from stc_mpm_sim.errors import InputError

SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "min": 60.0, "minutes": 60.0}
SECONDS |= dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
SECONDS |= dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6) | dict.fromkeys(
    ("ns", "nsec", "nanoseconds"), 1e-9
)
NEWTONS = {"n": 1.0, "newton": 1.0, "newtons": 1.0, "kn": 1e3, "mn": 1e-3, "cn": 1e-2, "dan": 10.0}
NEWTONS |= dict.fromkeys(("g", "gf", "grams"), 0.00980665) | dict.fromkeys(("kg", "kgf"), 9.80665)
NEWTONS |= dict.fromkeys(("lb", "lbs", "lbf"), 4.448222) | dict.fromkeys(("oz", "ozf"), 0.2780139)
OTHER_UNITS = {"v", "mv", "volts", "counts", "raw", "adc", "mm", "cm", "m", "nm", "pa", "kpa", "h"}
# Names, from the surest to the least sure.
TIME_NAMES = [{"time", "zeit", "temps", "tiempo"}, {"timestamp", "stamp", "elapsed"}, {"t"}, set(SECONDS)]
FORCE_NAMES = [{"fz"}, {"force", "f", "load", "kraft", "fuerza"}, set(NEWTONS)]
NAMING_WORDS = {"in", "z", "x", "y", "fx", "fy", "wrench", "normal", "cutting", "knife", "measured"}
_EVERYDAY_WORDS = {"us", "dan", "min", "minutes", "g", "grams", "kg"}  # in a title, more likely not a column's unit
_LIKE_A_UNIT = re.compile(r"milli|micro|mikro|nano|centi|deca|kilo|[mnuμ]sec|minut|hour|pound|ounce|gram").match
_HAS_DIGIT = re.compile(r"\d").search
_ALL_UNITS = {*SECONDS, *NEWTONS, *OTHER_UNITS}
_SPACE_BEFORE_A_NAME = rf"(?i) +(?![ (\[]|(?:in|{'|'.join(_ALL_UNITS)})(?: |$))"
_QUANTITY = re.compile(r"\d\s*[^\W\d_]+")  # such as a load cell's 5 kN, which is no column's unit


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub("(force|load|time)(?!stamp)", r"\1 ", name.lower())))


def _in_columns(cells: list[str], count: int) -> list[str]:
    """A header may have another delimiter than its data, as NumPy's savetxt often gives it, or spaces before units."""
    if len(cells) == 1 or len(cells) > count:
        for delimiter in (r"\s*[;\t|,]\s*", r" +(?![ (\[])", _SPACE_BEFORE_A_NAME):
            parts = re.split(delimiter, " ".join(cells).strip())
            if len(parts) == count and any(_words(part) & set().union(*TIME_NAMES) for part in parts):
                return parts
    return cells


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def column_names(
    path: Path, above: list[list[str]], first: list[str], numeric: list[int], *, spaced: bool
) -> list[str]:
    """The last row that names a time, with any row of units under it. Titles above it are passed over."""
    above = [*above[:-1], *(_in_columns(cells, _filled(first) if spaced else len(first)) for cells in above[-1:])]
    headed = [
        index for index, cells in enumerate(above) if any(_words(cell) & set().union(*TIME_NAMES[:3]) for cell in cells)
    ]
    header: list[list[str]] = []
    for cells in above[headed[-1] if headed else -1 :]:
        if _filled(cells) >= 2 or (header and len(cells) >= 2):  # one column alone may have a unit
            header.append(cells)
    if header and len(header[0]) < len(first) and all(first[len(header[0]) :]):
        if headed:
            raise InputError(f"{path} has more columns than names; with decimal commas, save it with semicolons")
        header = []
    if spaced and any(_filled(cells) != _filled(first) for cells in header):
        raise InputError(f"{path}: the header's words do not match the columns; leave no spaces inside a name")
    names = [" ".join(cells[index] for cells in header if index < len(cells)).strip() for index in range(len(first))]
    for index in numeric:  # some loggers put the unit in a cell after each number
        if (beside := "".join(first[index + 1 : index + 2])).lower() in _ALL_UNITS:
            names[index] += f" {beside}"
    return names


def refuse_stray_units(path: Path, above: list[list[str]], names: list[str], time: int, force: int) -> None:
    """A column that has no unit would be taken as SI, so no line of text may say otherwise."""
    words: set[str] = set()
    for line in map(" ".join, above):
        own = _words(_QUANTITY.sub("", line))
        words |= own if own & {"unit", "units"} else own - _EVERYDAY_WORDS
    words -= _words(" ".join(name for index, name in enumerate(names) if index not in (time, force)))
    for column, units in ((time, SECONDS), (force, NEWTONS)):
        scaled = {word for word in words if units.get(word, 1) != 1}
        if scaled and not _words(names[column]) & units.keys():
            raise InputError(
                f"{path}: which column is in {min(scaled)}? Name each with its unit, separated as the numbers are"
            )


def choose_columns(
    path: Path, names: list[str], first: list[str], numeric: list[int], column: str | None
) -> tuple[int, int]:
    def named(among: list[int], names_by_rank: list[set[str]]) -> list[int]:
        ranks = ([index for index in among if _words(names[index]) & words] for words in names_by_rank)
        return next(filter(None, ranks), [])

    if len(numeric) == 2 and not any(names) and not any(map(_HAS_DIGIT, first[: numeric[0]])):  # such as a clock
        return numeric[0], numeric[1]
    times = named(numeric, TIME_NAMES)
    others = [index for index in numeric if index not in times]
    forces = named(others, FORCE_NAMES)
    if column is not None:
        forces = [index for index in others if names[index].lower().startswith(column.lower())]
    elif len(forces) > 1:
        forces = named(forces, [{"z"}])
    listed = ", ".join(repr(name) for name in names if name) or "no header"
    if len(times) != 1:
        raise InputError(f"{path} needs one column of numbers named time; it has {listed}")
    if len(forces) != 1:
        raise InputError(f"{path}: name the force with --column; it has {listed}")
    return times[0], forces[0]


def unit_of(path: Path, name: str, units: dict[str, float]) -> float:
    """A word in brackets must be a unit that is known. The � is a byte that is not UTF-8, such as an old µ."""
    known = _words(name) & units.keys()
    stated = _words(" ".join(re.findall(r"[(\[]([^)\]]*)", name))) - NAMING_WORDS or _words(name) & OTHER_UNITS
    stated |= set(filter(_LIKE_A_UNIT, _words(name)))
    if len({units[unit] for unit in known}) > 1 or (stated and not known) or "\ufffd" in name:
        raise InputError(f"{path}: the unit of {name!r} is unclear; use one of {', '.join(units)}")
    return units[known.pop()] if known else 1.0
