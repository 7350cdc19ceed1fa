"""A tape of every way through a model's `if` statements.

The model is called once for each way, and the results are joined by `where`. All the calls write on one tape,
on which what they have in common appears once.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from .symbols import NeedsNumbers, Points, Recorder, Symbol, Traced

MOST_WAYS = 64


class Explorer(Recorder):
    def __init__(self, x: np.ndarray, parameters: int, grid: tuple[int, ...]) -> None:
        super().__init__(x, parameters, grid)
        self.places: dict[Hashable, int] = {}  # of what any call has written
        self.uses = Counter[str]()  # of each number, in this call
        self.script: list[bool] = []  # the first decisions of this call
        self.decisions: dict[int, bool] = {}  # by the position of their conditions
        self.ways, self.error = 1, Exception()

    def _once(self, key: Hashable, write: Callable[[], int]) -> int:
        if key not in self.places:
            self.places[key] = write()
        return self.places[key]

    def symbol(self, kind: type[Symbol], entry: tuple[Any, ...]) -> Any:
        write = super().symbol
        return self.at(self._once(entry, lambda: write(kind, entry).position), kind is Points)

    def constant(self, number: Any, shared: bool) -> int:
        """The third 2 of one call is the third 2 of another. Within a call, values decide nothing."""
        if shared and id(number) in self.known:
            return self.known[id(number)][0]
        write, text = super().constant, repr(number)
        self.uses[text] += 1
        position = self._once((text, self.uses[text]), lambda: write(number, False))
        self.known[id(number)] = position, number
        return position

    def column(self, array: np.ndarray) -> int:
        write = super().column
        return self._once((array.dtype, array.tobytes()), lambda: write(array))

    def table(self, array: np.ndarray) -> Symbol:
        write = super().table
        return self.at(self._once((array.dtype.str, array.tobytes()), lambda: write(array).position), False)

    def convert(self, array: Traced) -> np.ndarray:
        return array.numbers("converts its curve to an array")

    def decide(self, condition: Symbol) -> bool:
        self.by_points |= type(condition) is Points
        if condition.position not in self.decisions:
            turn = len(self.decisions)
            self.ways += turn >= len(self.script)
            if self.ways > MOST_WAYS:
                self.refuse(f"branches in more than {MOST_WAYS} ways", NeedsNumbers)
            self.decisions[condition.position] = turn >= len(self.script) or self.script[turn]
        return self.decisions[condition.position]

    def result(self, call: Callable[[], Any]) -> int:
        position = self._follow(call, [])
        if position is None:
            raise self.error
        return position

    def _follow(self, call: Callable[[], Any], script: list[bool]) -> int | None:
        """The value along all the ways that begin so. One that raises gives NaN; None if they all do."""
        decisions: dict[int, bool] = {}
        self.script, self.decisions, self.uses, self.known, self.written = (
            script,
            decisions,
            Counter(),
            {},
            {},
        )
        try:
            position = super().result(call)
        except (ArithmeticError, ValueError, AssertionError) as error:
            position, self.error = None, error
        for turn, condition in reversed([*enumerate(decisions)][len(script) :]):
            both = position, self._follow(call, [*[*decisions.values()][:turn], False])
            if both != (None, None):
                values = (self.undefined() if each is None else each for each in both)
                position = self.append("where", condition, *values)
        return position
