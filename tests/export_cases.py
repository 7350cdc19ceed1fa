"""Fits that between them use every part of an export, and a C program that makes them all."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import special

import tightfit as tf
from tightfit import Status, models
from tightfit.compiler.export.text import numbers


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    start: tuple[float, ...] | None
    status: Status | None = Status.CONVERGED  # None if it does not matter


class Case(NamedTuple):
    fitter: tf.Fitter
    curves: list[Curve]


def noisy(rng, mean, sigma):
    return mean + sigma * rng.normal(size=mean.shape)


def spoilt(y, index, value):
    return np.where(np.arange(len(y)) == index, value, y)


def peak(rng):
    """A guess, a canonical form, any length, and most ways to fail."""
    x, truth = np.linspace(-5, 5, 128), (3.0, 0.4, 1.2, 0.5)
    y, long = noisy(rng, models.gaussian(x, *truth), 0.05), np.linspace(-5, 5, 2001)
    curves = [
        Curve(x, y, None),
        Curve(x, y, (1.0, -1.0, -2.0, 0.0)),
        Curve(x[::6].copy(), y[::6].copy(), None),
        Curve(long, noisy(rng, models.gaussian(long, *truth), 0.05), None),
        Curve(x, spoilt(y, 77, np.nan), truth, Status.INVALID_DATA),
        Curve(x, y, (1e200, 0.4, 1.0, 0.5), Status.NOT_FINITE),
        Curve(x, y, (3.0, 0.4, 1e4, 0.5), None),  # nearly singular
        Curve(x, y, (3.0, 500.0, 1.0, 0.5), Status.UNDETERMINED),
        Curve(x[:3], y[:3], truth, Status.TOO_FEW_POINTS),
    ]
    return Case(tf.Fitter(models.gaussian, x), curves)


def counts(rng):
    """Poisson noise, with an empty background on its bound."""
    x, start = np.linspace(0, 10, 61), (30.0, 1.0, 1.0)
    y, empty = (rng.poisson(40 * np.exp(-x / 1.5) + level).astype(float) for level in (2, 0))
    curves = [
        Curve(x, y, None),
        Curve(x, empty, start),
        Curve(x, spoilt(y, 5, -1), start, Status.INVALID_DATA),
    ]
    return Case(tf.Fitter(models.exponential, x, noise="poisson", bounds={"offset": (0, None)}), curves)


def bounded(rng):
    """A formula with central differences, a sigma for each point, a bound that holds and a fixed value."""
    x = np.linspace(0, 6, 75)
    sigma = 0.02 + 0.01 * x
    y = noisy(rng, 2 * np.sin(3 * x + 0.3) + 0.1, sigma)
    limits = {"bounds": {"a": (0, 1.9)}, "fixed": {"c": 0.1}, "start": (1.0, 2.9, 0.5, 0.1)}
    fitter = tf.Fitter("a*sin(w*x + phase) + c", x, sigma=sigma, derivatives="central", **limits)
    return Case(fitter, [Curve(x, y, None), Curve(x, y, (1.5, 3.1, 0.0, 7.0))])


def correlated(rng):
    """A covariance matrix, captured values, a table, a special function, a convolution and a mean of x."""
    x, knots = np.linspace(0, 4, 37), np.linspace(-1, 1.5, 23) ** 3
    shape, power = np.cos(5 * x), 1.7
    covariance = 0.02**2 * 0.6 ** abs(np.subtract.outer(np.arange(37), np.arange(37)))

    def model(x, a, tau, b):
        line = special.voigt_profile(x - x.mean(), max(tau, 0.1), 0.3)
        decay = np.convolve(a * np.exp(-((x / tau) ** power)), [0.2, 0.7, 0.1], "same")
        return decay + b * (shape + line + np.interp(x / tau, knots, knots**2))

    y = rng.multivariate_normal(model(x, 2, 1.5, 0.2), covariance)
    return Case(tf.Fitter(model, x, sigma=covariance), [Curve(x, y, None)])


def resonance(rng):
    """Complex data with a gap, and the observed information."""
    x = np.linspace(-4, 4, 45)
    model = lambda x, a, center, width: a / (1 + 1j * (x - center) / width)
    y = spoilt(model(x, 2, 0.3, 0.7) + 0.03 * (rng.normal(size=45) + 1j * rng.normal(size=45)), 9, np.nan)
    return Case(tf.Fitter(model, x, skip_nan=True, information="observed"), [Curve(x, y, None)])


@njit
def kinked(x, corner, slope, level):
    if x < corner:
        return level
    return level + slope * (x - corner) / (1 + x)


def pointwise(rng):
    """A model that numba compiles, and a robust loss."""
    x = np.linspace(0, 10, 50)
    y = spoilt(noisy(rng, np.array([kinked(each, 4.05, 9, 1) for each in x]), 0.05), 11, 9.0)
    fitter = tf.Fitter(kinked, x, sigma=0.05, loss="huber")
    return Case(fitter, [Curve(x, y, (3.5, 7.0, 0.8))])


def plane(rng):
    """Two predictors, one of them so far from 0 that the orthogonal factorisation is needed."""
    x = np.array([1.7e9 + np.arange(40.0) * 1e3, rng.normal(size=40)])
    model = lambda x, a, b, c: a + b * x[0] + c * x[1]
    return Case(tf.Fitter(model, x), [Curve(x, noisy(rng, model(x, -170.0, 1e-7, 2), 0.1), None)])


def capped(rng):
    """Binomial noise, and a limit on evaluations that one start exceeds."""
    x, model = np.linspace(-3, 3, 30), lambda x, middle, width: 0.5 + 0.5 * np.tanh((x - middle) / width)
    y = rng.binomial(50, model(x, 0.2, 1.5)).astype(float)
    fitter = tf.Fitter(model, x, noise="binomial", trials=50, max_evaluations=6)
    return Case(fitter, [Curve(x, y, (0.2, 1.5)), Curve(x, y, (2.5, 30.0), Status.MAX_EVALUATIONS)])


MAKERS = {
    each.__name__: each for each in (peak, counts, bounded, correlated, resonance, pointwise, plane, capped)
}


@cache
def case(name):
    return MAKERS[name](np.random.default_rng(6))


def export(folder, name, **options):
    _, y, start, _ = case(name).curves[0]
    return case(name).fitter.export(folder, name=name, y=y, start=start, **options)


def desktop(name):
    fitter, curves = case(name)
    same = lambda x: None if x is curves[0].x else x
    return [fitter.fit(y, start, x=same(x)) for x, y, start, _ in curves]


def declared(label, values):
    if values is None:
        return f"static const double *const {label} = NULL;"
    return f"static const double {label}[] = {numbers(np.ravel(values).view(float).tolist())};"


def source(names):
    lines = [
        '#include "driver.h"',
        "typedef double real;",
        *(f'#include "{name}.h"' for name in names),
        "int main(void) {",
    ]
    for name in names:
        for x, y, start, _ in case(name).curves:
            arrays = declared("x", x), declared("y", y), declared("start", start)
            lines += ["{", *arrays, f"TRY({name}, x, y, {len(y)}, start);", "}"]
    return "\n".join([*lines, "return 0; }", ""])


class Run(NamedTuple):
    status: int
    fit_stack: int
    step_stack: int
    steps: int
    whole: tf.Result
    stepped: tf.Result


def run_all(board, folder, names):
    """Link the exports in `folder` into one program, and give the runs of each."""
    main = folder / "all.c"
    main.write_text(source(names))
    program = board.build(folder / "all", main, *(folder / f"{name}.o" for name in names))
    lines = iter(board.run(program).splitlines())
    return {
        name: [_parse(case(name).fitter, next(lines).split()) for _ in case(name).curves] for name in names
    }


def _parse(fitter, words):
    states = [np.resize(np.frombuffer(bytes.fromhex(word)), len(fitter.new_state())) for word in words[4:]]
    return Run(*map(int, words[:4]), *map(fitter.result, states))


def stated(folder, name):
    """The numbers that a header defines."""
    text = (folder / f"{name}.h").read_text()
    return {key: int(value) for key, value in re.findall(rf"#define {name.upper()}_(\w+) (\d+)", text)}
