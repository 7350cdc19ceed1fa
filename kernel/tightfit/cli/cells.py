"""The cells of a text table: what separates them, and how numbers are spelled in them."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

SPACE = " "  # as a delimiter: any run of spaces and tabs

SPREADSHEET_ERROR = r"#(?:N/A|NV|DIV/0!|NAME\?|[A-Z]+!)"
_MISSING = re.compile(
    rf"|[-+]?nan|n/?a|null|none|err(?:or)?|over(?:flow|load)|-+|[–—?]|{SPREADSHEET_ERROR}", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,'’\s]\d+)*[.,]?|[.,]\d+)(?:[ed][-+−]?\d+)?|inf|infinity)", re.I)
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\1\d{3})*(?!\d|\1)")
_RESPELL = {  # for `float`: a typeset minus, Fortran's exponents, and ? for what must not pass
    mark: str.maketrans("−dD_.,", "-ee?" + marks) for mark, marks in [(".", ".?"), (",", "?."), (None, "??")]
}


def split(line: str, delimiter: str) -> list[str]:
    """The cells of one line. A quote never reaches into the next line, where it could swallow a row."""
    if '"' not in line:
        return line.split(None if delimiter == SPACE else delimiter)
    if delimiter == SPACE:
        line = " ".join(line.split())
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a cell too long to be a number or a name
        return [line]


def all_numbers(lines: list[str], delimiter: str, count: int) -> np.ndarray | None:
    """The rows as numbers, if each has `count` finite ones in Python's spelling and nothing else."""
    with suppress(ValueError):
        grid = np.loadtxt(lines, delimiter=None if delimiter == SPACE else delimiter, comments=None, ndmin=2)
        if grid.shape == (len(lines), count) and np.isfinite(grid).all():
            return grid
    return None


def is_number(cell: str) -> bool:
    """Whether the cell is a number in some country's spelling."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell.strip()) is not None


def number_columns(row: Sequence[str]) -> frozenset[int]:
    return frozenset(index for index, cell in enumerate(row) if is_number(cell))


def to_number(cell: str, decimal: str | None, grouped: bool = False) -> float:
    """The cell's value, or NaN. `grouped` allows a separator between thousands."""
    if grouped and (groups := _GROUPED.match(cell)) and groups[1] != decimal:
        cell = groups[0].replace(groups[1], "") + cell[groups.end() :]
    try:
        return float(cell.translate(_RESPELL[decimal]))
    except ValueError:
        return math.nan


def guess_delimiter(lines: list[str], decimal: str | None) -> str:
    """The first delimiter that splits most of the lines, trying first those that are rare within a cell."""

    def most(rows: Iterable[bool]) -> bool:
        return 2 * sum(rows) > len(lines)

    def splits(delimiter: str) -> bool:
        return most(sum(bool(cell.strip()) for cell in split(line, delimiter)) > 1 for line in lines)

    words = [split(line, SPACE) for line in lines]
    spaced = [len(row) > 1 and all(is_number(word) and word[-1] != "," for word in row) for row in words]
    uneven_tabs = len({line.count("\t") for line in lines}) > 1
    if uneven_tabs and all(spaced) and len(set(map(len, words))) == 1:
        return SPACE  # tabs that only align
    for delimiter in ";|\t":
        padding = delimiter == "\t" and most(bool(re.search(r",\s*\t", line)) for line in lines)
        if splits(delimiter) and not padding:
            return delimiter
    commas = most(len(split(line, ",")) > 1 for line in lines)
    return "," if commas and decimal != "," and not most(spaced) else SPACE


def guess_decimal(numbers: list[str], delimiter: str) -> str | None:
    """The decimal mark, or None if each mark could as well separate thousands, as in 1,234."""
    marked = [(marks[-1], number.strip()) for number in numbers if (marks := re.findall("[.,]", number))]
    certain = [mark for mark, number in marked if not _GROUPED.fullmatch(number)]
    if certain:
        return max(".,", key=certain.count)
    # Points group thousands only where commas are decimal, which is where semicolons part the cells.
    return None if any(mark == "," or delimiter == ";" for mark, _ in marked) else "."
