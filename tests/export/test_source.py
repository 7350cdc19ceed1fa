"""C source: what it is like, and its self-test on every board."""

import re
import shutil

import numpy as np
import pytest

import tightfit as tf
from boards import BOARDS, execute, flash
from export_cases import case, export
from from_c import FUSED, WARNINGS
from tightfit import models

PRECISIONS, X = ("float32", "float64"), np.linspace(0, 5, 40)
CHIPS = {  # with the precisions for which each has a fused multiply-add
    "cortex-m0": (),
    "cortex-m4f": ("float32",),
    "cortex-m33": ("float32",),
    "cortex-m7": PRECISIONS,
    "riscv32": ("float32",),
    "armv7-linux": (),
}
SANITIZERS = "-O0", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"


@pytest.fixture(scope="module", autouse=True)
def tools(missing):
    absent = [tool for board in BOARDS.values() for tool in board.absent()]
    for tool in absent + [tool for tool in ("g++", "clang", "cmake") if not shutil.which(tool)]:
        missing(f"{tool} is not installed")


@pytest.fixture(scope="module")
def peak(tmp_path_factory):
    folders = {precision: tmp_path_factory.mktemp(precision) for precision in PRECISIONS}
    for precision, folder in folders.items():
        export(folder, "peak", target="c", precision=precision)
    return folders


def self_test(board, folder, name, *flags):
    files = folder / f"{name}.c", folder / f"{name}_selftest.c"
    done = board.run(board.build(folder / name, *flags, *files), check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("chip", CHIPS)
def test_the_self_test_passes_on_every_chip(peak, chip, precision):
    flags = ["-O2", *["-DPEAK_QEMU"] * chip.startswith("cortex")]
    said = self_test(BOARDS[chip], peak[precision], "peak", *flags)
    assert ("passed, bit for bit" if precision in CHIPS[chip] else "passed") in said


@pytest.mark.parametrize("flags", ["-O0", "-Os", "-Os -std=gnu17 -ffp-contract=fast"])
def test_the_bits_do_not_depend_on_the_optimiser(peak, flags):
    said = self_test(BOARDS["cortex-m4f"], peak["float32"], "peak", "-DPEAK_QEMU", *flags.split())
    assert "bit for bit" in said


@pytest.mark.parametrize("precision", PRECISIONS)
def test_clang_compiles_it_clean_and_it_links_into_cpp(peak, precision):
    folder = peak[precision]
    execute("clang", "-std=c99", "-O1", *FUSED, *WARNINGS, "-c", "peak.c", cwd=folder)
    execute(
        "g++", *FUSED, "-Wall", "-Werror", "peak.o", "-x", "c++", "peak_selftest.c", "-o", "cpp", cwd=folder
    )
    assert ("bit for bit" if FUSED else "passed") in execute(folder / "cpp")


def test_the_self_test_reaches_a_refused_step_a_bound_and_failures(peak):
    text = (peak["float32"] / "peak_selftest.c").read_text()
    for words in "a step is refused", "on a bound", "PEAK_MAX_EVALUATIONS", "blank trace":
        assert words in text


def test_the_self_test_notices_a_fault(peak, tmp_path):
    for name in "peak.h", "peak.c", "peak_selftest.c":
        text = (peak["float32"] / name).read_text("utf-8")
        (tmp_path / name).write_text(text.replace("#define POOR 0.25f", "#define POOR 25.0f"), "utf-8")
    with pytest.raises(AssertionError, match="FAILED"):
        self_test(BOARDS["cortex-m4f"], tmp_path, "peak", "-O0", "-DPEAK_QEMU")


def test_single_precision_is_small_and_has_no_double_heap_or_writable_data(peak):
    board, folder = BOARDS["cortex-m4f"], peak["float32"]
    size, symbols = flash(board, folder / "peak.c", folder / "peak.image", "-O2")
    assert size <= 24 * 1024
    assert not [name for name in symbols if re.search(r"aeabi_(d|f2d)|alloc|^(exp|log|sin|pow)f?$", name)]
    assert board.tool("size", folder / "peak.image").splitlines()[1].split()[1:3] == ["0", "0"]
    assert flash(BOARDS["cortex-m7"], peak["float64"] / "peak.c", folder / "double", "-O2")[0] <= 28 * 1024


def test_it_reads_as_the_kernels_and_holds_only_what_it_uses(peak):
    text = (peak["float32"] / "peak.c").read_text("utf-8")
    for words in (
        "static int descend(",
        "4.27 about this point",
        "solve_newton(s, settings);",
        "f = ",
        "center",
    ):
        assert words in text
    assert re.search(r"tightfit \d+\.\d+\.\d+, float32, hash [0-9a-f]{16}", text)
    for absent in "deviance(", "place_nodes", "observe(", "double", "whiten(", "goto":
        assert absent not in re.sub(r"(?s)/\*.*?\*/", "", text)


def test_fast_math_is_refused(peak):
    done = execute("gcc", "-ffast-math", "-fsyntax-only", peak["float32"] / "peak.c", check=False)
    assert "-fno-fast-math" in done.stderr


def test_cmake_builds_a_folder_and_a_users_own_list_stays(tmp_path):
    fitter = tf.Fitter("a*exp(-x/tau) + c", X)
    fitter.export(tmp_path, name="decay", target="c")
    execute("cmake", "-B", "build", cwd=tmp_path)
    execute("cmake", "--build", "build", cwd=tmp_path)
    assert "100% tests passed" in execute("ctest", "--test-dir", "build", cwd=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("mine")
    assert len(fitter.export(tmp_path, name="decay", target="c")) == 4
    assert (tmp_path / "CMakeLists.txt").read_text() == "mine"


def test_names_and_titles_stay_text(tmp_path):
    def model(x, double, real, errno):
        return double + real * x + errno * x * x

    model.__name__ = "*/ #error \n#error /* ??/ $name \\"
    tf.Fitter(model, X).export(tmp_path, name="step", target="c")
    assert "passed" in self_test(BOARDS["host"], tmp_path, "step", "-O0")


GRID = np.indices((9, 11)).reshape(2, -1) / 2.0
READY = {
    "line": (2, 1),
    "exponential": (2, 1, 0.3),
    "double_exponential": (2, 0.3, 1, 1.8, 0.1),
    "stretched_exponential": (2, 1, 0.7, 0.1),
    "gaussian": (2, 2.2, 0.5, 0.1),
    "lorentzian": (2, 2.2, 0.5, 0.1),
    "pseudo_voigt": (2, 2.2, 0.5, 0.4, 0.1),
    "rabi": (1, 2.2, 0.3, 1.7, 0.1),
    "step": (1, 2.2, 0.3, 0.1),
    "sine": (1, 0.8, 0.4, 0.1),
    "damped_sine": (1, 0.8, 0.4, 0.1, 3),
    "spot": (2, 2, 2.4, 0.7, 0.9, 0.1),
    "resonator": (1, 0.3, 2.2, 3, 0.1, 0.2, 0.02),
    "voigt": (2, 2.2, 0.4, 0.3, 0.1),
    "exponential_gaussian": (2, 1.5, 0.3, 0.8, 0.1),
    "fano": (1, 2.2, 0.4, 2, 0.1),
    "power_law": (1, 1.5, 0.3),
    "randomized_benchmarking": (0.5, 0.6, 0.5),
    "rotated_spot": (2, 2, 2.4, 1.1, 0.6, 0.4, 0.1),
    "pixel_spot": (2, 2, 2.4, 0.7, 0.9, 0.1),
    "polynomial": (1, 2, -0.5),
    "peaks": (2, 1.5, 0.3, 1, 3.4, 0.4, 0.1),
}
SUMS = {"with a part of one's own": (models.gaussian + (lambda x, k: k * x**0.5), (2, 2.2, 0.5, 0.1, 0.3))}


def test_the_list_of_ready_models_is_whole():
    assert set(READY) == set(models.__all__) - {"with_guess", "by_name", "NAMES"}


@pytest.mark.parametrize("name", [*READY, *SUMS])
def test_every_ready_model_guesses_in_single_precision_under_the_sanitizers(tmp_path, name):
    model = SUMS[name][0] if name in SUMS else getattr(models, name)
    model, truth = model(2) if name in ("polynomial", "peaks") else model, READY.get(name) or SUMS[name][1]
    x, rng = GRID if "spot" in name else X, np.random.default_rng(0)
    mean = model(x, *truth)
    y = mean + rng.normal(0, 0.01, mean.view(float).shape).view(mean.dtype)
    tf.Fitter(model, x).export(tmp_path, target="c", precision="float32", y=y)
    execute("clang", "-std=c99", *WARNINGS, "-fsyntax-only", tmp_path / "model.c")
    said = self_test(BOARDS["host"], tmp_path, "model", *SANITIZERS, *FUSED, *WARNINGS)
    assert ("bit for bit" if FUSED else "passed") in said


@pytest.mark.parametrize(
    ("x", "truth", "words"),
    [
        (5e9 + np.linspace(-2e3, 2e3, 60), (1, 5e9, 300, 0.1), "Subtract 5e\\+09 from x"),
        (X, (1, 2, 0.5, 1e6), "Subtract 1000000.* from y"),
        (X, (1e25, 2, 0.5, 0), "Divide y by"),
        (X, (1e45, 2, 0.5, 0), "beyond the range of float32|Divide y by"),
    ],
)
def test_what_single_precision_cannot_carry_is_refused_with_the_remedy(tmp_path, x, truth, words):
    y = np.random.default_rng(0).normal(models.gaussian(x, *truth), 0.01 * truth[0])
    with pytest.raises(ValueError, match=words):
        tf.Fitter(models.gaussian, x).export(tmp_path, target="c", precision="float32", y=y)
    assert not list(tmp_path.iterdir())


def test_what_is_not_a_graph_is_refused(tmp_path):
    with pytest.raises(TypeError, match="needs a model that can be traced"):
        export(tmp_path, "pointwise", target="c")
    own = models.with_guess(lambda x, y, start: None)(lambda x, a: a * x)
    with pytest.raises(TypeError, match="give the Fitter a whole start"):
        tf.Fitter(own, X).export(tmp_path, target="c")
    assert case("pointwise").fitter.kind == "pointwise"
