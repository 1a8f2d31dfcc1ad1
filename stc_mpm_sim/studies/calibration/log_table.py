"""Split a logger's text file into its notes, its columns' names and its rows.

`csv` splits the rows. The separator is the one that gives most numbers, since `csv.Sniffer` counts characters, and so
takes a decimal comma or a note's semicolon for it. pandas cannot find the names among titles and rows of units.
"""

import csv
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.studies.calibration.quantities import UNITS, names_a_quantity, words

MIN_ROWS = 10
_SEPARATORS = ";\t|, "
PLAIN_NUMBERS = "plain numbers, as -1234.5, with no thousands separators; units go in the header"
_is_number = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE).fullmatch
# A header need not have its rows' delimiter, as with NumPy's savetxt, and a space before a unit parts no columns.
_HEADER_BREAKS = (r"\s*[;\t|,]\s*", r" +(?![ (\[])", rf"(?i) +(?![ (\[]|(?:in|{'|'.join(UNITS)})(?: |$))")


@dataclass(frozen=True)
class LogTable:
    path: Path
    has_header: bool
    notes: list[str]  # any other text that may give a unit: titles, settings after the names, and units in the rows
    names: list[str]  # of the columns, each with any unit that is under it or beside its numbers; "" if it has none
    numeric: list[int]  # the columns that hold numbers
    rows: dict[int, list[str]]  # by line number

    def numbers(self, column: int) -> np.ndarray:
        """A decimal mark is a point or a comma. A column that may have thousands separators is refused."""
        cells = {line: "".join(row[column : column + 1]) for line, row in self.rows.items()}
        for line, cell in cells.items():
            if not _is_number(cell) or not np.isfinite(float(cell.replace(",", "."))):
                found = f"{cell or self.rows[line]!r:.80}"
                raise InputError(f"{self.path}, line {line}: {found} is not a number; correct or delete the row")
        marked = {line: cell for line, cell in cells.items() if "." in cell or "," in cell}
        if len({"." in cell for cell in marked.values()}) > 1:
            raise InputError(f"{self.path}: both . and , appear in numbers; remove the thousands separators")
        # Among whole numbers such as 998, a 1,005 or a 1.005 is more likely a thousand than a one.
        grouped = marked and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked.values())
        if grouped and any(re.fullmatch(r"[-+]?[1-9]\d\d", cell) for cell in cells.values()):
            line = min(marked)
            raise InputError(f"{self.path}, line {line}: {marked[line]} is unclear; remove any thousands separators")
        return np.array([float(cell.replace(",", ".")) for cell in cells.values()])


def read_table(path: Path) -> LogTable:
    lines = _lines(path)
    delimiter = max(_SEPARATORS, key=lambda own: sum(_share_of_numbers(line, own) for line in _late(lines)))
    rows = _rows(path, lines, delimiter)
    numeric = list(mode([_numeric(cells) for cells in _late(rows)] or [()]))
    complete = [line for line, cells in rows.items() if numeric and set(numeric) <= set(_numeric(cells))]
    if len(complete) < MIN_ROWS:
        raise InputError(f"{path} needs at least {MIN_ROWS} rows of {PLAIN_NUMBERS}")

    # Any text before the tenth row may be the header, so a table of results may precede it.
    typical = rows[complete[MIN_ROWS - 1]]
    texts = {
        line: _as_header(cells, lines[line], len(typical), delimiter)
        for line, cells in rows.items()
        if line < complete[MIN_ROWS - 1] and not set(numeric) & set(_numeric(cells))
    }
    wide = {line: cells for line, cells in texts.items() if len(cells) > max(numeric)}
    header = _header_line(wide, len(numeric))
    if not header and any(len(cells) > 1 and any(map(names_a_quantity, cells)) for cells in texts.values()):
        raise InputError(f"{path} has more columns than names; with decimal commas, save it with semicolons")
    start = min(  # a damaged first row counts, so that it is reported
        line
        for line, cells in rows.items()
        if line > header and (line in complete[: 2 * MIN_ROWS] or (len(cells) == len(typical) and line not in texts))
    )
    heading = {line: cells for line, cells in wide.items() if header and header <= line < start}
    names = _column_names(list(heading.values()), typical, numeric)
    body = {line: cells for line, cells in rows.items() if line >= start}

    unit_rows = [line for line, cells in heading.items() if all(len(words(cell)) <= 1 for cell in cells)]
    titles = [lines[line] for line in rows if line < start and line not in (header, *unit_rows)]
    settings = filter(None, heading.get(header, [])[len(typical) :])
    notes = [*titles, *settings, *_units_in_rows(names, numeric, body)]
    return LogTable(path, bool(header), notes, names, numeric, body)


def _lines(path: Path) -> dict[int, str]:
    """The lines that are not empty, by their numbers, without the marks that make a header a comment."""
    text = unicodedata.normalize("NFKC", path.read_text("utf-8-sig", "replace")).replace("−", "-")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    return {number: own for number, line in enumerate(text.splitlines(), 1) if (own := line.lstrip("#% ").rstrip(" "))}


def _late(lines: dict[int, Any]) -> list[Any]:
    """A sample of lines or rows from the file's second half, which is past any titles."""
    return list(lines.values())[len(lines) // 2 :][-200:]


def _header_line(texts: dict[int, list[str]], columns_of_numbers: int) -> int:
    """The last line to name a time or a force, or else to have names at all. It is 0 if there is none."""
    named = [line for line, cells in texts.items() if sum(map(bool, cells)) > 1 or columns_of_numbers == 1]
    return max([line for line in named if any(map(names_a_quantity, texts[line]))] or named, default=0)


def _column_names(heading: list[list[str]], typical: list[str], numeric: list[int]) -> list[str]:
    """Each column's name, with any unit that is under it, or in a cell after its number in the `typical` row."""
    names = [" ".join("".join(cells[i : i + 1]) for cells in heading).strip() for i in range(len(typical))]
    for column in set(numeric) - {len(names) - 1}:
        beside, label = typical[column + 1], names[column + 1].lower()
        unexplained = not label and column + 1 not in numeric and len(numeric) <= 2
        if beside and (beside.lower() in UNITS or label in ("unit", "units") or unexplained):
            names[column] += f" ({beside})"
    return names


def _units_in_rows(names: list[str], numeric: list[int], rows: dict[int, list[str]]) -> list[str]:
    """The different cells of a column of units, and those of any other column of text that name a unit."""
    found = []
    for column in sorted(set(range(len(names))) - set(numeric)):
        cells = dict.fromkeys(row[column] for row in rows.values() if column < len(row))
        of_units = words(names[column]) & {"unit", "units"}
        found += [cell for cell in cells if of_units or words(cell) & UNITS]
    return found


def _rows(path: Path, lines: dict[int, str], delimiter: str) -> dict[int, list[str]]:
    """The cells of each row that is not empty, by the line on which it starts."""
    reader, numbers = csv.reader(lines.values(), delimiter=delimiter, skipinitialspace=True), list(lines)
    rows, start = {}, 0
    with suppress(csv.Error):  # a cell of over 128 kB
        for cells in reader:
            if reader.line_num - start >= MIN_ROWS:  # a note may break over a few lines
                break
            rows[numbers[start]], start = [cell.strip() for cell in cells], reader.line_num
    if start < len(numbers):
        raise InputError(f"{path}, line {numbers[start]}: a cell does not end; close its quotes, or delete the line")
    return {line: cells for line, cells in rows.items() if any(cells)}


def _numeric(cells: list[str]) -> tuple[int, ...]:
    return tuple(index for index, cell in enumerate(cells) if _is_number(cell))


def _share_of_numbers(line: str, delimiter: str) -> float:
    """About the share of its cells that are numbers. A lone one counts for little: 0,5 is more likely a row of two."""
    cells = [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))]
    numbers = len(_numeric(cells))
    return -1 if delimiter == " " and numbers < 2 else (numbers - 0.9) / len(cells)


def _as_header(cells: list[str], line: str, columns: int, delimiter: str) -> list[str]:
    """A line of text as one name for each column. One that does not divide so is a single cell."""
    if len(cells) == columns or (len(cells) > 1 and delimiter != " "):
        return cells
    splits = (re.split(pattern, line.strip()) for pattern in _HEADER_BREAKS)
    return next((own for own in splits if len(own) == columns and any(map(names_a_quantity, own))), [line])
