"""Measured data, against check values from other fitters."""

import numpy as np
import pytest

import tightfit as tf
import tightfit_reference as ref

CHANNEL = 0.02743484  # ns


def check(result, name, value, error, digit):
    """A value and its error, given to `digit`."""
    assert result[name] == pytest.approx((value, error), abs=0.51 * digit)


def test_an_oscilloscope_step(data):
    """The kink at t0 gives a local optimum between each two samples. The check values are the earlier one."""
    sample, volts = np.loadtxt(
        data / "real/scope_rigol_step.csv", delimiter=",", skiprows=2, usecols=(0, 1)
    ).T
    step = lambda t, c, A, t0, tau: c + A * (1 - np.exp(-np.maximum(t - t0, 0) / tau))
    for derivatives in ("exact", "central"):
        result = tf.fit(
            step, -2.52e-6 + 1e-8 * sample, volts, (0, 0.25, -0.5e-6, 1e-6), derivatives=derivatives
        )
        check(result, "A", 0.30040, 0.00011, 1e-5)
        check(result, "t0", -0.0801e-6, 0.0012e-6, 1e-10)
        check(result, "tau", 1.4137e-6, 0.0019e-6, 1e-10)


def test_a_network_analyser_sweep(data):
    def transmission(f, f0, Q, ar, ai, br, bi):
        return br + 1j * bi + (ar + 1j * ai) / (1 + 2j * Q * (f / f0 - 1))

    f, real, imaginary = np.loadtxt(data / "real/vna_npl_transmission.txt", comments="%").T
    result = tf.fit(transmission, f, real + 1j * imaginary, (3.9879, 5000, 0.01, 0, 0, 0))
    assert result["f0"].value == pytest.approx(3.987848374, abs=1e-9)
    check(result, "Q", 7455.4, 1.9, 0.1)


@pytest.mark.parametrize("derivatives", ["exact", "central"])
def test_an_impedance_whose_parallel_resistance_runs_away(data, derivatives):
    def impedance(w, Rs, Rp, Q, n):
        return Rs + 1 / (1 / Rp + Q * (1j * w) ** n)

    f, real, imaginary = np.loadtxt(
        data / "real/eis_chi660e.txt", delimiter=",", skiprows=18, usecols=(0, 1, 2)
    ).T
    z, options = real + 1j * imaginary, {"scale_errors": True, "derivatives": derivatives, "check": False}
    result = tf.fit(
        impedance, 2 * np.pi * f, z, (100, 1e4, 1e-4, 0.8), sigma=abs(z), bounds={"Rp": (0, None)}, **options
    )
    assert result.status == tf.Status.UNDETERMINED
    assert list(result.undetermined) == [False, True, False, False]
    check(result, "Rs", 95.8, 2.1, 0.1)
    check(result, "Q", 9.50e-5, 0.33e-5, 1e-7)
    check(result, "n", 0.607, 0.008, 1e-3)


def photons(data, name):
    return np.loadtxt(data / f"real/tcspc_atto550_{name}.txt", skiprows=10)[:, 1]


def two_lifetimes(t, a1, tau1, a2, tau2, c):
    return a1 * np.exp(-t / tau1) + a2 * np.exp(-t / tau2) + c


def test_a_fluorescence_decay(data):
    counts = photons(data, "decay")[1075:3075]
    result = tf.fit(two_lifetimes, CHANNEL * np.arange(2000), counts, (3000, 6, 3000, 2, 1), noise="poisson")
    assert result.values[[1, 3]] == pytest.approx([5.019, 2.850], abs=5.1e-4)
    assert result.errors[[1, 3]] == pytest.approx([0.072, 0.052], rel=0.02)  # from deviance residuals, not B
    assert result.chi_square / result.dof == pytest.approx(1.09, abs=0.005)


def test_the_same_decay_convolved_with_its_instrument_response(data):
    """The lifetimes of the tail come back, although this model must also follow the rise."""
    counts, response = photons(data, "decay")[:3075], photons(data, "irf")[:3075]
    response = np.where(abs(np.arange(3075) - response.argmax()) < 50, response, 0) / response.sum()

    def convolved(t, a1, tau1, a2, tau2, c):
        return np.convolve(response, two_lifetimes(t, a1, tau1, a2, tau2, 0))[: len(t)] + c

    t, tail = CHANNEL * np.arange(3075), np.ma.array(counts, mask=np.arange(3075) < 1075)
    result = tf.fit(convolved, t, tail, (3000, 6, 3000, 2, 1), noise="poisson")
    assert result.kind == "traced"
    assert result["tau1"].value == pytest.approx(5.019, abs=0.072)
    assert result["tau2"].value == pytest.approx(2.850, abs=0.052)
    at = ref.Expansion(lambda p: convolved(t, *p)[1075:].tolist(), ref.Poisson(counts[1075:]), result.values)
    assert at.is_optimum(1e-3)
    assert result.errors == pytest.approx(ref.errors(at.covariance()), rel=1e-3)
