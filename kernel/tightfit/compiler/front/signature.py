"""The names and default values of a model's parameters."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from ...core.layout import MAX_PARAMETERS
from .captures import python_source

Parameters = tuple[tuple[str, ...], tuple[float, ...]]

_OVERRIDES = frozenset(["__signature__", "__wrapped__"])


def arguments_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def check_count(count: int) -> None:
    if count == 0:
        raise ValueError("the model has no parameters to fit; it should be of the form f(x, a, b, ...)")
    if count > MAX_PARAMETERS:
        raise ValueError(f"the model has {count} parameters, and the limit is {MAX_PARAMETERS}")


def _choose(named: Sequence[str], defaults: Sequence[Any], rest: str | None, size: int | None) -> Parameters:
    """`named` starts with x, `defaults` belong to the last of them, and `rest` is the name of *args."""
    required = max(len(named) - len(defaults) - 1, 0)
    values = [*[1.0] * len(named), *defaults][len(defaults) + 1 :]
    names = list(named[1:])
    if size is None:
        if rest:
            raise ValueError(
                f"the model takes *{rest}, so give `start` as a sequence to say how many there are"
            )
        while len(names) > required and not _is_number(values[len(names) - 1]):
            names.pop()  # an option such as flag=True or table=None
    elif rest and size > len(names):
        check_count(size)
        stem = rest if named and rest != "args" else "p"
        names += [f"{stem}{j}" for j in range(size - len(names))]
    elif size >= max(required, 1):
        del names[size:]
    check_count(len(names))
    if len(set(names)) < len(names):
        raise ValueError(f"the model's parameters do not have distinct names: {', '.join(names)}")
    values += [1.0] * len(names)
    return tuple(names), tuple(float(value) if _is_number(value) else 1.0 for value in values[: len(names)])


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _of_code(code: CodeType, defaults: Sequence[Any], size: int | None, bound: bool = False) -> Parameters:
    has_rest = code.co_flags & inspect.CO_VARARGS
    rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if has_rest else None
    return _choose(code.co_varnames[bound : code.co_argcount], defaults, rest, size)


_of_plain_code = lru_cache(maxsize=1024)(_of_code)


def parameters(model: Any, size: int | None) -> Parameters:
    function = model.__func__ if type(model) is MethodType else model
    if type(function) is FunctionType and _OVERRIDES.isdisjoint(function.__dict__):
        if function.__defaults__:
            return _of_code(function.__code__, function.__defaults__, size, function is not model)
        return _of_plain_code(function.__code__, (), size, function is not model)
    if not callable(model):
        raise TypeError(
            f"model must be a function f(x, *parameters) or a formula, not {type(model).__name__}"
        )
    if isinstance(model, np.ufunc):
        return _choose(["x", *(f"p{j}" for j in range(model.nin - 1))], (), None, size)
    try:
        declared = list(arguments_of(python_source(model)).values())
    except ValueError:  # a compiled function need not declare any
        return _choose((), (), "args", size)
    named = [p for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    rest = next((p.name for p in declared if p.kind == p.VAR_POSITIONAL), None)
    return _choose(
        [p.name for p in named], [p.default for p in named if p.default is not p.empty], rest, size
    )
