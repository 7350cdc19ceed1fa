"""What the command prints, in terms of the file and the options rather than of arrays and keywords."""

import json
import math
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ..api.result import Result
from .points import Points

MOST_RUNS = 10
_REWORDED = {
    r"; pass skip_nan=True, or mask it, to leave it out": "",
    r"\bnoise='(\w+)'": r"--noise \1",
    r"\btrials=": "--trials",
    r"\binformation='(\w+)'": r"--information \1",
    r"^fixed\b": "--fix",
    r"^tied\b": "--tie",
    r"^priors\b": "--prior",
    r"^start\[\d+\], (for \w+),": r"--start \1",
    r"^(start|bounds|tolerance)\b": r"--\1",
    r"\bmax_evaluations\b": "--max-evaluations",
    r"\bloss_scale\b": "--loss-scale",
    r"\bgive sigma\b": "give --sigma",
    r"and y is real;": "and y is real; give two columns, as in --y 2,3, or",
    r"^y must hold real numbers.*": "two columns of --y are complex data, but the model is real",
}


def reworded(message: str, points: Points) -> str:
    lines = points.table.lines
    for pattern, replacement in _REWORDED.items():
        message = re.sub(pattern, replacement, message)
    message = re.sub(r"^(y|sigma|trials)\[(\d+)\]", lambda m: f"{m[1]} on line {lines[int(m[2])]}", message)
    return re.sub(r"^At point (\d+)", lambda m: f"On line {lines[int(m[1])]}", message)


def report(file: str, model: str, points: Points, result: Result) -> str:
    lines, count = points.table.lines, len(points.table.lines)
    text = [f"File: {file}, {count} row{'s' * (count > 1)} from line {lines[0]} to line {lines[-1]}."]
    if points.outside:
        text.append(f"Left out: {points.outside} beyond the range.")
    if points.skipped:
        text.append(f"Left out: {len(points.skipped)} with a missing value, on line {_runs(points.skipped)}.")
    roles = (
        f"{role} = {', '.join(_column(points, c) for c in chosen)}" for role, chosen in points.columns.items()
    )
    text += [f"Columns: {'; '.join(roles)}.", f"Curve: {model}", ""]
    return "\n".join([*text, str(result).replace(result.message, reworded(result.message, points), 1)])


def _column(points: Points, column: int) -> str:
    if column < 0:
        return "the row's number from 0"
    names = points.table.names(column)
    return f"{column + 1} {names[0]!r}" if names else f"{column + 1}"


def _runs(lines: Sequence[int]) -> str:
    """Such as "3, 7-9"."""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    texts = [f"{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs]
    return ", ".join(texts[:MOST_RUNS]) + " and others" * (len(runs) > MOST_RUNS)


def as_json(points: Points, result: Result, more: dict[str, Any]) -> str:
    data = {
        "rows": len(points.table.lines),
        "first_line": int(points.table.lines[0]),
        "last_line": int(points.table.lines[-1]),
        "columns": {role: [column + 1 for column in chosen] for role, chosen in points.columns.items()},
        "outside_range": points.outside,
        "skipped_lines": points.skipped,
    }
    fields = {name: _strict(value) for name, value in result.to_dict().items()}
    return json.dumps(
        fields | {"message": reworded(result.message, points), "data": data} | more, allow_nan=False
    )


def _strict(value: Any) -> Any:
    """JSON has neither infinity nor NaN, so null stands for both."""
    if isinstance(value, list):
        return [_strict(item) for item in value]
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
