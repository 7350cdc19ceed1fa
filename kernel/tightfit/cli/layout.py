"""Where a file's data lie among its titles, headers, comments and footers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tightfit.cli.cells import SPACE, SPREADSHEET_ERROR, is_missing, is_number, number_columns, split

COMMENT = re.compile(rf"""\s*"?(?!{SPREADSHEET_ERROR})(?:[#%!]+|//)""")
_NUMERAL = re.compile(r"""[\s"',;|]*[-+−]?[.,]?\d""")
_SETTING = re.compile(r"[^\d,;\t]*[^\W\d][)\]]?\s*[:=]")  # such as "Gain (dB): 20"
_SUMMARY = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|mean|average)\b", re.IGNORECASE)
_SAMPLE_SIZE = 200
_HEADER_ROWS = 3  # names, units and a rule, say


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
    def of(rows: Sequence[Sequence[str]]) -> "Shape | None":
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


def is_summary(row: Sequence[str]) -> bool:
    return _SUMMARY.match(" ".join(row)) is not None


def find_headers(above: list[str], delimiter: str, width: int) -> list[list[str]]:
    """Those of the last lines above the data that have a name for each column. Comments come last."""
    worded = [line for line in above if re.search(r"[^\W\d]", line)][-_HEADER_ROWS:]
    worded.sort(key=lambda line: bool(COMMENT.match(line)))
    lines = [line[mark.end() :] if (mark := COMMENT.match(line)) else line for line in worded]
    return [names for line in lines if (names := _names(line, delimiter, width))]


def _names(line: str, delimiter: str, width: int) -> list[str] | None:
    if delimiter != SPACE and len(cells := split(line, delimiter)) >= width:
        return [cell.strip() for cell in cells[:width]]
    line = re.sub(r"^\s*\w+:\s", "", line).strip()  # such as "Columns: x y"
    by_gaps = re.split(r"\s*\t\s*|\s{2,}", line)
    with_units = re.split(r"\s+(?![\s(\[])", line)
    readings = (split(line, SPACE), by_gaps, with_units) if delimiter in (SPACE, "\t") else ()
    return next((names for names in readings if len(names) == width), None)
