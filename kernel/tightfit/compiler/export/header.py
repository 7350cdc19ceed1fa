"""The C header of an export."""

import numpy as np

from ...core import layout
from ...core.status import Cause, Status
from ...jit import records
from .objects import Object
from .program import Program
from .targets import LIBRARY_STACK, Platform
from .text import comment, render

STATUSES = {
    Status.NOT_RUN: "the fit has not begun, or has not ended",
    Status.CONVERGED: "at a local optimum that determines every free parameter",
    Status.UNDETERMINED: "the data do not determine some parameters: see undetermined",
    Status.STALLED: "no step lowers the cost, yet this is not an optimum",
    Status.MAX_EVALUATIONS: "stopped at the limit on passes over the data",
    Status.NOT_FINITE: "the model or a derivative is not finite: see culprit",
    Status.INVALID_DATA: "a y, the start or the count is invalid: see culprit",
    Status.TOO_FEW_POINTS: "there are fewer points than free parameters",
}
FIELDS = {
    "errors": "standard errors; 0 for a fixed parameter",
    "information": "the inverse of the covariance",
    "start": "where the fit began",
    "significance": "of the curve against a flat line, in sigmas",
    "distance": "to the optimum, in standard errors; infinite if it is not known",
    "cause": "one of the causes above",
    "blamed": "the parameters that it concerns, as a set: bit j stands for parameter j",
    "chi_square": "for counts, the deviance",
    "pearson": "for counts, Pearson's statistic",
    "variance": "the factor by which the estimate of the noise scaled the covariance",
    "dof": "degrees of freedom",
    "evaluations": "passes over the data",
    "status": "one of the statuses above",
    "at_bound": "a set, likewise",
    "undetermined": "a set, likewise",
    "culprit": "the index of the point that is invalid or not finite",
}


def header(program: Program, name: str, platform: Platform, compiled: Object, summary: list[str]) -> str:
    prefix, n = name.upper(), program.recipe.parameters
    settings = program.arrays["settings"].view(records.dtype(layout.Settings, n))[0]
    outcome = records.dtype(layout.Outcome, n)
    needs = [f"It runs on {platform.needs}.", f"It calls {', '.join(compiled.libm) or 'nothing'} of libm."]
    return render(
        "export/header.h.in",
        name,
        summary="\n".join(map(comment, summary)),
        needs="\n".join(map(comment, needs)),
        parameters=n,
        predictors=program.predictors,
        channels=program.recipe.channels,
        count=program.points or 0,
        max_evaluations=settings["max_evaluations"],
        library_stack=LIBRARY_STACK,
        family=platform.family,
        state_bytes=8 * program.state_slots,
        fit_stack=compiled.stack["fit"],
        step_stack=max(size for call, size in compiled.stack.items() if call != "fit"),
        enumerations=enumerations(name, program.model.names),
        fields="\n".join(_field(field, outcome[field], prefix) for field in outcome.names or ()),
        no_start=program.no_start,
    )


def enumerations(name: str, parameters: tuple[str, ...]) -> str:
    prefix = name.upper()
    return render(
        "export/enumerations.h.in",
        name,
        places=",\n".join(f"    {prefix}_P_{each} = {j}" for j, each in enumerate(parameters)),
        statuses=",\n".join(f"    {prefix}_{s.name} = {s.value} /* {STATUSES[s]} */" for s in Status),
        causes=",\n".join(f"    {prefix}_CAUSE_{each.name} = {each.value}" for each in Cause),
        bad_start=layout.BAD_START,
        bad_count=layout.BAD_COUNT,
        bad_options=layout.BAD_OPTIONS,
    ).strip()


def _field(name: str, kind: np.dtype, prefix: str) -> str:
    shape = f"[{prefix}_PARAMETERS]" * kind.ndim
    remark = f" /* {FIELDS[name]} */" if name in FIELDS else ""
    return f"    {'double' if kind.base.kind == 'f' else 'int64_t'} {name}{shape};{remark}"
