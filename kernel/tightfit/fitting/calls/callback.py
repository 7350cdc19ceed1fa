"""A watcher that calls Python before each pass. The solver must run with the GIL held."""

from numba.types import int64, none

from ...core.layout import Problem, State
from ...jit.kernels import kernel
from ...jit.memory import external, location

to_python, drop = external("PyLong_FromLongLong", int64(int64)), external("Py_DecRef", none(int64))
call, raised = external("PyObject_CallOneArg", int64(int64, int64)), external("PyErr_Occurred", int64())


@kernel
def watcher(s: State, problem: Problem) -> bool:
    """`problem.watch` is a function of the state's address. If it raises, the fit is abandoned."""
    if raised():  # by a call in the middle of a pass
        return False
    address = to_python(location(s))
    answer = call(problem.watch, address) if address else 0
    drop(address)
    drop(answer)
    return answer != 0
