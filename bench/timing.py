"""Interleaved timing. The machine's speed drifts, so only contenders that take turns can be compared."""

import gc
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

import tightfit as tf


class Contender(NamedTuple):
    run: Callable[[], Any]
    fits: int = 1  # in one run


def race(contenders: dict[str, Contender], rounds: int, each_round: Callable[..., Any]) -> dict[str, float]:
    """The median µs per fit of each. `each_round(function, rounds)` calls the function that many times."""
    times: dict[str, list[float]] = {name: [] for name in contenders}

    def one_round() -> None:
        for name, (run, fits) in contenders.items():
            began = time.perf_counter()
            run()
            times[name].append((time.perf_counter() - began) / fits * 1e6)

    one_round()  # it warms up, and does not count
    gc.collect()
    each_round(one_round, rounds)
    return {name: float(np.median(each[1:])) for name, each in times.items()}


def from_python(call: Callable[[Any, Any], Any], ys: Any, starts: Any) -> Contender:
    """`call(y, start)` for each curve."""
    pairs = list(zip(ys, starts, strict=True))

    def run() -> None:
        for y, start in pairs:
            call(y, start)

    return Contender(run, len(pairs))


def with_out(fitter: tf.Fitter, ys: Any, starts: Any) -> Contender:
    pairs = list(zip(ys, starts, strict=True))
    result = fitter.fit(*pairs[0])

    def run() -> None:
        for y, start in pairs:
            fitter.fit(y, start, out=result)

    return Contender(run, len(pairs))


def compiled(fitter: tf.Fitter, x: Any, ys: Any, starts: Any) -> Contender:
    """The fits in a user's `@njit` loop, covariance included."""
    kernel, state, values = fitter.kernel, fitter.new_state(), np.empty_like(starts)

    @njit(nogil=True)
    def loop(x: Any, ys: Any, starts: Any, state: Any, values: Any) -> None:
        for i in range(len(ys)):
            kernel(x, ys[i], starts[i], state)
            for j in range(values.shape[1]):
                values[i, j] = state[j]

    return Contender(lambda: loop(x, ys, starts, state, values), len(ys))


def batch(fitter: tf.Fitter, ys: Any, starts: Any, threads: int = 1) -> Contender:
    return Contender(lambda: fitter.fit_many(ys, starts, threads=threads), len(ys))
