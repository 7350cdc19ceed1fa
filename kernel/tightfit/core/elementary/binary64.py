"""Facts about the format of a float64."""

FRACTION_BITS = 52
SMALLEST_NORMAL = 2.0**-1022

# Adding this rounds a number below 2⁵¹ to an integer, which the low bits of the sum then hold.
ROUNDER = 1.5 * 2.0**FRACTION_BITS
