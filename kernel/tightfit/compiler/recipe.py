"""Which kernels make up a fit."""

from typing import NamedTuple

from ..core import layout
from ..jit import records

COUNTS = {"prime": "core.likelihoods.counts:prime", "review": "core.likelihoods.counts:review"}
ROBUST = {"rescale": "core.likelihoods.robust:rescale", "review": "core.likelihoods.robust:review"}
LIKELIHOODS = {
    "normal": {"terms": "core.likelihoods.normal:terms"},
    "poisson": {"terms": "core.likelihoods.counts:poisson", **COUNTS},
    "binomial": {"terms": "core.likelihoods.counts:binomial", **COUNTS},
    "huber": {"terms": "core.likelihoods.robust:huber", **ROBUST},
    "cauchy": {"terms": "core.likelihoods.robust:cauchy", **ROBUST},
}


class Shape(NamedTuple):
    """What a sweep must know of the code of its model."""

    hoisted: int = 1  # the number of doubles that `prepare` writes
    group: int = 1  # of blocks
    memo_row: int = 0  # the length of a row that `remember` writes, if there is one
    real_zeros: records.Members = 0  # the parameters that have no effect on that part of the curve
    imaginary_zeros: records.Members = 0


SIMPLEST = Shape()


class Recipe(NamedTuple):
    """The options that are compiled in."""

    parameters: int
    likelihood: str = "normal"
    central: bool = False
    channels: int = 1
    observed: bool = False
    correlated: bool = False

    @property
    def outputs(self) -> int:
        return self.channels * (1 + self.parameters * (1 + self.central))

    def sizes(self, shape: Shape = SIMPLEST) -> dict[str, int]:
        places = records.offsets(layout.Sums, self.parameters)
        sums = places["padding" if self.likelihood != "normal" else "pearson" if self.central else "bend"]
        return {
            "parameters": self.parameters,
            "central": int(self.central),
            "channels": self.channels,
            "outputs": self.outputs,
            "factors": 3 * self.parameters,
            "sums": sums + -sums % records.WIDTH,
            "group_outputs": shape.group * self.outputs,
            "rows": shape.group * self.channels * (self.parameters + 2),
            "memo": layout.MEMO,
            **shape._asdict(),
        }

    def plugs(self) -> dict[str, str | None]:
        """With no model linked in, the sweep reads the table."""
        return {
            **dict.fromkeys(["prepare", "evaluate_group", "remember", "prime", "rescale", "review"]),
            **LIKELIHOODS[self.likelihood],
            "evaluate": "core.table:evaluate",
            "place_nodes": "core.differences:place_nodes" if self.central else None,
            "retune": "core.differences:retune" if self.central else None,
            "observe": "core.solver.observed:observe" if self.observed else None,
            "whiten": "core.table:whiten" if self.correlated else None,
            "sweep": "core.sweep:sweep",
            "block": "core.sweep:block",
            "begin": "core.solver.driver:begin",
            "iterate": "core.solver.driver:iterate",
            "report": "core.solver.report:report",
            "solve": "core.solver.driver:solve",
            "tabulate": "core.table:tabulate",
            "run": "core.solver.driver:run",
        }
