"""The mathematics of tightfit in plain Python, to be read beside the equations and to check the kernel.

A model is a function `curve(p) -> list[float]` that gives the whole curve. Complex data are their real
parts followed by their imaginary parts. The equations of correlated errors are in `rotation` and `axes`.
"""

from . import axes, joint, matrices, orthogonal, rotation, trust_region
from .differences import central_differences, choose_steps
from .expansion import Expansion, correlation, errors, propagated
from .gauss_newton import Fit, fit, iterate
from .likelihoods import Binomial, Camera, Correlated, Likelihood, Normal, Poisson
from .priors import WithPriors, with_parameters
from .robust import Cauchy, Huber, robust_scale

__all__ = [
    "Binomial",
    "Camera",
    "Cauchy",
    "Correlated",
    "Expansion",
    "Fit",
    "Huber",
    "Likelihood",
    "Normal",
    "Poisson",
    "WithPriors",
    "axes",
    "central_differences",
    "choose_steps",
    "correlation",
    "errors",
    "fit",
    "iterate",
    "joint",
    "matrices",
    "orthogonal",
    "propagated",
    "robust_scale",
    "rotation",
    "trust_region",
    "with_parameters",
]
