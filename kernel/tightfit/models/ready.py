"""A ready model is a plain function in a wrapper that can be added."""

import inspect
import sys
from functools import update_wrapper
from typing import Any

from .sums import Function, Values, add


class Ready:
    """A model that needs no start. Add it to another, or to a function of your own."""

    is_ready_model = True  # for the tracer
    __wrapped__: Any
    __name__: str

    def __init__(self, function: Function) -> None:
        update_wrapper(self, function, updated=())
        self.guess, self.canonical = vars(function)["guess"], vars(function)["canonical"]

    @property
    def function(self) -> Any:
        """The plain function, as numba needs it."""
        return self.__wrapped__

    @property
    def predictors(self) -> int:
        return 1 + any(name.startswith("center_y") for name in inspect.signature(self).parameters)

    def __call__(self, *arguments: Values, **keywords: Values) -> Values:
        if keywords or hasattr(self.__wrapped__, "__signature__"):
            bound = inspect.signature(self.__wrapped__).bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = bound.args
        return self.__wrapped__(*arguments)

    def __add__(self, other: Any) -> Ready:
        return total(self, other) if callable(other) else NotImplemented

    def __radd__(self, other: Any) -> Ready:
        return total(other, self) if callable(other) else NotImplemented

    def __repr__(self) -> str:
        return f"<ready model {self.__name__}({', '.join(inspect.signature(self).parameters)})>"

    def __reduce__(self) -> Any:
        named = getattr(sys.modules[self.__module__], self.__name__, None) is self
        return self.__name__ if named else (Ready, (self.__wrapped__,))


def total(*models: Any) -> Ready:
    return Ready(add(*[model.function if isinstance(model, Ready) else model for model in models]))
