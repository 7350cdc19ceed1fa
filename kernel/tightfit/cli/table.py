"""Read columns of numbers from a text file, as an instrument, a spreadsheet or a person wrote it.

    table = read_table(path.read_bytes())
    x, y = table.column(1), table.column("voltage")

Whatever is damaged or ambiguous raises a ValueError that names the line, the cause and the command-line
option that settles it. Each keyword here stands for the option of the same name.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tightfit.cli import cells, layout

_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": cells.SPACE, "comma": ",", "semicolon": ";"}
_CONTENT = re.compile(r'[^\s,;|"\x1a]')
_NUMERALS = frozenset("0123456789+-.")  # a line that begins with one needs no closer look
_TRAILING_COMMENT = re.compile(rf"(?<=[\d.]) +(?!{cells.SPREADSHEET_ERROR})(?:#|//|% *[^\W\d])[^\"]*$")
# A quoted cell that goes on in further lines. Those hold no digit, so a stray quote cannot swallow data.
_WRAPPED_ROW = re.compile(r'"(?<![^,;\t\n]")[^"\n]*\n[^"\d]*"(?![^,;\t\n]).*')
_BLOCK = 500  # cells converted at once, so that an odd one slows only its neighbours
_UNIT = re.compile(r"\s*[(\[/].*")


@dataclass(frozen=True)
class Table:
    """The rows of data in a file. Unless all are plain numbers, cells stay text until they are asked for."""

    headers: list[list[str]]  # rows of names or units, the likeliest names first; there may be none
    lines: NDArray[np.intp]  # each row's line in the file, from 1
    width: int
    _cells: np.ndarray  # of every row in the file, without the empty columns on either side
    _rows: NDArray[np.intp]  # those of them that are in this table
    _decimal: str | None  # None if ambiguous
    _decimal_given: bool
    _line_count: int

    def column(self, key: str | int, *, skip_nan: bool = False) -> NDArray[np.float64]:
        """The column with this name, or this number from 1. With `skip_nan`, a missing value is NaN."""
        index = self.index(key)
        if self._cells.dtype == float:
            return self._cells[self._rows, index]
        texts = self._cells[self._rows, index].tolist()
        blocks = (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK))
        values = np.concatenate([self._plain_numbers(block) for block in blocks])
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            values[row] = self._number(texts[row].strip(), row, index, skip_nan)
        return values

    def index(self, key: str | int) -> int:
        """A column's position from 0. Where no name is exact, case and units are ignored."""
        name = str(key).strip()
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        for simplify in (str, str.casefold, lambda text: _UNIT.sub("", text).casefold()):
            wanted = name if simplify is str else name.casefold()
            found = {i for row in self.headers for i, cell in enumerate(row) if simplify(cell) == wanted}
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
        return written + [_UNIT.sub("", name) for name in written]

    def label(self, index: int) -> str:
        return next(iter(self.names(index)), f"column {index + 1}")

    def only(self, rows: NDArray[np.intp]) -> "Table":
        """The table of these rows, counted from 0."""
        return replace(self, lines=self.lines[rows], _rows=self._rows[rows])

    def _plain_numbers(self, texts: list[str]) -> NDArray[np.float64]:
        """All values at once where they are plainly spelled; NaN stands for a cell to read singly."""
        foreign = {".": "_,", ",": "_.", None: "_.,"}[self._decimal]
        joined = "\n".join(texts)
        if not any(character in joined for character in foreign):
            with suppress(ValueError):
                return np.array(joined.replace(",", ".").split("\n") if "," in joined else texts, float)
        return np.full(len(texts), np.nan)

    def _number(self, text: str, row: int, index: int, skip_nan: bool) -> float:
        if self._decimal or not re.search("[.,]", text):
            decimal = self._decimal or "."
            evident = decimal in text and " " not in text  # as in 1,234.5
            value = cells.to_number(text, decimal, grouped=self._decimal_given or evident)
            if value is not None:
                return value
        if not cells.is_missing(text):
            problem = f"{text[:60]!r} {self._fault(text, row)}"
        elif skip_nan:
            return np.nan
        else:
            problem = f"the value is missing ({text!r}); --skip-nan leaves such rows out"
        raise ValueError(f"line {self.lines[row]}, column {index + 1}: {problem}")

    def _fault(self, text: str, row: int) -> str:
        if not any(cells.to_number(text, mark, grouped=True) is not None for mark in ".,"):
            return f"is not a finite number; choose another column, or {self._remedy(row)}"
        if self._decimal_given:
            return f"is not a number with --decimal {self._decimal!r}; correct one or the other"
        if self._decimal:
            cause = f"has separated thousands, or a decimal mark other than the file's {self._decimal!r}"
        else:
            cause = "is ambiguous: its mark may be decimal or may separate thousands"
        return f"{cause}; give --decimal '.' or --decimal ','"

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
) -> Table:
    """Find the table in a file's bytes, leaving out titles, footers, comments and empty rows.

    `delimiter` is one character, or "tab", "space", "comma" or "semicolon". `decimal` is "." or ",", and
    when given also settles whether 1,234 or 1.234 counts thousands. By default both come from the data.
    The first `skip_rows` lines are never data, though they may name the columns; nor are the last
    `skip_footer` lines.
    """
    delimiter = _DELIMITER_NAMES.get(delimiter or "", delimiter)
    _check_options(delimiter, decimal, skip_rows, skip_footer)
    text = _decode(data, encoding)
    numbers, lines = _content(text, skip_rows, len(text) - skip_footer)
    sample = layout.sample(lines)
    delimiter = delimiter or cells.guess_delimiter(sample, decimal)
    typical = [cells.split(line, delimiter) for line in sample]
    shape = layout.Shape.of(typical)
    if shape is None:
        example = f" (line {numbers[-1]} is {lines[-1][:60]!r})" if lines else ""
        raise ValueError(f"no rows of numbers were found{example}; check --delimiter and --skip-rows")

    body = layout.find_data(lines, delimiter, shape)
    numbers = numbers[body]
    spellings = [row[i] for row in typical if shape.matches(row) for i in shape.numbers]
    mark = decimal or cells.guess_decimal(spellings, delimiter)
    grid = cells.all_numbers(lines[body], delimiter, shape.cells) if mark == "." else None
    indent, end = 0, shape.cells
    if grid is None:
        grid, uneven = cells.split_all(lines[body], delimiter, shape.cells)
        filled = [i for i, column in enumerate(grid.T) if any(map(str.strip, column))]
        indent, end = filled[0], filled[-1] + 1
    else:
        uneven = {}
    above = text[: numbers[0] - 1]
    headers = layout.find_headers(above, delimiter, end)
    if any(name for row in headers for name in row[:indent]):
        indent = 0
    table = Table(
        headers=[row[indent:] for row in headers],
        lines=numbers,
        width=end - indent,
        _cells=grid[:, indent:end],
        _rows=np.arange(len(grid)),
        _decimal=mark,
        _decimal_given=decimal is not None,
        _line_count=len(text),
    )
    _check_rows(table, shape, uneven)
    _check_end(table, *(cells.split(lines[i], delimiter) for i in (body.start, body.stop - 1)))
    if delimiter == "," and body.start and not headers:
        _check_commas(lines[body.start - 1], table)
    return table


def _check_options(delimiter: str | None, decimal: str | None, skip_rows: int, skip_footer: int) -> None:
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"--delimiter is one character, tab, space, comma or semicolon, not {delimiter!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal is '.' or ',', not {decimal!r}")
    if min(skip_rows, skip_footer) < 0:
        raise ValueError("--skip-rows and --skip-footer cannot be negative")


def _decode(data: bytes, encoding: str) -> list[str]:
    """The lines of the file. A wrapped row is joined on its first line, and leaves the others empty."""
    advice = "give the file's --encoding, such as cp1252 or utf-16, or export it as CSV"
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise ValueError(f"line {line} is not {error.encoding} text; {advice}") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a zero byte, which text does not; {advice}")
    text = _WRAPPED_ROW.sub(lambda row: row[0].replace("\n", " ") + "\n" * row[0].count("\n"), text)
    return text.removesuffix("\n").split("\n")


def _content(text: list[str], start: int, stop: int) -> tuple[NDArray[np.intp], list[str]]:
    """The lines that are neither empty nor comments, and their numbers from 1."""
    kept = [
        line[:1] in _NUMERALS or bool(_CONTENT.search(line) and not layout.COMMENT.match(line))
        for line in text[start : max(stop, 0)]
    ]
    lines = compress(text[start:], kept)
    return start + 1 + np.flatnonzero(kept), [
        _TRAILING_COMMENT.sub("", line) if "#" in line or "%" in line or "//" in line else line
        for line in lines
    ]


def _check_rows(table: Table, shape: layout.Shape, uneven: dict[int, list[str]]) -> None:
    for index, row in uneven.items():
        if not shape.aligns(row):
            raise ValueError(
                f"line {table.lines[index]} has {len(row)} cell{'s' * (len(row) > 1)} where most rows have "
                f"{shape.cells}; {table._remedy(index)}"
            )


def _check_end(table: Table, first: list[str], last: list[str]) -> None:
    if layout.is_summary(last) and not layout.is_summary(first):
        remedy = table._remedy(len(table.lines) - 1)
        raise ValueError(f"line {table.lines[-1]} seems to sum up the data; {remedy}")


def _check_commas(header: str, table: Table) -> None:
    """Fewer names than columns is the one sign that commas also stand within the numbers."""
    names = sum(bool(name.strip()) for name in cells.split(header, ","))
    if 1 < names < table.width:
        raise ValueError(
            f"line {table.lines[0]} has {table.width} cells below {names} names, so commas may stand within "
            f"numbers; put those in quotes, or give --skip-rows {table.lines[0] - 1} if the cells are right"
        )
