"""The compiled parts of one kind of fit."""

from typing import Any, NamedTuple

from ..compiler.front import Model
from ..compiler.programs import Solver, solver, sweeper
from ..compiler.recipe import Recipe
from ..compiler.routines import Routine
from ..core.layout import FOOT_ROWS
from ..jit import UNCOMPILED
from .calls.code import Builtins, builtins
from .options import Options
from .weights import Weights


class Code(NamedTuple):
    recipe: Recipe
    solver: Solver
    builtins: Builtins
    routines: tuple[Routine, ...]  # the guess and the canonical form, if the model has them
    addresses: tuple[int, ...]  # of a Problem, from `sweep` to `canonical`
    table_rows: int  # 0 if it needs no table
    python_guess: Any


def choose(model: Model, options: Options, channels: int, weights: Weights) -> Recipe:
    if options.derivatives == "exact" and model.kind != "traced" and not UNCOMPILED:
        raise ValueError(f"derivatives='exact' needs a model that can be traced, but {model.reason}")
    if channels == 2 and options.noise != "normal":
        raise ValueError(f"noise={options.noise!r} is for counts, but the model is complex")
    if (orthogonal := weights.sigma_x is not None) and (
        channels == 2 or model.tied or model.table_rows(False, 1)
    ):
        raise ValueError("sigma_x needs a model with one real output, which takes each x by itself")
    central = options.derivatives == "central" or model.kind != "traced"
    likelihood = "camera" if weights.camera else options.loss or options.noise
    observed, correlated = options.information == "observed", weights.whitener is not None
    return Recipe(len(model.names), likelihood, central, channels, observed, correlated, orthogonal)


_known: dict[Any, Code] = {}


def compiled(model: Model, recipe: Recipe, predictors: int, introduced: int) -> Code:
    """`predictors` is 0 for a one-dimensional x."""
    sources = getattr(model.source, "guess", None), getattr(model.source, "canonical", None)
    if any(map(callable, sources)):  # keep no user's function alive
        return _compile(model, recipe, predictors, introduced, sources)
    key = model.key, recipe, predictors, introduced, sources
    code = _known.get(key)
    if code is None:
        code = _known[key] = _compile(model, recipe, predictors, introduced, sources)
    return code


def _compile(
    model: Model, recipe: Recipe, predictors: int, introduced: int, sources: tuple[Any, Any]
) -> Code:
    own = None if model.kind == "python" else sweeper(model, recipe)
    read = sweeper(None, recipe) if own is None or recipe.rewrites else own
    routines, found, python_guess = [], {}, None
    for plug, source in zip(("guess", "canonical"), sources, strict=True):
        routine = Routine(plug, source, recipe, predictors, introduced)
        if source is not None and (address := routine.address()):
            routines.append(routine)
            found[plug] = address
        elif source is not None and plug == "guess":
            python_guess = routine.function()
        elif source is not None:
            raise TypeError(
                "the model's canonical form must be a function that numba compiles without allocating"
            )
    addresses = (
        read["sweep"],
        read["block"],
        own["block"] if own else 0,
        found.get("guess", 0),
        found.get("canonical", 0),
    )
    calls = builtins(recipe.parameters, recipe.channels)
    rows = model.table_rows(recipe.central, recipe.channels) or recipe.outputs * (read is not own)
    rows += FOOT_ROWS * recipe.orthogonal
    return Code(recipe, solver(recipe), calls, tuple(routines), addresses, rows, python_guess)
