"""The numbers behind the entries of a tape that depend on no parameter, for NumPy to work on."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def _assign(target: np.ndarray, mask: np.ndarray, value: Any) -> np.ndarray:
    target = target.copy()
    target[mask] = value
    return target


_STRUCTURAL: dict[str, Callable[..., Any]] = {
    **{kind.__name__: lambda value, kind=kind: np.asarray(value, kind) for kind in (float, bool, complex)},
    "pair": lambda real, imag: real + 1j * imag,
    "cast_like": lambda value, target: np.full_like(target, value),
    "subset": lambda value, mask: value[mask],
    "assign": _assign,
    "entry": lambda table, index: table[np.asarray(index, int)],
}


def function(op: str) -> Callable[..., Any]:
    """What an operation of the tape does to numbers."""
    return _STRUCTURAL.get(op) or getattr(np, op, None) or getattr(sys.modules["scipy.special"], op)


def evaluate(entries: list[tuple[Any, ...]], position: int, leaves: dict[int, Any]) -> Any:
    """The value at a position, or None if it depends on a parameter. `leaves` grows by all that it finds."""
    waiting = [position]
    while waiting:
        op, *args = entries[at := waiting[-1]]
        if at not in leaves and op != "literal" and (unknown := [arg for arg in args if arg not in leaves]):
            waiting += unknown
            continue
        waiting.pop()
        if op == "literal":
            leaves[at] = float(args[0])
        elif at not in leaves:
            values = [leaves[arg] for arg in args]
            leaves[at] = None if op == "trial" or any(v is None for v in values) else function(op)(*values)
    return leaves[position]
