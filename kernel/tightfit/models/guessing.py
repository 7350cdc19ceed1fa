from collections.abc import Callable
from typing import Any

from ..compiler.recipe import Linkage

Routine = str | Linkage | Callable[..., Any]


def with_guess[Model: Callable[..., Any]](
    guess: Routine, canonical: Routine | None = None
) -> Callable[[Model], Model]:
    """Decorate a model so that it needs no start.

    `guess(x, y, start)` fills the array `start`. Points that are left out of the fit have NaN in `y`.
    `canonical(values)` rewrites the array `values` as the preferred parameters of the same curve, and returns
    whether it changed them. Each is a function that numba can compile without allocation, or the path to one,
    "module:function", which is imported only when a fit is compiled.
    """
    _check("guess", guess)
    if canonical is not None:
        _check("canonical", canonical)

    def attach(model: Model) -> Model:
        vars(model).update(guess=guess, canonical=canonical)
        return model

    return attach


def _check(name: str, routine: object) -> None:
    if isinstance(routine, str):
        module, _, function = routine.partition(":")
        if not all(part.isidentifier() for part in [*module.split("."), function]):
            raise ValueError(f"{name} must have the form 'module:function', not {routine!r}")
    elif not (callable(routine) or isinstance(routine, Linkage)):
        raise TypeError(f"{name} must be a function or 'module:function', not {type(routine).__name__}")
