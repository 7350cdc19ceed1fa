"""A fit makes no call to the heap. The C library's allocator is replaced by one that counts."""

import json
import os
import shutil
import subprocess
import sys

import pytest

COUNTER = """
#include <stddef.h>
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
__thread long calls __attribute__((tls_model("initial-exec")));
long heap_calls(void) { return calls; }
void *malloc(size_t size) { calls++; return __libc_malloc(size); }
void *calloc(size_t count, size_t size) { calls++; return __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { calls++; return __libc_realloc(old, size); }
void *aligned_alloc(size_t by, size_t size) { calls++; return __libc_memalign(by, size); }
int posix_memalign(void **out, size_t by, size_t size) { *out = aligned_alloc(by, size); return 0; }
"""

SCRIPT = """
import ctypes, itertools, json
import numpy as np, tightfit as tf
from numba import njit

heap_calls = ctypes.CDLL(None).heap_calls

def per_fit(run):
    counts = []
    for fits in (50, 10, 110):  # the first warms up, and the difference cancels the cost of looking
        before = heap_calls()
        run(fits)
        counts.append(heap_calls() - before)
    return (counts[2] - counts[1]) / 100

def repeated(call):
    def run(fits):
        for _ in itertools.repeat(None, fits):
            call()
    return run

def decay(x, a, tau, c):
    return a * np.exp(-x / tau) + c

x, start = np.linspace(0, 5, 50), np.array([30.0, 1, 5])
y = np.random.default_rng(0).poisson(decay(x, 40, 1.5, 3)).astype(float)
found = {}
for name, model, first, options in [
    ("plain", decay, start, {}),
    ("guess", tf.models.exponential, None, {"bounds": {"offset": (4, None)}}),
    ("poisson", decay, start, {"noise": "poisson", "information": "observed"}),
    ("central", decay, start, {"derivatives": "central"}),
    ("robust", decay, start, {"loss": "huber"}),
    ("correlated", decay, start, {"sigma": np.eye(50) + 0.5}),
    ("undetermined", lambda x, a, b, c: (a + b) * x + c, start, {}),
]:
    fitter = tf.Fitter(model, x, **options)
    result, state, kernel = fitter.fit(y, first), fitter.new_state(), fitter.kernel

    @njit
    def loop(fits, x, y, first, state, wasteful):
        for _ in range(fits):
            kernel(x, y.copy() if wasteful else y, first, state)

    found[name] = [
        per_fit(repeated(lambda: fitter.fit(y, first, out=result))),
        per_fit(lambda fits: loop(fits, x, y, first, state, False)),
        per_fit(repeated(lambda: fitter.fit(y, first))),
        per_fit(lambda fits: loop(fits, x, y, first, state, True)),
    ]
    assert result.evaluations == fitter.result(state).evaluations > 1

# What changes from trace to trace, ties and priors, and a tracker.
fitter = tf.Fitter(decay, x, tied={"tau": "1/rate"}, priors={"a": (0.4, 0.1)}, noise="binomial", trials=100)
result, trials, held = fitter.fit(y, (0.4, 1, 0.1)), np.full(50, 90.0), {"c": 0.03}
tracker = tf.Fitter(tf.models.exponential, x, noise="poisson").track()
tracked, state, update = tracker.update(y), tracker.new_state(), tracker.kernel

@njit
def follow(fits, x, y, state, wasteful):
    for _ in range(fits):
        update(x, y.copy() if wasteful else y, state)

found["inputs"] = [
    per_fit(repeated(lambda: fitter.fit(y, result, x=x, trials=trials, fixed=held, out=result))),
    per_fit(repeated(lambda: fitter.fit(y, result, trials=90, out=result))),
    *[per_fit(repeated(lambda: fitter.fit(y, result, trials=90)))] * 2,
]
found["tracker"] = [
    per_fit(repeated(lambda: tracker.update(y, out=tracked))),
    per_fit(lambda fits: follow(fits, x, y, state, False)),
    per_fit(repeated(lambda: tracker.update(y))),
    per_fit(lambda fits: follow(fits, x, y, state, True)),
]
assert result.ok and tracked.ok and tracker.result(state).ok
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def counts(tmp_path_factory, missing):
    if sys.platform != "linux" or not shutil.which("gcc"):
        missing("the counting allocator needs Linux and gcc")
    library = tmp_path_factory.mktemp("heap") / "counter.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=COUNTER, text=True, check=True
    )
    environment = os.environ | {"LD_PRELOAD": str(library), "PYTHONMALLOC": "malloc"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_fit_allocates_nothing_and_the_detector_fires_on_one_that_does(counts):
    for name, (with_out, compiled, new_result, with_copy) in counts.items():
        assert (with_out, compiled) == (0, 0), name
        assert min(new_result, with_copy) >= 1, name
