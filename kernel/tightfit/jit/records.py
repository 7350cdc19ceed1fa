"""Records: runs of 8-byte slots, one for each number, with their fields in the order written.

The offsets depend on the number of parameters alone, and are the same on every target.
"""

from functools import cache
from typing import Annotated, Any

import numpy as np

WIDTH, REAL = 8, np.float64  # the number of lanes, and their type. C has others: see `compiler.c.sources`
FOLDS = 3  # halvings of the lanes
PICKS = {  # shuffles, by the lanes that they take of the sixteen of two arguments
    "evens": (0, 2, 4, 6, 8, 10, 12, 14),
    "odds": (1, 3, 5, 7, 9, 11, 13, 15),
    "zipped_evens": (0, 8, 2, 10, 4, 12, 6, 14),
    "zipped_odds": (1, 9, 3, 11, 5, 13, 7, 15),
    "even_pairs": (0, 1, 4, 5, 8, 9, 12, 13),
    "odd_pairs": (2, 3, 6, 7, 10, 11, 14, 15),
}

Vector = Annotated[Any, "vector"]  # a float for each parameter
Triangle = Annotated[Any, "triangle"]  # the lower half of a symmetric matrix, row by row
Matrix = Annotated[Any, "matrix"]
Floats = Annotated[Any, "pointer"]  # a pointer to floats
Members = Annotated[int, "members"]  # a set of parameters: bit j stands for parameter j
SET_WORDS = 3  # of such a set, with its sign, for more parameters than one word holds
Sets = Annotated[Any, "sets"]  # a set for each parameter
Code = int  # the address of a function


class Record:
    """A subclass declares its fields by annotations: float, int, one of the kinds above, or a record."""

    padded = False  # to whole sets of lanes


def is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Record)


def set_words(parameters: int) -> int:
    return 1 if parameters < 64 else SET_WORDS


def to_words(members: int, parameters: int) -> list[int]:
    """A set as a record holds it."""
    if parameters < 64:
        return [members]
    return np.frombuffer(members.to_bytes(8 * SET_WORDS, "little", signed=True), "<i8").tolist()


def from_words(words: Any) -> int:
    return int.from_bytes(np.asarray(words, "<i8").tobytes(), "little", signed=True)


def as_flags(words: np.ndarray, parameters: int) -> np.ndarray:
    """Sets as records hold them, with a last axis that says whether each parameter is a member."""
    places = np.arange(parameters)
    return (words[..., None] if parameters < 64 else words[..., places // 64]) >> places % 64 & 1 == 1


@cache
def dtype(record: Any, parameters: int) -> np.dtype:
    """A record as NumPy sees it."""
    shapes = {
        Vector: (parameters,),
        Triangle: (parameters * (parameters + 1) // 2,),
        Matrix: (parameters,) * 2,
    }
    words = (SET_WORDS,) * (set_words(parameters) > 1)
    kinds: dict[Any, Any] = {
        float: np.float64,
        Members: (np.int64, words),
        Sets: (np.int64, (parameters, *words)),
    }
    kinds |= {kind: (np.float64, shape) for kind, shape in shapes.items()}
    fields: list[Any] = [
        (name, dtype(kind, parameters) if is_record(kind) else kinds.get(kind, np.int64))
        for name, kind in record.__annotations__.items()
    ]
    if record.padded:
        fields.append(("padding", np.float64, (-np.dtype(fields).itemsize // 8 % WIDTH,)))
    return np.dtype(fields)


@cache
def slots(record: Any, parameters: int) -> int:
    return dtype(record, parameters).itemsize // 8


@cache
def offsets(record: Any, parameters: int) -> dict[str, int]:
    fields: Any = dtype(record, parameters).fields
    return {name: field[1] // 8 for name, field in fields.items()}


def blank(record: Any, parameters: int) -> np.ndarray:
    return np.zeros((), dtype(record, parameters))


def places(parameters: int) -> dict[str, int]:
    """The length of every record, and the offset of every field, under the names that kernels link to."""
    found = {"set_words": set_words(parameters)}
    kinds: list[Any] = Record.__subclasses__()
    for record in kinds:
        found[record.__name__] = slots(record, parameters)
        found |= {f"{record.__name__}.{name}": at for name, at in offsets(record, parameters).items()}
    return found
