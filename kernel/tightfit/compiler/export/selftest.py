"""The self-test of an export: a C program with a few fits, and the answers that Python gave."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.status import Status
from .text import numbers, render


class Trial(NamedTuple):
    purpose: str
    start: np.ndarray | None
    options: dict[str, object]  # those that differ from the defaults
    outcome: np.ndarray  # a `layout.Outcome`
    blank: bool = False  # whether y is all zeros


def selftest(
    name: str, x: np.ndarray, y: np.ndarray, count: int, trials: Iterable[Trial], real: type, /, **how: str
) -> str:
    """`how` has the fields of the template that depend on the target."""
    listed = lambda values: numbers(np.ravel(values).tolist(), real)
    functions = []
    for k, (purpose, start, options, outcome, blank) in enumerate(trials):
        lines = [f"static const real {key}[] = {listed(outcome[key])};" for key in ("values", "covariance")]
        lines += [f"static const real errors[] = {listed(outcome['errors'])};"]
        lines += [
            f"static const real {'*const start = NULL' if start is None else 'start[] = ' + listed(start)};"
        ]
        for key, value in options.items():
            if isinstance(value, np.ndarray):
                lines += [f"static const real {key}[] = {listed(value)};"]
                lines += [f"memcpy(options.{key}, {key}, sizeof {key});"]
            else:
                lines += [f"options.{key} = {value};"]
        status = f"{name.upper()}_{Status(int(outcome['status'])).name}"
        lines += [f"return check({'NULL' if blank else 'y'}, start, {status}, values, errors, covariance);"]
        body = "\n".join(lines).replace("\n", "\n    ")
        functions.append(f"/* {purpose} */\nstatic int trial_{k}(void)\n{{\n    {body}\n}}")
    return render(
        "export/selftest.c.in",
        name,
        x=listed(x),
        y=numbers(y.tolist(), real) if y.dtype.kind == "i" else listed(y.view(float)),
        count=count,
        functions="\n\n".join(functions),
        trials=", ".join(f"trial_{k}" for k in range(len(functions))),
        **how,
    )
