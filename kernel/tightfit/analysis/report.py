"""A table with a heading and notes, as text or as HTML; and values rounded to their errors."""

import html
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple


class Report(NamedTuple):
    heading: str
    columns: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    notes: list[str]

    def text(self) -> str:
        table = [self.columns, *self.rows] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  " + "   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in table]
        return "\n".join([self.heading, *lines, *self.notes])

    def html(self) -> str:
        def element(tag: str, text: str) -> str:
            return f'<{tag} style="text-align:left">{html.escape(text)}</{tag}>'

        rows = [[element("th", cell) for cell in self.columns]]
        rows += [[element("td", cell) for cell in row] for row in self.rows]
        table = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
        notes = "".join(element("div", note) for note in self.notes)
        body = element("div", self.heading) + f"<table>{table}</table>" * bool(self.rows) + notes
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


class Reported:
    """Shows the report that a subclass makes."""

    def _report(self) -> Report:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._report().text()

    def _repr_html_(self) -> str:
        return self._report().html()


def rounded(value: float, error: float) -> str:
    """The error to two digits, and the value to the same decimal place."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return f"{value:.15g}" if error == 0 else f"{value:.6g} ± {error:g}"
    if error < 1e-14 * abs(value):  # the value has no digits there
        return f"{value:.16g} ± {error:.1e}"
    short, exact = Decimal(f"{error:.1e}"), Decimal(value)
    place, size = short.adjusted() - 1, max(abs(exact), short).adjusted()
    power = size if size < -3 or place > 2 else 0
    if place > 0 and not power:
        return f"{round(value, -place):z.0f} ± {short:f}"
    pair = f"{exact.scaleb(-power):z.{power - place}f} ± {short.scaleb(-power):f}"
    return f"({pair})e{power:+03d}" if power else pair
