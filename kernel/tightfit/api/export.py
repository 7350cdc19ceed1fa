"""A problem as files for a C program, or as a C function in this process."""

from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.noise import Noise
from ..compiler.export.header import header
from ..compiler.export.objects import compile_object, load_fit
from ..compiler.export.program import Program
from ..compiler.export.selftest import Example, selftest
from ..compiler.export.targets import platform
from ..compiler.export.text import check_names
from ..compiler.front.formula import Formula
from ..core import layout
from ..fitting.curves import curve
from ..fitting.intake import take_data, take_start
from ..fitting.problem import Problem
from ..fitting.running import run
from ..fitting.setup import example_values
from ..jit.records import blank

NOISE = 0.01  # of the simulated curve's range, where no sigma is given


def export(
    problem: Problem, folder: Path, name: str, target: str, y: Any, start: Any
) -> tuple[Path, Path, Path]:
    program, chosen = _program(problem), platform(target)
    check_names(name, problem.model.names)
    example, compiled = _example(problem, y, start), compile_object(program, name, chosen)
    paths = folder / f"{name}.h", folder / f"{name}.o", folder / f"{name}_selftest.c"
    contents = (
        header(program, name, chosen, compiled, _summary(problem)).encode(),
        compiled.code,
        selftest(example, name, chosen, compiled).encode(),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths


def address(problem: Problem) -> int:
    return load_fit(_program(problem), platform("host"))


def _program(problem: Problem) -> Program:
    problem.require_compiled()
    model, weights, code = problem.model, problem.parts.weights, problem.code
    arrays = {"settings": problem.settings, "constants": model.constants, "columns": model.columns}
    arrays |= {"weights": weights.each, "whitener": weights.whitener}  # type: ignore[dict-item]
    return Program(
        model,
        code.recipe,
        tuple(each for each in code.routines if each.plug != "guess" or problem.parts.guessing),
        {field: array for field, array in arrays.items() if array is not None and array.size},
        len(np.atleast_2d(problem.parts.x.values)),
        None if problem.resizable else problem.count,
        problem.workspace,
    )


def _summary(problem: Problem) -> list[str]:
    model, options, weights = problem.model, problem.options, problem.parts.weights
    title = model.source.text if isinstance(model.source, Formula) else getattr(model.source, "__name__", "?")
    lines = [f"model: {title}, with {'central' if problem.code.recipe.central else 'exact'} derivatives"]
    lines += [", ".join(f"{key}={value}" for key, value in options._asdict().items() if key != "derivatives")]
    if weights.given:
        key, number = (
            ("trials", weights.common) if options.noise == "binomial" else ("sigma", weights.unit**0.5)
        )
        lines += [f"{key}: {number if weights.each is None and weights.whitener is None else 'built in'}"]
    elif options.noise == "normal":
        lines += ["sigma: estimated from the residuals"]
    for name, low, high, default in zip(model.names, *problem.limits, _defaults(problem), strict=True):
        lines += [
            f"{name}: fixed at {low}" if low == high else f"{name}: from {low} to {high}, default {default}"
        ]
    return lines


def _defaults(problem: Problem) -> np.ndarray:
    return np.clip(problem.parts.start or problem.model.defaults, *problem.limits)


def _example(problem: Problem, y: Any, start: Any) -> Example:
    """The fit that C would make: of y as it is, with NaN as the only way to leave a point out."""
    if not problem.count:
        raise ValueError("the self-test needs data, but the Fitter's x is empty")
    if np.ma.is_masked(y):
        raise ValueError("C has no masked arrays; put NaN in y, and give the Fitter skip_nan=True")
    if y is None:
        y = _simulated(problem, start)
    data = take_data(problem.changed(x=problem.parts.x._replace(missing=None)), y)[1]
    first, outcome = take_start(problem, start, data), blank(layout.Outcome, len(problem.model.names))
    run(problem, data, first, outcome.reshape(1).view(float))
    if first is not None and np.isnan(first).any():  # C takes a whole start or none
        return _example(problem, y, outcome["start"].copy())
    return Example(problem.parts.x.values, data, first, outcome)


def _simulated(problem: Problem, start: Any) -> np.ndarray:
    """The model's curve with noise of the right kind and size. It is seeded, for the sake of equal files."""
    truth = _defaults(problem)
    if start is not None:
        truth = example_values(problem.model, start)
        truth = np.where(problem.limits.free, truth, problem.limits.lower)
    mean = np.nan_to_num(curve(problem, truth), posinf=0, neginf=0)
    noise, random = Noise(problem.parts, mean), np.random.RandomState(0)  # its stream is frozen
    scale = 1.0 if problem.parts.weights.given else NOISE * (abs(mean - mean[0]).max() or 1.0)
    mean[noise.kept] = noise.draw(mean[noise.kept], scale, 1, random)[0]
    return mean
