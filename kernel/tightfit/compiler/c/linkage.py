"""What is known of one fit while its kernels are translated: its sizes, its plugs and its fixed fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...jit.records import Members
from .sources import Sources
from .tree import INT, POINTER, POSITIONS, REAL, SAMPLES, STATIC, Expression, Kernel, Kind, constant

DATA = {("Problem", "x"): POSITIONS, ("Problem", "y"): SAMPLES}
LENGTHS = {"vector": "parameters", "sets": "parameters", "triangle": "triangle", "matrix": "square"}
LENGTHS["workspace"] = "workspace"


def literal(value: Any, label: str = "") -> Expression:
    """Any object of Python."""
    if isinstance(value, int | float):
        return constant(value, label.upper())
    if isinstance(value, np.ndarray) or (type(value) is tuple and all(np.isscalar(each) for each in value)):
        return Expression("table", POINTER, (), tuple(np.ravel(value).tolist()), label.upper())
    return Expression("static", STATIC, (), value)


def is_record(kind: Kind) -> bool:
    return isinstance(kind, type) and hasattr(kind, "padded")


def field_of(record: Any, name: str) -> tuple[Kind, str]:
    """Its kind, and how it is held: as a "value", "nested", or as an array of the length with this name."""
    kind = record.__annotations__[name]
    if kind in (float, int, Members) or is_record(kind):
        return {float: REAL, int: INT, Members: INT}.get(kind, kind), "nested" if is_record(kind) else "value"
    if kind.__metadata__ != ("pointer",):
        return POINTER, LENGTHS[kind.__metadata__[0]]
    return kind.__origin__ if is_record(kind.__origin__) else DATA.get(
        (record.__name__, name), POINTER
    ), "value"


class Linkage:
    def __init__(
        self, sources: Sources, sizes: Mapping[str, int], plugs: Mapping[str, Any], fixed: Mapping[Any, Any]
    ) -> None:
        self.sources, self.sizes, self.plugs, self.fixed = sources, sizes, plugs, fixed
        self.kernels: dict[Any, Kernel] = {}
        self.written = {("State", "resume")}  # by each `yield`
        state = sources.record("State")
        self.zeroed = {state, *filter(is_record, state.__annotations__.values())} - {sources.record("Sums")}

    def size(self, name: str) -> Expression:
        """A constant of the linker. That of a record's name is its length."""
        value = self.sizes[name] if name in self.sizes else self.length(self.sources.record(name))
        return constant(int(value), name.upper().removeprefix("FORM_") + "_LENGTH" * name[0].isupper())

    def length(self, record: Any, before: str = "") -> int:
        """In numbers, of all its fields or of those before one."""
        total = 0
        for name in record.__annotations__:
            if name == before:
                break
            kind, held = field_of(record, name)
            total += self.length(kind) if held == "nested" else self.sizes.get(held, 1)
        return total

    def known(self, record: Any, name: str) -> Expression | None:
        """The value of a field that is fixed; or of one that starts at 0, and to which nothing is written."""
        key, (kind, held) = (record.__name__, name), field_of(record, name)
        if key in self.fixed:
            return literal(self.fixed[key], name)
        if record in self.zeroed and held == "value" and key not in self.written:
            return constant(0.0 if kind == REAL else 0)
        return None
