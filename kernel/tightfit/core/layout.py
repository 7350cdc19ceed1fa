"""The records that the solver works on. This module needs no numba, so a cached fit can read it."""

from typing import Annotated

from ..jit.records import Code, Floats, Matrix, Members, Record, Triangle, Vector

MEMO = 2048  # floats; see `memo`
MAX_PARAMETERS = 32
EPSILON = 2.0**-52
LARGEST_SIGMA = 1e150  # its square is a normal number, and so is that of its reciprocal


# What the solver does next. It waits for a pass over the data in the phases before ADOPT.
DONE, ARRIVE, TRY, PROBE, REVIEW, OBSERVE, TRIANGULATE, LOCATE, ADOPT, PLAN, PROPOSE, RESCUE, CLOSE = range(
    13
)

LIKELIHOODS = "normal", "poisson", "binomial", "huber", "cauchy"
NORMAL, POISSON, BINOMIAL, HUBER, CAUCHY = range(5)

BAD_START, BAD_COUNT = -2, -3  # in place of the index of a point


class Settings(Record):
    """The options of a fit that are not compiled in."""

    lower: Vector
    upper: Vector  # equal bounds fix a parameter
    default: Vector  # the start, for a model with no guess
    tolerance: float
    loss_scale: float
    weight: float  # of every point, if there is no array of weights
    unit: float  # σ² of a point of weight 1. One σ for all goes here, and spares the sweep its weights
    epsilon: float  # of the numbers that the model gives
    likelihood: int  # its place in LIKELIHOODS
    max_evaluations: int
    absolute: int  # whether the size of the noise is known
    skip_nan: int
    kept: Members  # the entries of `default` that count for more than the guess


class Problem(Record):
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
    guess: Code  # fills the start, and gives the significance that noise could reach in its search, or 0
    canonical: Code
    watcher: Code  # called before each pass, if there is one. False abandons the fit
    watch: int  # the address of whatever the watcher keeps


class Sums(Record):
    """All that a sweep leaves. With J = ∂f/∂p and the weights w of the likelihood:"""

    padded = True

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


class Differences(Record):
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


class Noise(Record):
    """What a likelihood adjusts between sweeps."""

    variance: float  # the covariance is this times B⁻¹; 0 leaves it to χ² and the settings
    ceiling: float  # of the variance by which distances are judged. Robust: the square of the scale
    penalty: float  # counts: the stiffness of the wall at f = margin
    margin: float
    least_mean: float  # counts: an empty bin weighs no more than at this mean
    softness: float  # counts: below this fraction of y, the cost of a mean goes on as a parabola
    final: int  # whether sweeps give the B of the errors, rather than that of the steps


class State(Record):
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


class Outcome(Record):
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
