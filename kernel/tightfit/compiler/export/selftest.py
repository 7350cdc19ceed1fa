"""The self-test of an export: a C program with one curve and this computer's fit of it."""

from typing import NamedTuple

import numpy as np

from ...core.status import Status
from ..machine import host
from .objects import Object
from .targets import Platform
from .text import numbers, render


class Example(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    start: np.ndarray | None
    outcome: np.ndarray  # a `layout.Outcome`


def selftest(example: Example, name: str, platform: Platform, compiled: Object) -> str:
    x, y, start, outcome = example
    arrays = {"x": x, "y": y.view(float)} | {key: outcome[key] for key in ("values", "errors", "covariance")}
    declared = "*const start = NULL" if start is None else f"start[] = {numbers(start.tolist())}"
    return render(
        "selftest.c.in",
        name,
        flags=f"{platform.flags} ".lstrip(),
        exact=int(platform.target.fused and host().fused and not compiled.libm),
        count=len(y),
        start=f"static const double {declared};",
        status=Status(int(outcome["status"])).name,
        **{key: numbers(array.ravel().tolist()) for key, array in arrays.items()},
    )
