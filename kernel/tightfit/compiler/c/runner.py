"""Running a tree in Python, with each operation rounded as C rounds it.

Memory is one list, with a number in each slot, and a pointer is a place in it. Nothing is recursive, so
every array on the stack has a place of its own.
"""

import inspect
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from .linkage import Linkage, field_of, is_record
from .tree import BOOL, INT, REAL, WORD, Expression, Kernel, Statement

_NUMPY = {"asin": "arcsin", "acos": "arccos", "atan2": "arctan2"}
_NUMPY |= {name: f"arc{name[1:]}" for name in ("asinh", "acosh", "atanh")}


def fused(a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded once."""
    rough = float(a) * float(b) + float(c)
    if not (math.isfinite(a) and math.isfinite(b) and math.isfinite(c) and a and b):
        return type(c)(rough if math.isfinite(c) or not (math.isfinite(a) and math.isfinite(b)) else c)
    if type(c) is np.float32:  # the product is exact. Round the sum to odd, so that rounding again is safe
        lost = math.fsum([float(a) * float(b), float(c), -rough])
        even = lost and not int(math.frexp(rough)[0] * 2**53) & 1
        return np.float32(math.nextafter(rough, lost * math.inf) if even else rough)
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return np.float64(exact)
    except OverflowError:
        return np.float64(math.inf if exact > 0 else -math.inf)


class Runner:
    """`runner[kernel]` is a function of places in `runner.memory`. It serves one thread."""

    def __init__(self, linkage: Linkage, kernels: list[Kernel]) -> None:
        self.linkage, self.real = linkage, linkage.sources.real
        self.memory: list[Any] = [None]  # so that 0 is no place
        self.numbers = {kernel: k for k, kernel in enumerate(kernels)}
        self.places: dict[Any, int] = {}
        self.bits = np.finfo(self.real).bits
        word: Any = np.dtype(f"u{self.bits // 8}").type
        self.names = {"m": self.memory, "real": self.real, "np": np, "fma": fused, "advance": self._advance}
        self.names |= {"bits": lambda x: int(x.view(word)), "from_bits": lambda w: word(w).view(self.real)}
        exec("\n".join(line for kernel in kernels for line in self._function(kernel)), self.names)

    def __getitem__(self, kernel: Kernel) -> Any:
        return self.names[f"kernel{self.numbers[kernel]}"]

    def store(self, numbers: Any) -> int:
        self.memory += numbers
        return len(self.memory) - len(numbers)

    def blank(self, record: Any) -> list[Any]:
        slots: list[Any] = []
        for name in record.__annotations__:
            kind, held = field_of(record, name)
            zero = self.real(0) if kind == REAL or held != "value" else 0
            slots += self.blank(kind) if held == "nested" else [zero] * self.linkage.sizes.get(held, 1)
        return slots

    def _advance(self, resume: int, steps: Iterator[None]) -> bool:
        """The paused generator waits in the field that C keeps its place in."""
        steps = self.memory[resume] or steps
        self.memory[resume] = steps if next(steps, False) is None else 0
        return bool(self.memory[resume])

    def _function(self, kernel: Kernel) -> Iterator[str]:
        yield f"def kernel{self.numbers[kernel]}({', '.join(f'_{name}' for name in kernel.parameters)}):"
        for name, (kind, length) in kernel.rooms.items():
            room = self.blank(kind) if is_record(kind) else [self.real(math.nan)] * length.value
            yield f" _{name} = {self.store(room)}"
        yield from self._block(kernel.body, " ")
        yield " return; yield" if inspect.isgeneratorfunction(kernel.function) else ""

    def _block(self, body: list[Statement], indent: str) -> Iterator[str]:
        for each in body:
            texts = [self._call(arg) if each.op == "yield from" else self._text(arg) for arg in each.args]
            forms = {"assign": "{} = {}", "for": "for {} in range({}, {}, {}):", "do": "{}", "effect": "{}"}
            forms |= {"if": "if {}:", "while": "while {}:"}
            yield indent + forms.get(each.op, each.op + " {}" * len(texts)).format(*texts)
            if each.op in ("if", "while", "for"):
                yield from self._block(each.body, indent + " ")
            if each.otherwise:
                yield f"{indent}else:"
                yield from self._block(each.otherwise, indent + " ")
        yield f"{indent}pass"

    def _call(self, e: Expression) -> str:
        return f"kernel{self.numbers[e.value]}({', '.join(map(self._text, e.args))})"

    def _text(self, e: Expression) -> str:
        args = [self._text(arg) for arg in e.args]
        match e.op:
            case "constant" if e.kind == REAL:
                name = f"c{len(self.names)}"
                self.names[name] = self.real(e.value)
                return name
            case "constant":
                return f"({int(e.value)})"
            case "table":
                if e.value not in self.places:
                    self.places[e.value] = self.store(
                        [v if isinstance(v, int) else self.real(v) for v in e.value]
                    )
                return str(self.places[e.value])
            case "name":
                return f"_{e.value}"
            case "field":
                place = f"{args[0]} + {self.linkage.length(e.args[0].kind, e.value)}"
                return f"m[{place}]" if field_of(e.args[0].kind, e.value)[1] == "value" else f"({place})"
            case "convert":
                forms = {REAL: "real({})", INT: "int({})", WORD: f"({{}} % {2**self.bits})"}
                return forms.get(e.kind, "{}").format(*args)
            case "call" if inspect.isgeneratorfunction(e.value.function):
                return (
                    f"advance({args[0]} + {self.linkage.length(e.args[0].kind, 'resume')}, {self._call(e)})"
                )
            case "call":
                return f"kernel{self.numbers[e.value]}({', '.join(args)})"
            case "builtin":
                return self._builtin(e, args)
            case "tuple":
                return f"({', '.join(args)},)"
            case ">>" if e.kind == WORD:
                sign = 2 ** (self.bits - 1)
                return f"((({args[0]} ^ {sign}) - {sign} >> {args[1]}) % {2 * sign})"
        forms = {
            "index": "m[{} + {}]",
            "shifted": "({} + {})",
            "item": "{}[{}]",
            "choose": "({1} if {0} else {2})",
        }
        forms |= {"not": "(not {})", "~": "(~{})", "negative": "(-{})"}
        if e.kind == BOOL and e.op in "&|":
            args = [f"bool({arg})" for arg in args]
        text = forms.get(e.op, f"({{}} {e.op} {{}})").format(*args)
        return f"({text} % {2**self.bits})" if e.kind == WORD else text

    def _builtin(self, e: Expression, args: list[str]) -> str:
        if e.value in ("samples", "positions"):
            return args[0]
        if e.value == "copy":
            return "m[{2} : {2} + {0}] = m[{1} : {1} + {0}]".format(*args)
        if e.value not in ("assign", "zero_from"):
            name = e.value if e.value in self.names else f"np.{_NUMPY.get(e.value, e.value)}"
            return f"{name}({', '.join(args)})"
        record = e.args[0].kind
        first, last = self.linkage.length(record, e.label) if e.label else 0, self.linkage.length(record)
        source = args[1] if e.value == "assign" else self.store(self.blank(record))
        return f"m[{args[0]} + {first} : {args[0]} + {last}] = m[{source} + {first} : {source} + {last}]"
