"""Fits of the ready models with no start."""

import h5py
import numpy as np
import pytest

import tightfit as tf
from ready_cases import (
    SAME_OPTIMUM,
    TESTED,
    TYPICAL,
    at_eight_sigmas,
    false_alarms,
    is_undetermined,
    model_of,
    names_of,
    noises_of,
    outcomes,
)
from tightfit import models
from tightfit.analysis.plots import OFFSCREEN

CASES = 1000
CONVERGING = {"voigt": 0.85}  # from the truth. The best Voigt for a faint line is often a pure Lorentzian
# At 8 sigmas their best curve is often a limit: a Lorentzian, a sharp edge, a power law or a Gaussian.
DETERMINED = {"voigt": 0.75, "step": 0.85, "stretched_exponential": 0.93, "exponential_gaussian": 0.96}
OTHER_NOISE = {
    3: "poisson",
    4: "huber",
    5: "binomial",
    6: "cauchy",
    7: "huber",
}  # each solver is compiled once


def noise(count):
    return np.random.default_rng(0).standard_normal(count)


@pytest.mark.parametrize("name", TESTED)
def test_the_guess_leads_to_the_optimum_that_the_truth_leads_to(name):
    reached = outcomes(name, "normal", False, 300)
    assert len(reached) > 300 * CONVERGING.get(name, 0.95)
    assert np.mean(reached) >= 0.99


@pytest.mark.parametrize("name", TESTED)
def test_it_does_so_whatever_the_fit_is_told(name):
    """Bounds, fixed values and starts, with sigmas and with one more likelihood. `bench` tries them all."""
    other = None if "+" in name else OTHER_NOISE.get(len(names_of(name)))
    kinds = [noise for noise in noises_of(name) if noise in ("normal", "sigma", other)]
    reached = [each for noise in kinds for each in outcomes(name, noise, True, 150)]
    assert len(reached) > 150 * len(kinds) * CONVERGING.get(name, 0.93)
    assert np.mean(reached) >= 0.98


@pytest.mark.parametrize("name", [name for name in TYPICAL if not name.startswith(("line", "polynomial"))])
def test_a_feature_is_told_from_noise(name):
    assert false_alarms(name, 25, 1000) <= 0.02
    assert false_alarms(name, 64, 1000) <= 0.02
    assert false_alarms(name, 300, 500, sigma=1) <= 0.02
    found, ok, undetermined = at_eight_sigmas(name, 256, 300)
    assert found >= 0.99
    assert ok + undetermined >= 0.99
    assert ok >= DETERMINED.get(name, 0.99)


@pytest.mark.parametrize("name", DETERMINED)
def test_scipy_finds_a_strong_feature_determined(name):
    x, truth = np.linspace(0, 1, 256), np.array(TYPICAL[name].truth)
    assert not is_undetermined(name, x, model_of(name)(x, *truth) + 0.1 * noise(256), [truth])


LONE = {
    "peaks2": ("gaussian", 1, 0.4, 0.05),
    "gaussian + lorentzian + line": ("gaussian", 1, 0.4, 0.05),
    "double_exponential": ("exponential", 1, 0.2),
    "step + step": ("step", 1, 0.4, 0.03),
    "sine + sine": ("sine", 1, 5, 0),
    "sine + exponential": ("sine", 1, 5, 0),
}


@pytest.mark.parametrize("name", LONE)
def test_a_real_feature_does_not_vouch_for_a_spare_one(name):
    x, (lone, *values) = np.linspace(0, 1, 100), LONE[name]
    heights = np.geomspace(5, 5000, 500)[:, None]
    ys = heights * model_of(lone)(x, *values, 0) + noise((500, 100))
    assert tf.Fitter(model_of(name), x).fit_many(ys).ok.mean() <= 0.02


def test_outliers_are_no_feature():
    x, rng = np.linspace(0, 1, 100), np.random.default_rng(1)
    ys = noise((500, 100)) + (rng.uniform(size=(500, 100)) < 0.03) * rng.uniform(30, 1000, (500, 100))
    fitter = tf.Fitter(models.gaussian, x, loss="huber")
    assert fitter.fit_many(ys).ok.mean() <= 0.02
    assert fitter.fit_many(ys + models.gaussian(x, 5, 0.4, 0.05, 0)).ok.mean() >= 0.99


@pytest.mark.parametrize(
    ("name", "kind", "seeds"),
    [("step + step", "huber", 200), ("rabi", "huber", 200)],
)
def test_a_tall_feature_is_not_taken_for_outliers(name, kind, seeds):
    reached = outcomes(name, kind, False, seeds)
    assert len(reached) > 0.95 * seeds
    assert np.mean(reached) >= 0.995


def test_counts_are_weighed_by_the_curve_when_each_peak_is_judged():
    x, rng = np.arange(100.0), np.random.default_rng(0)
    fitter = tf.Fitter(models.peaks(2), x, noise="poisson")
    share = lambda *truth: fitter.fit_many(rng.poisson(models.peaks(2)(x, *truth), (500, 100))).ok.mean()
    assert share(5, 30, 4, 5, 70, 4, 0.5) >= 0.99
    assert share(5, 30, 4, 0, 70, 4, 0.5) <= 0.02
    assert share(1000, 30, 4, 0, 70, 4, 0.5) <= 0.02


def wide_peak_to_one_side(u):
    return np.linspace(0, 1, 15), (u(1, 2), u(0.15, 0.3), u(0.2, 0.3), 3)


def spot_on_few_pixels(u):
    return np.indices((7, 7), float).reshape(2, -1), (-u(1, 2), u(1, 5), u(1, 5), u(0.8, 2), u(0.8, 2), 3)


def less_than_a_period(u):
    return np.linspace(0, 1, 300), (u(1, 2), u(0.6, 1), u(-3, 3), 3, u(0.8, 1.5))


def peaks_of_few_points(u):
    return np.linspace(0, 1, 30), (u(2, 3), u(0.2, 0.4), u(0.04, 0.06), 1, u(0.7, 0.8), u(0.04, 0.06), 3)


def peak_of_few_counts(u):
    return np.arange(60.0), (u(8, 20), u(5, 55), u(2, 8), u(0.2, 1))


@pytest.mark.parametrize(
    ("name", "maker", "kind"),
    [
        ("gaussian", wide_peak_to_one_side, "normal"),
        ("spot", spot_on_few_pixels, "normal"),
        ("damped_sine", less_than_a_period, "normal"),
        ("peaks2", peaks_of_few_points, "normal"),
        ("gaussian", peak_of_few_counts, "poisson"),
    ],
)
def test_the_guess_copes_with_a_hard_kind_of_trace(name, maker, kind):
    model, rng = models.by_name(name), np.random.default_rng(0)
    x = maker(rng.uniform)[0]
    truths = np.array([maker(rng.uniform)[1] for _ in range(CASES)])
    curves = np.array([model(x, *truth) for truth in truths])
    ys, sigma = (rng.poisson(curves), 1) if kind == "poisson" else (rng.normal(curves, 0.1), 0.1)
    fitter = tf.Fitter(model, x, noise=kind)
    best, results = fitter.fit_many(ys, truths), fitter.fit_many(ys)
    reached = results.ok & (results.chi_square < best.chi_square + SAME_OPTIMUM * sigma**2)
    assert best.ok.mean() > 0.9
    assert reached[best.ok].mean() >= 0.99


@pytest.mark.parametrize("start", [None, (1, 502, 5, 0), (5, 500, -1, 1)])
def test_a_peak_has_a_positive_width_and_the_covariance_to_match(start):
    x = np.linspace(490, 510, 81)
    y = models.gaussian(x, 5, 500, 1, 1) + 0.05 * noise(81)
    result = tf.fit(models.gaussian, x, y, start)
    assert result.values == pytest.approx([5.022937, 500.008455, 1.005468, 0.999820], abs=1e-5)
    assert result.correlation == pytest.approx(
        tf.fit(models.gaussian, x, y, result.values).correlation, abs=1e-4
    )


def test_a_sine_of_many_periods():
    x = np.linspace(0, 10, 200)
    frequency = tf.fit(models.sine, x, models.sine(x, 1, 1.3, 0.4, 0) + 0.1 * noise(200))["frequency"]
    assert (frequency.value, frequency.error) == pytest.approx((1.300930, 0.000522), abs=1e-6)


def test_each_curve_of_a_batch_has_its_own_guess():
    x, centers = np.linspace(0, 100, 200), np.linspace(5, 95, 30)
    ys = models.lorentzian(x, -1, centers[:, None], 2, 3) + 0.02 * noise((30, 200))
    results = tf.Fitter(models.lorentzian, x).fit_many(ys)
    assert results.ok.all()
    assert results.values[:, 1] == pytest.approx(centers, abs=0.1)


def test_masked_points_do_not_mislead_the_guess():
    x = np.linspace(0, 100, 200)
    y = models.gaussian(x, 1, 70, 2, 0) + 0.02 * noise(200)
    y[20:25] = 1000
    assert tf.fit(models.gaussian, x, np.ma.masked_greater(y, 10))["center"].value == pytest.approx(
        70, abs=0.1
    )


def test_a_model_of_ones_own_can_have_a_guess():
    def guess(x, y, start):
        top = 0
        for i in range(len(y)):
            if y[i] > y[top]:
                top = i
        start[0], start[1], start[2] = y[top], x[top], 1.0

    @models.with_guess(guess)
    def soliton(x, amplitude, center, width):
        return amplitude / np.cosh((x - center) / width)

    x = np.linspace(400, 500, 300)
    assert tf.fit(soliton, x, soliton(x, 3, 471, 2)).values == pytest.approx([3, 471, 2])


def check(result, name, value, error, digit):
    """A published value and its error, given to `digit`."""
    assert (result[name].value, result[name].error) == pytest.approx((value, error), abs=0.51 * digit)


def qubit(path):
    with h5py.File(path) as file:
        return file["x0"][:], file["y0"][:]


def test_a_measured_relaxation(data):
    check(tf.fit(models.exponential, *qubit(data / "real/quantify_t1.hdf5")), "tau", 10.68e-6, 0.41e-6, 1e-8)


def test_measured_ramsey_fringes(data):
    result = tf.fit(models.damped_sine, *qubit(data / "real/quantify_ramsey.hdf5"))
    check(result, "frequency", 260.2e3, 3.1e3, 100)
    check(result, "tau", 9.0e-6, 1.5e-6, 1e-7)


def test_a_measured_spectrum(data):
    x, y = np.loadtxt(data / "real/spectrometer_oceanoptics.scope", skiprows=14, comments=">").T
    inside = (x >= 720) & (x <= 880)
    result = tf.fit(models.gaussian, x[inside], y[inside])
    check(result, "center", 790.71, 0.15, 0.01)
    check(result, "width", 20.27, 0.19, 0.01)


def test_a_measured_resonance(data):
    x, real, imaginary = np.loadtxt(data / "real/vna_npl_transmission.txt", comments="%").T
    result = tf.fit(models.resonator, x, real + 1j * imaginary, fixed={"delay": 0})
    assert result["center"].value == pytest.approx(3.987848374, abs=1e-9)
    check(result, "quality", 7455.4, 1.9, 0.1)


def test_measured_peaks_on_a_slope(data):
    x, y, sigma = np.loadtxt(data / "real/neutron_vesuvio.txt").T
    result = tf.fit(models.peaks(2, baseline=1), x, y, sigma=sigma)
    check(result, "center1", 166.5e-6, 0.7e-6, 1e-7)
    check(result, "center2", 373.3e-6, 0.3e-6, 1e-7)


def test_a_measured_resonance_behind_a_cable(data):
    x, real, imaginary = np.loadtxt(data / "real/vna_npl_reflection.txt", comments="%").T[:3]
    result = tf.fit(models.resonator, x, real + 1j * imaginary)
    check(result, "quality", 708.54, 0.85, 0.01)
    check(result, "delay", 0.4957, 0.0023, 1e-4)
    assert len(result.plot(figure=OFFSCREEN).axes) == 3


def test_the_qualities_of_a_notch_behind_a_long_cable():
    """With a mismatch, which tilts the circle."""
    x, internal, coupling, tilt = 6e9 + np.linspace(-1e6, 1e6, 401), 2e5, 5e4, 0.4
    loaded = 1 / (1 / internal + 1 / coupling)
    notch = 1 - loaded / coupling * (1 + 1j * np.tan(tilt)) / (1 + 2j * loaded * (x / 6.0002e9 - 1))
    y = 0.02 * np.exp(1j - 2j * np.pi * 3e-6 * x) * (notch + 0.003 * ([1, 1j] @ noise((2, 401))))
    result = tf.fit(models.resonator, x, y)
    assert result["delay"].value == pytest.approx(3e-6, rel=1e-3)
    for name, truth in ("notch_internal_quality", internal), ("notch_coupling_quality", coupling):
        value, error = result.derived[name]
        assert abs(value - truth) < 3 * error < 0.02 * truth
