"""How a fit can end."""

from enum import IntEnum


class Status(IntEnum):
    """The outcome of a fit. Only `CONVERGED` is success; zero is `NOT_RUN`, so blank memory never is."""

    NOT_RUN = 0
    CONVERGED = 1
    UNDETERMINED = 2
    STALLED = 3
    MAX_EVALUATIONS = 4
    NOT_FINITE = 5
    INVALID_DATA = 6
    TOO_FEW_POINTS = 7


class Cause(IntEnum):
    """Why, where a status has several reasons."""

    NONE = 0
    NO_EFFECT = 1
    DEPENDENT = 2
    RAN_AWAY = 3
    NO_MINIMUM = 4
    NO_ERROR = 5
    NO_FEATURE = 6
    EDGE = 7
    FRACTIONS = 8
    ROUNDING = 9
    WORSE = 10
    NO_CURVE = 11
    NO_NOISE = 12
