"""A tree as C99."""

import inspect
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..export.text import number, numbers
from .linkage import Linkage, field_of, is_record
from .tree import (
    BOOL,
    COMPARISONS,
    INT,
    POINTER,
    POSITIONS,
    REAL,
    SAMPLES,
    VOID,
    WORD,
    Expression,
    Kernel,
    Kind,
    Statement,
    expressions,
)

WIDTH = 110
_KEYWORDS = """auto char const default do double enum extern float goto inline int long register restrict
short signed sizeof static struct switch typedef union unsigned void volatile case asm typeof real word
sample bits from_bits samples positions sample_at position_at resumed finished"""
_LIBRARY = """acos asin atan cos sin tan cosh sinh tanh exp expm1 exp2 log log1p log2 log10 pow sqrt erf erfc
gamma lgamma j0 j1 y0 y1 yn jn fma fabs floor ceil round trunc rint remainder finite infinity nan isnan index
drem significand HUGE DOMAIN SING OVERFLOW UNDERFLOW INFINITY NAN NULL RARE INLINE UNROLLED YIELD FMA COPY
ALIGNED"""
KEYWORDS = _KEYWORDS.split()
_TYPES = {BOOL: "int", INT: "int", POINTER: "real *", SAMPLES: "Samples", POSITIONS: "Positions"}
_SIGNS = {"and": "&&", "or": "||", "//": "/", "not": "!", "negative": "-"}
_RANKS = dict.fromkeys(["*", "/", "//", "%"], 2) | {"+": 1, "-": 1}


def remark(text: str, indent: str = "") -> str:
    """A comment, which the text can neither end nor continue."""
    safe = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)
    return indent + "/* " + safe.replace("\n", f"\n{indent} * ").replace("* \n", "*\n") + " */"


def wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()) + 8)
    return textwrap.fill(
        line, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


class Printer:
    """It collects the constants, tables and types that the functions it has written need."""

    def __init__(
        self, linkage: Linkage, kernels: list[Kernel], inlined: set[Kernel], unrolled: set[Kernel], name: str
    ) -> None:
        self.linkage, self.real, self.inlined, self.unrolled = (
            linkage,
            linkage.sources.real,
            inlined,
            unrolled,
        )
        self.names: dict[Any, str] = {}
        self.public = f"{name.lower()}_"  # the start of every name in the header
        self.taken = {*KEYWORDS, *_LIBRARY.split()}
        for kernel in kernels:  # a variable would hide a function of its name
            callees = (each.value.function for each in expressions(kernel.body) if each.op == "call")
            self.taken |= {each.__name__.strip("_") for each in callees} & {*kernel.kinds, *kernel.rooms}
        self.constants: dict[str, str] = {}
        self.tuples: dict[Kind, str] = {}
        self.fields: set[tuple[Any, str]] = set()
        self.library: set[str] = set()

    def unique(self, thing: Any, *candidates: str) -> str:
        if thing not in self.names:
            last = "own_" * candidates[-1].lower().startswith(self.public) + candidates[-1]
            free = [name for name in candidates if not name.lower().startswith(self.public)]
            free += [last, *(f"{last}_{k}" for k in range(2, 100))]
            self.names[thing] = next(name for name in free if name not in self.taken)
            self.taken.add(self.names[thing])
        return self.names[thing]

    def name(self, kernel: Kernel) -> str:
        own, module = kernel.function.__name__.strip("_"), kernel.function.__globals__["__name__"]
        return self.unique(kernel, own, f"{module.rpartition('.')[2]}_{own}")

    def type(self, kind: Kind) -> str:
        if is_record(kind):
            return f"{kind.__name__} *"
        if not isinstance(kind, tuple):
            return str(_TYPES.get(kind, kind))
        alike = len(set(kind)) == 1
        name = self.unique(kind, f"{kind[0]}_{len(kind)}" if alike and type(kind[0]) is str else "Tuple")
        members = [self.declared(each, f"e{k}") for k, each in enumerate(kind)]
        members = [self.declared(kind[0], f"e[{len(kind)}]")] if alike else members
        self.tuples[kind] = wrapped(f"typedef struct {{ {'; '.join(members)}; }} {name};")
        return name

    def declared(self, kind: Kind, name: str) -> str:
        return f"{self.type(kind)} {name}".replace("* ", "*")

    # Expressions

    def constant(self, e: Expression) -> str:
        text = number(e.value, self.real) if e.kind == REAL else str(int(e.value))
        if e.value and not self.real(e.value):
            raise OverflowError(f"{e.value:g} is beyond the range of {self.real.__name__}")
        if not e.label or not math.isfinite(e.value):
            return text
        name = self.unique((e.label, text), e.label)
        self.constants[name] = f"#define {name} {f'({text})' if e.value < 0 else text}"
        return name

    def table(self, e: Expression) -> str:
        name, whole = self.unique((e.label, e.value), e.label or "TABLE"), isinstance(e.value[0], int)
        if name not in self.constants:
            kind = "int" if whole else "real"
            self.constants[name] = f"static const {kind} {name}[] = {numbers(e.value, self.real)};"
        return name

    def operand(self, e: Expression, parent: str = "", right: bool = False) -> str:
        """In brackets, unless that would help neither the compiler nor the reader."""
        if e.op == "convert" and (e.args[0].kind, e.kind) == (BOOL, INT):
            e = e.args[0]
        text, op = self.text(e), e.op
        if op in ("constant", "negative", "not", "~", "convert") and parent != ".":
            return f"({text})" if text[0] in "-!" and parent in ("negative", "&", "|", *COMPARISONS) else text
        if op in ("name", "index", "item", "call", "builtin", "tuple") or (
            op == "field" and text[0] not in "&("
        ):
            return text
        if op in _RANKS and (parent in COMPARISONS or _RANKS[op] >= _RANKS.get(parent, 9) + right):
            return text
        plain = (op in COMPARISONS and parent in ("and", "or", "choose")) or op == parent in (
            "and",
            "or",
            "|",
            "&",
        )
        return text if plain else f"({text})"

    def text(self, e: Expression) -> str:
        args = e.args
        match e.op:
            case "constant":
                return self.constant(e)
            case "table":
                return f"(real *){self.table(e)}"
            case "name":
                return e.value + "_" * (e.value in KEYWORDS)
            case "field":
                return self.field(e)
            case "index" if args[0].kind in (SAMPLES, POSITIONS):
                return self.call(f"{args[0].kind[:-1]}_at", args)
            case "index":
                base = self.table(args[0]) if args[0].op == "table" else self.operand(args[0], ".")
                return f"{base}[{self.text(args[1])}]"
            case "shifted":
                return f"{self.operand(args[0], '+')} + {self.operand(args[1], '+', True)}"
            case "item":
                member = f"e[{self.text(args[1])}]" if len(set(args[0].kind)) == 1 else f"e{args[1].value}"
                return f"{self.operand(args[0], '.')}.{member}"
            case "tuple":
                items = ", ".join(map(self.text, args))
                return f"({self.type(e.kind)}){{{f'{{{items}}}' if len(set(e.kind)) == 1 else items}}}"
            case "convert":
                return self.convert(args[0], e.kind)
            case "choose":
                return "{} ? {} : {}".format(*(self.operand(arg, "choose") for arg in args))
            case "call":
                return self.call(self.name(e.value), args)
            case "builtin":
                return self.builtin(e)
            case "not" | "~" | "negative":
                return _SIGNS.get(e.op, e.op) + self.operand(args[0], "negative")
            case ">>" if e.kind == WORD:
                return f"(word)((signed_word){self.operand(args[0], '.')} >> {self.operand(args[1])})"
            case "<<" if args[0].known and args[0].value < 0:
                return f"-({-args[0].value} << {self.operand(args[1])})"
        return f"{self.operand(args[0], e.op)} {_SIGNS.get(e.op, e.op)} {self.operand(args[1], e.op, True)}"

    def call(self, name: str, args: Iterable[Expression]) -> str:
        return f"{name}({', '.join(map(self.text, args))})"

    def convert(self, e: Expression, kind: Kind) -> str:
        if e.known and kind != WORD:
            return "NULL"
        if e.known:
            return f"(word){e.value}"
        return (
            self.text(e) if (e.kind, kind) == (BOOL, INT) else f"({self.type(kind)}){self.operand(e, 'cast')}"
        )

    def field(self, e: Expression) -> str:
        owner, (_, held) = e.args[0], field_of(e.args[0].kind, e.value)
        self.fields.add((owner.kind, e.value))
        text, name = self.text(owner), e.value + "_" * (e.value in KEYWORDS)
        text = f"{text[1:]}.{name}" if text[0] == "&" else f"{self.operand(owner, '.')}->{name}"
        public = held == "square" or (
            owner.kind.__name__ == "Options" and (e.kind, held) == (POINTER, "value")
        )
        return f"&{text}" if held == "nested" else f"(real *){text}" if public else text

    def builtin(self, e: Expression) -> str:
        if e.value == "assign":
            return "*{} = *{}".format(*(self.operand(arg, ".") for arg in e.args))
        if e.value == "copy":
            return f"COPY({', '.join(map(self.text, e.args))})"
        if e.value == "zero_from":
            record, first = e.args[0].kind.__name__, f"offsetof({e.args[0].kind.__name__}, {e.label})"
            return f"memset((char *){self.text(e.args[0])} + {first}, 0, sizeof({record}) - {first})"
        if e.value in ("bits", "from_bits", "samples", "positions"):
            return self.call(e.value, e.args)
        self.library.add(e.value)
        return self.call("FMA" if e.value == "fma" else e.value + "f" * (self.real is np.float32), e.args)

    # Statements

    def function(self, kernel: Kernel) -> str:
        style = "inline" if kernel in self.inlined else getattr(kernel.function, "style", "")
        rare = style == "outlined" and ".core." in kernel.function.__globals__["__name__"]
        self.kernel, self.pauses, self.unroll = kernel, 0, kernel in self.unrolled
        self.homes = _homes(kernel)
        parameters = [self.variable(name) for name in kernel.parameters]
        lines = [
            f"{self.declared(kind, name).replace('*', '')}[{self.text(length)}];"
            for name, (kind, length) in kernel.rooms.items()
        ]
        lines += [
            f"{self.variable(name)} = {_blank(kernel.kinds[name])};" for name in self.homes.get(None, [])
        ]
        body = list(self.block(kernel.body))
        if inspect.isgeneratorfunction(kernel.function):
            body = [
                f"switch (resumed({kernel.parameters[0]})) {{",
                "default:;",
                *_indented(body),
                "}",
                "return 0;",
            ]
        heading = self.declared(kernel.returns, f"{self.name(kernel)}({', '.join(parameters) or 'void'})")
        manual = [remark(inspect.cleandoc(kernel.function.__doc__))] if kernel.function.__doc__ else []
        lines = [
            wrapped(f"{'INLINE' if style == 'inline' else 'RARE static' if rare else 'static'} {heading}"),
            "{",
            *map(wrapped, _indented(lines + body)),
            "}",
        ]
        return "\n".join(manual + lines)

    def variable(self, name: str) -> str:
        return self.declared(self.kernel.kinds[name], name + "_" * (name in KEYWORDS))

    def block(self, body: list[Statement]) -> Iterator[str]:
        for each in body:
            if each.comment:
                yield remark(each.comment)
            yield from self.statement(each)

    def nested(self, heading: str, body: list[Statement]) -> list[str]:
        return [f"{heading} {{", *_indented(self.block(body)), "}"]

    def statement(self, each: Statement) -> list[str]:
        texts = [self.text(arg) for arg in each.args]
        match each.op:
            case "assign" if each in self.homes:
                return [f"{self.variable(each.args[0].value)} = {texts[1]};"]
            case "assign" if (
                each.args[1].op in ("+", "-", "*", "/", "|", "&") and each.args[1].args[0] == each.args[0]
            ):
                return [f"{texts[0]} {each.args[1].op}= {self.text(each.args[1].args[1])};"]
            case "assign":
                return [f"{texts[0].removeprefix('(real *)' * (each.args[0].op == 'field'))} = {texts[1]};"]
            case "do" | "effect":
                called = each.args[0].op in ("call", "builtin")
                return [f"{texts[0]};" if called else f"(void)({texts[0]});"]
            case "if":
                lines = self.nested(f"if ({texts[0]})", each.body)
                if (
                    len(each.otherwise) == 1
                    and each.otherwise[0].op == "if"
                    and not each.otherwise[0].comment
                ):
                    first, *rest = self.statement(each.otherwise[0])
                    return [*lines[:-1], f"}} else {first}", *rest]
                return [*lines[:-1], *self.nested("} else", each.otherwise)] if each.otherwise else lines
            case "while":
                return self.nested("for (;;)" if each.args[0].known else f"while ({texts[0]})", each.body)
            case "for":
                k, first, _, stride = texts
                test = f"{k} {'>' if stride[0] == '-' else '<'} {self.operand(each.args[2], '<')}"
                hint = "UNROLLED " * (self.unroll and each.args[2].op != "field")
                return self.nested(
                    f"{hint}for (int {k} = {first}; {test}; {k}{'++' if stride == '1' else f' += {stride}'})",
                    each.body,
                )
            case "yield" | "yield from":
                self.pauses += 1
                pause = f"YIELD({self.kernel.parameters[0]}, {self.pauses});"
                return [f"while ({texts[0]}) {pause}" if texts else pause]
            case "return" if not texts and self.kernel.returns != VOID:
                return ["return 0;"]
        return [" ".join([each.op, *texts]) + ";"]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _blank(kind: Kind) -> str:
    return "{0}" if isinstance(kind, tuple) or kind in (SAMPLES, POSITIONS) else "0"


def _mentions(body: list[Statement], name: str) -> bool:
    """Other than as the counter of a loop, which declares its own."""
    for each in body:
        counted = each.op == "for" and each.args[0].value == name
        own = expressions([Statement("do", each.args[counted:])])
        if any(part.op == "name" and part.value == name for part in own):
            return True
        if not counted and _mentions([*each.body, *each.otherwise], name):
            return True
    return False


def _homes(kernel: Kernel) -> dict[Any, Any]:
    """The assignments that can declare their variables; and under None, the variables that none can."""
    homes: dict[Any, Any] = {None: []}
    for name in kernel.kinds:
        body = kernel.body
        while name not in kernel.parameters and name not in kernel.rooms:
            users = [each for each in body if _mentions([each], name)]
            if not users:
                break
            first = users[0]
            inner = [part for part in (first.body, first.otherwise) if _mentions(part, name)]
            elsewhere = _mentions([Statement("do", first.args[first.op == "assign" :])], name)
            if first.op == "assign" and first.args[0][::3] == ("name", name) and not elsewhere:
                homes[first] = name
            elif len(users) == len(inner) == 1 and not elsewhere:
                body = inner[0]
                continue
            else:
                homes[None].append(name)
            break
    return homes
