"""What an exported Gaussian costs: on an emulated Cortex-M7, and here beside the same fit in @njit.

python bench/export.py [cortex-m7] [host]
"""

import ctypes
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numba import njit

import tightfit as tf
from tightfit import models

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from boards import BOARDS, execute, flash
from export_cases import declared, run_all, stated

TRUTH, START = (3.0, 0.4, 1.2, 0.5), (3.4, 0.5, 1.4, 0.6)
INSTRUCTIONS_PER_TICK = 40 / 2**7  # the board's timer runs at 25 MHz, and QEMU gives an instruction 2⁷ ns
FITS, ROUNDS = 1000, 300

COUNTER = r"""
#include <math.h>
#include <stdio.h>
#include "peak.h"
#define TIMER ((volatile uint32_t *)0x40000000) /* control, value, reload; it counts down */
#define TICKS(call) (before = TIMER[1], call, printf(" %lu", (unsigned long)(before - TIMER[1])))
static void count(const double *x, const double *y, size_t points, const double *start) {
    peak_state state;
    peak_outcome outcome;
    uint32_t before;
    int going = 1;
    TIMER[1] = TIMER[2] = UINT32_MAX;
    TIMER[0] = 1;
    TICKS(peak_begin(&state, x, y, points, start));
    while (going) TICKS(going = peak_step(&state, x, y));
    TICKS(peak_result(&state, &outcome));
    putchar('\n');
}
"""

TIMED = r"""
#define _POSIX_C_SOURCE 199309L
#include <time.h>
#include "peak.h"
double timed(const double *x, const double *y, size_t count, const double *start, int fits) {
    struct timespec from, to;
    peak_outcome outcome;
    clock_gettime(CLOCK_MONOTONIC, &from);
    while (fits--) peak_fit(x, y, count, start, &outcome);
    clock_gettime(CLOCK_MONOTONIC, &to);
    return (double)(to.tv_sec - from.tv_sec) + 1e-9 * (double)(to.tv_nsec - from.tv_nsec);
}
"""


def curve(points: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.linspace(-5, 5, points)
    return x, models.gaussian(x, *TRUTH) + 0.05 * np.random.default_rng(1).normal(size=points)


def instructions(folder: Path, fits: list[tuple]) -> list[np.ndarray]:
    """For each fit (x, y, start): those of begin, of each step, and of result."""
    calls = [
        f"{{ {declared('x', x)} {declared('y', y)} {declared('start', start)}"
        f" count(x, y, {len(y)}, start); }}"
        for x, y, start in fits
    ]
    (folder / "count.c").write_text("\n".join([COUNTER, "int main(void) {", *calls, "return 0; }\n"]))
    board = BOARDS["cortex-m7"]
    lines = board.run(board.build(folder / "count", folder / "count.c", folder / "peak.o")).splitlines()
    return [(np.array(line.split(), int) * INSTRUCTIONS_PER_TICK).round().astype(int) for line in lines]


def hard_fits(points: int, count: int) -> list[tuple]:
    """Random starts, of which many fail, on the peak and on pure noise."""
    (x, y), rng = curve(points), np.random.default_rng(2)
    starts = rng.normal(size=(count, 4)) * 10 ** rng.uniform(-2, 2, (count, 4))
    return [(x, rng.normal(size=points) if k % 2 else y, start) for k, start in enumerate(starts)]


def on_cortex_m7(folder: Path) -> None:
    tf.Fitter(models.gaussian, curve(128)[0]).export(folder, name="peak", target="cortex-m7")
    sizes, runs = stated(folder, "peak"), run_all(BOARDS["cortex-m7"], folder, ["peak"])["peak"]
    print(f"flash, with the compiler's helpers: {flash(folder, 'peak')} bytes; state: {sizes['STATE_BYTES']}")
    print(f"stack of a fit: {sizes['FIT_STACK_BYTES']} stated, {max(run.fit_stack for run in runs)} seen")
    print(f"stack of a step: {sizes['STEP_STACK_BYTES']} stated, {max(run.step_stack for run in runs)} seen")
    print("instructions:")
    print("points  guess  median step  result  steps  whole fit | hard fits: worst step, most steps")
    for points in 32, 128, 1024:
        usual, *hard = instructions(folder, [(*curve(points), None), *hard_fits(points, 100)])
        steps = usual[1:-1]
        worst, most = max(each[1:-1].max() for each in hard), max(len(each) - 2 for each in hard)
        print(
            f"{points:6} {usual[0]:6} {np.median(steps):12.0f} {usual[-1]:7} {len(steps):6} {usual.sum():10}"
            f" | {worst:21} {most:11}"
        )


@njit
def repeat(kernel, x, y, start, state):
    for _ in range(FITS):
        kernel(x, y, start, state)


def on_host(folder: Path) -> None:
    """The least of interleaved rounds, so that other work on the computer matters little."""
    fitter, start = tf.Fitter(models.gaussian, curve(128)[0]), np.array(START)
    fitter.export(folder, name="peak")
    (folder / "timed.c").write_text(TIMED)
    execute("gcc", "-O2", "-shared", "-fPIC", "timed.c", "peak.o", "-lm", "-o", "timed.so", cwd=folder)
    timed, array = ctypes.CDLL(str(folder / "timed.so")).timed, np.ctypeslib.ndpointer(float)
    timed.restype, timed.argtypes = ctypes.c_double, [array, array, ctypes.c_size_t, array, ctypes.c_int]
    print("µs for a fit:\npoints      C  @njit  ratio")
    for points in 32, 128, 1024:
        (x, y), state, rounds = curve(points), fitter.new_state(), []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            repeat(fitter.kernel, x, y, start, state)
            jitted = time.perf_counter() - began
            rounds.append((timed(x, y, points, start, FITS), jitted))
        c, jitted = np.min(rounds, axis=0) / FITS * 1e6
        print(f"{points:6} {c:6.2f} {jitted:6.2f} {c / jitted:6.2f}")


if __name__ == "__main__":
    for target in sys.argv[1:] or ["cortex-m7", "host"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"cortex-m7": on_cortex_m7, "host": on_host}[target](Path(scratch))
