"""Each example runs, and prints what it promises."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys):
    def run(name):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr()

    return run


def figure(text, label):
    return float(re.search(rf"{label}:? (-?[\d.]+)", text)[1])


@pytest.mark.parametrize("name", ["feedback_loop.py", "feedback_loop_njit.py"])
def test_the_drive_follows_the_resonance(run, name):
    text = run(name).out
    assert figure(text, "drifted by") > 10
    assert figure(text, "followed within") < 0.04
    assert 20 < figure(text, "Rejected") < 60  # the dropouts, of which 40 are expected
    if name == "feedback_loop.py":
        assert 0 < figure(text, "p50") <= figure(text, "p99") <= figure(text, "p99.9")
    else:
        assert "Converged." in text


def test_camera_stack(run):
    text, progress = run("camera_stack.py")
    assert "50000/50000" in progress
    assert figure(text, "Converged") >= 49_990
    assert figure(text, "position") == pytest.approx(figure(text, "error"), rel=0.03)


def test_verification_report(run):
    ours, theirs = run("verification_report.py").out.split("SciPy's answer")
    assert "\nVerified." in ours
    assert "\nNOT verified." in theirs


def test_qubit_calibration(run):
    text = run("qubit_calibration.py").out
    assert figure(text, "Resonator") == pytest.approx(7100.3, abs=0.01)
    assert figure(text, "Pi pulse") == pytest.approx(40, abs=0.2)
    assert figure(text, "detuning *") == pytest.approx(-0.62, abs=0.003)
    assert (
        figure(text, "Tracked within") < 1.5 and figure(text, "Blank traces") == figure(text, "Refused") > 5
    )
