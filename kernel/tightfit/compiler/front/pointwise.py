"""Models of the second kind: functions of single points, which the sweep calls lane by lane."""

import json
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ...jit.records import WIDTH
from ..cache import fetch
from ..recipe import Shape
from .emit import EVALUATE, PREPARE, Emitted
from .snapshot import Frozen, Uncompilable, snapshot
from .writer import LANES, Writer

_MOST_INLINED = 20_000  # lines of IR
_REMEMBERED = 256  # models


class Point(NamedTuple):
    ir: str  # defines tightfit.point
    is_complex: bool
    predictors: int
    parameters: int


_verdicts: dict[Hashable, Point | str] = {}  # a compiled function, or the reason why there is none


def _compile(frozen: Frozen, rows: tuple[int, ...], parameters: int) -> bytes:
    from .point_compiler import compile_point

    try:
        return json.dumps(compile_point(frozen, rows, parameters)).encode()
    except Uncompilable as error:
        return json.dumps(str(error)).encode()


def _judge(frozen: Frozen, key: Hashable, x: np.ndarray, parameters: int) -> Point | str:
    found = json.loads(fetch(("point", key), lambda: _compile(frozen, x.shape[:-1], parameters)))
    return found if isinstance(found, str) else Point(found[0], found[1], len(np.atleast_2d(x)), parameters)


def examine(model: Any, x: np.ndarray, defaults: tuple[float, ...]) -> tuple[Hashable, Point]:
    """The key and the compiled form of a model. Raises `Uncompilable`."""
    frozen = snapshot(model, len(defaults))
    key = "pointwise", x.shape[:-1], len(defaults), frozen.key
    verdict = _verdicts.get(key)
    if verdict is None:
        if len(_verdicts) >= _REMEMBERED:
            _verdicts.clear()
        verdict = _verdicts[key] = _judge(frozen, key, x, len(defaults))
    if isinstance(verdict, str):
        raise Uncompilable(verdict)
    return key, verdict


def _define_block(module: dict[str, None], point: Point, channels: int) -> None:
    """block(rows, hoisted, result): the outputs at eight points, one point after another.

    A short function is inlined at every node of the differences, so that they share what they have in common.
    """
    writer, n = Writer(module, wide=False), point.parameters
    writer.lines += ["entry:", "br label %loop", "loop:", "%lane = phi i64 [0, %entry], [%next, %loop]"]
    rows = [writer.load(writer.address("%rows", r, LANES), "%lane") for r in range(point.predictors)]
    hoisted = [writer.load("%hoisted", slot) for slot in range(3 * n)]
    variants = [hoisted[:n]] + [
        [*hoisted[: k % n], hoisted[k], *hoisted[k % n + 1 : n]] for k in range(n, 3 * n)
    ]
    manner = "alwaysinline" if point.ir.count("\n") * len(variants) <= _MOST_INLINED else "noinline"
    for k, values in enumerate(variants):
        both = writer.let(
            f'call [2 x double] @"tightfit.point"(double {", double ".join(rows + values)}) {manner}'
        )
        for channel in range(channels):
            number = writer.let(f"extractvalue [2 x double] {both}, {channel}")
            writer.store(number, writer.address("%result", channel * len(variants) + k, LANES), "%lane")
    writer.lines += ["%next = add i64 %lane, 1", f"%more = icmp ult i64 %next, {WIDTH}"]
    writer.lines += ["br i1 %more, label %loop, label %done, !llvm.loop !9000000", "done:"]
    writer.define(
        "internal void @block(ptr noalias %rows, ptr noalias %hoisted, ptr noalias %result) noinline"
    )
    module['!9000000 = distinct !{!9000000, !{!"llvm.loop.unroll.disable"}}'] = None


def emit(point: Point, channels: int) -> Emitted:
    module, n = {point.ir: None}, point.parameters
    _define_block(module, point, channels)

    writer = Writer(module, wide=False)
    for k, array in enumerate(["%trial", "%above", "%below"]):
        for j in range(n):
            writer.store(writer.load(array, j), "%hoisted", k * n + j)
    writer.define(f"void {PREPARE} alwaysinline")

    writer = Writer(module, wide=True)
    writer.lines.append(f"%rows = alloca {LANES}, i64 {point.predictors}")
    for r in range(point.predictors):
        writer.store(writer.row("%x", r), "%rows", r, LANES)
    writer.lines.append("call void @block(ptr %rows, ptr %hoisted, ptr %out)")
    writer.define(f"void {EVALUATE} alwaysinline")
    return Emitted("\n".join(module) + "\n", Shape(hoisted=3 * n))
