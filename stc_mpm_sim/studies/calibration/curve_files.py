"""Read a force curve from CSV, as a sensor's logger or a spreadsheet writes it."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stc_mpm_sim.errors import InputError, require_file
from stc_mpm_sim.studies.calibration.curve_header import (
    NEWTONS,
    SECONDS,
    choose_columns,
    column_names,
    refuse_stray_units,
    unit_of,
)

MAX_FILE_BYTES = 50e6
MIN_ROWS = 10
SAMPLED_ROWS = 1000  # from all over the file, which show its delimiter and its columns of numbers
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_TWO_NUMBERS = re.compile(r"[-+]?\d+( +[-+]?\d+)+")


@dataclass(frozen=True)
class Curve:
    time: np.ndarray  # s, rising
    force: np.ndarray  # N

    def without_last(self, seconds: float) -> "Curve":
        kept = self.time <= self.time[-1] - seconds
        if kept.sum() < MIN_ROWS:
            raise InputError(f"dropping {seconds:g} s leaves under {MIN_ROWS} rows of the curve")
        return Curve(self.time[kept], self.force[kept])


def read_curve(path: Path, column: str | None = None) -> Curve:
    """`column` names the force where there are several. Units come from the header, and are SI if it has none."""
    require_file(path, MAX_FILE_BYTES, "keep only the cut")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    rows, numeric, delimiter = _split(path, text)
    start = next(index for index, (_, cells) in enumerate(rows) if set(numeric) <= set(_numeric_columns(cells)))
    first = rows[start][1]
    while start and _is_damaged_data(rows[start - 1][1], first):  # so that it is reported, and not read as a title
        start -= 1
    above = [cells for _, cells in rows[:start]]
    names = column_names(path, above, first, numeric, spaced=delimiter == " ")
    time, force = choose_columns(path, names, first, numeric, column)
    refuse_stray_units(path, above, names, time, force)
    if "tool" in names and len({tuple(cells[names.index("tool") :][:1]) for _, cells in rows[start:]}) > 1:
        raise InputError(f"{path} has rows of several tools; keep those of one")
    values = _numbers(path, rows[start:], (time, force))
    if (falls := np.flatnonzero(np.diff(values[:, 0]) < 0)).size:
        raise InputError(f"{path}, line {rows[start + falls[0] + 1][0]}: time runs backwards; keep one cut, in order")
    times, sample = np.unique(values[:, 0], return_inverse=True)  # a coarse clock repeats its stamps
    if len(times) < MIN_ROWS:
        raise InputError(f"{path} has under {MIN_ROWS} different times")
    forces = np.bincount(sample, values[:, 1]) / np.bincount(sample)
    seconds, newtons = unit_of(path, names[time], SECONDS), unit_of(path, names[force], NEWTONS)
    return Curve((times - times[0]) * seconds, forces * newtons)


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _numeric_columns(cells: list[str]) -> tuple[int, ...]:
    return tuple(index for index, cell in enumerate(cells) if _is_number(cell))


def _is_damaged_data(cells: list[str], sound: list[str]) -> bool:
    return len(cells) == len(sound) and any(map(_is_number, cells))


def _split(path: Path, text: str) -> tuple[list[tuple[int, list[str]]], list[int], str]:
    """(line number, cells) of the rows that are not empty, the columns that mostly hold numbers, and the delimiter."""
    lines = [line.lstrip("#% ") for line in unicodedata.normalize("NFKC", text).replace("−", "-").splitlines()]
    filled = list(filter(None, lines))
    for delimiter in ";\t|, ":  # a comma is late, since it can be a decimal mark
        try:
            sample = _rows(filled[:: len(filled) // SAMPLED_ROWS + 1], delimiter)
            if delimiter == "," and sum(any(map(_TWO_NUMBERS.fullmatch, cells)) for _, cells in sample) >= MIN_ROWS:
                continue  # 0,01 1,50 has decimal commas, and a space between its columns
            forms = Counter(columns for _, cells in sample if len(columns := _numeric_columns(cells)) >= 2)
            if forms.total() >= MIN_ROWS:
                rows, numeric = _rows(lines, delimiter), forms.most_common(1)[0][0]
                if any(_numeric_columns(cells) == numeric for _, cells in rows):  # a stray quote can swallow them
                    return rows, list(numeric), delimiter
        except csv.Error:
            continue
    raise InputError(
        f"{path} needs at least {MIN_ROWS} rows with a time and a force, each a plain number; units go in the header"
    )


def _rows(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _numbers(path: Path, rows: list[tuple[int, list[str]]], columns: tuple[int, int]) -> np.ndarray:
    values, marks = [], set()
    for line, cells in rows:
        pair = [cells[column] if column < len(cells) else "" for column in columns]
        if not all(map(_is_number, pair)) or not np.isfinite(row := [float(c.replace(",", ".")) for c in pair]).all():
            raise InputError(f"{path}, line {line}: {pair} is not a time and a force; correct or delete the row")
        marks |= set("".join(pair)) & set(".,")
        if len(marks) > 1:
            raise InputError(f"{path}, line {line}: both . and , appear in numbers; remove the thousands separators")
        values.append(row)
    for column in columns:
        _refuse_thousands(path, [(line, cells[column]) for line, cells in rows])
    return np.array(values)


def _refuse_thousands(path: Path, cells: list[tuple[int, str]]) -> None:
    """In a column of whole numbers such as 998, a 1,005 or a 1.005 is more likely a thousand than a one."""
    marked = [(line, cell) for line, cell in cells if "." in cell or "," in cell]
    grouped = marked and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for _, cell in marked)
    if grouped and any(re.fullmatch(r"[-+]?[1-9]\d\d", cell) for _, cell in cells):
        raise InputError(f"{path}, line {marked[0][0]}: {marked[0][1]} is unclear; remove any thousands separators")
