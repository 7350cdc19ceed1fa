"""No setting ends the interpreter."""

import os
import platform
import subprocess
import sys

import pytest

from tightfit.compiler import machine
from tightfit.compiler.linker import link
from tightfit.compiler.recipe import PLUGS, Recipe
from tightfit.fitting.calls import code as calls

FIT = """
import math, numpy as np, tightfit as tf
x = np.linspace(1, 2, 20)
for model in "a*x^2+b", lambda x, a, b: a * math.hypot(x * x, int(x) // 9) + b:
    print(tf.fit(model, x, 3 * x**2 + 1).values.round(9).tolist())
"""
CACHED_CALLER = """
import numpy as np, tightfit as tf
from numba import njit
x = np.linspace(1, 2, 20)
fitter = tf.Fitter("a*x^2+b", x)
kernel, state = fitter.kernel, fitter.new_state()

@njit(cache=True)
def inner(x, y, state):
    return kernel(x, y, None, state)

@njit(cache=True)
def outer(x, y, state):
    return inner(x, y, state)

print(outer(x, 3 * x**2 + 1, state), state[:2].round(9).tolist())
"""
x86 = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="it is for x86-64")


def run(*arguments, **settings):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | settings, capture_output=True, text=True
    )


@pytest.mark.parametrize("cpu", ["native", pytest.param("x86-64", marks=x86)])
def test_a_named_processor_fits(cpu):
    assert run("-c", FIT, TIGHTFIT_CPU=cpu).stdout == "[3.0, 1.0]\n" * 2


@pytest.mark.parametrize("cpu", ["avx2", "i386", "help"])
def test_an_unknown_processor_is_an_exception(cpu):
    done = run("-c", FIT, TIGHTFIT_CPU=cpu)
    assert done.returncode == 1
    assert "ValueError: on this processor TIGHTFIT_CPU must be one of native" in done.stderr


@x86
def test_a_processor_newer_than_this_one_is_refused(monkeypatch):
    monkeypatch.setattr(
        machine.llvm, "get_host_cpu_features", lambda: dict.fromkeys(machine._V2.split(), True)
    )
    monkeypatch.setenv("TIGHTFIT_CPU", "haswell")
    with pytest.raises(ValueError, match="one of native, x86-64, x86-64-v2, not 'haswell'"):
        machine.host.__wrapped__()


def test_a_caller_that_numba_would_cache_works_every_time(tmp_path):
    (tmp_path / "loop.py").write_text(CACHED_CALLER)
    for _ in range(2):
        done = run(tmp_path / "loop.py")
        assert done.stdout == "1 [3.0, 1.0]\n"
        assert 'Cannot cache compiled function "outer"' in done.stderr


def test_all_code_is_valid_before_it_is_optimised():
    """LLVM checks that when numba adds debugging information, and ends the process at a fault."""
    recipe = Recipe(3)
    for plugs in calls.PLUGS, PLUGS:
        link([], plugs, recipe.sizes(), [name for name, path in plugs.items() if path]).verify()


def test_a_32_bit_python_is_pointed_to_export():
    done = run("-c", "import sys; sys.maxsize = 2**31 - 1; import tightfit")
    assert "ImportError: tightfit needs a 64-bit CPython" in done.stderr
    assert "Fitter.export" in done.stderr
