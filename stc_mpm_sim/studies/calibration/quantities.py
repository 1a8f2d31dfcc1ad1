"""What a force log's words mean: which column is the time or the force, and in what unit."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    name: str
    names: list[set[str]]  # words in its column's name, from the surest to the least sure
    units: dict[str, float]  # in lower case, with their sizes in SI
    plausible: float  # with no stated unit, numbers that span more are not taken as SI


def _spelled(sizes: dict[str, float]) -> dict[str, float]:
    return {spelling: size for spellings, size in sizes.items() for spelling in spellings.split()}


TIME = Quantity(
    "time",
    [{"time", "zeit", "temps", "tiempo"}, {"timestamp", "stamp", "elapsed"}, {"t"}],
    _spelled({"s sec secs seconds": 1, "ms msec millis milliseconds": 1e-3, "us μs usec micros microseconds": 1e-6})
    | _spelled({"ns nsec nanosec nanoseconds": 1e-9, "min minutes": 60}),
    plausible=100,  # longer than a cut in seconds, and shorter than one in milliseconds
)
FORCE = Quantity(
    "force",
    [{"fz"}, {"force", "f", "load", "kraft", "fuerza"}],
    _spelled({"n newton newtons": 1, "kn": 1e3, "mn": 1e-3, "cn": 1e-2, "dan": 10, "g gf grams": 0.00980665})
    | _spelled({"kg kgf": 9.80665, "lb lbs lbf": 4.448222, "oz ozf": 0.2780139}),
    plausible=1e3,
)
_OTHER_UNITS = {"v", "mv", "volts", "counts", "raw", "adc", "mm", "cm", "m", "nm", "pa", "kpa", "h"}
UNITS = {*TIME.units, *FORCE.units, *_OTHER_UNITS}

_QUANTITY_NAMES = set().union(*TIME.names, *FORCE.names)
# Words that are known to say nothing of a unit.
_PLAIN = _QUANTITY_NAMES | {"in", "over", "vs", "x", "y", "z", "fx", "fy", "normal", "cutting", "knife", "measured"}
_PLAIN |= {"total", "header", "field"}
_SCALED = re.compile(r"milli|micro|mikro|nano|centi|deca|kilo|mega|(?<![a-z])[x×*/] ?\d|\d ?[x×*^]|\de-?\d")


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\ufffd", re.sub("(force|load|time)(?!stamp)", r"\1 ", text.lower())))


def names_a_quantity(text: str) -> bool:
    return bool(words(text) & _QUANTITY_NAMES)


def columns_named(quantity: Quantity, names: dict[int, str]) -> list[int]:
    """Those with its surest name, or else its unit. One letter among other words, as in F/T Sequence, is too little."""
    for rank in (*quantity.names, set(quantity.units)):
        found = []
        for column, name in names.items():
            clear = named_unit(quantity, name) or words(name) <= _PLAIN
            if any(len(word) > 1 or clear for word in words(name) & rank):
                found.append(column)
        if found:
            return found
    return []


def named_unit(quantity: Quantity, name: str) -> float | None:
    """The size in SI of the unit in a column's name, if it has one and nothing else in it can change that."""
    brackets = [own.strip().lower().removeprefix("in ") for own in re.findall(r"[(\[]([^)\]]*)", name)]
    stated = {own for own in brackets if own in quantity.units}
    if not stated and not any(words(own) - _PLAIN or re.search(r"\d", own) for own in brackets):
        stated = words(name) & UNITS if "\ufffd" not in name else set()
    sizes = {quantity.units.get(unit) for unit in stated}
    unspelled = re.sub(r"[^\W\d_]+", lambda word: "" if word[0] in quantity.units else word[0], name.lower())
    return sizes.pop() if len(sizes) == 1 and not _SCALED.search(unspelled) else None


def doubts_about_si(quantity: Quantity, name: str, notes: list[str]) -> list[str]:
    """The texts that may give another unit than SI to a column that states none: any that is not wholly understood."""
    # A ROS topic's name may hold any words, and a wrench is in SI.
    if words(re.sub(r"^[\w/.]*\bwrench[/.]", "", name)) - _PLAIN or _SCALED.search(name.lower()):
        return [name]
    other = FORCE if quantity is TIME else TIME
    harmless = _PLAIN | {"mm", *other.units} | {unit for unit, size in quantity.units.items() if size == 1}
    return [note for note in notes if words(note) - harmless or (words(note) and re.search(r"\d", note))]
