"""Exported objects, linked into one program and run on every target."""

import os
import sys

import numpy as np
import pytest

from boards import BOARDS, STRICT, execute
from export_cases import MAKERS, case, desktop, export, run_all, stated
from tightfit import Status
from tightfit.compiler.export.targets import platform
from tightfit.compiler.machine import host

NAMES, TARGETS = list(MAKERS), ("host", "aarch64-linux")
FIELDS = "values", "errors", "covariance", "information", "chi_square", "dof", "at_bound", "status"
LIBRARY = {"sin", "cos", "memcpy", "memset", "memmove", "_GLOBAL_OFFSET_TABLE_"}


@pytest.fixture(scope="module")
def exported(tmp_path_factory, missing):
    """For a target: its board, the folder with every export, and the runs of them all."""
    made = {}

    def on(target):
        board = BOARDS[target]
        if board.absent():
            missing(f"{target} needs {' and '.join(board.absent())}")
        if target not in made:
            folder = tmp_path_factory.mktemp(target)
            for name in NAMES:
                export(folder, name, target=target)
            made[target] = board, folder, run_all(board, folder, NAMES)
        return made[target]

    return on


def bits(result):
    """Any NaN equals any NaN."""
    fields = {field: np.asarray(getattr(result, field), float) for field in FIELDS}
    return {
        field: np.where(np.isnan(each), np.nan, each).view(np.uint64).tolist()
        for field, each in fields.items()
    }


def each_fit(runs):
    for name in NAMES:
        for k, (run, wanted) in enumerate(zip(runs[name], desktop(name), strict=True)):
            yield f"{name}[{k}]", run, wanted


@pytest.mark.parametrize("name", NAMES)
def test_the_cases_end_as_they_are_meant_to(name):
    assert case(name).fitter.kind == ("pointwise" if name == "pointwise" else "traced")
    for curve, result in zip(case(name).curves, desktop(name), strict=True):
        assert curve.status in (None, result.status)


@pytest.mark.parametrize("target", TARGETS)
def test_the_answers_are_those_of_the_desktop(exported, target):
    for label, run, wanted in each_fit(exported(target)[2]):
        found = run.whole
        assert run.status == found.status == wanted.status, label
        if platform(target).target.fused == host().fused:
            assert bits(found) == bits(wanted), label
            assert found.message == wanted.message, label
        elif wanted.ok:
            assert (abs(found.values - wanted.values) <= 1e-6 * wanted.errors).all(), label
            allowed = 1e-6 * np.outer(wanted.errors, wanted.errors)
            assert (abs(found.covariance - wanted.covariance) <= allowed).all(), label


@pytest.mark.parametrize("target", TARGETS)
def test_steps_on_a_moving_state_make_the_same_fit(exported, target):
    for label, run, _ in each_fit(exported(target)[2]):
        assert bits(run.stepped) == bits(run.whole), label
        assert run.steps == run.whole.evaluations, label


@pytest.mark.parametrize("target", TARGETS)
def test_the_stack_stays_within_what_the_header_states(exported, target):
    _, folder, runs = exported(target)
    for name in NAMES:
        sizes = stated(folder, name)
        for run in runs[name]:
            assert sizes["STATE_BYTES"] < run.fit_stack <= sizes["FIT_STACK_BYTES"], name
            assert 0 < run.step_stack <= sizes["STEP_STACK_BYTES"], name


@pytest.mark.parametrize("target", TARGETS)
def test_an_object_has_no_writable_data_and_needs_little(exported, target):
    """In particular no malloc."""
    board, folder, _ = exported(target)
    for name in NAMES:
        code = folder / f"{name}.o"
        assert board.tool("size", code).splitlines()[1].split()[1:3] == ["0", "0"]
        offered = board.tool("nm", "-gj", "--defined-only", code).split()
        assert offered == [f"{name}_{call}" for call in ("begin", "fit", "result", "step")]
        needed = set(board.tool("nm", "-uj", code).split())
        assert needed <= LIBRARY, name


@pytest.mark.parametrize("target", TARGETS)
def test_the_self_tests_pass(exported, target):
    board, folder, _ = exported(target)
    main = [f"int {name}_selftest(void);" for name in NAMES]
    main += ["int main(void) { return", " | ".join(f"{name}_selftest()" for name in NAMES), "; }\n"]
    (folder / "selftests.c").write_text("\n".join(main))
    files = [folder / f"{name}{end}" for name in NAMES for end in (".o", "_selftest.c")]
    quiet = [f"-D{name.upper()}_NO_MAIN" for name in NAMES]
    program = board.build(folder / "selftests", folder / "selftests.c", *files, *quiet)
    assert board.run(program, check=False).returncode == 0


def test_a_self_test_reports_and_notices_one_wrong_bit(exported):
    board, folder, _ = exported("aarch64-linux")
    source, wrong = folder / "peak_selftest.c", folder / "wrong.c"
    assert "passed, bit for bit" in board.run(board.build(folder / "right", source, folder / "peak.o"))
    head, rest = source.read_text().split("real values[] = {")
    first, tail = rest.split(",", 1)
    wrong.write_text(f"{head}real values[] = {{{np.nextafter(float(first), 0)},{tail}")
    done = board.run(board.build(folder / "wrong", wrong, folder / "peak.o"), check=False)
    assert done.returncode == 1
    assert "FAILED" in done.stdout


def test_a_header_refuses_another_processor(exported):
    _, folder, _ = exported("aarch64-linux")
    done = execute("arm-none-eabi-gcc", "-fsyntax-only", folder / "peak.h", check=False)
    assert "is for 64-bit Linux on aarch64" in done.stderr


def test_the_headers_serve_cpp(exported):
    _, folder, _ = exported("host")
    (folder / "main.cpp").write_text((folder / "peak_selftest.c").read_text())
    headers = [word for name in NAMES for word in ("-include", f"{name}.h")]
    execute("g++", "-std=c++11", *STRICT, *headers, "main.cpp", "peak.o", "-o", "cpp", cwd=folder)
    assert "passed, bit for bit" in execute(folder / "cpp")


def test_a_header_tells_the_count_that_arrays_tie_it_to(exported):
    _, folder, _ = exported("host")
    tied = {name: stated(folder, name)["REQUIRED_COUNT"] for name in NAMES}
    assert {name: count for name, count in tied.items() if count} == {"bounded": 75, "correlated": 37}


def test_the_cases_cover_the_ways_to_fail():
    seen = {result.status for name in NAMES for result in desktop(name)}
    assert seen >= set(Status) - {Status.NOT_RUN, Status.STALLED}


def test_avx2_gives_the_bits_of_this_processor(tmp_path):
    if "+avx2" not in host().features:
        pytest.skip("this processor cannot run AVX2")
    script = (
        "import export_cases as c, pickle, sys;"
        "pickle.dump([[r._buffer for r in c.desktop(n)] for n in c.MAKERS], open(sys.argv[1], 'wb'))"
    )
    changes = {"TIGHTFIT_CPU": "haswell", "PYTHONPATH": os.pathsep.join(sys.path)}
    execute(sys.executable, "-c", script, tmp_path / "bits", env=os.environ | changes)
    for name, buffers in zip(NAMES, np.load(tmp_path / "bits", allow_pickle=True), strict=True):
        fitter = case(name).fitter
        found = [fitter.result(np.resize(each, len(fitter.new_state()))) for each in buffers]
        assert list(map(bits, found)) == list(map(bits, desktop(name))), name
