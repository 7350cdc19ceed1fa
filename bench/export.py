"""What exported C costs on emulated chips, beside a hand-written Levenberg-Marquardt.

python bench/export.py [FOLDER]

FOLDER has the peer's lm.c and lm.h, and is by default ../shared/spike/firmware. Counts are instructions,
not cycles, and are repeatable. Flash includes all that a fit takes from the libraries; the stack is painted.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tightfit as tf
from tightfit import models
from tightfit.compiler.export.text import numbers

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from boards import BOARDS, flash  # noqa: E402

PEER = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared/spike/firmware"
INSTRUCTIONS_PER_TICK = 40 / 2**7  # the board's timer runs at 25 MHz, and QEMU gives an instruction 2⁷ ns
CHIPS = {"cortex-m4f": np.float32, "cortex-m7": np.float64}
FLAGS, SIGMA, TRACES, CAP = ("-O2", "-fno-math-errno"), 0.05, 100, 30


class Problem(NamedTuple):
    model: Any
    x: np.ndarray
    truth: tuple[float, ...]
    peer: str = ""  # the macro that chooses its model
    noise: str = "normal"
    guessed: bool = False
    weighted: bool = False


DECAY, PEAK = np.linspace(0, 5, 64), np.linspace(-5, 5, 128)
PROBLEMS = {
    "decay": Problem(models.exponential, DECAY, (2, 1.5, 0.3), "LM_DECAY"),
    "Gaussian": Problem(models.gaussian, PEAK, (3, 0.4, 1.2, 0.5), "LM_GAUSSIAN"),
    "Gaussian, weighted": Problem(models.gaussian, PEAK, (3, 0.4, 1.2, 0.5), weighted=True),
    "Gaussian, Poisson": Problem(models.gaussian, PEAK, (300, 0.4, 1.2, 50), noise="poisson"),
    "Gaussian, guessed": Problem(models.gaussian, PEAK, (3, 0.4, 1.2, 0.5), guessed=True),
    "Lorentzian": Problem(models.lorentzian, PEAK, (3, 0.4, 0.8, 0.5)),
    "stretched decay": Problem(models.stretched_exponential, DECAY + 0.05, (3, 1.2, 0.8, 0.3)),
}


def traces(problem: Problem, wild: bool) -> tuple[np.ndarray, np.ndarray]:
    """Starts are within 20% of the truth, or if wild within a factor of 5."""
    rng, mean = np.random.default_rng(1), np.tile(problem.model(problem.x, *problem.truth), (TRACES, 1))
    ys = rng.poisson(mean) * 1.0 if problem.noise == "poisson" else rng.normal(mean, SIGMA)
    spread = rng.uniform(-1, 1, (TRACES, len(problem.truth)))
    return ys, problem.truth * (5**spread if wild else 1 + 0.2 * spread)


def measure(problem: Problem, chip: str, peer: bool, wild: bool, folder: Path) -> dict[str, float]:
    (ys, starts), real, board = traces(problem, wild), CHIPS[chip], BOARDS[chip]
    sigma = SIGMA * np.linspace(0.9, 1.1, len(problem.x)) if problem.weighted else SIGMA
    noise = {"noise": problem.noise} if problem.noise != "normal" else {"sigma": sigma}
    best = tf.Fitter(problem.model, problem.x, tolerance=0, **noise).fit_many(ys, problem.truth)
    arrays = {"X": problem.x, "Y": ys, "STARTS": starts}
    lines = [
        f"static const real {name}[] = {numbers(a.ravel().tolist(), real)};" for name, a in arrays.items()
    ]
    (folder / "traces.h").write_text("\n".join(lines))
    flags = [*FLAGS, f"-DPOINTS={len(problem.x)}", f"-DTRACES={TRACES}", f"-DGUESSED={int(problem.guessed)}"]
    if peer:
        flags += [
            f"-D{problem.peer}",
            f"-DLM_REAL={'float' if real is np.float32 else 'double'}",
            f"-I{PEER}",
        ]
        flags += [f"-DSIGMA={SIGMA}", f"-DCAP={CAP}", f"-DTOLERANCE={1e-3 if real is np.float32 else 1e-4}"]
        source = PEER / "lm.c"
    else:
        start = None if problem.guessed else problem.truth
        fitter = tf.Fitter(problem.model, problem.x, start=start, max_evaluations=CAP, **noise)
        source = fitter.export(folder, name="ours", target="c", precision=real.__name__, y=ys[0])[1]
    size = flash(board, source, folder / "image", *flags)[0]
    program = board.build(folder / "count", *flags, "-std=gnu11", "-w", ROOT / "bench/count.c", source)
    rows = np.loadtxt(board.run(program).splitlines())
    (ticks, stack, ok, passes, first, dearest), values = rows[:, :6].T, rows[:, 6:]
    off = abs((abs(values) - abs(best.values)) / best.errors).max(axis=1)
    right = (ok == 1) & (off < 0.1)
    counts = {"instructions": ticks.mean(), "begin": first.max(), "step": dearest.max()}
    return {"flash": size, "stack": stack.max(), "passes": passes.mean(), "right": right.sum()} | {
        "off": off[right].max(),
        **{name: round(count * INSTRUCTIONS_PER_TICK) for name, count in counts.items()},
    }


if __name__ == "__main__":
    for chip in CHIPS:
        for name, problem in PROBLEMS.items():
            for peer in (False, True) if problem.peer else (False,):
                with tempfile.TemporaryDirectory() as scratch:
                    usual, wild = (
                        measure(problem, chip, peer, wild, Path(scratch)) for wild in (False, True)
                    )
                usual |= {"step": wild["step"], "stack": max(usual["stack"], wild["stack"])}
                figures = (
                    f"{key} {value:.6g}" for key, value in (usual | {"wild right": wild["right"]}).items()
                )
                print(f"{chip:11}{name:20}{'peer' if peer else 'ours':5}", *figures, sep="  ", flush=True)
