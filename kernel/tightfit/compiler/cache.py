"""Compiled code on disk. The cache is disposable: whatever goes wrong with it costs a compile."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

DIGEST = hashlib.sha256().digest_size
LIMIT = 200_000_000  # bytes
_OURS = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16})?")  # the name of an entry, or of its draft
_SETTING = re.compile(r"NUMBA_(?!CACHE_DIR|NUM_THREADS).*")  # those of numba's that may change its code


def folder() -> Path:
    if chosen := os.environ.get("TIGHTFIT_CACHE"):
        return Path(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_cache_path("tightfit", appauthor=False)


def _toolchain() -> bytes:
    """All that shapes code apart from its key. With no source to read, it is never the same twice."""
    python = EXTENSION_SUFFIXES, object.__basicsize__, llvm.get_process_triple()
    settings = sorted(each for each in os.environ.items() if _SETTING.fullmatch(each[0]))
    digest = hashlib.sha256(repr((python, llvmlite.__version__, llvm.llvm_version_info, settings)).encode())
    try:
        for path in _sources():
            digest.update(path.read_bytes())
    except OSError:
        return os.urandom(DIGEST)
    return digest.digest()


def _sources() -> Iterator[Path]:
    """Ours, and numba's version. Numba is not imported."""
    package, numba = Path(__file__).parents[1], find_spec("numba")
    yield package / "__init__.py"
    for part in "jit", "core", "compiler", "fitting/calls", "fitting/joint", "analysis/profiles", "models":
        yield from sorted((package / part).rglob("*.py"))
    if numba and numba.origin:
        yield Path(numba.origin).with_name("_version.py")


TOOLCHAIN = _toolchain()  # now, so that an upgrade under a running process cannot file old code as new


def fetch(key: object, build: Callable[[], bytes]) -> bytes:
    """The bytes stored under the repr of `key`, or else those that `build` makes."""
    name = hashlib.sha256(TOOLCHAIN + repr(key).encode()).hexdigest()
    with contextlib.suppress(OSError, RuntimeError):  # the second if the user has no home
        return _read(folder() / name)
    content = build()
    with contextlib.suppress(OSError, RuntimeError):
        _write(folder() / name, _seal(name, content) + content)
        _prune(folder())
    return content


def _read(path: Path) -> bytes:
    stored = path.read_bytes()
    if stored[:DIGEST] != _seal(path.name, stored[DIGEST:]):
        raise OSError(f"{path} is damaged")
    with contextlib.suppress(OSError):
        os.utime(path)  # its age is the time since its last use
    return stored[DIGEST:]


def _seal(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _write(path: Path, content: bytes) -> None:
    """Readers see the whole file or none of it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _prune(home: Path) -> None:
    """Delete the oldest entries until the rest fit in `LIMIT`. Other processes may be doing the same."""
    entries = []
    with os.scandir(home) as listing:
        for entry in listing:
            with contextlib.suppress(OSError):
                if _OURS.fullmatch(entry.name):
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > LIMIT:
            with contextlib.suppress(OSError):
                os.unlink(path)
