"""A watcher that calls Python before each pass. The solver must run with the GIL held."""

from numba.types import int64, none

from ...core.layout import Problem, State
from ...jit.kernels import kernel
from ...jit.memory import external, location

to_python, drop = external("PyLong_FromLongLong", int64(int64)), external("Py_DecRef", none(int64))
call, raised = external("PyObject_CallOneArg", int64(int64, int64)), external("PyErr_Occurred", int64())


@kernel
def call_python(function: int, number: int) -> bool:
    """False if it raises."""
    argument = to_python(number)
    answer = call(function, argument) if argument else 0
    drop(argument)
    drop(answer)
    return answer != 0


@kernel
def watcher(s: State, problem: Problem) -> bool:
    """`problem.watch` is a function of the state's address. If it raises, the fit is abandoned."""
    return not raised() and call_python(problem.watch, location(s))  # a pass may have called it too
