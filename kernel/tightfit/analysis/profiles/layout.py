"""The state of a search along a ray."""

from ...core.layout import Outcome, Problem, Settings
from ...jit.records import Members, Record, Vector

# How a search ends. The first four are answers.
ENDS = "crossing", "bound", "edge", "open"
GOING, CROSSING, BOUND, EDGE, OPEN, BETTER, FAILED = range(-1, 6)
PREDICTION, NEAREST, OPTIMUM = range(3)  # where a refit starts, in the order tried


class Search(Record):
    """The ray is optimum + t way. z is the root of the rise in cost, so under 4.28 it is just t."""

    problem: Problem  # a copy, which points to `settings`
    settings: Settings  # a copy, in which equal bounds hold the parameters on the ray
    limits: Settings  # those of the fit
    solve: int  # the address of the solver; 0 if Python must run it
    counts: int  # whether the noise is that of counts
    cost: float  # at the optimum
    variance: float  # the unit of a rise in cost
    radius: float  # the z that is sought
    optimum: Vector
    way: Vector
    held: Members
    room: float  # the t of the first bound in the way,
    wall: int  # and whose it is
    t: float
    start: Vector  # of the refit at t; in the end, the answer
    inner: float  # the farthest t with z below the radius,
    nearest: Vector  # and the values there
    outer: float  # the nearest t with z above it
    stride: float  # the longest step past `inner`, after a refit has failed
    last: float  # the t before this one,
    last_z: float
    last_values: Vector
    slope: Vector  # and how the values were changing with t
    z: float  # the least that the refits at t have given,
    found: Vector  # and their values
    origin: int  # of the start of this refit
    refits: int
    end: int
    outcome: Outcome  # of the refit. The solver's table follows it
