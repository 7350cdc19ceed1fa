"""The kernels of one fit, translated for one precision; and running them in Python."""

from collections.abc import Mapping
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from ...core import layout
from ...jit import records
from ..export.program import Program
from ..front.roles import captures_period
from ..front.tape import Tape
from ..recipe import Linkage as Ours
from ..recipe import Shape
from . import model, scalar
from .linkage import Linkage, field_of
from .prune import reached
from .runner import Runner
from .sources import sources
from .translate import Translator
from .tree import INT, POINTER, Kernel

MOST_PARAMETERS = 30  # a set of them is an int
FIXED = (
    "loss_scale",
    "likelihood",
    "skip_nan",
    "held",
    "shared",
    "tied",
    "introduced",
    "traced",
    "linear",
    "amplitudes",
    "divisors",
    "even",
    "periodic",
    "smooth",
)


class Translation:
    def __init__(self, program: Program, real: type, scale_errors: bool, x: np.ndarray) -> None:
        _check(program)
        self.program, self.real, self.sources = program, real, sources(real)
        n, tape = program.recipe.parameters, cast(Tape, program.model.key)
        self.tape = tape
        self.settings = program.arrays["settings"].view(records.dtype(layout.Settings, n))[0]
        source, shape = model.kernels(self.sources, tape, program.recipe.central, program.recipe.channels)
        self.own: Any = ModuleType("model")
        tables = {name.upper(): array for name, array in program.arrays.items()}
        self.captured = program.model.constants[: tape.count(("constants",))]
        tables |= {"TABLES": program.model.constants, "CONSTANTS": self.captured}
        vars(self.own).update(tables, __package__=__package__)
        self.sources.run(self.own, source + self._defaults(x))
        self.tie: Any
        self.tie, shape = self._tie(shape) if program.ties else (0, shape)
        self.linkage = Linkage(self.sources, self._sizes(shape, scale_errors), self._plugs(), self._fixed())
        written = None
        while written != self.linkage.written:  # a field that comes alive can bring more code to life
            written, self.linkage.kernels = set(self.linkage.written), {}
            self.calls = self._calls()
        self.kernels = reached(self.calls.values())

    def _tie(self, shape: Shape) -> tuple[Any, Shape]:
        """`core.ties.tie` on the formulas' own kernels, and a shape that has room for both models."""
        formulas = ModuleType("ties")
        source, own = model.kernels(self.sources, cast(Any, self.program.ties).key, False, 1)
        vars(formulas).update(__package__=__package__)
        self.sources.run(formulas, source)
        tie = _with_model(self.sources.resolve("core.ties:tie"), formulas)
        return tie, shape._replace(hoisted=max(shape.hoisted, own.hoisted))

    def _calls(self) -> dict[str, Kernel]:
        entry, outcome = self.sources.module("compiler.c.entry"), self.sources.record("Outcome")
        data = [entry.Fit, POINTER, "const sample *"]
        calls = {
            "defaults": (self.own.default_options, [entry.Options]),
            "begin": (entry.begin_fit, [*data, INT, POINTER, entry.Options]),
            "step": (entry.step_fit, data),
            "result": (entry.report_fit, [entry.Fit, outcome]),
        }
        if self.program.recipe.tracking:
            tracker = self.sources.record("Tracker")
            calls["track"] = entry.begin_tracking, [tracker, POINTER]
            calls["update"] = entry.update_fit, [tracker, *data, INT, entry.Options, outcome]
        return {name: Translator(self.linkage, f).kernel(kinds) for name, (f, kinds) in calls.items()}

    def _defaults(self, x: np.ndarray) -> str:
        settings, arrays = self.settings, self.program.arrays
        counts = self.program.recipe.likelihood in ("poisson", "binomial", "camera")
        options = {
            f"{side}[{j}]": v for side in ("lower", "upper") for j, v in enumerate(settings[side].tolist())
        }
        options["sigma"] = float(settings["unit"]) ** 0.5 if self.program.one_sigma and not counts else 0.0
        options["trials"] = float(settings["weight"])
        options["weights"] = "WEIGHTS" if "weights" in arrays else 0
        options["constants"] = "CONSTANTS" if len(self.captured) else 0
        options["tolerance"] = float(settings["tolerance"])
        options |= {
            "x0": float(x.flat[0]),
            "dx": _spacing(x),
            "stride": 1,
            "max_evaluations": min(int(settings["max_evaluations"]), 2**31 - 1),
        }
        start = {f"default[{j}]": value for j, value in enumerate(settings["default"].tolist())}
        start["kept"] = int(settings["kept"])
        lines = lambda record, values: [f"{record}.{name} = {value}" for name, value in values.items()]
        return (
            model.function("default_options(options)", "Those of the Fitter.", lines("options", options))
            + model.function("fill_start(settings)", "For a fit with no start.", lines("settings", start))
            + model.function("weights()", "Those that are built in.", ["return WEIGHTS"], "expanded")
        )

    def _sizes(self, shape: Any, scale_errors: bool) -> dict[str, int]:
        program, recipe = self.program, self.program.recipe
        sizes = recipe.sizes(shape) | {"partial": 0, "foresight": 0, "sums": recipe.sums}
        for routine in program.routines:
            sizes |= routine.own_sizes()
        points = program.points or 0
        weighted = "weights" in program.arrays and not ("columns" in program.arrays or program.workspace)
        workspace = max(program.workspace, 1)
        return sizes | {
            "required_count": points,
            "predictors": program.predictors,
            "weighted": weighted,
            "workspace": workspace,
            "guesses": any(routine.plug == "guess" for routine in program.routines),
            "scale_errors": scale_errors,
        }

    def _plugs(self) -> dict[str, Any]:
        plugs = dict(vars(self.own))
        if self.program.recipe.correlated:  # the sweep reads the table, which `source` fills
            plugs |= dict.fromkeys(["prepare", "evaluate_group", "remember"])
            plugs["evaluate"] = self.sources.resolve("core.table:evaluate")
        for routine in self.program.routines:
            plugs |= {name: self.sources.resolve(path) for name, path in routine.source.plugs}  # type: ignore[union-attr]
        return plugs

    def _fixed(self) -> dict[tuple[str, str], Any]:
        sweep, plugs, arrays = self.sources.module("core.sweep"), self._plugs(), self.program.arrays
        settings: dict[str, Any] = {name: self.settings[name].item() for name in FIXED}
        settings |= {"period": self.settings["period"], "owners": self.settings["owners"].astype(int)}
        settings["epsilon"] = float(np.finfo(self.real).eps)
        if captures_period(self.tape):
            settings["periodic"] = 0  # the options may change that period
        source = _with_model(sweep.block, self.own)
        problem = {"sweep": sweep.sweep, "block": sweep.block, "source": source, "tie": self.tie}
        problem |= {
            name: plugs.get(name, 0) for name in ("guess", "canonical", "watcher", "memo", "remembered")
        }
        problem |= {name: arrays.get(name, 0) for name in ("columns", "whitener", "priors", "tie_constants")}
        problem |= {} if self.program.workspace else {"table": 0}
        return {("Settings", k): v for k, v in settings.items()} | {
            ("Problem", k): v for k, v in problem.items()
        }

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.linkage, self.kernels)

    def fit(self, x: np.ndarray, y: np.ndarray, start: Any, options: Mapping[str, Any] = {}) -> np.ndarray:
        """The Outcome that C gives, bit for bit where it has a fused multiply-add."""
        runner, entry = self.runner, self.sources.module("compiler.c.entry")
        outcome = self.sources.record("Outcome")
        end, memory = len(runner.memory), runner.memory

        def run(name: str) -> Any:
            return runner[self.calls[name]](*(given[each] for each in self.calls[name].parameters))

        with np.errstate(all="ignore"):
            reals: Any = lambda numbers: list(np.ravel(numbers).astype(self.real))
            given = {"x": runner.store(reals(x)), "y": runner.store(reals(y.view(float))), "count": len(y)}
            given["first"] = 0 if start is None else runner.store(reals(start))
            for name, record in ("fit", entry.Fit), ("options", entry.Options), ("outcome", outcome):
                given[name] = runner.store(runner.blank(record))
            run("defaults")
            for name, value in options.items():
                place = given["options"] + self.linkage.length(entry.Options, name)
                kind = field_of(entry.Options, name)
                values = (
                    [value]
                    if kind[0] == INT
                    else [runner.store(reals(value))]
                    if kind == (POINTER, "value")
                    else reals(value)
                )
                memory[place : place + len(values)] = values
            run("begin")
            while run("step"):
                pass
            run("result")
        found = records.blank(layout.Outcome, self.program.recipe.parameters)
        for name in found.dtype.names or ():
            place = given["outcome"] + self.linkage.length(outcome, name)
            found[name] = np.reshape(memory[place : place + found[name].size], found[name].shape)
        del memory[end:]
        return found


def _with_model(kernel: Any, own: ModuleType) -> Any:
    """A copy that calls this model, whichever the plugs stand for."""
    plugs = {name: vars(own)[name] for name in ("prepare", "evaluate", "remember")}
    return scalar.kernel(FunctionType(kernel.__code__, kernel.__globals__ | plugs))


def _spacing(x: np.ndarray) -> float:
    """0 if it is not even."""
    even = x.ndim == 1 and len(x) > 1 and np.allclose(np.diff(x), x[1] - x[0], 1e-9, 0)
    return float(x[-1] - x[0]) / (len(x) - 1) if even else 0.0


def _check(program: Program) -> None:
    if program.model.kind != "traced":
        raise TypeError(f"C source needs a model that can be traced, but {program.model.reason}")
    if program.recipe.parameters > MOST_PARAMETERS:
        raise ValueError(f"C source takes at most {MOST_PARAMETERS} parameters")
    for routine in program.routines:
        if not isinstance(routine.source, Ours):
            remedy = (
                "give the Fitter a whole start" if routine.plug == "guess" else "export a model without one"
            )
            raise TypeError(f"C source cannot hold a {routine.plug} function of your own; {remedy}")
