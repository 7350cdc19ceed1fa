"""Ten million fits, through every interface. The memory of the process must stay flat (Linux)."""

import mmap
import sys
from pathlib import Path

import numpy as np

import tightfit as tf
from workloads import WORKLOADS

ALLOWED = 1 << 20  # bytes


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def main() -> None:
    w = WORKLOADS["decay"]()
    w.ys[::100, 5] = np.nan  # some fits fail
    fitter, pairs, sizes = tf.Fitter(w.model, w.x, sigma=w.sigma), list(zip(w.ys, w.starts, strict=True)), []
    result = fitter.fit(*pairs[1])
    for million in range(1, 11):
        for _ in range(330):
            fitter.fit_many(w.ys, w.starts)
            for y, start in pairs:
                fitter.fit(y, start, out=result)
                fitter.fit(y, start)
        for k, (y, start) in enumerate(pairs * 10):
            tf.fit(lambda x, *p, k=k: w.model(x, *p) + 1e-9 * k, w.x, y, start, check=False)
        sizes.append(resident())
        print(f"{million:2} million fits: {sizes[-1] / 2**20:.2f} MiB")
    sys.exit("memory grew" if sizes[-1] - sizes[0] > ALLOWED else 0)


if __name__ == "__main__":
    main()
