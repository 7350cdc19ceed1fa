"""Stirling's series: log Γ(x) = (x − ½) log x − x + log(2π)/2 + P(1/x²)/x. It needs no numba."""

STIRLING = 1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156  # B₂ₖ/(2k (2k − 1))
LARGE = 10  # from here on, these terms are enough
