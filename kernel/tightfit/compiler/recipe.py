"""The options of a fit that are compiled in."""

from typing import NamedTuple

from ..core import layout
from ..jit import records
from .machine import host


class Shape(NamedTuple):
    """What a sweep must know of the code of its model."""

    hoisted: int = 1  # the number of doubles that `prepare` writes
    group: int = 1  # of blocks
    memo_row: int = 0  # the length of a row that `remember` writes, if there is one
    real_zeros: records.Members = 0  # the parameters that have no effect on that part of the curve
    imaginary_zeros: records.Members = 0


SIMPLEST = Shape()
FEW = 7  # parameters, for each block of a group. With more the sums are tiled: see `core.products`
BUFFER = 400  # sets of lanes in the rows that wait for the tiles: 25 KB, which the first cache holds


class Linkage(NamedTuple):
    """A routine of our own: the paths of its kernels by their plugs, and the constants that they read."""

    plugs: tuple[tuple[str, str], ...]
    sizes: tuple[tuple[str, int], ...]


class Recipe(NamedTuple):
    parameters: int
    likelihood: str = "normal"
    central: bool = False
    channels: int = 1
    observed: bool = False
    correlated: bool = False
    orthogonal: bool = False  # errors in x
    priors: bool = False
    tied: bool = False
    joint: bool = False
    tracking: bool = False

    @property
    def rewrites(self) -> bool:
        """Whether the model fills a table, which is changed before the sweep reads it."""
        return self.correlated or self.orthogonal

    @property
    def foresight(self) -> bool:
        """Whether the cost is a parabola in the linear parameters, with exact sums of the data alone."""
        return self.likelihood == "normal" and not (
            self.central or self.orthogonal or self.priors or self.joint
        )

    @property
    def plugs(self) -> dict[str, str | None]:
        return PLUGS | {"run": "core.tracker:run"} if self.tracking else PLUGS

    @property
    def outputs(self) -> int:
        return self.channels * (1 + self.parameters * (1 + self.central))

    @property
    def sums(self) -> int:
        """How many of a sweep's sums are in use."""
        places = records.offsets(layout.Sums, self.parameters)
        return places["padding" if self.likelihood != "normal" else "pearson" if self.central else "bend"]

    def sizes(self, shape: Shape = SIMPLEST) -> dict[str, int]:
        tile = max(host().group, 2) if records.WIDTH > 1 and self.parameters > FEW * shape.group else 0
        waiting = (
            max(min(BUFFER // (self.parameters + 2), 16) // self.channels, tile) if tile else shape.group
        )
        return {
            "parameters": self.parameters,
            "partial": 1,  # whether a start may leave entries to the guess
            **{name: int(flag) for name, flag in self._asdict().items() if type(flag) is bool},
            "likelihood": layout.LIKELIHOODS.index(self.likelihood),
            **{name: int(name == self.likelihood) for name in layout.LIKELIHOODS},
            "counts": int(self.likelihood in ("poisson", "binomial", "camera")),
            "robust": int(self.likelihood in ("huber", "cauchy")),
            "foresight": int(self.foresight),
            "channels": self.channels,
            "triangle": self.parameters * (self.parameters + 1) // 2,
            "square": self.parameters**2,
            "outputs": self.outputs,
            "factors": 3 * self.parameters,
            "sums": self.sums + -self.sums % records.WIDTH,
            "group_outputs": shape.group * self.outputs,
            "registers": 3 * host().group if records.WIDTH > 1 else 12,
            "tile": tile,
            "tile_area": tile * tile,
            "waiting": waiting,
            "strip": waiting * self.channels * tile,
            "rows": waiting * self.channels * (self.parameters + 2),
            "memo": layout.MEMO,
            **shape._asdict(),
        }


# The entries of a fit. With no model linked in, the sweep reads the table.
PLUGS: dict[str, str | None] = {
    **dict.fromkeys(["prepare", "evaluate_group", "remember"]),
    "evaluate": "core.table:evaluate",
    "tabulate": "core.table:tabulate",
    "multiply": "core.banded:multiply",
    "sweep": "core.sweep:sweep",
    "block": "core.sweep:block",
    "tie": "core.ties:tie",
    "run": "core.driver:run",
    "solve": "core.driver:solve",
}
