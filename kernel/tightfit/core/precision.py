"""Every threshold of the solver. Those of arithmetic follow from the real type; the rest are statistics.

Distances are squared, in standard errors.
"""

import numpy as np

from ..jit import records

REAL = np.finfo(records.REAL)
SINGLE = REAL.bits == 32
EPSILON = float(REAL.eps)
SMALLEST = float(REAL.tiny)  # of the normal numbers
TINY = SMALLEST / EPSILON  # a sum of squares below this has lost digits to underflow
EXTREME = float(REAL.max) ** (1 / 6)  # a parameter beyond this, or its reciprocal, may need its own unit
VAST = 2.0 ** (REAL.maxexp * 25 // 64)  # the product of two such numbers is far from overflow

# Rounding
SLACK = 16.0  # a bound on rounding, over its estimate
MOST_ROUNDING = EPSILON**0.375  # of Σ w y², that the spacing of the parameters can excuse
WEAK_PIVOT = EPSILON**0.375  # of its diagonal entry. Cholesky's method then keeps 5/8 of the digits
NO_PIVOT = EPSILON**0.75
MOST_TURNS = EPSILON**-0.575  # of an angle that can still be wrapped

# The trust region
POOR, GOOD = 0.25, 0.75  # ratios of the fall in cost to that predicted
FADING = 0.5  # of the scale, at each step
LINEAR_SHARE = 1e-4  # of its scale, by which a linear parameter is damped
REACH = 0.25**2  # at first, and at least; see `trust_region._reach`
LENIENCE = 2.2**2  # of the reach: a first Gauss-Newton step is tried up to here, as most starts are good
PARTING = 5.0  # of the reach: how far like terms are moved apart,
LEAST_PARTING, WIDEST_PARTING = 0.5, 1.5  # and the limits of that for a divisor, by its own size
LEAP = 4.0  # of its own size: the most that a damped step moves any other
COLLAPSE = 1e-6  # of a diagonal entry of B, in one step
FADED = COLLAPSE ** (1 / 3)  # a change that calls for a look at that
FAR = 0.5  # of an amplitude: a change that leaves the other columns of J out of date
FORESEEN = 1e-3  # of the cost: what is left by a subtraction that keeps enough digits
MOST_PROJECTIONS = 4  # of one trial

# Stopping, and the verdict
TOLERANCE, MOST_EVALUATIONS = 1e-3, 5000  # the defaults. This one distance is not squared
DIGITS = 0.02  # of the tolerance: a value that is not so near, relative to itself,
FINER = 1.0 if SINGLE else 0.1**2  # goes on to this share of it
NEAR = 0.05**2  # will do for a fit that can go no further
BLURRED = 0.25**2  # single precision: rounding that reaches so far has spoiled the fit
SURE = 0.1**2  # no last step is longer, whatever the rate promises
SLOWEST = 1 / 6**2  # see `stopping.arrived`
QUADRATIC = 0.01**2  # the share that a step leaves, where it is exact but for a joint fit's coupling
GENTLE = 0.1**2  # a nudge
FAINT = 0.001**2  # a parameter whose whole value shows less than this is next to 0, or has run away
PATIENCE = 4  # passes without progress
CRAWL = 1e-5  # of the distance: a fall in cost that is no progress,
SLOW = 0.1  # and one that is little, if it is also below NEAR
RARITY = 7.0  # noise passes for a feature once in e to this power
ASTRAY = 1e3  # of its start: a parameter that has gone so far has run away

# Central differences. A step is made no wider than gives these errors, since a wide one may cross a kink.
FIRST_STEP = 2.0 ** round(np.log2(EPSILON) / 3)  # of the parameter's value
FINEST_ERROR, USUAL_ERROR, WORST_ERROR = EPSILON ** (5 / 6), EPSILON ** (5 / 8), EPSILON**0.25
NOISIEST = 1e-5  # of a curve. Anything rougher is a jump
KINKED, BENT = 0.5, 2e-3  # the most truncation across a point, and to one side of it: √p has no slope at 0
SIDED_ERROR = 1e-6  # the most rounding in a difference to one side
LONGEST_SEARCH, MOST_ROUNDS = 14, 4
