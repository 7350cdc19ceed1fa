"""Read columns of numbers from a text file, as an instrument, a spreadsheet or a person wrote it.

Whatever is damaged or ambiguous raises a ValueError that names the line, the cause and the command-line
option that settles it. Each keyword here stands for the option of the same name.
"""

import codecs
import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, pairwise, repeat, takewhile

import numpy as np
from numpy.typing import NDArray

from . import cells, layout
from .layout import Shape

_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": cells.SPACE, "comma": ",", "semicolon": ";"}
_CONTENT = re.compile(r'[^\s,;|"\x1a]')
_TRAILING_COMMENT = re.compile(rf"(?<=[\d.]) +(?!{cells.SPREADSHEET_ERROR})(?:#|//|% *[^\W\d])[^\"]*$")
# A quoted cell that goes on in further lines. Those hold no digit, so a stray quote cannot swallow data.
_WRAPPED_ROW = re.compile(r'"(?<![^,;\t\n]")[^"\n]*\n[^"\d]*"(?![^,;\t\n]).*')
_MOST_LISTED = 12  # tables
_UNIT = r"\s*[(\[/].*"
codecs.register_error("tightfit.zero", lambda error: ("\0", error.end))  # for bytes that are not text


@dataclass(frozen=True)
class Table:
    """The rows of data in a file. Unless all are plain numbers, cells stay text until they are asked for."""

    headers: list[list[str]]  # rows of names or units, the likeliest names first; there may be none
    lines: NDArray[np.intp]  # each row's line in the file, from 1
    _cells: np.ndarray  # without the empty columns on either side
    _decimal: str | None  # None if ambiguous
    _decimal_given: bool
    _line_count: int

    @property
    def width(self) -> int:
        return self._cells.shape[1]

    def column(self, key: str | int, *, skip_nan: bool = False) -> NDArray[np.float64]:
        """The column with this name, or this number from 1. With `skip_nan`, a missing value is NaN."""
        texts = self._cells[:, index := self.index(key)]
        if texts.dtype == float:
            return texts
        values = np.fromiter(map(cells.to_number, texts, repeat(self._decimal)), float)
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            values[row] = self._odd_number(texts[row].strip(), row, index, skip_nan)
        return values

    def index(self, key: str | int) -> int:
        """A column's position from 0. Where no name is exact, case and units are ignored."""
        name = str(key).strip()
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        for form in ("{}", "(?i){}", "{}" + _UNIT, "(?i){}" + _UNIT):
            wanted = re.compile(form.format(re.escape(name)))
            found = {i for row in self.headers for i, cell in enumerate(row) if wanted.fullmatch(cell)}
            if len(found) == 1:
                return found.pop()
            if found:
                numbers = " and ".join(str(i + 1) for i in sorted(found))
                raise ValueError(f"columns {numbers} are each called {name!r}; choose one by its number")
        names = "; ".join(", ".join(map(repr, row)) for row in self.headers) or "no names"
        raise ValueError(
            f"there is no column {key!r}: the data from line {self.lines[0]} have {self.width} "
            f"column{'s' * (self.width > 1)}, with {names}. Choose by name or by number from 1, "
            "or give --delimiter if the columns were split wrongly"
        )

    def names(self, index: int) -> list[str]:
        """What the headers call a column, and then the same without units."""
        written = [row[index] for row in self.headers if row[index]]
        return written + [re.sub(_UNIT, "", name) for name in written]

    def label(self, index: int) -> str:
        return next(iter(self.names(index)), f"column {index + 1}")

    def only(self, rows: NDArray[np.intp]) -> Table:
        """The table of these rows, counted from 0 and in order."""
        whole = len(rows) == len(self.lines)
        return self if whole else replace(self, lines=self.lines[rows], _cells=self._cells[rows])

    def _odd_number(self, text: str, row: int, index: int, skip_nan: bool) -> float:
        evident = self._decimal is not None and self._decimal in text and " " not in text  # as in 1,234.5
        value = cells.to_number(text, self._decimal, self._decimal_given or evident)
        if np.isfinite(value) or (skip_nan and cells.is_missing(text)):
            return value
        if cells.is_missing(text):
            fault = "is a missing value; --skip-nan leaves such rows out"
        elif not any(np.isfinite(cells.to_number(text, mark, True)) for mark in ".,"):
            fault = f"is not a finite number; choose another column, or {self._remedy(row)}"
        elif self._decimal_given:
            fault = f"is not a number with --decimal {self._decimal!r}; correct one or the other"
        else:
            fault = "may have a decimal mark or separated thousands; give --decimal '.' or --decimal ','"
        raise ValueError(f"line {self.lines[row]}, column {index + 1}: {text[:60]!r} {fault}")

    def _remedy(self, row: int) -> str:
        line = self.lines[row]
        if 2 * row < len(self.lines):
            option = f"--skip-rows {line} if the data start below it"
        else:
            option = f"--skip-footer {self._line_count - line + 1} if the data end above it"
        return f"correct the line, or give {option}, or --delimiter if it was split wrongly"


def read_table(
    data: bytes,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip_rows: int = 0,
    skip_footer: int = 0,
    encoding: str = "utf-8-sig",
    table: str | None = None,
) -> Table:
    """Find the table in a file's bytes, leaving out titles, footers, comments and empty rows."""
    delimiter = _DELIMITER_NAMES.get(delimiter or "", delimiter)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"--delimiter is one character, tab, space, comma or semicolon, not {delimiter!r}")
    text, span = _decode(data, encoding, skip_rows, skip_footer)
    found = _survey(text, span, delimiter, decimal)
    starts = [] if table == "all" else layout.find_tables(text, *found)
    if starts or table not in (None, "all"):
        span = _choose(text, [range(*ends) for ends in pairwise([span.start, *starts, span.stop])], table)
        found = _survey(text, span, delimiter, decimal)
    return _read(text, span.start if span.start in starts else 0, *found, decimal)


def _read(
    text: list[str],
    top: int,
    at: np.ndarray,
    lines: list[str],
    delimiter: str,
    shape: Shape,
    decimal: str | None,
) -> Table:
    body, count = layout.find_data(lines, delimiter, shape), shape.cells
    typical = filter(shape.matches, (cells.split(line, delimiter) for line in layout.sample(lines)))
    mark = decimal or cells.guess_decimal([row[i] for row in typical for i in shape.numbers], delimiter)
    grid = cells.all_numbers(lines[body], delimiter, count) if mark == "." else None
    rows = [cells.split(line, delimiter) for line in lines[body]] if grid is None else []
    if grid is None:
        grid = np.array([row if len(row) == count else (row + [""] * count)[:count] for row in rows], object)
    filled = [i for i, column in enumerate(grid.T) if not rows or any(map(str.strip, column))]
    named = partial(layout.find_headers, text[top : at[body.start]], delimiter)
    headers = named(filled[-1] + 1) or named(count)  # an empty last column may have a name
    kept = slice(0 if any(any(row[: filled[0]]) for row in headers) else filled[0], filled[-1] + 1)
    table = Table([row[kept] for row in headers], at[body] + 1, grid[:, kept], mark, bool(decimal), len(text))
    _check_rows(table, shape, rows)
    if delimiter == "," and body.start and not headers:
        _check_commas(lines[body.start - 1], table)
    return table


def _decode(data: bytes, encoding: str, skip_rows: int, skip_footer: int) -> tuple[list[str], range]:
    """The lines, and those not skipped. A wrapped row is joined, and leaves its other lines empty."""
    try:
        whole = data.decode(encoding, "tightfit.zero").replace("\r\n", "\n").replace("\r", "\n")
    except LookupError, UnicodeError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
    whole = _WRAPPED_ROW.sub(lambda row: row[0].replace("\n", " ") + "\n" * row[0].count("\n"), whole)
    text = whole.replace("\0", "\ufffd").split("\n")
    if whole.endswith("\n"):
        text.pop()
    span = range(skip_rows, max(len(text) - skip_footer, 0))
    for number, line in enumerate(whole.split("\n") if "\0" in whole else ()):
        if number in span and "\0" in line:
            advice = "give the file's --encoding, such as cp1252 or utf-16, or export it as CSV"
            raise ValueError(f"line {number + 1} is not {encoding.removesuffix('-sig')} text; {advice}")
    return text, span


def _survey(
    text: list[str], span: range, delimiter: str | None, decimal: str | None
) -> tuple[NDArray[np.intp], list[str], str, Shape]:
    """The places and the text of the lines that are neither empty nor comments, their delimiter and shape."""
    part = text[span.start : span.stop]
    kept = layout.begins_with_number(part)
    for i in np.flatnonzero(~kept):
        kept[i] = bool(_CONTENT.search(part[i]) and not layout.COMMENT.match(part[i]))
    lines = [*compress(part, kept.tolist())]
    if any(map("".join(lines).__contains__, "#%/")):
        lines = [_TRAILING_COMMENT.sub("", s) if "#" in s or "%" in s or "//" in s else s for s in lines]
    at, sample = span.start + np.flatnonzero(kept), layout.sample(lines)
    delimiter = delimiter or cells.guess_delimiter(sample, decimal)
    if shape := Shape.of([cells.split(line, delimiter) for line in sample]):
        return at, lines, delimiter, shape
    example = f" (line {at[-1] + 1} is {lines[-1][:60]!r})" if lines else ""
    raise ValueError(f"no rows of numbers were found{example}; check --delimiter and --skip-rows")


def _choose(text: list[str], spans: list[range], table: str | None) -> range:
    listed = []
    for number, span in enumerate(spans, 1):
        if table == str(number):
            return span
        head = [
            *takewhile(lambda line: line.lstrip()[:1] not in layout.NUMERALS, text[span.start : span.stop])
        ]
        title = max(head[::-1], key=lambda line: (line.startswith(layout.SCAN[0]), line != ""), default="")
        listed.append(f"{number} on lines {span.start + 1}-{span.stop}" + f" ({title[:40]!r})" * bool(title))
    listed[_MOST_LISTED:-1] = ["…"] * (len(listed) > _MOST_LISTED + 1)
    found = f"{len(spans)} table{'s' * (len(spans) > 1)}: {', '.join(listed)}"
    raise ValueError(f"the file holds {found}; pick one with --table N, or join them with --table all")


def _check_rows(table: Table, shape: Shape, rows: list[list[str]]) -> None:
    for index, row in enumerate(rows):
        if not shape.aligns(row):
            problem = f"has {len(row)} cell{'s' * (len(row) > 1)} where most rows have {shape.cells}"
            raise ValueError(f"line {table.lines[index]} {problem}; {table._remedy(index)}")
    if rows and layout.SUMMARY.match(" ".join(rows[-1])) and not layout.SUMMARY.match(" ".join(rows[0])):
        raise ValueError(f"line {table.lines[-1]} seems to sum up the data; {table._remedy(len(rows) - 1)}")


def _check_commas(header: str, table: Table) -> None:
    """Fewer names than columns is the one sign that commas also stand within the numbers."""
    names = sum(bool(name.strip()) for name in cells.split(header, ","))
    if 1 < names < table.width:
        raise ValueError(
            f"line {table.lines[0]} has {table.width} cells below {names} names, so commas may stand within "
            f"numbers; put those in quotes, or give --skip-rows {table.lines[0] - 1} if the cells are right"
        )
