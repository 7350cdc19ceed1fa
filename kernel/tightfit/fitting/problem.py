"""All of a fit but its y and its start, checked and compiled."""

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ..compiler.front import Model
from ..compiler.programs import tie
from ..core import layout
from ..core.precision import EPSILON
from ..jit import records
from .arrays import Predictors
from .calls.addresses import address, packer
from .calls.plan import Plan, of_python
from .code import choose, compiled
from .options import LOSS_SCALES, Options
from .parameters import Limits, members
from .priors import Priors
from .ties import Ties
from .weights import Weights

MOST_VARIANTS = 16


class Parts(NamedTuple):
    model: Model
    x: Predictors
    weights: Weights
    limits: Limits
    options: Options
    channels: int  # 2 for complex data
    start: tuple[float, ...] | None = None  # in place of the model's guess and defaults
    epsilon: float = EPSILON  # larger if the model gives single precision
    kept: tuple[int, ...] = ()  # if the start was given in part: which parts. A guess supplies the rest
    ties: Ties | None = None
    priors: Priors | None = None
    varied: tuple[str, ...] = ()  # the arguments that each curve had for itself, which are not those here
    shared: tuple[int, ...] = ()  # with the other curves of a joint fit
    role: str = ""  # "joint" within a joint fit, "shared" for its whole, or "tracking"

    @property
    def introduced(self) -> int:
        return self.ties.introduced if self.ties else 0

    @property
    def guessing(self) -> bool:
        """Whether a fit that is given no start asks the model's guess, if there is one."""
        return not self.start or bool(self.kept)


class Problem:
    """It never changes, so threads and results can share it. It keeps alive all that `plan` points to."""

    __slots__ = (
        "code",
        "compiled",
        "count",
        "length",
        "limits",
        "model",
        "names",
        "options",
        "parts",
        "plan",
        "self_contained",
        "settings",
        "stride",
        "variants",
        "workspace",
    )

    def __init__(self, parts: Parts) -> None:
        model, (x, _, _), weights, limits, options, channels = parts[:6]
        self.model, self.limits, self.options, self.count = model, limits, options, x.shape[-1]
        self.parts, self.names, ties, priors = parts, model.names, parts.ties, parts.priors
        self.variants: dict[Hashable, Problem] = {}
        if len(model.columns) and model.columns.shape[1] != self.count:
            raise ValueError(
                f"x has {self.count} points, but the model holds arrays of {model.columns.shape[1]}"
            )
        recipe, joint = choose(model, options, channels, weights), parts.role == "joint"
        if ties or priors or parts.role:
            recipe = recipe._replace(
                priors=bool(priors),
                tied=bool(ties),
                joint=joint,
                tracking=parts.role == "tracking",
                central=recipe.central and parts.role != "shared",
            )
        code = self.code = compiled(model, recipe, len(x) if x.ndim > 1 else 0, parts.introduced)
        self.stride = -(-self.count // records.WIDTH) * records.WIDTH  # the length of a row of the table
        self.workspace = code.table_rows * self.stride
        self.compiled = not (
            self.in_python or (recipe.correlated and options.skip_nan)
        )  # it needs no Python,
        self.self_contained = self.compiled and parts.x.missing is None  # even to mark points that have no x
        n, (sweep, block, source, guess, canonical) = recipe.parameters, code.addresses
        self.length = records.slots(layout.Outcome, n) + (records.slots(layout.Block, n) if joint else 0)
        periods, owners, traced, *sets = model.roles if priors is None else priors.roles(model.roles)
        words = lambda *sets: (
            sets if n < 64 else [word for each in sets for word in records.to_words(each, n)]
        )
        self.settings = np.frombuffer(
            packer(layout.Settings, n).pack(
                *limits.lower,
                *limits.upper,
                *self.defaults,
                *periods,
                *words(*owners),
                options.tolerance,
                options.loss_scale or LOSS_SCALES.get(options.loss or "", math.inf),
                weights.common,
                weights.unit,
                parts.epsilon,
                layout.LIKELIHOODS.index(recipe.likelihood),
                options.max_evaluations,
                self.absolute,
                options.skip_nan,
                *words(members(parts.kept), members(limits.held), members(parts.shared) * joint),
                *words(members(limits.tied), (1 << n) - (1 << n - parts.introduced)),
                traced,
                *words(*sets),
            )
        )
        self.plan = np.frombuffer(
            packer(Plan, n).pack(
                *(address(self.settings), self.count, address(x), 0, address(weights.each)),
                *(address(model.constants), address(model.columns), address(weights.whitener)),
                *(
                    address(weights.sigma_x),
                    address(priors.packed if priors else None),
                    address(ties and ties.model.constants),
                ),
                *(0, 0, 0, 0, sweep, block, source, guess if parts.guessing else 0, canonical),
                *(tie(ties.model) if ties else 0, 0, 0),
                code.solver.run,
                code.builtins.watcher,
                len(x) if x.ndim > 1 else 1,
                *(self.resizable, self.workspace, self.length, options.scale_errors),
                *of_python(channels),
            )
        )

    @property
    def defaults(self) -> tuple[float, ...]:
        """The start, where neither the call nor a guess gives one."""
        start, kept, priors = self.parts.start, self.parts.kept, self.parts.priors
        if priors is None or (start and not kept):
            return start or self.model.defaults
        means = dict(zip(priors.places, priors.mean.tolist(), strict=True))
        return tuple(p if j in kept else means.get(j, p) for j, p in enumerate(start or self.model.defaults))

    @property
    def absolute(self) -> bool:
        """Whether the size of the noise is known, rather than estimated from the residuals."""
        return (self.parts.weights.given or self.options.noise != "normal") and not self.options.scale_errors

    @property
    def resizable(self) -> bool:
        """Whether another x may have another length: nothing else holds a number for each point."""
        return not (
            len(self.model.columns) or self.parts.weights.each is not None or self.code.recipe.rewrites
        )

    @property
    def in_python(self) -> bool:
        """Whether Python must run the model or its guess."""
        return self.model.kind == "python" or bool(self.python_guess)

    @property
    def python_guess(self) -> Any:
        """The model's guess, if it is needed and numba could not compile it."""
        return self.code.python_guess if self.parts.guessing else None

    def require_compiled(self) -> None:
        """Refuse a problem whose fits need Python."""
        if self.model.kind == "python":
            raise TypeError(
                f"a model that runs in Python cannot be called from compiled code: {self.model.reason}"
            )
        if self.python_guess:
            raise TypeError(
                "numba cannot compile the model's guess without allocating; give the Fitter a whole start"
            )
        if self.code.recipe.correlated and self.options.skip_nan:
            raise TypeError("compiled code cannot leave points out of a covariance matrix; drop skip_nan")

    def changed(self, **parts: Any) -> Problem:
        return Problem(self.parts._replace(**parts))

    def with_twin(self, model: Model) -> Problem:
        """For a model that differs in its Python function alone, so that all else can stay."""
        twin = object.__new__(Problem)
        for name in self.__slots__:
            setattr(twin, name, getattr(self, name))
        twin.model, twin.parts, twin.variants = model, self.parts._replace(model=model), {}
        return twin

    def variant(self, key: Hashable, make: Callable[..., Problem], *arguments: Any) -> Problem:
        """One that follows from this one and the key. The last few are kept."""
        if (found := self.variants.get(key)) is None:
            if len(self.variants) >= MOST_VARIANTS:
                self.variants.clear()
            found = self.variants[key] = make(*arguments)
        return found

    def record(self) -> np.ndarray:
        """A copy of the plan's Problem, with its fields by name. It is valid as long as this object lives."""
        dtype = records.dtype(layout.Problem, len(self.model.names))
        return self.plan[: dtype.itemsize // 8].copy().view(dtype).reshape(())

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # it can take lambdas and closures

        return _unpickle, (cloudpickle.dumps(self.parts),)


def _unpickle(pickled: bytes) -> Problem:
    import pickle

    return Problem(pickle.loads(pickled))
