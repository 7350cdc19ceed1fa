"""What a fit gives."""

from typing import Any

from .outcome import Outcome


class Result(Outcome):
    """Values, errors and covariance, and what follows from them."""

    def __repr__(self) -> str:
        return f"Result({self.to_dict()})"


class FitError(RuntimeError):
    """`tf.fit` did not converge. `result` holds the best point found, and its status."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"{result.status.name}: {result.message}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return FitError, (self.result,)
