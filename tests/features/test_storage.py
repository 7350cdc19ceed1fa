import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tightfit as tf
from noises import NOISES, T, decay, draw, truth

YS = draw("normal", np.tile(decay(T, *truth("normal")), (3, 1)), np.random.default_rng(0))
RESULTS = {
    "ready": lambda: tf.fit(tf.models.exponential, T, YS[0], sigma=0.01, bounds={"offset": (0.16, None)}),
    "formula": lambda: tf.fit("a*exp(-x/τ) + c", T, YS[0], fixed={"c": 0.15}),
    "tied": lambda: tf.fit(decay, T, YS[0], (1, 1, 0), tied={"tau": "1/rate"}, priors={"c": (0.15, 0.01)}),
    "peak": lambda: tf.fit("gaussian", T, YS[0] - decay(T, 0.6, 1.5, 0) + np.exp(-((T - 2) ** 2))),
    "failed": lambda: tf.fit(decay, T, YS[0] * np.nan, check=False),
    "batch": lambda: tf.Fitter(decay, T).fit_many([YS, YS * [[1], [np.inf], [1]]], (1, 1, 0)),
    "empty": lambda: tf.Fitter(decay, T).fit_many(YS[:0]),
    "shared": lambda: tf.Fitter(decay, T).fit_many(YS, (1, 1, 0), shared="tau"),
    "joint": lambda: tf.fit_joint([tf.Curve(decay, T, y) for y in YS], (1, 1, 0), separate="c"),
}


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_comes_back_whole(name, tmp_path):
    result, path = RESULTS[name](), tmp_path / "fit.json"
    result.save(path)
    stored, loaded = strict(path.read_text("utf-8")), tf.load(str(path))
    assert (stored["format_version"], stored["tightfit"]) == (1, tf.__version__)
    for each in loaded, pickle.loads(pickle.dumps(loaded)):
        assert json.dumps(each.to_dict()) == json.dumps(result.to_dict()) and str(each) == str(result)
    loaded.save(path)
    assert strict(path.read_text("utf-8")) == stored and os.listdir(tmp_path) == ["fit.json"]
    if result.shape == (2, 3):
        assert str(loaded[1, 0]) == str(result[1, 0]) and loaded[..., 1].message.shape == (2,)


@pytest.mark.parametrize("name", ["ready", "formula", "tied"])
def test_a_loaded_result_works(name, tmp_path):
    result, path = RESULTS[name](), tmp_path / "fit.json"
    result.save(path)
    loaded, pair = tf.load(path, decay if name == "tied" else None), result.names[:2]
    assert loaded.derive(lambda *p: p[0] * p[1]) == result.derive(lambda *p: p[0] * p[1])
    assert (
        np.array_equal(loaded.ellipse(*pair).outline(), result.ellipse(*pair).outline()) and loaded.corner()
    )
    assert np.allclose(loaded.band([1, 2]), result.band([1, 2])) and "<table>" in loaded._repr_html_()
    whole = loaded.with_data(YS[0], x=T, sigma=0.01 if name == "ready" else None)
    assert whole.aic == pytest.approx(result.aic) and tf.verify(whole)
    model = {"ready": "exponential", "formula": "a*exp(-x/τ) + c", "tied": decay}[name]
    again = tf.fit(model, T, YS[1], loaded, priors=loaded, sigma=0.01)
    assert again.errors[0] < result.errors[0]


def test_a_function_is_never_taken_from_the_file(tmp_path):
    RESULTS["tied"]().save(path := tmp_path / "fit.json")
    with pytest.raises(ValueError, match="needs the model decay"):
        tf.load(path).curve(T)
    with pytest.raises(ValueError, match="the model has the parameters"):
        tf.load(path, "k*x + tau").curve(T)
    path.write_text(
        path.read_text().replace(
            '"formula": ""', f'"formula": "open({str(tmp_path / "ran")!r}, x)"'.replace("\\", "/")
        )
    )
    with pytest.raises(ValueError, match="unknown function"):
        tf.load(path).curve(T)
    assert os.listdir(tmp_path) == ["fit.json"]


def test_all_that_released_versions_stored_opens_whole(data, tmp_path):
    paths = sorted((data / "stored").glob("*.json"))
    assert len(paths) >= 4
    for path in paths:
        stored = json.loads(path.read_text())
        tf.load(path).save(tmp_path / "new.json")
        for loaded in tf.load(path), tf.load(tmp_path / "new.json"):
            found = loaded.to_dict() | loaded.extra
            assert json.dumps({name: found[name] for name in stored}) == json.dumps(stored)
            assert (
                loaded.names[0] in str(loaded)
                and np.shape(loaded.derive(lambda *p: 2 * p[2]).error) == loaded.shape
            )


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    RESULTS["ready"]().save(path := tmp_path / "fit.json")
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        RESULTS["formula"]().save(path)
    assert path.read_bytes() == before and os.listdir(tmp_path) == ["fit.json"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "format version 2.*upgrade"),
        ('"dof"', '"fod"', "damaged: it lacks 'dof'"),
        ('"errors": [', '"errors": [1, ', "errors has the shape"),
        ('"errors": [0.0', '"errors": [0.1', "errors are not those of its covariance"),
        ('"CONVERGED"', '"FINE"', "no status"),
        ("}}", "", "damaged, or is not JSON"),
        ("{", "[" * 10**5, "damaged, or is not JSON"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(old, new, message, tmp_path):
    RESULTS["ready"]().save(path := tmp_path / "fit.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        tf.load(path)


@given(st.data(), st.sampled_from([None, "a", -1, 1e999, [], {}, [[1]], True]))
def test_whatever_is_damaged_it_loads_and_prints_or_says_so(tmp_path_factory, data, wrong):
    RESULTS["tied"]().save(path := tmp_path_factory.getbasetemp() / "damaged.json")
    part = document = json.loads(path.read_text())
    key = data.draw(st.sampled_from(sorted(part)))
    while isinstance(part[key], dict | list) and part[key] and data.draw(st.booleans()):
        part = part[key]
        key = data.draw(st.sampled_from(sorted(part) if isinstance(part, dict) else range(len(part))))
    part[key] = wrong
    path.write_text(json.dumps(document))
    try:
        loaded = tf.load(path)
    except ValueError as error:
        assert "damaged.json" in str(error)
    else:
        assert "rate" in str(loaded) or "a" in loaded.names


@pytest.mark.parametrize("noise", ["normal", "estimated", "poisson", "camera", "binomial"])
def test_a_prediction_band_holds_new_measurements(noise):
    rng, mean, inside, sizes = np.random.default_rng(1), decay(T, *truth(noise)), [], []
    fitter = tf.Fitter(decay, T, **NOISES[noise][0])
    for _ in range(40 if noise == "binomial" else 150):
        result = fitter.fit(draw(noise, mean, rng), truth(noise))
        lower, upper = result.prediction_band(probability=0.9)
        new = draw(noise, np.tile(mean, (20, 1)), rng) / NOISES[noise][0].get("trials", 1)
        inside.append(np.mean((lower <= new) & (new <= upper)))
        sizes.append(result.noise)
    assert 0.885 < np.mean(inside) < 0.92
    assert np.mean(sizes) == pytest.approx(0.01 if noise == "estimated" else 1, 0.1)


def test_a_band_for_a_probability_stays_within_0_and_1():
    y = np.random.default_rng(2).binomial(5, decay(T, 0.95, 1, 0.02))
    result = tf.fit(decay, T, y, (0.5, 1, 0.1), noise="binomial", trials=5)
    for band in result.band(probability=0.999), result.prediction_band(T[:5], 0.999, trials=50):
        assert band.lower.min() >= 0 and band.upper.max() == 1 and (band.lower < band.upper).all()
