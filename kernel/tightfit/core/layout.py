"""The records that the solver works on. This module needs no numba, so a cached fit can read it."""

from typing import Annotated

from ..jit.records import Code, Floats, Matrix, Members, Record, Sets, Triangle, Vector

MEMO = 2048  # floats; see `memo`
MAX_PARAMETERS = 128
LARGEST_SIGMA = 1e150  # its square is a normal number, and so is that of its reciprocal


LIKELIHOODS = "normal", "poisson", "binomial", "camera", "huber", "cauchy"
NORMAL, POISSON, BINOMIAL, CAMERA, HUBER, CAUCHY = range(6)

POINT, STEP, NUDGE, ERRORS, GUESS = range(5)  # what a sweep is for
NOTHING, VALUES, SLOPES = range(3)  # what `orthogonal` asks of a model in Python
FOOT_ROWS = 6  # that it adds to the table. The first has the x that the model is to take
NEWTON, DAMPED, LINEAR, SPLIT = range(4)  # kinds of step
UNGIVEN = 0x7FF8_0000_0007_4F17  # a NaN, as bits, for an entry that a start leaves to the guess
BAD_START, BAD_COUNT, BAD_OPTIONS = -2, -3, -4  # in place of the index of a point


class Settings(Record):
    """The options of a fit that are not compiled in."""

    lower: Vector
    upper: Vector  # equal bounds fix a parameter
    default: Vector  # the start, for a model with no guess
    period: Vector  # of each periodic parameter
    owners: Sets  # for each parameter, the set of amplitudes whose terms it shapes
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
    held: Members  # fixed, at whatever value the start gives them
    shared: Members  # those of them that a joint fit moves; see `joint`
    tied: Members  # formulas give their values,
    introduced: Members  # in terms of these too, which the model does not have
    traced: int  # whether the model has a graph, and so the sets below are known
    linear: Members  # the curve is linear in all of these together
    amplitudes: Members  # those of them that multiply another parameter's effect
    divisors: Members  # they enter only as that
    even: Members  # their sign has no effect
    periodic: Members
    proportional: Members  # their columns of J are in proportion to their one owner, or have none
    smooth: Members  # the curve has no kink in them


class Block(Record):
    """What one curve adds to a joint fit, with its own parameters eliminated; in units of χ²."""

    cost: float  # +inf if the curve has no optimum here
    size: float
    dof: float
    curves: float  # 1 if it converged,
    missing: float  # and in a sum, how many did not or were left out
    significance: float  # squared
    points: float  # the next are as in `Sums`, for the noise that all curves have in common
    pearson: float
    inside: float
    outside: float
    influence: float
    slope: float
    slope_square: float
    gradient: Vector  # these four are 0 but for the shared parameters
    whole: Vector  # the diagonal of B before the elimination
    curvature: Matrix  # for a step,
    information: Matrix  # and for errors, in which bounds play no part
    coupling: Matrix  # ∂p_j/∂p_k along the curve's optimum, for each shared k


class Problem(Record):
    """Where the data and the code are. The only record with pointers; it lives on the stack."""

    settings: Annotated[Settings, "pointer"]
    count: int
    x: Floats  # a row for each predictor
    y: Floats  # real and imaginary parts alternate
    weights: Floats  # 1/σ², binomial trials or 1/read variance, 0 for a point left out; or null
    constants: Floats  # the numbers that the model captured
    columns: Floats  # the per-point arrays that it captured, a row each
    whitener: Floats  # the transposed inverse of the Cholesky factor of the data's covariance
    sigma_x: Floats  # of each point
    priors: Floats  # see `priors`
    tie_constants: Floats
    eliminated: Annotated[Block, "pointer"]
    table: Floats  # the model's outputs at every point, where they must be stored
    memo: Floats  # room that lasts from sweep to sweep, or null; see `memo`
    remembered: int  # whether it is filled for all points
    sweep: Code
    block: Code  # the model's outputs for one block of points
    source: Code  # the `block` that fills the table; 0 if Python does
    guess: Code  # fills the start, and gives the significance that noise could reach in its search, or 0
    canonical: Code
    tie: Code  # see `ties`
    watcher: Code  # called before each pass and after the last, if there is one. False abandons the fit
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
    recast: float  # robust: the cost at the scale that follows
    growth: float  # Cauchy: Π (1 + u²/k²) − 1, of the points that are not in the cost yet,
    regrowth: float  # and the same for `recast`
    inside: float  # robust: Σ w r² where that is less than the noise
    outside: float  # robust: the number of other points
    influence: float  # robust: Σ ψ²
    slope: float  # robust: Σ ψ′
    slope_square: float  # robust: Σ ψ′²


PartialSums = Annotated[Sums, "lanes"]  # in annotations: a set of lanes for each


# The state has a part for each module that keeps any. Distances are squared, in units of the cost.


class Level(Record):
    """Of `expansion`: the sizes by which the sums at the point are judged."""

    effect: Vector  # of the whole value of each parameter, to first order
    epsilon: float  # the relative noise of the model's numbers
    dof: float
    per_dof: float  # reciprocals, since a division is slow
    per_point: float
    variance: float  # of one weighted residual
    rounding: float  # the distance that the rounding of y amounts to,
    floor: float  # and of y and the parameters together
    resolution: float  # the smallest fall in cost that is not rounding
    goal: float  # the distance that counts as none: a share of the tolerance, or a tenth of the rounding
    usable: int  # whether the sums are finite, with enough points
    idle: Members  # no effect at this point
    awake: Members  # an effect at some point so far


class Axes(Record):
    """Of `axes`."""

    unit: Vector
    per_unit: Vector
    rescaled: int  # whether any unit is not 1
    curved: Members  # they do not move along a straight line
    linear: Members  # as in the settings, or as `differences` finds them
    amplitudes: Members


class Factors(Record):
    """Of `factors`: what `State.factor` stands for."""

    omitted: Members
    tangled: Members  # in a combination that has no effect
    damped: int
    orthogonal: int  # whether it comes from `root`
    careful: int  # whether sweeps are to be careful ones


class Newton(Record):
    """Of `newton`."""

    step: Vector
    distance: float  # bᵗB⁻¹b
    held: Members
    dependent: Members  # left out as well, since others do what they would
    tangled: Members  # those, and the others


class Step(Record):
    """Of `trust_region` and `projection`: the way from the point to the trial."""

    change: Vector
    length: float
    slope: float  # b · change
    predicted: float  # the fall in cost
    fraction: float  # of the change, that the bounds allow
    credit: float  # what the linear parameters could gain at the trial
    kind: int
    projections: int
    rejected: int


class Region(Record):
    """Of `trust_region`."""

    scale: Vector  # the fading maximum of diag(B)
    scaled: int  # whether any step has needed it
    metric: Vector  # D of a damped step
    radius: float
    reach: float  # how far the first-order effect of a parameter is trusted; see `_reach`
    damping: float  # λ
    ratio: float
    steps: int
    refusals: int  # of steps that a bound cut short, and that collapsed a column


class Progress(Record):
    """Of `stopping`."""

    steady: int  # whether the last step was Gauss-Newton's, whole, and taken
    outside: Vector  # the last step to where the model is not finite,
    edge: int  # and whether that is what holds the fit back
    remainder: float  # the distance that the next step should leave
    least: float  # distance, since the cost last fell
    still: int  # quarters of a pass since either did. One that gained a little counts as a quarter
    arrived: int


class Probe(Record):
    """Of `probing`."""

    waiting: Members
    twice: Members  # they have no slope to say which way, and wait for a nudge each way
    cursor: int
    faint: Members
    vague: Members
    nudged: Members  # a nudge of these has led somewhere better already
    escaped: int  # and whether the last one did
    lost: Members  # their columns change faster than the data can see
    hidden: Members  # they act on the curve, yet have no column
    edge: Members  # a nudge of these makes the model not finite,
    culprit: int  # at this point


class Observed(Record):
    """Of `covariance`."""

    step: Vector
    fall: Vector  # of b, over the sides of one direction
    reach: float  # of a side,
    length: float  # and of those so far
    cursor: int
    indefinite: int


class Differences(Record):
    """Of `differences`."""

    width: Vector
    centre: Vector
    above: Vector  # the two values at which the model is taken
    below: Vector
    narrow: Vector  # while searching for a width: the largest that was too small,
    wide: Vector  # and the smallest that was too large
    last_width: Vector
    jitter: Vector  # the second difference that it gave, relative to the curve
    error: Vector  # relative, of each column of J
    weak_pivot: float  # as those errors make it
    searches: int  # sweeps spent on this search
    rounds: int  # thorough searches so far,
    searched_cost: float  # and the cost at the last
    sparing: int  # whether calls of the model are dear; a model in Python says so
    sided: int  # whether the sweep has one side only, with `below` at the trial itself,
    lopsided: int  # whether that at the point had,
    smooth: int  # and whether the next may
    coarse: int  # whether better steps are to be had
    narrowed: Members  # their last step seemed too wide
    blind: Members  # no step gives a derivative
    broken: Members  # the model was not finite at one of their nodes


class Noise(Record):
    """Of `likelihoods`."""

    variance: float  # the covariance is this times B⁻¹; 0 leaves it to χ² and the settings
    ceiling: float  # of the variance by which distances are judged. Robust: the square of the scale,
    following: float  # that of the next point, which all of a sweep but its cost has already,
    least_square: float  # and its least value
    newton: int  # robust: whether the weights are those of Newton's method
    final: int  # robust: whether sweeps give the B of the errors, rather than that of the steps
    penalty: float  # counts: the stiffness of the wall at f = margin
    margin: float
    least_mean: float  # counts: an empty bin weighs no more than at this mean
    softness: float  # counts: below this fraction of y, the cost of a mean goes on as a parabola
    clear: int  # counts: whether the optimum proved clear of the edge
    priors: float  # how many there are,
    prior_weight: float  # and the variance that puts their χ² in the unit of the cost
    ordinary: int  # whether errors in x are still left out
    wanted: int  # of a model in Python, by `orthogonal`
    cause: int  # why the data are refused, if they are


class State(Record):
    """The solver, between two sweeps."""

    here: Sums  # at `point`, the best so far
    there: Sums  # at `trial`, where the next sweep goes
    whole: Sums  # `here`, before the shared parameters were erased from it
    start: Vector
    point: Vector
    trial: Vector
    factor: Triangle  # L D Lᵗ of B: L below the diagonal and D⁻¹ on it
    root: Triangle  # L and D again, by orthogonal steps from J itself
    next_root: Triangle  # the same at the trial
    hessian: Triangle  # L⁻¹ H L⁻ᵗ
    resume: int  # where the iteration has paused. This and all that follows starts at 0
    going: int
    task: int  # of the next sweep, for whoever watches
    evaluations: int
    culprit: int
    fixed: Members
    walled: Members  # they have a bound that a step can meet
    canonical: int  # whether that form has been tried
    least_significance: float  # what noise could reach in the search of the guess
    flat_cost: float
    level: Level
    axes: Axes
    factors: Factors
    newton: Newton
    step: Step
    region: Region
    progress: Progress
    probe: Probe
    noise: Noise
    observed: Observed
    differences: Differences


class Outcome(Record):
    """What a fit reports."""

    values: Vector
    errors: Vector
    covariance: Matrix
    information: Matrix
    start: Vector
    blamed: Members
    at_bound: Members
    undetermined: Members
    significance: float
    distance: float
    chi_square: float
    pearson: float
    variance: float
    dof: int
    evaluations: int
    status: int
    cause: int
    culprit: int  # the point that is invalid or not finite, or −1


class Tracker(Record):
    """What a tracker remembers of the fits that it accepted."""

    last: Vector  # the values of the latest; at first, the start
    first: Vector  # that start
    started: int  # whether there is one
    guessing: int  # whether a second attempt takes no start, rather than that
    count: float  # of those that the means below stand for
    misfit: float  # the r.m.s. residual
    scatter: float  # the square of its relative change from trace to trace
    signal: float  # the root of the fall in cost from a flat line
