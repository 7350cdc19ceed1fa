"""What an export writes and refuses, and its calls on this computer."""

import ctypes
import math
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tightfit as tf
from boards import BOARDS, SOURCES, STRICT, execute
from export_cases import case, export
from tightfit import Status, models
from tightfit.compiler.export.stack import depths
from tightfit.compiler.export.targets import platform
from tightfit.compiler.machine import host
from tightfit.core.layout import BAD_COUNT

X = np.linspace(0, 4, 20)
HOST = BOARDS["host"]


@pytest.fixture
def need(missing):
    return lambda *tools: [missing(f"{tool} is not installed") for tool in tools if not shutil.which(tool)]


def in_another_process(script, *arguments, **variables):
    variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    execute(sys.executable, "-c", script, *arguments, env=os.environ | variables)


def self_test(paths):
    return HOST.run(HOST.build(paths[0].with_suffix(""), *paths[1:]))


def c_function(fitter):
    kind = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 2, ctypes.c_size_t, *[ctypes.c_void_p] * 2)

    def fit(x, y, start=None, count=None):
        state, first = fitter.new_state(), None if start is None else np.array(start, float)
        pointers = [each if each is None else each.ctypes.data for each in (x, y, first, state)]
        status = kind(fitter.address)(*pointers[:2], len(y) if count is None else count, *pointers[2:])
        result = fitter.result(state)
        assert status == result.status
        return result

    return fit


def test_the_address_is_the_same_fit_and_threads_may_share_it():
    fitter, curves = case("peak")
    fit = c_function(fitter)
    wanted = [fitter.fit(y, start, x=x)._buffer.tobytes() for x, y, start, _ in curves]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda curve: fit(*curve[:3])._buffer.tobytes(), curves * 50)
    assert list(found) == wanted * 50


def test_c_gets_a_status_for_a_wrong_count_or_start():
    fitter, [(x, y, *_), _] = case("bounded")
    fit = c_function(fitter)
    assert fit(x, y).ok
    for count in 0, len(y) - 1, len(y) + 1, 2**64 - 1:
        result = fit(x, y, count=count)
        assert (result.status, result._integer("culprit")) == (Status.INVALID_DATA, BAD_COUNT)
        assert "number of points" in result.message
    for start in (2.0, 3.0, 0.0, 0.1), (1.0, np.nan, 0.0, 0.1):
        assert "start" in fit(x, y, start).message


def test_no_points_are_too_few():
    assert c_function(case("peak").fitter)(X, X, count=0).status == Status.TOO_FEW_POINTS


def test_the_self_test_takes_the_users_data(tmp_path, need):
    need("gcc")
    fitter, curves = case("peak")
    _, y, start, _ = curves[1]
    paths = fitter.export(tmp_path / "new" / "folder", name="peak", y=y, start=start)
    assert [path.name for path in paths] == ["peak.h", "peak.o", "peak_selftest.c"]
    assert repr(float(y[3])) in paths[2].read_text()
    assert "passed, bit for bit" in self_test(paths)


@pytest.mark.parametrize("target", ["host", "c"])
def test_an_export_whose_self_test_fails_to_fit_is_refused(tmp_path, target):
    fitter, curves = case("peak")
    with pytest.raises(ValueError, match=r"self-test fails. y\[77\] is NaN"):
        fitter.export(tmp_path, target=target, y=curves[4].y)
    assert not list(tmp_path.iterdir())


def test_a_model_that_calls_libm_says_so(tmp_path, need):
    need("gcc")
    paths = tf.Fitter(lambda x, a, b: a * np.arcsinh(b * x), X).export(tmp_path, start={"a": 2})
    assert re.search("calls asinh.* of libm", paths[0].read_text())
    assert "MODEL_EXACT 0" in paths[2].read_text()
    assert "passed, bit for bit" in self_test(paths)


def test_names_and_titles_stay_text(tmp_path, need):
    need("gcc", "g++")

    def model(x, double, MAX, errno):
        return double + MAX * x + errno * x * x

    model.__name__ = "*/ #error \n#error /* ??/ $name \\"
    paths = tf.Fitter(model, X).export(tmp_path, name="SIZE")
    assert "SIZE_P_MAX = 1" in paths[0].read_text()
    assert "passed" in self_test(paths)
    execute("g++", "-std=c++11", *STRICT, "-fsyntax-only", "-x", "c++", paths[0])


@pytest.mark.parametrize(
    "name", ["", "2fast", "a-b", "../up", "a b", "peak\n", "_peak", "τ", "math", "Signal"]
)
def test_a_bad_name_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="name"):
        case("peak").fitter.export(tmp_path, name=name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"target": "cortex-m7"}, "microcontrollers and 32-bit processors take 'c'"),
        ({"precision": "float32"}, "go with target='c'"),
        ({"target": "c", "precision": "half"}, "precision must be"),
        ({"target": "c", "samples": "int16", "y": case("peak").curves[0].y}, "not int16"),
        ({"y": np.zeros(5)}, "y has shape"),
        ({"y": np.ma.masked_less(np.arange(128.0), 3)}, "masked"),
        ({"start": (1, 2)}, "start"),
        ({"start": {"height": 2}}, "height"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, words):
    with pytest.raises(ValueError, match=words):
        case("peak").fitter.export(tmp_path, **arguments)
    assert not list(tmp_path.iterdir())


def test_a_parameter_must_be_a_c_identifier(tmp_path):
    with pytest.raises(ValueError, match="'τ' is not a C identifier"):
        tf.Fitter(lambda x, a, τ: a * np.exp(-x / τ), X).export(tmp_path)


def test_a_model_that_runs_in_python_is_refused(tmp_path):
    fitter = tf.Fitter(lambda x, a: np.cumsum(a * x), X)
    for attempt in lambda: fitter.export(tmp_path), lambda: fitter.address:
        with pytest.raises(TypeError, match="runs in Python"):
            attempt()


def test_a_guess_that_needs_numbas_library_is_refused(tmp_path):
    def guess(x, y, start):
        start[0] = math.frexp(y[0])[0]

    with pytest.raises(TypeError, match="guess needs numba_frexp"):
        tf.Fitter(models.with_guess(guess)(lambda x, a: a * x), X).export(tmp_path)


def test_the_files_do_not_depend_on_the_process_or_the_cache(tmp_path):
    """The other process starts with an empty cache, and compiles the models in the other order."""
    exports = [("capped", "aarch64-linux"), ("peak", "c")]
    for name, target in exports:
        export(tmp_path / "here", name, target=target)
    script = (
        f"import export_cases as c, sys\nfor name, target in {exports[::-1]}:"
        " c.export(sys.argv[1], name, target=target)"
    )
    in_another_process(script, tmp_path / "there", TIGHTFIT_CACHE=str(tmp_path / "cache"), PYTHONHASHSEED="7")
    here, there = (
        {f.name: f.read_bytes() for f in (tmp_path / each).iterdir()} for each in ("here", "there")
    )
    assert len(here) == 8
    assert [name for name in here if here[name] != there[name]] == []


def test_a_c_program_is_clean_under_valgrind_and_its_fits_allocate_nothing(tmp_path, need):
    need("gcc", "valgrind")
    script = "import export_cases as c, sys; c.case('peak').fitter.export(sys.argv[1], name='peak')"
    older = {"TIGHTFIT_CPU": "haswell"} if "+avx512f" in host().features else {}  # valgrind has no AVX-512
    in_another_process(script, tmp_path, **older)
    program = HOST.build(tmp_path / "allocations", SOURCES / "allocations.c", tmp_path / "peak.o")
    for fits in 0, 3:
        done = execute("valgrind", "--error-exitcode=9", "--leak-check=full", program, fits, check=False)
        assert done.returncode == 0, done.stderr
        assert re.findall(r"(\d+) allocs", done.stderr) == ["4"]  # those of main


def test_recursion_has_no_stack_size():
    with pytest.raises(ValueError, match="recursive"):
        depths({"f": {"g"}, "g": {"f"}}, "", platform("aarch64-linux"))
