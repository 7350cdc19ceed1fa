"""From a user's model to LLVM IR. Numba is imported only to compile a model point by point."""

from .emit import Emitted
from .model import Model, describe

__all__ = ["Emitted", "Model", "describe"]
