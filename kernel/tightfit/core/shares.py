"""The records of a joint fit that belong to no one curve. Like `layout`, this module needs no numba."""

from typing import Annotated

from ..jit.records import Floats, Matrix, Record, Vector
from .layout import Block

# What a pass over a group's curves is told, as a sum of these.
SURVEY = 1  # decide anew which curves count
BEST = 2  # the last pass was the best so far
AFRESH = 4  # start from the user's start

BARRED = -0.5  # the standing of a curve that is never to count, since it cannot show its noise


class Verdict(Record):
    """Of the whole, for one group's model. All is 0 but for the shared parameters, and a flag is 0 or 1."""

    status: int
    cause: int
    evaluations: int
    distance: float
    variance: float  # of the group's noise
    at_bound: Vector
    blamed: Vector
    undetermined: Vector
    errors: Vector
    covariance: Matrix
    information: Matrix


class Share(Record):
    """Curves with one model and one size of noise. What it points to is sized for that model."""

    parameters: int
    places: Floats  # of each among the shared ones, or −1
    values: Floats  # at which the shared ones are to be held
    total: Annotated[Block, "pointer"]  # the sum of the curves' blocks
    verdict: Annotated[Verdict, "pointer"]
    likelihood: int
    absolute: int
    slack: float  # the factor by which the variance may be off
    variance: float  # that the curves are fitted with, as if it were known
    changed: float  # 1 if the last pass counted other curves than the one before
    following: float  # the variance that it shows,
    scatter: float  # and the same for errors. Under a robust loss they differ


class Whole(Record):
    """A joint fit under way, sized for the shared parameters."""

    shares: Floats
    groups: int
    serve: int  # a Python function, which has every group do a task
    sought: int  # whether the start comes from a guess that found no feature in most curves
    dof: float
    least: float  # cost, of this descent
    best: int  # whether the last pass had it,
    values: Vector  # and where that was
    sums: Block  # over all groups
