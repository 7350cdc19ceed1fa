"""Another Python, named by TIGHTFIT_PYTHON, does what this one does. Without that, it is this one again.

Everything runs twice. On a cache that is new to that Python, the first run compiles and the second does not.
"""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from boards import BOARDS

HERE = Path(__file__).parent
PYTHON = os.environ.get("TIGHTFIT_PYTHON", sys.executable)
SESSION = runpy.run_path(str(HERE / "session.py"))
COMMAND = """
import sys, tightfit.cli
status = tightfit.cli.main()
sys.exit("a window system started" if {"tkinter", "matplotlib.pyplot"} & set(sys.modules) else status)
"""


def run(*arguments, **options):
    done = subprocess.run([PYTHON, *arguments], input=b"", capture_output=True, timeout=1200, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def report_of(script, folder):
    run(HERE / script, folder / "report.json")
    return json.loads((folder / "report.json").read_text())


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    return [report_of("session.py", tmp_path_factory.mktemp("session")) for _ in range(2)]


@pytest.fixture(scope="module")
def expected():
    return SESSION["traced"]()


def test_traced_fits_have_the_bits_of_this_computer(sessions, expected):
    assert {tuple(fit[:2]) for fit in expected.values()} == {("traced", "CONVERGED")}
    for session in sessions:
        assert session["traced"] == expected
        assert session["njit"] == expected["function"]


@pytest.mark.parametrize("kind", ["pointwise", "python"])
def test_the_other_kinds_of_model_find_the_optimum(sessions, expected, kind):
    first, second = (session["others"][kind] for session in sessions)
    assert first == second
    assert first[:2] == [kind, "CONVERGED"]
    (values, errors), (right, right_errors) = (
        np.reshape(fit[2][:6], (2, 3)) for fit in (first, expected["optimum"])
    )
    assert (abs(values - right) < 2e-4 * right_errors).all()  # each is within the tolerance of the optimum
    assert errors == pytest.approx(right_errors, rel=1e-3)


def test_a_warm_cache_needs_no_numba(sessions):
    assert not sessions[1]["compiled"]


def test_threads_change_no_bit(sessions):
    assert [session["threads"] for session in sessions] == [[0, 0, 0]] * 2


def test_ctrl_c_ends_a_batch_within_a_second(sessions):
    assert max(seconds for session in sessions for seconds in session["interruptions"]) < 1


def test_the_command_fits_draws_and_exports_on_an_awkward_path(tmp_path, expected, missing):
    folder, board = tmp_path / "Größe der Prüfung 測定", BOARDS["cortex-m7"]
    folder.mkdir()
    rows = "".join(f"{x},{y}\r\n" for x, y in zip(SESSION["X"], SESSION["Y"], strict=True))
    (folder / "µ s.csv").write_bytes(f"t (µs),U\r\n{rows}".encode())
    fit = "-c", COMMAND, folder / "µ s.csv", "a*exp(-x/tau)+c", "--sigma", "0.02", "--start", "a=1,tau=1,c=0"
    report = run(*fit, "--export", folder / "für C", "--target", "c")
    assert b"s.csv, 40 rows" in report
    found = json.loads(
        run(*fit, "--json", "--plot", folder / "é é.png", env=os.environ | {"MPLBACKEND": "TkAgg"})
    )
    assert found["values"] + found["errors"] == expected["function"][2][:6]
    assert (folder / "é é.png").read_bytes().startswith(b"\x89PNG")

    if board.absent():
        missing(f"running the export needs {' and '.join(board.absent())}")
    files = (folder / "für C" / name for name in ("model_selftest.c", "model.c"))
    assert "passed, bit for bit" in board.run(board.build(tmp_path / "selftest", "-DMODEL_QEMU", *files))


def test_the_objects_of_macos_load_and_give_the_same_bits(tmp_path, expected):
    if run("-c", "import sys; print(sys.platform)").strip() != b"linux":
        pytest.skip("macOS is simulated on Linux")
    found = report_of("as_on_macos.py", tmp_path)
    assert set(found["mach-o"]) == {True}
    assert {"timespec_get", "PyErr_CheckSignals"} <= set(found["far"])
    assert found["fits"] == [expected["function"]] * 2
