"""Which kernels make up a fit."""

from typing import NamedTuple

COUNTS = {"prime": "likelihoods.counts:prime", "review": "likelihoods.counts:review"}
ROBUST = {"rescale": "likelihoods.robust:rescale", "review": "likelihoods.robust:review"}
LIKELIHOODS = {
    "normal": {"terms": "likelihoods.normal:terms"},
    "poisson": {"terms": "likelihoods.counts:poisson", **COUNTS},
    "binomial": {"terms": "likelihoods.counts:binomial", **COUNTS},
    "huber": {"terms": "likelihoods.robust:huber", **ROBUST},
    "cauchy": {"terms": "likelihoods.robust:cauchy", **ROBUST},
}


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

    def sizes(self, hoisted: int = 1) -> dict[str, int]:
        sizes = {"parameters": self.parameters, "central": int(self.central), "channels": self.channels}
        return sizes | {"outputs": self.outputs, "hoisted": hoisted}

    def plugs(self) -> dict[str, str | None]:
        """With no model linked in, the sweep reads the table."""
        return {
            **dict.fromkeys(["prepare", "prime", "rescale", "review"]),
            **LIKELIHOODS[self.likelihood],
            "evaluate": "table:evaluate",
            "place_nodes": "differences:place_nodes" if self.central else None,
            "retune": "differences:retune" if self.central else None,
            "observe": "solver.observed:observe" if self.observed else None,
            "whiten": "table:whiten" if self.correlated else None,
            "sweep": "sweep:sweep",
            "block": "sweep:block",
            "begin": "solver.driver:begin",
            "iterate": "solver.driver:iterate",
            "report": "solver.report:report",
            "solve": "solver.driver:solve",
            "tabulate": "table:tabulate",
            "python_fit": "bridge:python_fit",
        }
