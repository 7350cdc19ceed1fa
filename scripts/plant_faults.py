"""Plant faults in a copy of the kernel, one at a time, and see that the tests catch each.

Usage: python scripts/plant_faults.py [WORDS]    (only the faults whose names hold these words)
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
CORE = Path("kernel/tightfit/core")
ROTATION, BLOCKS, ELEMENTARY = (f"tests/core/test_{name}.py" for name in ("rotation", "blocks", "elementary"))


def solver(test: str) -> str:
    return f"tests/core/test_solver.py::test_{test}"


def hard(test: str) -> str:
    return f"tests/test_cases_of_solver.py::test_{test}"


HISTORY = "tests/analysis/test_history.py::"
TIES = "tests/features/test_ties_and_priors.py"
STEP = "tests/core/test_step.py"
RADIUS = f"{STEP}::test_the_radius_follows_the_ratio"
NORMAL = solver("normal_noise_matches_the_reference")
OBSERVED = solver("central_differences_and_the_observed_information")
BOUNDS = solver("bounds_and_fixed_parameters_match_the_reference")
ROBUST = solver("robust_losses_match_the_reference")


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    tests: str


# fmt: off
FAULTS = [
    Fault("4.37 as printed", "rotation.py",
          "0.5 * H[0, 0] - 0.5 * H[1, 1]", "0.5 * H[1, 1] - 0.5 * H[0, 0]", ROTATION),
    Fault("2θ for θ", "rotation.py", "0.5 * math.atan2", "math.atan2", ROTATION),
    Fault("a transposed U", "rotation.py",
          "U[j, i], U[k, i] = c * U[j, i] + s * U[k, i], c * U[k, i] - s * U[j, i]",
          "U[i, j], U[i, k] = c * U[i, j] + s * U[i, k], c * U[i, k] - s * U[i, j]", ROTATION),
    Fault("U a reflection", "rotation.py", "U[k, i], -U[j, i]", "U[k, i], U[j, i]", ROTATION),
    Fault("a sign in 4.38", "rotation.py", "A[k * n + k] -= t", "A[k * n + k] += t", ROTATION),
    Fault("a forward difference", "differences.py",
          "return fma(bend, factors[2], chord), bend", "return chord, bend", BLOCKS),
    Fault("a step that ignores units", "differences.py",
          "d.width[j] = h * leap", "d.width[j] = h",
          "tests/test_cases.py::test_a_start_of_zero_says_nothing_of_the_units"),
    Fault("a sign in the inverse", "matrices.py",
          "out[j * n + k] = -factor[at(j, k)]", "out[j * n + k] = factor[at(j, k)]", BLOCKS),
    Fault("a sign in the back substitution", "matrices.py", "fma(-factor[at(j, k)], u, v[k])",
          "fma(factor[at(j, k)], u, v[k])", solver("a_linear_model_takes_one_iteration")),
    Fault("Givens keeps its weight", "matrices.py", "weight *= keep", "weight *= 1.0",
          "tests/test_cases.py::test_a_line_against_unix_time"),
    Fault("B without weights", "products.py", "row[parameters() + 1] * row[j]", "row[j]", NORMAL),
    Fault("a tile that spills over", "products.py", "k + b <= j + a <= n", "j + a <= n",
          "tests/core/test_sweep.py::test_tiles_give_the_bits_of_sums_that_take_each_row_at_once"),
    Fault("a complex point counted once", "sweep.py", "where(kept, channels(), 0.0)", "where(kept, 1, 0.0)",
          solver("complex_data_match_the_reference")),
    Fault("χ² without weights", "likelihoods/normal.py", "fma(force, residual",
          "fma(residual, residual", NORMAL),
    Fault("a lost factor of 2 in the deviance", "likelihoods/counts.py", "residual), 2.0,", "residual), 1.0,",
          solver("poisson_noise_matches_the_reference")),
    Fault("binomial weights as Poisson's", "likelihoods/binomial.py", "(w_up + w_down)", "w_up",
          solver("binomial_noise_matches_the_reference")),
    Fault("Huber's K left out", "likelihoods/robust.py", "factor * factor * influence", "influence", ROBUST),
    Fault("Cauchy's ψ′ as its weight", "likelihoods/cauchy.py", "share * (share + share - 1.0)",
          "share", ROBUST),
    Fault("the wrong triangle of the whitener", "table.py", "whitener, count, 0, count,",
          "whitener, count, -count, 0,", solver("correlated_noise_matches_the_reference")),
    Fault("points for degrees of freedom", "expansion.py", "level.dof -= not has(s.fixed, j)", "pass",
          NORMAL),
    Fault("σ for σ²", "verdict.py", "variance = settings.unit if", "variance = sqrt(settings.unit) if",
          "tests/test_cases.py::test_a_given_sigma_is_absolute"),
    Fault("a lost factor of 2 in H", "covariance.py", "observed.length += ", "observed.length = ", OBSERVED),
    Fault("a stop that depends on units", "stopping.py", "0.01 * s.level.rounding", "1e-10",
          solver("units_and_order_change_no_answer")),
    Fault("a parameter stuck on its bound", "bounds.py", "has(down, j) & (direction[j] < 0.0)",
          "has(down, j)", BOUNDS),
    Fault("errors that respect a bound", "covariance.py", "s.factors.omitted != s.level.idle or", "", BOUNDS),
    Fault("an unjudged step", "gauss_newton.py", "if judge(s, settings):", "if judge(s, settings) | True:",
          HISTORY + "test_a_refused_step_says_why"),
    Fault("a region that never grows", "trust_region.py", "2.0 * step.length, 4.0", "step.length, 4.0",
          RADIUS),
    Fault("a prediction without λ", "trust_region.py", "fma(region.damping * step.length,", "fma(0.0,",
          STEP + "::test_each_step_is_the_references[normal]"),
    Fault("damping that ignores the metric", "factors.py", "fma(damping, s.region.metric[j],",
          "fma(damping, diagonal,", STEP + "::test_each_step_is_the_references[normal]"),
    Fault("bounds left out of the step", "newton.py", "s.walled & ~s.fixed and", "False and", BOUNDS),
    Fault("linear parameters left as they start", "projection.py", "return _far(s, step.change) and",
          "return False and", HISTORY + "test_the_costs_are_chi_square_and_fall_at_each_step_that_is_taken"),
    Fault("a divisor that moves straight", "axes.py", "fma(change, p / (p - change), p)", "end",
          hard("a_lifetime_passes_through_infinity")),
    Fault("a period's bounds as walls", "start.py", "and not wraps) << j", ") << j",
          hard("bounds_a_whole_period_apart_are_no_wall")),
    Fault("no way off a saddle", "probing.py", "fall + gain > 100.0 * negligible(s)", "False",
          hard("an_angle_that_starts_on_a_saddle")),
    Fault("success with a redundancy", "verdict.py", "probe.lost | tangled) & free",
          "probe.lost) & free", hard("a_redundant_product_is_undetermined_under_every_likelihood")),
    Fault("a stop far too early", "stopping.py", "= _square_rate(s)", "= 0.0",
          "tests/test_corpus.py::test_good_starts_stop_early_and_close"),
    Fault("a careful sweep without weights", "careful.py", "row, lane(w, k))", "row, 1.0)",
          hard("the_errors_beside_an_undetermined_pair_are_true")),
    Fault("kinks ignored", "kinks.py", "if share > 0.0 and", "if False and", "tests/test_awkward.py"),
    Fault("rounding taken for a kink", "kinks.py", "settings.smooth != everyone()", "True",
          "tests/test_awkward.py::test_rates_that_merge_are_no_success"),
    Fault("no way along an edge", "probing.py", "while s.probe.edge and", "while False and",
          "tests/test_awkward.py::test_a_fit_moves_along_the_edge_of_the_domain_and_leaves_it"),
    Fault("fixed columns kept", "driver.py", "if s.fixed:", "if False:", BOUNDS),
    Fault("the NaN of a fixed column kept", "sums.py", "sums.curvature[at(max(j, k), min(j, k))] = 0.0",
          "pass", BOUNDS),
    Fault("a flat line at the first point", "significance.py", "fma(-shift, total(first), total(second))",
          "total(second)", "tests/core/test_significance.py"),
    Fault("real and imaginary parts swapped", "data.py", "if channel else", "if not channel else",
          solver("complex_data_match_the_reference")),
    Fault("Huber's knee in the wrong place", "likelihoods/huber.py", "far = u > knee", "far = u > 2.0 * knee",
          STEP + "::test_one_sweep_gives_the_references_sums[huber-exact]"),
    Fault("a term's growth ignored", "axes.py", "step[j] *= share", "pass",
          STEP + "::test_each_step_is_the_references[normal]"),
    Fault("a stop before the digits", "stopping.py", "settled &= left", "settled &= 0.0 * left",
          "tests/test_nist.py"),
    Fault("a shared error without its coupling", "arrow.py", "fma(moved[k], coupling[m * n + k], covariance)",
          "covariance", "tests/features/test_joint.py"),
    Fault("own parameters not eliminated", "joint.py", "column[j] = -_entry(s, j, k)", "column[j] = 0.0",
          "tests/features/test_joint.py"),
    Fault("groups that share one noise", "whole.py", "_share(whole, k).variance = _share(whole, k).following",
          "_share(whole, k).variance = _share(whole, 0).following", "tests/features/test_joint.py"),
    Fault("a prior without its cost", "priors.py", "sums.cost = fma(weight *", "sums.cost = fma(0.0 *", TIES),
    Fault("a tie's error left out", "ties.py", "sqrt(covariance[j * n + j])", "0.0", TIES),
    Fault("errors in x without their slope", "orthogonal.py", "sqrt(fma(w * g, g, 1.0))", "1.0",
          "tests/features/test_errors_in_x.py"),
    Fault("a tracker that accepts any misfit", "tracker.py", "if t.count and _rise(", "if False and _rise(",
          "tests/features/test_tracker.py"),
    Fault("a short ln 2 in exp", "elementary/exponential.py",
          "r = fma(minus_k, LN2_LOW, exact)", "r = exact", ELEMENTARY),
    Fault("a sweep's exp without its cut", "elementary/quick.py", "where(x < CUT,", "where(x < 2.0 * CUT,",
          ELEMENTARY + "::test_the_sweeps_exponential_is_as_good_as_its_argument"),
]
# fmt: on


def verdict(fault: Fault) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        shutil.copytree(ROOT / "kernel", copy / "kernel")
        path = copy / CORE / fault.file
        path.write_text(path.read_text().replace(fault.right, fault.wrong, 1))
        environment = os.environ | {"PYTHONPATH": str(copy / "kernel"), "TIGHTFIT_CACHE": str(copy / "cache")}
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=line", "-p", "no:cacheprovider", fault.tests]
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if done.returncode == 0:
        return "MISSED"
    broken = done.returncode != 1 or "numba.core.errors" in done.stdout
    return "DID NOT RUN" if broken else "caught"


def main() -> None:
    chosen, missed = [fault for fault in FAULTS if " ".join(sys.argv[1:]) in fault.name], 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for fault, found in zip(chosen, pool.map(verdict, chosen), strict=True):
            print(f"{found:12}{fault.name}", flush=True)
            missed += found != "caught"
    print(f"{len(chosen) - missed} of {len(chosen)} faults caught")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
