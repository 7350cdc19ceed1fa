"""The source and the header of a translated fit."""

import inspect
from typing import Any

import numpy as np

from ..export.header import FIELDS, enumerations
from ..export.text import comment, render
from .linkage import field_of, is_record
from .printer import KEYWORDS, Printer, remark
from .program import Translation
from .sources import parsed, source_of
from .tree import POINTER, REAL, Kernel, expressions

SAMPLES = {"int16": "int16_t", "uint16": "uint16_t", "int32": "int32_t"}
MOST_POINTS: dict[type, int] = {np.float32: 2**16, np.float64: 2**24}  # longer sums would lose digits
MOST_INLINED = 6  # calls in a model
MOST_UNROLLED = 4  # parameters, with which the loops of these take no less flash than their steps
SMALL = "factorise", "_less", "forward", "backward", "invert_factor", "straighten"
ARGUMENTS = {
    "fit": "(Fit *)state",
    "x": "(real *)x",
    "memory": "(Tracker *)tracker",
    "first": "(real *)start",
    "options": "(Options *)chosen",
}


def _unrolled(fit: Translation) -> set[Kernel]:
    small = SMALL if fit.program.recipe.parameters <= MOST_UNROLLED else ()
    return {
        each for each in fit.kernels if each.function.style == "unrolled" or each.function.__name__ in small
    }


def _hot(fit: Translation) -> set[Kernel]:
    """The loop of a sweep must be one function, for its sums to stay in registers. An unrolled loop must
    see its length."""

    def below(kernel: Kernel, elementary: bool) -> set[Kernel]:
        found = set()
        for callee in {each.value for each in expressions(kernel.body) if each.op == "call"}:
            wanted = elementary or ".elementary." not in callee.function.__globals__["__name__"]
            if wanted and callee.function.style != "outlined":
                calls = sum(each.op == "call" for each in expressions(callee.body))
                fast = callee.function is fit.own.evaluate_group and calls <= MOST_INLINED
                found |= {callee} | below(callee, elementary or fast)
        return found

    sweeps = [each for each in fit.kernels if each.function.__name__.strip("_") == "sweep"]
    shared = set(SMALL) - {"_less"}  # their length is the same at every call
    unrolled = {each for each in _unrolled(fit) if not each.rooms and each.function.__name__ not in shared}
    return unrolled.union(*(below(each, False) for each in sweeps))


class Files:
    def __init__(self, fit: Translation, name: str) -> None:
        self.fit, self.name = fit, name
        self.printer = Printer(fit.linkage, fit.kernels, _hot(fit), _unrolled(fit), name)
        self.functions = [self.printer.function(each) for each in fit.kernels]
        self.options = fit.sources.resolve("compiler.c.entry:Options")
        self.outcome, self.state = fit.sources.record("Outcome"), fit.sources.resolve("compiler.c.entry:Fit")
        self.printer.fields.add((fit.sources.record("State"), "resume"))
        self.single = fit.real is np.float32

    @property
    def exact(self) -> bool:
        """Whether it calls nothing of the C library that rounds as it likes."""
        return self.printer.library <= {"fma", "sqrt", "fabs", "copysign", "floor", "ceil", "trunc", "rint"}

    def _kept(self, record: Any) -> list[str]:
        """The fields in use. Sums are also taken as arrays, so they keep their places."""
        names, linkage = list(record.__annotations__), self.fit.linkage
        used = [name for name in names if (record, name) in self.printer.fields]
        if record.padded:
            length = linkage.sizes["sums"] if record.__name__ == "Sums" else linkage.length(record)
            return [name for name in names if name in used or linkage.length(record, name) < length]
        return names if record in (self.options, self.outcome) else used

    def _members(self, record: Any, real: str = "real", prefix: str = "") -> str:
        text, lines = parsed(source_of(record.__module__)), []
        for name in self._kept(record):
            (kind, held), member = field_of(record, name), name + "_" * (name in KEYWORDS)
            if held == "nested":
                declared = f"{kind.__name__} {member}"
            elif held == "value":
                public = {REAL: f"{real} {member}", POINTER: f"const {real} *{member}"} if prefix else {}
                declared = public.get(kind) or self.printer.declared(kind, member)
            else:
                size = self.fit.linkage.size("parameters" if held == "square" else held)
                length = f"{prefix}PARAMETERS" if prefix else self.printer.constant(size)
                declared = f"{real} {member}" + f"[{length}]" * (1 + (held == "square"))
            said = (
                FIELDS.get(name)
                if record is self.outcome
                else text.comments.get(text.fields[record.__name__, name])
            )
            lines.append(f"    {declared};" + (f" {remark(said)}" if said else ""))
        return "\n".join(lines)

    def _records(self, record: Any, found: dict[Any, str]) -> None:
        if record not in found and record not in (self.options, self.outcome):
            for name in self._kept(record):
                if is_record(kind := field_of(record, name)[0]):
                    self._records(kind, found)
            manual = remark(inspect.cleandoc(record.__doc__)) + "\n" if record.__doc__ else ""
            members = self._members(record) or "    char unused;"
            found[record] = f"{manual}typedef struct {{\n{members}\n}} {record.__name__};"

    def _slots(self, record: Any) -> int:
        shapes = [field_of(record, name) for name in self._kept(record)]
        sizes = self.fit.linkage.sizes
        return (
            sum(self._slots(kind) if held == "nested" else sizes.get(held, 1) for kind, held in shapes) or 1
        )

    def _common(self, summary: list[str]) -> dict[str, Any]:
        bits = np.finfo(self.fit.real).bits
        return {"summary": "\n".join(map(comment, summary)), "bits": bits, "bytes": bits // 8}

    def _call(self, call: str, kernel: Kernel) -> str:
        given = {} if call == "defaults" else ARGUMENTS
        return (
            f"{self.printer.name(kernel)}({', '.join(given.get(name, name) for name in kernel.parameters)})"
        )

    def source(self, summary: list[str]) -> str:
        records: dict[Any, str] = {}
        for kind in (
            kind
            for each in self.fit.kernels
            for kind in [*each.kinds.values(), *(k for k, _ in each.rooms.values())]
        ):
            if is_record(kind):
                self._records(kind, records)
        calls = {call: self._call(call, kernel) for call, kernel in self.fit.calls.items()}
        return render(
            "c/source.c.in",
            self.name,
            suffix="f" * self.single,
            types="\n\n".join([*records.values(), "\n".join(self.printer.tuples.values())]).strip(),
            constants="\n".join(sorted(self.printer.constants.values())),
            functions="\n\n".join(self.functions),
            tracking=render("c/tracker.c.in", self.name, **calls) if "track" in calls else "",
            **calls | self._common(summary),
        )

    def header(self, summary: list[str], samples: str | None) -> str:
        program, real, prefix = self.fit.program, f"{self.name}_real", f"{self.name.upper()}_"
        own = "float" if self.single else "double"
        return render(
            "c/header.h.in",
            self.name,
            real=own,
            sample=SAMPLES[samples] if samples else own,
            SUFFIX="F" * self.single,
            parameters=program.recipe.parameters,
            predictors=program.predictors,
            channels=program.recipe.channels,
            captured=len(self.fit.captured),
            count=program.points or 0,
            most_points=MOST_POINTS[self.fit.real],
            max_evaluations=min(int(self.fit.settings["max_evaluations"]), 2**31 - 1),
            slots=self._slots(self.state),
            pointers=3,
            enumerations=enumerations(self.name, program.model.names),
            options=self._members(self.options, real, prefix),
            fields=self._members(self.outcome, real, prefix),
            no_start=program.no_start,
            tracking=render("c/tracker.h.in", self.name) if program.recipe.tracking else "",
            **self._common(summary),
        )
