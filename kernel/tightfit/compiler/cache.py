"""Compiled code on disk. The cache is disposable: whatever goes wrong with it costs a compile."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import llvmlite

DIGEST = hashlib.sha256().digest_size


def folder() -> Path:
    if chosen := os.environ.get("TIGHTFIT_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("tightfit", appauthor=False)


def _toolchain() -> bytes:
    """All that shapes code apart from its key: our own source, and the compilers. Numba is not imported."""
    package, numba = Path(__file__).parents[1], find_spec("numba")
    parts = "jit", "core", "compiler", "fitting/calls", "models"
    files = [path for part in parts for path in sorted((package / part).rglob("*.py"))]
    if numba and numba.origin:
        files.append(Path(numba.origin).with_name("_version.py"))
    digest = hashlib.sha256(f"{sys.implementation.cache_tag} {llvmlite.__version__}".encode())
    for path in files:
        digest.update(path.read_bytes())
    return digest.digest()


TOOLCHAIN = _toolchain()  # now, so that an upgrade under a running process cannot file old code as new


def fetch(key: object, build: Callable[[], bytes]) -> bytes:
    """The bytes stored under the repr of `key`, or else those that `build` makes."""
    name = hashlib.sha256(TOOLCHAIN + repr(key).encode()).hexdigest()
    path = folder() / name
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:DIGEST] == _seal(name, stored[DIGEST:]):
            return stored[DIGEST:]
    content = build()
    with contextlib.suppress(OSError):
        _write(path, _seal(name, content) + content)
    return content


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
