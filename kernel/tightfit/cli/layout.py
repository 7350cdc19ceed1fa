"""Where a file's data lie among its titles, headers, comments and footers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse, pairwise, takewhile

import numpy as np

from .cells import SPACE, SPREADSHEET_ERROR, is_missing, is_number, number_columns, split, to_number

COMMENT = re.compile(rf"""\s*"?(?!{SPREADSHEET_ERROR})(?:[#%!]+|//)""")
SCAN = ("#S ", "#L ")  # how SPEC marks the title of a scan, and its names
NUMERALS = tuple("0123456789+-.")
_WORD, _DIGITS = re.compile(r"[^\W\d]"), re.compile(r"[\d\s]+")
_LEAD = re.compile(r"^L |^\s*(?i:data|columns?|fields|labels|names|variables)\s*[:=]\s")
_NUMERAL = re.compile(r"""[\s"',;|]*[-+−]?[.,]?\d""")
_LATER_NUMERAL = re.compile(r"""(?:^|[\s",;|])[-+−]?\.?\d""")
_SETTING = re.compile(r"[^\d,;\t]*[^\W\d][)\]]?\s*[:=]")  # such as "Gain (dB): 20"
SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average)\b", re.IGNORECASE)
_GAPS = r"\s*\t\s*|\s{2,}", r"\s+(?![\s(\[])"  # between names that hold spaces, or that have units
_SAMPLE_SIZE = 200
_HEADER_ROWS = 3  # names, units and a rule, say


def begins_with_number(lines: list[str], marks: Sequence[str] = NUMERALS) -> np.ndarray:
    """Such lines need no closer look."""
    return np.isin(np.array(lines, "U1").view(np.uint32), [*map(ord, marks)])


def sample(lines: list[str]) -> list[str]:
    """Lines from all over the file, of which most are data."""
    spread = lines[:: len(lines) // _SAMPLE_SIZE + 1]
    with_digits = [line for line in spread if re.search(r"\d", line)]
    likely = [line for line in with_digits if not _SETTING.match(line)] or with_digits
    numerals = [line for line in likely if _NUMERAL.match(line)]
    return numerals if 4 * len(numerals) > len(likely) else likely


@dataclass(frozen=True)
class Shape:
    """The usual row of data: how many cells it has, and which of them are numbers."""

    cells: int
    numbers: frozenset[int]

    @staticmethod
    def of(rows: Sequence[Sequence[str]]) -> Shape | None:
        """The commonest shape. Rows that are mostly words count for little."""
        votes: dict[Shape, float] = defaultdict(float)
        for row in reversed(rows):
            if numbers := number_columns(row):
                filled = sum(not is_missing(cell) for cell in row)
                votes[Shape(len(row), numbers)] += (len(numbers) / filled) ** 3
        return max(votes, key=votes.__getitem__, default=None)

    def aligns(self, row: Sequence[str]) -> bool:
        """Whether the row's numbers are in their columns, whatever notes or delimiters trail them."""
        return len(row) == self.cells or (
            len(row) > max(self.numbers) and number_columns(row) <= self.numbers
        )

    def matches(self, row: Sequence[str]) -> bool:
        """Whether the row is surely data."""
        return self.numbers <= number_columns(row) and self.aligns(row)

    def resembles(self, row: Sequence[str]) -> bool:
        """Whether the row could be damaged data, and so must not pass as a title or a footer."""
        cells = [row[index] for index in self.numbers if index < len(row)]
        present = [cell for cell in cells if not is_missing(cell)]
        if 0 not in self.numbers and _NUMERAL.match(row[0]) and len(row) in (1, self.cells):
            return True  # it has its date or time
        if not present:
            return any(cell.strip("- \t") for cell in cells)  # dashes alone are a rule, or no unit
        return any(map(is_number, present)) or all(map(_NUMERAL.match, present))


def find_data(lines: Sequence[str], delimiter: str, shape: Shape) -> slice:
    """From the first row of data to the last, with any neighbours that could be damaged data."""
    first = next(index for index, line in enumerate(lines) if shape.matches(split(line, delimiter)))
    while first and shape.resembles(split(lines[first - 1], delimiter)):
        first -= 1

    def could_be_last(row: Sequence[str]) -> bool:
        full = len(row) == shape.cells and all(re.search(r"\w", row[index]) for index in shape.numbers)
        return full or shape.resembles(row)

    ends = range(len(lines), first, -1)
    return slice(first, next(end for end in ends if could_be_last(split(lines[end - 1], delimiter))))


def find_tables(text: list[str], at: np.ndarray, lines: list[str], delimiter: str, shape: Shape) -> list[int]:
    """Where in `text` each later table begins: at a heading, or at a gap after which column 1 turns back."""

    def row(index: int) -> list[str]:
        return split(lines[index], delimiter)

    def is_row(index: int, any_shape: bool = False) -> bool:
        filled = [*filter(None, row(index))]
        return shape.matches(row(index)) or (any_shape and len(filled) > 1 and all(map(is_number, filled)))

    def is_heading(line: str, width: int) -> bool:
        names = None if COMMENT.match(line) else _names(line, delimiter, width)
        return (
            _DIGITS.sub("", line) in titles or line[:3] in SCAN or bool(names and not number_columns(names))
        )

    def turns(*indices: int) -> bool:
        steps = np.sign(np.diff([to_number(row(index)[0].replace(",", "."), ".") for index in indices]))
        return abs(steps[:-1].sum()) == len(steps) - 1 and steps[-1] == -steps[0]

    numeral = _NUMERAL.match if 0 in shape.numbers else _LATER_NUMERAL.search
    plain = begins_with_number(lines, NUMERALS[:10])
    for i in np.flatnonzero(~plain).tolist():
        plain[i] = bool(numeral(lines[i])) or is_row(i)
    likely = np.flatnonzero(plain)
    runs = []  # the first and the last row of each unbroken stretch
    for run in np.split(likely, np.flatnonzero(np.diff(at[likely]) > 1) + 1):
        ends = [next((i for i in way if is_row(i, len(run) > 1)), -1) for way in (run, run[::-1])]
        runs += [ends] * (-1 not in ends)
    titles, starts = {_DIGITS.sub("", line) for line in text[: at[runs[0][0]]] if _WORD.search(line)}, []
    for (first, last), (following, _) in pairwise(runs):
        gap = range(at[last] + 1, at[following])
        headings = [n for n in gap if is_heading(text[n], len(row(following)))]
        if not headings and last - first > 2 and turns(*range(max(first, last - 8), last + 1), following):
            headings = [n for n in gap if not text[n].strip(" \t,;") or COMMENT.match(text[n])]
        starts += headings[:1]
    return starts


def find_headers(above: list[str], delimiter: str, width: int) -> list[list[str]]:
    """The last lines above the data that name each column. Failing those, the comments next to the data."""
    worded = [line for line in above if _WORD.search(line)]
    last, marked = worded[-_HEADER_ROWS:], [line for line in worded if line.startswith(SCAN[1])]
    plain = (_names(line, delimiter, width) for line in marked[-1:] or filterfalse(COMMENT.match, last))
    nearest = (_names(line, delimiter, width) for line in reversed(last))
    return [*filter(None, plain)] or [*filter(None, takewhile(bool, nearest))][::-1]


def _names(line: str, delimiter: str, width: int) -> list[str] | None:
    """None if the line cannot be a header: a title, a setting or damaged data."""
    mark = COMMENT.match(line)
    line = _LEAD.sub("", line[mark.end() :] if mark else line)
    readings = [split(line, delimiter)[: None if mark else width]] * (delimiter != SPACE)
    if delimiter in (SPACE, "\t") or mark:
        readings += [split(line.replace(", ", " "), SPACE), *(re.split(gap, line.strip()) for gap in _GAPS)]
    numbered = not mark and delimiter != SPACE and width > 2  # as are the columns of a series of spectra
    for names in ([name.strip() for name in row] for row in readings if len(row) == width):
        odd = any(name.endswith((":", "=")) or (is_number(name) and not numbered) for name in names)
        if not odd and any(names[width > 1 :]) and any(_WORD.search(n) and not is_missing(n) for n in names):
            return names
    return None
