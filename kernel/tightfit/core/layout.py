"""The records that compiled code works on. This module needs no numba, so a cached fit can read it.

A record is a run of 8-byte slots, one for each number, with its fields in the order written. The offsets
depend on the number of parameters alone, and are the same on every target.
"""

from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np

WIDTH = 8  # lanes
MEMO = 2048  # floats; see `memo`
MAX_PARAMETERS = 32
EPSILON = 2.0**-52
LARGEST_SIGMA = 1e150  # its square is a normal number, and so is that of its reciprocal
DTYPE_WORD = object.__basicsize__ // 8 + 1  # of a PyArray_Descr: its kind, byte order and type number

Vector = Annotated[Any, "vector"]  # a float for each parameter
Triangle = Annotated[Any, "triangle"]  # the lower half of a symmetric matrix, row by row
Matrix = Annotated[Any, "matrix"]
Floats = Annotated[Any, "pointer"]  # a pointer to floats
Members = int  # a set of parameters: bit j stands for parameter j
Code = int  # the address of a function

# What the solver does next. It waits for a pass over the data in the phases before ADOPT.
DONE, ARRIVE, TRY, PROBE, REVIEW, OBSERVE, TRIANGULATE, LOCATE, ADOPT, PLAN, PROPOSE, RESCUE, CLOSE = range(
    13
)

BAD_START, BAD_COUNT = -2, -3  # in place of the index of a point


class Settings:
    """The options of a fit that are not compiled in."""

    lower: Vector
    upper: Vector  # equal bounds fix a parameter
    default: Vector  # the start, for a model with no guess
    tolerance: float
    loss_scale: float
    weight: float  # of every point, if there is no array of weights
    unit: float  # σ² of a point of weight 1. One σ for all goes here, and spares the sweep its weights
    epsilon: float  # of the numbers that the model gives
    max_evaluations: int
    absolute: int  # whether the size of the noise is known
    skip_nan: int
    kept: Members  # the entries of `default` that count for more than the guess


class Problem:
    """Where the data and the code are. The only record with pointers; it lives on the stack."""

    settings: Annotated[Settings, "pointer"]
    count: int
    x: Floats  # a row for each predictor
    y: Floats  # real and imaginary parts alternate
    weights: Floats  # 1/σ² or binomial trials, 0 for a point left out; or null
    constants: Floats  # the numbers that the model captured
    columns: Floats  # the per-point arrays that it captured, a row each
    whitener: Floats  # the transposed inverse of the Cholesky factor of the data's covariance
    table: Floats  # the model's outputs at every point, where they must be stored
    memo: Floats  # room that lasts from sweep to sweep, or null; see `memo`
    remembered: int  # whether it is filled for all points
    sweep: Code
    block: Code  # the model's outputs for one block of points
    source: Code  # the `block` that fills the table; 0 if Python does
    guess: Code
    canonical: Code


class Plan:
    """A problem that waits for its y, with what it takes to check arguments that come from Python."""

    problem: Problem
    predictors: int
    resizable: int  # whether another x may have another length
    workspace: int  # the length of the table
    reweighable: int  # whether a call may bring its own sigma,
    relative: int  # and whether that is then relative
    array_type: int  # the addresses of np.ndarray, of float and of None
    float_type: int
    nothing: int
    real_type: int  # the words that describe two dtypes
    data_type: int
    cancelled: int  # set by one thread of a batch to stop the others


class Sums:
    """All that a sweep leaves. With J = ∂f/∂p and the weights w of the likelihood:"""

    gradient: Vector  # b = Jᵗ w (y − f)
    curvature: Triangle  # B = Jᵗ w J
    cost: float  # χ² or the deviance
    size: float  # Σ w y², which sets the rounding of the cost; not finite if the data are invalid
    points: float
    bend: Vector  # central differences: Σ w (slope above − slope below)²
    pearson: float  # counts: Σ (y − f)²/variance
    capped: float  # counts: how many empty bins had their weight limited
    strained: float  # counts: how many other bins had their cost softened
    shortfall: float  # counts: Σ −f where f < 0
    shortfall_square: float
    inside: float  # robust: Σ w r² where that is less than the noise
    outside: float  # robust: the number of other points
    influence: float  # robust: Σ ψ²
    slope: float  # robust: Σ ψ′
    slope_square: float  # robust: Σ ψ′²


class Differences:
    """The steps of central differences."""

    width: Vector
    above: Vector  # the two values at which the model is taken
    below: Vector
    narrow: Vector  # while searching for a width: the largest that was too small,
    wide: Vector  # and the smallest that was too large
    error: Vector  # relative, of each column of J
    searches: int  # sweeps spent on this search
    rounds: int  # thorough searches so far,
    searched_cost: float  # and the cost at the last
    coarse: int  # whether better steps are to be had
    fine: int  # whether J is ill conditioned, and so needs all the digits that can be had


class Noise:
    """What a likelihood adjusts between sweeps."""

    variance: float  # the covariance is this times B⁻¹; 0 leaves it to χ² and the settings
    ceiling: float  # of the variance by which distances are judged. Robust: the square of the scale
    penalty: float  # counts: the stiffness of the wall at f = margin
    margin: float
    least_mean: float  # counts: an empty bin weighs no more than at this mean
    softness: float  # counts: below this fraction of y, the cost of a mean goes on as a parabola
    final: int  # whether sweeps give the B of the errors, rather than that of the steps


class State:
    """The solver, between two sweeps. Distances are squared, in the units of the cost."""

    here: Sums  # at `point`, the best so far
    there: Sums  # at `trial`, where the next sweep goes
    point: Vector
    trial: Vector
    factor: Triangle  # L D Lᵗ of B: L below the diagonal and D⁻¹ on it
    root: Triangle  # L and D again, by orthogonal steps from J itself
    observed: Triangle  # L⁻¹ H L⁻ᵗ
    newton: Vector  # the full Gauss-Newton step
    step: Vector
    beyond: Vector  # b at the last trial that was rejected,
    beyond_distance: float  # and the fall in cost that had been predicted for it
    scale: Vector  # the running maximum of diag(B). This and all that follows starts at 0
    phase: int
    status: int
    evaluations: int
    culprit: int
    dof: float
    per_dof: float  # reciprocals, since a division is slow
    per_point: float
    variance: float  # of one weighted residual, for stopping
    rounding: float  # the distance that the rounding of y amounts to,
    floor: float  # and of y and the parameters together
    resolution: float  # the smallest fall in cost that is not rounding
    distance: float  # bᵗB⁻¹b
    last_distance: float
    radius: float
    length: float  # of the step, in the norm of `scale`
    slope: float  # b·step
    predicted: float  # the fall in cost
    damping: float
    stall_cost: float
    weak_pivot: float
    doubt: float  # an error that every column of J is taken to have, after a stall
    stalls: int
    shortened: int  # steps, so far
    strikes: int  # steps without progress, since the cost ceased to show any
    refusals: int  # of steps that switched a parameter off
    cursor: int
    bounded: int  # whether any bound is finite
    full: int  # whether the step is `newton`
    cut: int  # whether a bound cut it short
    orthogonal: int  # whether `root` is valid
    settled: int  # whether the optimum is found, and sweeps only serve its errors
    tidied: int
    reviewed: int
    fixed: Members
    blind: Members  # no step gives a derivative
    idle: Members  # no effect at this point
    lost: Members  # running away, and left where they are
    trusted: Members  # small, but not lost
    tangled: Members  # in a combination that has no effect
    omitted: Members  # left out of `factor`
    held: Members  # not moved by the next step, for any reason
    differences: Differences
    noise: Noise


class Outcome:
    """What a fit reports."""

    values: Vector
    errors: Vector
    covariance: Matrix
    information: Matrix
    chi_square: float
    pearson: float
    variance: float
    dof: int
    evaluations: int
    status: int
    at_bound: Members
    undetermined: Members
    culprit: int  # the point that is invalid or not finite, or −1


class Method(NamedTuple):
    """The Python objects that `method` works with. A function's arguments stand together, in their order."""

    plan: np.ndarray
    otherwise: Any  # the function that takes all other calls
    keyword: str  # "out"
    source: Any  # of its results
    places: np.ndarray  # of a result's buffer, source and data, in words from its address
    create: Any  # object.__new__
    result_type: type
    empty: Any  # np.empty
    slots: int  # of an Outcome
    points: int
    dtype: np.dtype  # of y


RECORDS = Settings, Problem, Plan, Sums, Differences, Noise, State, Outcome


@cache
def dtype(record: type, parameters: int) -> np.dtype:
    """A record as NumPy sees it."""
    shapes = {
        Vector: (parameters,),
        Triangle: (parameters * (parameters + 1) // 2,),
        Matrix: (parameters,) * 2,
    }
    fields = [
        (name, dtype(kind, parameters), ())
        if kind in RECORDS
        else (name, np.float64 if kind is float or kind in shapes else np.int64, shapes.get(kind, ()))
        for name, kind in record.__annotations__.items()
    ]
    if record is Sums:  # stored a whole set of lanes at a time
        fields.append(("padding", np.float64, (-np.dtype(fields).itemsize // 8 % WIDTH,)))
    return np.dtype(fields)


@cache
def slots(record: type, parameters: int) -> int:
    return dtype(record, parameters).itemsize // 8


@cache
def offsets(record: type, parameters: int) -> dict[str, int]:
    fields: Any = dtype(record, parameters).fields
    return {name: field[1] // 8 for name, field in fields.items()}
