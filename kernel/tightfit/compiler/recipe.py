"""Which kernels make up a fit."""

from typing import NamedTuple

LIKELIHOODS = {  # terms, prime and review
    "normal": ("normal:terms", None, None),
    "poisson": ("counts:poisson", "counts:prime", "counts:review"),
    "binomial": ("counts:binomial", "counts:prime", "counts:review"),
    "huber": ("robust:huber", None, "robust:review"),
    "cauchy": ("robust:cauchy", None, "robust:review"),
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
        terms, prime, review = (path and f"likelihoods.{path}" for path in LIKELIHOODS[self.likelihood])
        return {
            "prepare": None,
            "evaluate": "table:evaluate",
            "terms": terms,
            "prime": prime,
            "review": review,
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
