"""`load`: a result from its JSON. Nothing in the file is ever run."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..core.status import Status
from ..fitting.description import Description
from ..fitting.options import checked
from ..fitting.parameters import Limits
from .detached import Detached
from .joint_result import JointResult
from .result import Result
from .saving import ARRAYS, FORMAT, VERSION

MOST_BYTES = 2**31
NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
# An unversioned file need not have these.
LATER = {"start", "significance", "pearson", "variance", "distance", "cause", "undetermined"}
FOLLOWING = "correlation", "ok"  # for other readers. They follow from the rest


def load(path: str | os.PathLike[str], model: Callable[..., Any] | str | None = None) -> Result:
    """Open what `result.save` wrote, or the JSON of `to_dict()` or of the command's `--json`.

    `model` is needed only for the curve of a function of your own.
    """
    name = os.fspath(path)
    if os.path.getsize(path) > MOST_BYTES:
        raise ValueError(f"{name} is larger than {MOST_BYTES >> 30} GiB, which is the limit for a result")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not JSON: {error}") from None
    if not isinstance(document, dict) or not (
        document.get("format") == FORMAT or {"names", "values"} <= {*document}
    ):
        raise ValueError(f"{name} is JSON, but is not a result of tightfit")
    stated = document.pop("format_version", 0)
    if type(stated) is int and stated > VERSION:
        raise ValueError(
            f"{name} has format version {stated}, from tightfit {document.get('tightfit')}. This one reads "
            f"up to version {VERSION}: upgrade it"
        )
    try:
        if type(stated) is not int or stated < 0:
            raise ValueError(f"its format version is {stated!r}")
        return _result(
            {key: value for key, value in document.items() if key not in ("format", "tightfit")},
            model,
            stated,
        )
    except KeyError as error:
        raise ValueError(f"{name} is damaged: it lacks {error}") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def _result(document: dict[str, Any], model: Any, stated: int) -> Result:
    if stated and "curves" in document:
        curves = [_result(each, model, stated) for each in document["curves"]]
        return JointResult(_result(document["shared"], None, stated), curves, _words(document["separate"]))
    names = _words(document["names"])
    if not names or len(set(names)) < len(names):
        raise ValueError("its names are not those of parameters")
    shape = tuple(document["shape"]) if stated else np.shape(document["status"])
    fields = {
        name: _array(name, document[name], shape, len(names)) for name in ARRAYS if stated or name in document
    }
    fields["status"] = np.reshape([_status(word) for word in fields["status"].flat], shape).astype(int)
    with np.errstate(all="ignore"):
        if not np.allclose(np.sqrt(fields["covariance"].diagonal(0, -2, -1)), fields["errors"], 1e-6, 1e-150):
            raise ValueError("its errors are not those of its covariance")
    facts = _facts(names, document["fit"]) if stated else _unversioned(names, fields)
    extra = {
        key: value
        for key, value in document.items()
        if key not in (*ARRAYS, *FOLLOWING, "names", "shape", "fit")
    }
    if "derived" in extra:
        extra["derived"] = {
            name: tuple(_numbers(pair, math.inf, 2)) for name, pair in extra["derived"].items()
        }
    return Detached(facts, fields, model or facts.formula or None, extra)


def _status(word: str) -> int:
    if word not in Status.__members__:
        raise ValueError(f"{word!r} is no status")
    return Status[word].value


def _words(given: Any) -> tuple[str, ...]:
    if type(given) is not list or not all(type(word) is str for word in given):
        raise ValueError(f"{str(given)[:60]} is not a list of names")
    return tuple(given)


def _numbers(given: Any, null: Any, count: int) -> list[float]:
    found = [
        null if item is None else NOT_FINITE.get(item, item) if type(item) is str else item for item in given
    ]
    if len(found) != count or not all(type(item) in (int, float) for item in found):
        raise ValueError(f"{str(given)[:60]} is not {count} numbers")
    return [float(item) for item in found]


def _array(name: str, given: Any, shape: tuple[int, ...], count: int) -> np.ndarray:
    axes, kind, null = ARRAYS[name]
    found, wanted = np.array(given, object), shape + (count,) * axes
    if found.shape != wanted and (found.size or math.prod(wanted)):
        raise ValueError(f"{name} has the shape {found.shape}, not {wanted}")
    if kind is float:
        return np.reshape(_numbers(found.ravel().tolist(), null, found.size), wanted)
    if not all(type(item) is kind for item in found.flat):
        raise ValueError(f"{name} holds something that is no {kind.__name__}")
    return found.astype(object if kind is str else kind).reshape(wanted)


def _facts(names: tuple[str, ...], fit: dict[str, Any]) -> Description:
    limits = fit["limits"]
    lower, upper = (tuple(_numbers(limits[side], None, len(names))) for side in ("lower", "upper"))
    held, tied = (tuple(range(len(names))[j] for j in limits[which]) for which in ("held", "tied"))
    priors: Any = {name: tuple(_numbers(pair, None, 2)) for name, pair in fit["priors"].items()}
    model, formula, kind, reason = _words([fit[key] for key in ("model", "formula", "kind", "reason")])
    return Description(
        names,
        Limits(lower, upper, held, tied),
        checked(fit["options"]),
        fit["absolute"] is True,
        _words(fit["given"]),
        model,
        formula,
        kind,
        reason,
        tied={names[j]: str(fit["tied"][names[j]]) for j in tied},
        priors=priors,
        shared=_words(fit["shared"]),
        varied=_words(fit["varied"]),
    )


def _unversioned(names: tuple[str, ...], fields: dict[str, Any]) -> Description:
    """What its numbers show of the fit. The fields that it lacks are filled in as not known."""
    for name in sorted(ARRAYS.keys() - fields.keys() - LATER):
        raise KeyError(name)
    errors, status, axes = fields["errors"], fields["status"], tuple(range(fields["status"].ndim))
    absolute = bool(np.isfinite(fields["p_value"]).any())
    blank = {"start": errors, "significance": status, "pearson": status, "variance": status}
    fields.update({name: np.full(like.shape, math.nan) for name, like in blank.items()} | fields)
    fields.setdefault("distance", np.full(status.shape, math.inf))
    fields.setdefault("cause", np.zeros_like(status))
    fields.setdefault("undetermined", (errors == math.inf) & (status == Status.UNDETERMINED)[..., None])
    held = tuple(np.flatnonzero((errors == 0).all(axis=axes)).tolist())
    return Description(
        names, Limits((-math.inf,) * len(names), (math.inf,) * len(names), held), checked({}), absolute
    )
