"""An exported C source, compiled for this computer and called through ctypes."""

import ctypes
import re
from types import SimpleNamespace

import numpy as np

from boards import execute
from tightfit.compiler.machine import host

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-pedantic", "-Werror"]
FUSED = ["-march=native"] * host().fused


class Compiled:
    def __init__(self, fitter, folder, precision="float32", optimise="-O0", **options):
        header, source, *_ = fitter.export(folder, target="c", precision=precision, **options)
        library = source.with_suffix(".so")
        execute(
            "gcc", "-std=c99", optimise, *FUSED, *WARNINGS, "-shared", "-fPIC", source, "-lm", "-o", library
        )
        self.library, self.real, self.header = (
            ctypes.CDLL(str(library)),
            np.dtype(precision),
            header.read_text(),
        )
        self.sample, self.size = np.dtype(options.get("samples") or precision), len(fitter.names)

    def blank(self, name):
        """A struct of the header."""
        body = re.search(rf"struct model_{name} {{(.*?)}} model_", self.header, re.S)[1]
        fields = [
            (
                field,
                np.uintp if star else np.intc if kind == "int" else self.real,
                (self.size,) * shape.count("["),
            )
            for kind, star, field, shape in re.findall(r"(\w+) (\*?)(\w+)(\S*);", re.sub(r"/\*.*", "", body))
        ]
        return np.zeros((), np.dtype(fields, align=True))

    def fit(self, x, y, start=None, count=None, **changes):
        options, outcome, kept = self.blank("options"), self.blank("outcome"), []

        def pointer(values, kind=None):
            if values is None:
                return ctypes.c_void_p()
            values = np.asarray(values).view(float) if np.iscomplexobj(values) else values
            kept.append(values if kind is None else np.ascontiguousarray(values, kind))
            return ctypes.c_void_p(kept[-1].ctypes.data)

        self.library.model_default_options(pointer(options))
        for name, value in changes.items():
            options[name] = (
                pointer(value, self.real).value or 0 if name in ("weights", "constants") else value
            )
        count = ctypes.c_size_t(len(y) if count is None else count)
        data = pointer(x, self.real), pointer(y, self.sample), count, pointer(start, self.real)
        status = self.library.model_fit_with(*data, pointer(options), pointer(outcome))
        assert status == outcome["status"]
        return SimpleNamespace(ok=status == 1, **{name: outcome[name] for name in outcome.dtype.names})


def assert_close(found, wanted, distance=2e-3, errors=0.01):
    assert found.status == wanted.status == 1
    assert (abs(found.values - wanted.values) <= distance * wanted.errors + 1e-7 * abs(wanted.values)).all()
    assert np.allclose(found.errors, wanted.errors, errors, 0)
