"""What is costly in a model and depends on no parameter, such as log x: worked out once for all sweeps.

The memo is a few pages of the stack, with a row for each such number. A curve that is longer than a row
goes through it a span at a time, in every sweep.
"""

from ..jit.kernels import kernel
from ..jit.memory import Pointer, present, shifted
from ..jit.records import WIDTH
from .layout import Problem
from .plugs import group, memo_row, remember


@kernel
def recall(problem: Problem, hoisted: Pointer, spare: Pointer, first: int) -> tuple[Pointer, int]:
    """The table that the model reads from this point on, and the point before which a group may start."""
    count, size = problem.count, group() * WIDTH
    table = shifted(problem.memo if present(problem.memo) else spare, -first)
    last = min(count, first + memo_row())
    if not problem.remembered:
        for i in range(first, last, size):
            remember(hoisted, problem.x, problem.columns, table, count, i)
        problem.remembered = present(problem.memo) and count <= memo_row()
    return table, count if last == count else last - size
