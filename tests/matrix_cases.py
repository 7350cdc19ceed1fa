"""Random matrices for property tests."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def information(draw, sizes=range(1, 13)):
    """A positive definite matrix, whose parameters may differ in size by 60 orders of magnitude."""
    n = draw(st.sampled_from(sizes))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    Q = np.linalg.qr(rng.standard_normal((n, n)))[0]
    spectrum = 10 ** rng.uniform(0, draw(st.sampled_from([0, 1, 4, 8])), n)
    units = 10 ** (rng.uniform(-1, 1, n) * draw(st.sampled_from([0, 3, 30])))
    H = Q * spectrum @ Q.T * np.outer(units, units)
    return (H + H.T) / 2


def relative(error, matrix):
    sizes = np.sqrt(np.diag(matrix))
    return error / np.outer(sizes, sizes)
