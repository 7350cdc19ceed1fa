"""The whole corpus, beside SciPy. It counts fits and passes, and times nothing."""

import pytest

from corpus import LIKELIHOODS, MODELS, STARTS, UNTUNED, Tally, tally

SEEDS, SOLVERS = 8, ("exact", "central", "SciPy")
TOTALS: dict[tuple[str, str], Tally] = {}


def figures(solver: str, found: Tally) -> dict[str, object]:
    counts = {"best": found.best, "other": found.local, "failed": found.failed}
    counts |= {} if solver == "SciPy" else {"false": (found.false, None, 0)}
    return {f"{solver} {name}": n for name, n in (counts | {"passes": found.passes / found.fits}).items()}


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("model", MODELS | UNTUNED)
def test_corpus(record, model, likelihood):
    for start in STARTS:
        for bounded in False, True:
            row = f"{model}, {likelihood}, {start}" + ", bounded" * bounded
            for solver in SOLVERS:
                found = tally(solver, model, start, likelihood, bounded, SEEDS)
                for group in "all", f"{start} starts", likelihood:
                    total = TOTALS[group, solver] = TOTALS.get((group, solver), Tally()) + found
                    record("The corpus in all", group, figures(solver, total))
                record(f"The corpus, {SEEDS} fits to a cell", row, figures(solver, found))
