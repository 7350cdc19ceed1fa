"""Profile likelihood: how far parameters can move, the others refitted, before the cost rises too much."""

from .profile import Contour, Interval, Profile

__all__ = ["Contour", "Interval", "Profile"]
