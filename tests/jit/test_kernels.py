"""Our own kernels take a short way through numba, and a user's function the whole way."""

import numba
import numpy as np
import pytest
from numba import types
from numba.core.errors import NumbaError

from tightfit.jit.kernels import as_kernel, kernel, outlined, to_module


def own(function):
    function.__module__ = "tightfit.example"
    return function


@outlined
@own
def double(x):
    return x + x


@kernel
@own
def left(x):
    return double(x) + 1


@kernel
@own
def diamond(x):
    return double(x) * left(x) - double(x)


@kernel
@own
def fibonacci(count):
    pair = 0, 1.0
    for _ in range(count):
        pair = int(pair[1]), pair[0] + pair[1]
    return pair[0]


@kernel
@own
def allocates(count):
    return np.zeros(count)[0]


@pytest.mark.parametrize("x", [3, 0.25, 1 + 2j])
def test_a_kernel_is_typed_anew_for_other_arguments(x):
    found = numba.njit(lambda x: diamond(x))(x)
    assert (found, type(found)) == (diamond(x), type(x))


def test_a_module_defines_each_callee_once():
    functions = list(to_module(diamond, (types.float64,), "entry").functions)
    assert not any(function.is_declaration for function in functions)
    assert len(functions) == 4


def test_a_loop_carries_a_tuple_of_mixed_types():
    assert numba.njit(lambda count: fibonacci(count))(10) == 55


def test_a_kernel_cannot_allocate():
    with pytest.raises(NumbaError, match="zeros"):
        to_module(allocates, (types.int64,), "entry")


def test_a_users_function_may_hold_an_inner_one():
    def outer(x):
        def inner(y):
            return x * y

        return inner(2) + inner(3)

    routine = as_kernel(outer)
    assert numba.njit(lambda x: routine(x))(1.5) == 7.5


def test_records_of_one_name_are_different_types():
    from tightfit.jit.memory import RecordType

    first, second = (RecordType(type("Twin", (), {})) for _ in range(2))
    assert first.record is not second.record
