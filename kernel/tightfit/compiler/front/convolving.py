"""A traced curve convolved with a measured response, and cut to the length of x."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .symbols import Points, Recorder, Symbol, Traced

NEGLIGIBLE = 1e-100  # of a response's peak. Smaller numbers would make subnormal products, which are slow


def _cut(curve: Points, response: np.ndarray, start: int) -> Any:
    """The full convolution, from this place on."""
    if response.dtype.kind == "c":
        return _cut(curve, response.real, start) + 1j * _cut(curve, response.imag, start)
    recorder, kept = curve.recorder, ~(abs(response) < NEGLIGIBLE * abs(response).max()) & (response != 0)
    first, last = np.flatnonzero(kept)[[0, -1]] if kept.any() else (0, 0)
    table = recorder.table(np.where(kept, response, 0.0)[first : last + 1])
    return recorder.apply("convolved", curve, table, first - start, last - start)


class _Uncut(Traced, NDArrayOperatorsMixin):
    """A convolution with more points than x. It may be scaled or shifted, and must then be cut."""

    def __init__(self, recorder: Recorder, length: int, cut: Callable[[int], Any]) -> None:
        self.recorder, self.size, self.cut = recorder, length, cut

    shape = property(lambda self: (self.size,))

    def __len__(self) -> int:
        return self.size

    def numbers(self, reason: str) -> Any:
        self.recorder.refuse("uses a convolution that is not cut to the length of x")

    def __array_function__(self, *args: Any) -> Any:
        return self.numbers("")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        is_single = lambda value: type(value) is Symbol or np.isscalar(value)
        if method != "__call__" or options or not all(v is self or is_single(v) for v in inputs):
            return self.numbers("")
        cut = lambda start: ufunc(*(self.cut(start) if v is self else v for v in inputs))
        return _Uncut(self.recorder, self.size, cut)

    def __getitem__(self, key: Any) -> Any:
        chosen = range(self.size)[key] if isinstance(key, slice) else range(0)
        if chosen.step != 1 or len(chosen) < self.recorder.count:
            return self.numbers("")
        return _result(self.recorder, len(chosen), lambda start: self.cut(chosen.start + start))


def _result(recorder: Recorder, length: int, cut: Callable[[int], Any]) -> Any:
    return cut(0) if length == recorder.count else _Uncut(recorder, length, cut)


def convolve(recorder: Recorder, a: Any, v: Any, mode: str = "full", first_counts: bool = False) -> Any:
    """The mode "same" gives the length of the longer in NumPy, and of the first in SciPy."""
    moving = [type(each) is Points and recorder.steady(each.position) is None for each in (a, v)]
    if moving.count(True) != 1:
        return NotImplemented
    curve, other = (a, v) if moving[0] else (v, a)
    response = np.asarray(recorder.numbers(other, "convolves with what depends on a parameter")) * np.float64(
        1
    )
    sizes = (recorder.count, response.size)[:: 1 if moving[0] else -1]
    full = sum(sizes) - 1
    lengths = {
        "full": full,
        "same": sizes[0] if first_counts else max(sizes),
        "valid": max(sizes) - min(sizes) + 1,
    }
    if response.ndim != 1 or not response.size or (length := lengths.get(mode, 0)) < recorder.count:
        return NotImplemented
    recorder.tied, curve = True, curve.copy()  # the cut holds for this number of points
    return _result(recorder, length, lambda start: _cut(curve, response, (full - length) // 2 + start))


def like_scipys(original: Callable[..., Any]) -> Callable[..., Any]:
    """A stand-in for `fftconvolve` or one of its kin."""

    def function(in1: Any, in2: Any, mode: str = "full", *args: Any, **options: Any) -> Any:
        curves = [each for each in (in1, in2) if type(each) is Points]
        result = convolve(curves[0].recorder, in1, in2, mode, True) if curves else NotImplemented
        if result is not NotImplemented:
            return result
        arrays = curves[0].recorder.numbers((in1, in2), "convolves two curves") if curves else (in1, in2)
        return original(*arrays, mode, *args, **options)

    return function
