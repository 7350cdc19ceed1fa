"""A result as strict JSON."""

import json
import math
import os
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from ..version import __version__

FORMAT, VERSION = "tightfit result", 1
# The arrays of a result: how many axes of parameters each has, its type, and what a null in it stands for.
ARRAYS: dict[str, tuple[int, type, Any]] = {
    **dict.fromkeys(["values", "start"], (1, float, math.nan)),
    "errors": (1, float, math.inf),
    **dict.fromkeys(["covariance", "information"], (2, float, math.inf)),
    **dict.fromkeys(["chi_square", "distance"], (0, float, math.inf)),
    **dict.fromkeys(["p_value", "significance", "pearson", "variance"], (0, float, math.nan)),
    **dict.fromkeys(["dof", "evaluations", "cause"], (0, int, None)),
    **dict.fromkeys(["at_bound", "undetermined"], (1, bool, None)),
    **dict.fromkeys(["status", "message"], (0, str, None)),
}


def save(result: Any, path: str | os.PathLike[str]) -> None:
    """Into a new file beside it, which then takes its name."""
    document = {"format": FORMAT, "format_version": VERSION, "tightfit": __version__} | _document(result)
    text = json.dumps(_strict(document), allow_nan=False, ensure_ascii=False)
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {str(target.parent)!r} to save in")
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "x", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _document(result: Any) -> dict[str, Any]:
    if hasattr(result, "curves"):
        curves = [_document(curve) for curve in result.curves]
        return {"shared": _document(result.shared), "separate": result.separate, "curves": curves}
    facts, fields = result._facts, result.to_dict()
    fields |= {
        name: np.asarray(result._record[name]).tolist() for name in ARRAYS.keys() - {*fields, "undetermined"}
    }
    fit = facts._asdict() | {"options": facts.options._asdict(), "limits": vars(facts.limits)}
    del fit["names"]
    more = {"undetermined": result.undetermined.tolist(), "shape": result.shape, "fit": fit}
    return getattr(result, "extra", {}) | dict(sorted(fields.items())) | more


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
