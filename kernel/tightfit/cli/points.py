"""The points to fit, chosen from a table, and where in the file they came from."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arguments import interval, number
from .table import Table

ROW_NUMBER = -1  # in place of a column's position


@dataclass(frozen=True)
class Points:
    table: Table  # of the rows that are fitted
    columns: dict[str, list[int]]  # positions from 0: of x and y, and of sigma or trials if a column has them
    x: np.ndarray
    y: np.ndarray
    weights: dict[str, Any]  # sigma or trials, as options of a fit
    outside: int  # rows beyond the range
    skipped: list[int]  # lines with a missing value

    def label(self, role: str) -> str:
        return ", ".join(self.table.label(column) if column >= 0 else "row" for column in self.columns[role])

    @property
    def predictor_names(self) -> list[list[str]]:
        return [self.table.names(column) if column >= 0 else [] for column in self.columns["x"]]


def choose(
    table: Table,
    x: Sequence[str],
    y: Sequence[str],
    sigma: str | None,
    trials: str | None,
    ranges: Sequence[str],
    skip_nan: bool,
    polar: str | None,
) -> Points:
    """The arguments are the texts of the options of the same names."""
    if table.width == 1 and not (x and y):
        raise ValueError("the file has one column; give --x 0 --y 1 to fit it by row, or check --delimiter")
    columns = {"x": _find(table, "--x", x or ["1"]), "y": _find(table, "--y", y or ["2"])}
    weights: dict[str, Any] = {}
    if sigma is not None and re.fullmatch(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", sigma, re.I):
        weights["sigma"] = number("--sigma", sigma)
    elif sigma is not None:
        columns["sigma"] = [_index(table, "--sigma", sigma)]
    if trials is not None:
        columns["trials"] = [_index(table, "--trials-column", trials)]
    _check(columns, len(ranges))
    if polar and len(columns["y"]) != 2:
        raise ValueError("--polar needs two columns of --y: the magnitude and the phase")
    if polar and polar.startswith("db") and sigma:
        raise ValueError(
            "--sigma is the error of the real and imaginary parts, and cannot go with data in dB"
        )

    rows = np.arange(len(table.lines))

    def read(column: int) -> np.ndarray:
        return table.only(rows).column(column + 1, skip_nan=skip_nan) if column >= 0 else rows.astype(float)

    for column, text in zip(columns["x"], ranges, strict=False):
        (low, high), values = interval("--range", text), read(column)
        rows = rows[~((values < low) | (values > high))]
        if not len(rows):
            span = f"{np.nanmin(values):g} to {np.nanmax(values):g}"
            raise ValueError(f"no row is within --range {text}: x runs from {span}")
    found = {role: np.array([read(column) for column in chosen]) for role, chosen in columns.items()}
    gaps = np.any([np.isnan(values).any(axis=0) for values in found.values()], axis=0)
    if gaps.all():
        raise ValueError("every row lacks a value in one of the chosen columns")
    xs, ys = found.pop("x")[:, ~gaps], found.pop("y")[:, ~gaps]
    fitted = table.only(rows[~gaps])
    return Points(
        fitted,
        columns,
        xs[0] if len(xs) == 1 else xs,
        ys[0] if len(ys) == 1 else _complex(ys[0], ys[1], polar, fitted.lines),
        weights | {role: values[0, ~gaps] for role, values in found.items()},
        len(table.lines) - len(rows),
        table.only(rows[gaps]).lines.tolist(),
    )


def _complex(first: np.ndarray, second: np.ndarray, polar: str | None, lines: np.ndarray) -> np.ndarray:
    if not polar:
        return first + 1j * second
    size = 10 ** (first / 20) if polar.startswith("db") else first
    if (size < 0).any():
        line = lines[np.argmax(size < 0)]
        raise ValueError(f"the magnitude on line {line} is negative; if it is in dB, give --polar db-{polar}")
    return size * np.exp(1j * (np.deg2rad(second) if polar.endswith("deg") else second))


def _index(table: Table, option: str, key: str) -> int:
    try:
        return ROW_NUMBER if (option, key) == ("--x", "0") else table.index(key)
    except ValueError as error:
        constant = f". For the same sigma at every point, write {key}.0" * (
            option == "--sigma" and key.isdecimal()
        )
        raise ValueError(f"{option}: {error}{constant}") from None


def _find(table: Table, option: str, keys: Sequence[str]) -> list[int]:
    """A key lists columns with commas between them, unless it is one column's name."""

    def parts(key: str) -> list[str]:
        with suppress(ValueError):
            table.index(key)
            return [key]
        return key.split(",")

    return [_index(table, option, part.strip()) for key in keys for part in parts(key)]


def _check(columns: dict[str, list[int]], ranges: int) -> None:
    if len(columns["y"]) > 2:
        raise ValueError("--y is one column, or two for the real and imaginary parts")
    if ranges > len(columns["x"]):
        raise ValueError("give --range once for each column of --x, at most")
    roles: dict[int, str] = {}
    for role, chosen in columns.items():
        for column in chosen:
            if column in roles:
                raise ValueError(
                    f"column {column + 1} is both {roles[column]} and {role}; "
                    "x is column 1 and y is column 2, unless --x and --y choose others"
                )
            roles[column] = role
