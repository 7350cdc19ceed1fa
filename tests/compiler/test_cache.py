"""Whatever happens to the cache costs a compile, and nothing more."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tightfit.compiler import cache

FIT = """
import sys, numpy as np, tightfit as tf
x = np.linspace(1, 2, 20)
print(round(tf.fit("a*x^{power}+b", x, 3 * x**{power} + 1)["a"].value, 9), "numba" in sys.modules)
"""


def start(power, folder):
    command, environment = [sys.executable, "-c", FIT.format(power=power)], {"TIGHTFIT_CACHE": str(folder)}
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)


def test_eight_processes_fill_a_cache_that_then_needs_no_numba(tmp_path):
    assert start(1, tmp_path).communicate()[0] == "3.0 True\n"
    for _ in range(2):
        processes = [start(power, tmp_path) for power in range(2, 10)]
        assert [process.communicate()[0] for process in processes] == ["3.0 False\n"] * 8


def test_compiling_prints_nothing(tmp_path):
    code = "import tightfit as tf; tf.Fitter(tf.models.damped_sine, range(64)).fit([1.0] * 64)"
    environment = os.environ | {"TIGHTFIT_CACHE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TIGHTFIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:40] + b"?" + b[41:]])
def test_a_damaged_file_is_replaced(folder, damage):
    cache.fetch("key", lambda: b"first content")
    assert cache.fetch("key", lambda: b"unused") == b"first content"
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.fetch("key", lambda: b"again") == b"again"
    assert cache.fetch("key", lambda: b"unused") == b"again"


def test_a_file_under_another_name_is_not_used(folder):
    cache.fetch(1, lambda: b"one")
    (one,) = folder.iterdir()
    cache.fetch(2, lambda: b"two")
    (two,) = set(folder.iterdir()) - {one}
    shutil.copy(one, two)
    assert cache.fetch(2, lambda: b"two") == b"two"


def test_a_kill_in_mid_write_leaves_nothing_that_is_read(folder):
    script = "import os, pathlib; from tightfit.compiler.cache import fetch\n"
    script += "pathlib.Path.replace = lambda *_: os._exit(9)\nfetch('key', lambda: b'killed')"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert cache.fetch("key", lambda: b"whole") == b"whole"


def test_a_folder_that_cannot_be_written(folder):
    folder.write_text("a file is in the way, which stops even the superuser")
    assert [cache.fetch("key", lambda made=made: made) for made in (b"1", b"2")] == [b"1", b"2"]


@pytest.mark.parametrize("name", ["_version.py", "trust_region.py"])
def test_an_upgrade_of_numba_or_of_tightfit_starts_afresh(folder, monkeypatch, name):
    cache.fetch("key", lambda: b"old")
    read = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path.name == name))
    monkeypatch.setattr(cache, "TOOLCHAIN", cache._toolchain())
    assert cache.fetch("key", lambda: b"new") == b"new"


def test_every_file_with_a_kernel_counts_as_an_upgrade():
    files = Path(cache.__file__).parents[1].rglob("*.py")
    kernels = {path for path in files if "jit.kernels import" in path.read_text(encoding="utf-8")}
    assert kernels and kernels <= set(cache._sources())


@pytest.mark.parametrize(
    ("change", "afresh"),
    [
        (
            lambda patch: patch.setattr(cache, "EXTENSION_SUFFIXES", [".cpython-314t-x86_64-linux-gnu.so"]),
            True,
        ),
        (lambda patch: patch.setattr(cache.llvm, "get_process_triple", lambda: "arm64-apple-darwin1"), True),
        (lambda patch: patch.setenv("NUMBA_BOUNDSCHECK", "0"), True),
        (lambda patch: patch.setenv("NUMBA_NUM_THREADS", "1"), False),
    ],
)
def test_another_interpreter_or_setting_starts_afresh(monkeypatch, change, afresh):
    change(monkeypatch)
    assert (cache._toolchain() != cache.TOOLCHAIN) == afresh


def test_a_program_without_its_source_trusts_no_earlier_code(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "tightfit/compiler/cache.pyc"))
    assert cache._toolchain() != cache._toolchain()


def test_a_user_without_a_home_can_compile(monkeypatch):
    def homeless(*arguments, **options):
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("TIGHTFIT_CACHE", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_path", homeless)
    assert cache.fetch("key", lambda: b"made") == b"made"


def test_the_entries_unused_for_longest_are_pruned_and_nothing_else(folder, monkeypatch):
    monkeypatch.setattr(cache, "LIMIT", 3 * (1000 + cache.DIGEST))
    folder.mkdir()
    notes, draft = folder / "notes.txt", folder / f"{'0' * 64}.{'0' * 16}"
    notes.write_bytes(bytes(5000))
    draft.write_bytes(b"left by a kill")
    for key in "abcad":  # a is used again before d arrives
        for path in folder.iterdir():
            os.utime(path, (path.stat().st_mtime - 100,) * 2)
        cache.fetch(key, lambda: bytes(1000))
    assert (notes.exists(), draft.exists(), len(list(folder.iterdir()))) == (True, False, 4)
    assert [len(cache.fetch(key, lambda: b"")) for key in "acdb"] == [1000, 1000, 1000, 0]
