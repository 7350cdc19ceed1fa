"""A problem as files for a C program, or as a C function in this process."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from ..compiler.c.files import SAMPLES, Files
from ..compiler.c.model import formula
from ..compiler.c.program import Translation
from ..compiler.export.header import header
from ..compiler.export.objects import compile_object, load_fit
from ..compiler.export.program import Program
from ..compiler.export.selftest import Trial, selftest
from ..compiler.export.targets import Platform, platform
from ..compiler.export.text import check_names, render
from ..compiler.machine import host
from ..fitting.description import description
from ..fitting.problem import Problem
from ..jit import records
from ..version import __version__
from .trials import defaults, main_trial, trials

PRECISIONS = {"float32": np.float32, "float64": np.float64}
MOST_TESTED = 2**14  # points, since Python runs the self-test one number at a time
_OBJECT_CALLS = "#define RESET() (void)0\n#define FIT {0}_fit\n#define BEGIN {0}_begin"
_SOURCE_CALLS = """static {0}_options options;
#define RESET() {0}_default_options(&options)
#define FIT(x, y, count, start, outcome) {0}_fit_with(x, y, count, start, &options, outcome)
#define BEGIN(state, x, y, count, start) {0}_begin_with(state, x, y, count, start, &options)"""


def export(
    problem: Problem,
    folder: Path,
    name: str,
    target: str,
    precision: str,
    samples: str | None,
    y: Any,
    start: Any,
    tracking: bool = False,
) -> tuple[Path, ...]:
    """Nothing is written unless all can be. A CMakeLists.txt that is there already stays."""
    if precision not in PRECISIONS or samples not in (None, *SAMPLES):
        kinds = ", ".join(map(repr, SAMPLES))
        raise ValueError(f"precision must be 'float32' or 'float64', and samples None or one of {kinds}")
    program, chosen = _program(problem), None if target == "c" else platform(target)
    if chosen and (precision != "float64" or samples):
        raise ValueError("precision and samples go with target='c'")
    if not chosen and problem.count > MOST_TESTED:
        raise ValueError(
            f"the self-test of C source takes at most {MOST_TESTED:,} points: export a Fitter with fewer"
        )
    check_names(name, problem.model.names)
    data, main = main_trial(problem, y, start, samples)
    if chosen:
        files = _object(problem, program, name, chosen, data, main)
    else:
        files = _source(problem, translated(problem, precision, tracking), name, samples, data, main)
    if (folder / "CMakeLists.txt").exists():
        files.pop("CMakeLists.txt", None)
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tuple(folder / file for file in files)


def translated(problem: Problem, precision: str, tracking: bool = False) -> Translation:
    if problem.parts.x.missing is not None:
        raise ValueError("x has missing values; for C source, make the Fitter without those points")
    if problem.code.recipe.orthogonal:
        raise ValueError("C source takes no sigma_x; export an object, or leave it out")
    program = _program(problem)
    return Translation(
        program._replace(recipe=program.recipe._replace(tracking=tracking)),
        PRECISIONS[precision],
        problem.options.scale_errors,
        problem.parts.x.values,
    )


def _object(
    problem: Problem, program: Program, name: str, chosen: Platform, y: np.ndarray, main: Trial
) -> dict[str, Any]:
    compiled = compile_object(program, name, chosen)
    exact = chosen.target.fused and host().fused and not compiled.libm
    how = {"real": "double", "sample": "double", "calls": _OBJECT_CALLS.format(name)}
    how |= {"slack": "1e-6", "spread": "1e-4"}
    return {
        f"{name}.h": header(program, name, chosen, compiled, _summary(problem)),
        f"{name}.o": compiled.code,
        f"{name}_selftest.c": selftest(
            name,
            problem.parts.x.values,
            y,
            len(y),
            [main],
            np.float64,
            file=f"{name}.o",
            exact=str(int(exact)),
            **how,
        ),
    }


def _source(
    problem: Problem, fit: Translation, name: str, samples: str | None, y: np.ndarray, main: Trial
) -> dict[str, Any]:
    try:
        files, found = Files(fit, name), trials(problem, fit, y, main)
        summary = _summary(problem)
        summary.insert(1, formula(fit.tape, problem.names))
        summary += [f"constants: {fit.captured.tolist()}"] * bool(len(fit.captured))
        digest = hashlib.sha256((files.source(summary) + files.header(summary, samples)).encode())
        summary.insert(0, f"tightfit {__version__}, {fit.real.__name__}, hash {digest.hexdigest()[:16]}")
        how = {"real": f"{name}_real", "sample": f"{name}_sample", "calls": _SOURCE_CALLS.format(name)}
        how |= {
            "file": f"{name}.c",
            "exact": f"{name.upper()}_FUSED" if files.exact else "0",
            "slack": "0.05",
            "spread": "0.02",
        }
        data = y.view(float).astype(int) if samples else y
        test = selftest(name, problem.parts.x.values, data, len(y), found, fit.real, **how)
    except OverflowError as error:
        raise ValueError(
            f"{error}: measure x, y and the parameters in units that bring them nearer 1"
        ) from None
    return {
        f"{name}.h": files.header(summary, samples),
        f"{name}.c": files.source(summary),
        f"{name}_selftest.c": test,
        f"{name}.cmake": render("c/build.cmake.in", name),
        "CMakeLists.txt": render("c/CMakeLists.txt.in", name),
    }


def address(problem: Problem) -> int:
    return load_fit(_program(problem), platform("host"))


def _program(problem: Problem) -> Program:
    problem.require_compiled()
    if records.set_words(len(problem.names)) > 1:
        raise ValueError("a fit that is called from C takes at most 63 parameters")
    model, weights, code = problem.model, problem.parts.weights, problem.code
    arrays = {"settings": problem.settings, "constants": model.constants, "columns": model.columns}
    arrays |= {"weights": weights.each, "whitener": weights.whitener}  # type: ignore[dict-item]
    ties, priors = problem.parts.ties, problem.parts.priors
    others: Any = weights.sigma_x, priors and priors.packed, ties and ties.model.constants
    arrays |= dict(zip(("sigma_x", "priors", "tie_constants"), others, strict=True))
    return Program(
        model,
        code.recipe,
        tuple(each for each in code.routines if each.plug != "guess" or problem.parts.guessing),
        {field: array for field, array in arrays.items() if array is not None and array.size},
        len(np.atleast_2d(problem.parts.x.values)),
        None if problem.resizable else problem.count,
        problem.workspace,
        weights.given and (weights.each is None or weights.whitener is not None),
        ties and ties.model,
    )


def _summary(problem: Problem) -> list[str]:
    model, options, weights = problem.model, problem.options, problem.parts.weights
    facts = description(problem)
    lines = [
        f"model: {facts.model}, with {'central' if problem.code.recipe.central else 'exact'} derivatives"
    ]
    lines += [", ".join(f"{key}={value}" for key, value in options._asdict().items() if key != "derivatives")]
    if weights.given:
        key, number = (
            ("trials", weights.common) if options.noise == "binomial" else ("sigma", weights.unit**0.5)
        )
        lines += [f"{key}: {number if weights.each is None and weights.whitener is None else 'built in'}"]
    elif options.noise == "normal":
        lines += ["sigma: estimated from the residuals"]
    for name, low, high, default in zip(model.names, *problem.limits, defaults(problem), strict=True):
        said = f"fixed at {low}" if low == high else f"from {low} to {high}, default {default}"
        lines += [f"{name}: tied to {facts.tied[name]}" if name in facts.tied else f"{name}: {said}"]
    lines += [
        f"prior of {name}: {mean}, with the error {error}" for name, (mean, error) in facts.priors.items()
    ]
    return lines
