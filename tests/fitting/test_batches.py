"""The threads of a batch."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import tightfit as tf
from decays import START, YS, T, decay
from tightfit.fitting.stacks import Stack

LATE = """
import threading, numpy as np, tightfit as tf
x = np.linspace(1, 2, 20)
fitter = tf.Fitter("a*x^2+b", x)

def acquire():
    threading.main_thread().join()
    print(fitter.fit_many(np.tile(3 * x**2 + 1, (5000, 1)), threads=3).ok.sum())

threading.Thread(target=acquire).start()
"""


def test_an_exception_in_another_thread_reaches_the_caller(monkeypatch):
    def clean(stack, clean=Stack.clean):
        if threading.current_thread() is not caller:
            failed.set()
            raise MemoryError("no room for a chunk")
        failed.wait(60)
        return clean(stack)

    caller, fitter, failed = threading.current_thread(), tf.Fitter(decay, T), threading.Event()
    monkeypatch.setattr(Stack, "clean", clean)
    with pytest.raises(MemoryError, match="no room"):
        fitter.fit_many(np.tile(YS, (100, 1)), START, threads=3)


def test_a_thread_that_outlives_the_main_one_can_fit_a_batch():
    assert subprocess.check_output([sys.executable, "-c", LATE], text=True) == "5000\n"
