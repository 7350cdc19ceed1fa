import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tightfit as tf
from tightfit.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "decay.csv"
TEXT = EXAMPLE.read_text()
T, Y, SIGMA = np.loadtxt(EXAMPLE, delimiter=",", skiprows=2, unpack=True)
DECAY = "a*exp(-x/tau)+c"


def table(**columns):
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows])


def with_line(number, text):
    lines = TEXT.splitlines()
    lines[number - 1] = text
    return "\n".join(lines)


@pytest.fixture
def run(capsys, monkeypatch):
    """The exit status, the output and the errors. The file is a path, or its contents."""

    def run(file, model, options=""):
        if not isinstance(file, Path):
            contents = file.encode() if isinstance(file, str) else file
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(contents)))
        return main(
            [str(file) if isinstance(file, Path) else "-", model, *options.split()]
        ), *capsys.readouterr()

    return run


@pytest.fixture
def fit(run):
    def fit(file, model, options="", status=0):
        found, out, err = run(file, model, options + " --json")
        assert (found, err) == (status, ""), out
        return json.loads(out, parse_constant=pytest.fail)

    return fit


def assert_same(found, result):
    assert (found["names"], found["status"]) == (list(result.names), "CONVERGED")
    for field in ("values", "errors", "covariance"):
        assert found[field] == getattr(result, field).tolist()


def test_the_report(run):
    status, out, err = run(EXAMPLE, "exponential", "--sigma sigma")
    assert (status, err) == (0, "")
    assert out.splitlines()[:3] == [
        f"File: {EXAMPLE}, 41 rows from line 3 to line 43.",
        "Columns: x = 1 'time (ms)'; y = 2 'signal (V)'; sigma = 3 'sigma (V)'.",
        "Curve: exponential",
    ]
    assert out.endswith(f"\n{tf.fit(tf.models.exponential, T, Y, sigma=SIGMA)}\n")


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("", {}),
        ("--x time --y SIGNAL --sigma 3", {"sigma": SIGMA}),
        ("--sigma 2.0", {"sigma": 2.0}),
        ("--sigma 1e-2 --scale-errors", {"sigma": 0.01, "scale_errors": True}),
        ("--start a=3,tau=2 --start c=-1", {"start": (3, 2, -1)}),
        (
            "--fix c=0.3 --bounds tau=:1.5,a=-1:inf",
            {"fixed": {"c": 0.3}, "bounds": {"tau": (None, 1.5), "a": (-1, None)}},
        ),
        ("--tolerance 0", {"tolerance": 0}),
        ("--derivatives central", {"derivatives": "central"}),
        ("--information observed", {"information": "observed"}),
        ("--loss huber --loss-scale 1", {"loss": "huber", "loss_scale": 1}),
    ],
)
def test_options_are_those_of_the_library(fit, options, keywords):
    assert_same(fit(EXAMPLE, DECAY, options), tf.fit(DECAY, T, Y, **keywords))


def test_ties_priors_and_a_saved_result(fit, tmp_path):
    saved, tied = tmp_path / "fit.json", {"tau": "1/max(rate,0.1)"}
    first = tf.fit(DECAY, T, Y, sigma=SIGMA, tied=tied, priors={"c": (0.3, 0.01), "a": (2.5, 1)})
    ties = "--sigma 3 --tie tau=1/max(rate,0.1)"
    assert_same(fit(EXAMPLE, DECAY, f"{ties} --prior c=0.3:0.01,a=2.5±1 --save {saved}"), first)
    assert_same(
        fit(EXAMPLE, DECAY, f"{ties} --prior {saved}"),
        tf.fit(DECAY, T, Y, sigma=SIGMA, tied=tied, priors=first),
    )


def test_counts(fit):
    trials = 100 + np.arange(41)
    counts = np.random.default_rng(0).binomial(trials, Y / 5)
    text, start = table(t=T, k=counts, n=trials), {"a": 0.5, "c": 0.1}
    for options, keywords in {
        "--noise poisson": {"noise": "poisson"},
        "--trials 140": {"noise": "binomial", "trials": 140},
        "--noise binomial --trials-column n": {"noise": "binomial", "trials": trials},
    }.items():
        assert_same(
            fit(text, DECAY, options + " --start a=0.5,c=0.1"), tf.fit(DECAY, T, counts, start, **keywords)
        )


def test_several_predictors(fit):
    text, expected = table(v=Y, t=T, u=T**2), tf.fit("a*x+b*y+c", (T**2, T), Y)
    assert_same(fit(text, "a*x+b*y+c", "--x 3,t --y v"), expected)
    assert_same(fit(text, "a*u+b*t+c", "--x u --x t --y v"), expected)
    assert fit(text, "a*x1+b*x2+c", "--x t,u --y v --range 1: --range :4")["data"]["rows"] == 5


def test_a_formula_may_use_the_name_of_the_column(fit):
    assert_same(fit(EXAMPLE, "a*exp(-time/tau)+c"), tf.fit(DECAY, T, Y))


def test_one_column(fit):
    assert_same(
        fit(table(v=Y), "exponential", "--x 0 --y 1"), tf.fit(tf.models.exponential, np.arange(41), Y)
    )


def test_a_comment_does_not_name_columns_that_have_a_header(run):
    assert "x = 1 't'; y = 2 'v'." in run("# Sample 4, cold\n" + table(t=T, v=Y), "exponential")[1]


def test_one_of_three_scans(run, fit):
    scans = [table(Theta=T, Detector=k * Y).replace(",", "  ") for k in (1, 2, 3)]
    text = "".join(f"#S {k} ascan\n#P0 22\n#L {scan}\n\n" for k, scan in enumerate(scans, 1))
    status, out, err = run(text, "exponential")
    assert (status, out) == (2, "")
    assert re.search(r"3 tables: .* 2 on lines 46-90 \('#S 2 ascan'\).*--table N", err)
    assert_same(fit(text, DECAY, "--table 2 --x Theta"), tf.fit(DECAY, T, 2 * Y))


@pytest.mark.parametrize("polar", ["deg", "rad", "dB-deg", "db-rad"])
def test_magnitude_and_phase(fit, polar):
    z = 3 * np.exp((2j - 0.5) * T)
    size = 20 * np.log10(abs(z)) if "-" in polar else abs(z)
    text = table(t=T, size=size, phase=np.angle(z, deg="deg" in polar))
    found = fit(text, "a*exp((1j*w - k)*x)", f"--y 2,3 --polar {polar} --start w=1.9")
    assert found["values"] == pytest.approx([3, 2, 0.5])


def test_rows_that_are_left_out_are_reported(run, fit):
    text = with_line(10, "1.75,,0.03").replace("\n9.00,", "\n9.00,x")  # the damage is beyond the range
    found, kept = fit(text, DECAY, "--range 0.5:8 --skip-nan"), (T >= 0.5) & (T <= 8) & (T != 1.75)
    assert_same(found, tf.fit(DECAY, T[kept], Y[kept]))
    assert found["data"] == {
        **{"rows": 30, "first_line": 5, "last_line": 35, "columns": {"x": [1], "y": [2]}},
        **{"outside_range": 10, "skipped_lines": [10]},
    }
    out = run(text, DECAY, "--range 0.5:8 --skip-nan")[1]
    assert "Left out: 10 beyond the range.\nLeft out: 1 with a missing value, on line 10." in out


def test_the_options_of_the_reader(fit):
    text = "µs\n1 2\n" + TEXT.replace(",", "|").replace(".", ",") + "3|4|5\n"
    options = "--encoding utf-16 --delimiter | --decimal , --skip-rows 2 --skip-footer 1"
    assert_same(fit(text.encode("utf-16"), DECAY, options), tf.fit(DECAY, T, Y))


def test_a_failure_gives_status_1_and_strict_json(fit):
    found = fit(EXAMPLE, "a*b*exp(-x)+c", status=1)
    assert (found["status"], found["errors"][:2], found["p_value"]) == ("UNDETERMINED", [None, None], None)
    assert found["errors"][2] > 0


@pytest.mark.parametrize(
    ("text", "model", "options", "message"),
    [
        (
            with_line(12, "2.25,-1,1"),
            DECAY,
            "--noise poisson --range 1:",
            "INVALID_DATA: y on line 12 is negative",
        ),
        (TEXT, "a/(x-2)+b*x+c", "--range 1:", "NOT_FINITE: On line 11, the model"),
        (TEXT, DECAY, "--max-evaluations 2", "raise --max-evaluations"),
        (TEXT, DECAY, "--range 0:0.3", "TOO_FEW_POINTS"),
    ],
    ids=range(4),
)
def test_a_failure_is_told_in_terms_of_the_file(run, tmp_path, text, model, options, message):
    status, out, err = run(text, model, f"{options} --plot {tmp_path}/fit.svg --export {tmp_path}/c")
    assert status == 1
    assert message in out
    assert "nothing was exported" in err
    assert [path.name for path in tmp_path.iterdir()] == ["fit.svg"]


@pytest.mark.parametrize(
    ("file", "model", "options", "message"),
    [
        (Path("absent.csv"), DECAY, "", "absent.csv.*No such file"),
        (EXAMPLE.parent, DECAY, "", "examples"),
        ("", DECAY, "", "no rows of numbers"),
        ("1\n2\n3", DECAY, "", "one column; give --x 0 --y 1"),
        ("1,2,\n2,,1\n3,4,\n4,,2", DECAY, "--sigma 3 --skip-nan", "every row lacks"),
        (with_line(10, "1.75,,0.03"), DECAY, "", "line 10, column 2: .*--skip-nan"),
        (with_line(10, "1.75,1,0"), DECAY, "--sigma 3 --range 1:", "sigma on line 10 is 0.0"),
        (table(y=Y, x=T), DECAY, "", "--x x --y y"),
        (table(t=T, a=-Y, b=Y), "resonator", "--y 2,3 --polar deg", "line 2 is negative.*--polar db-deg"),
        (TEXT, "gausian", "", "did you mean gaussian"),
        (TEXT, "polynomial199", "", "degree"),
        (TEXT, "a*exp(-t/tau)", "", "does not depend on x"),
        (TEXT, "a*exp(-x", "", "character 9 of the formula"),
        (TEXT, "__import__('os')", "", "unknown function"),
        (TEXT, "spot", "", "takes 2 columns of --x"),
        (TEXT, "resonator", "", "--y 2,3"),
        *(
            (TEXT, DECAY, options, message)
            for options, message in {
                "--y 2,3": "the model is real",
                "--polar deg": "two columns of --y",
                "--y 2,3 --polar db-deg --sigma 0.1": "data in dB",
                "--decimal ;": "--decimal",
                "--y 1,2,3": "one column, or two",
                "--y volts": "--y: there is no column 'volts'",
                "--x 2": "column 2 is both x and y",
                "--sigma 5": "write 5.0",
                "--sigma 0.0": "sigma is 0.0",
                "--sigma 3 --noise poisson": "--noise poisson takes no sigma",
                "--noise binomial": "--noise binomial and --trials go together",
                "--trials 3 --trials-column 3": "not both",
                "--noise pink": "--noise",
                "--start 1,2,3": "not NAME=VALUE",
                "--start a=x": "'x' is not a number",
                "--start a=1,a=2": "twice",
                "--start b=1": "--start names 'b'",
                "--start tau=-1 --bounds tau=0:": "--start for tau is -1.0",
                "--fix b=1": "--fix names 'b'",
                "--bounds a=1": "LOW:HIGH",
                "--range 5:1": "lower limit comes first",
                "--range 20:": "x runs from 0 to 10",
                "--range 1: --range 2:": "once for each",
                "--loss-scale 2": "--loss-scale needs a loss",
                "--max-evaluations 0": "--max-evaluations must",
                "--skip-rows -1": "--skip-rows",
                "--strat a=1": "--start",
                "--plot fit.xyz": "xyz",
                "--plot absent/fit.png": "No such file",
                "--name fit": "go with --export",
                "--export absent --target z80": "aarch64-linux",
                "--export absent --name 1x": "1x",
            }.items()
        ),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_misuse_gives_one_line(run, monkeypatch, tmp_path, file, model, options, message):
    monkeypatch.chdir(tmp_path)
    status, out, err = run(file, model, options)
    assert (status, out) == (2, "")
    assert re.fullmatch(f"tightfit: .*({message}).*\n", err)
    assert not list(tmp_path.iterdir())


def test_plot(run, tmp_path):
    assert run(TEXT.replace("signal", r"$\oops$"), DECAY, f"--plot {tmp_path}/fit.svg")[0] == 0
    assert r"$\oops$ (V)" in (tmp_path / "fit.svg").read_text()


def test_export_is_that_of_the_library(fit, tmp_path):
    found = fit(
        EXAMPLE,
        DECAY,
        f"--start tau=2 --sigma 0.03 --export {tmp_path}/a --name decay --target c --precision float32",
    )
    fitter = tf.Fitter(DECAY, T, start={"tau": 2}, sigma=0.03)
    expected = fitter.export(
        tmp_path / "b", name="decay", target="c", precision="float32", y=Y, start={"tau": 2}
    )
    assert [Path(path).read_bytes() for path in found["exported"]] == [path.read_bytes() for path in expected]


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "click", None)
    assert run(EXAMPLE, DECAY) == (
        2,
        "",
        'tightfit: the command needs the extra "cli": in a clone, pip install ".[cli]"\n',
    )


def test_a_sum_with_the_name_of_a_column(run):
    t = np.linspace(0, 10, 200)
    y = tf.models.gaussian(t, 3, 4, 0.4, 1) + 2 * t + np.random.default_rng(0).normal(0, 0.05, 200)
    status, out, _ = run(table(t=t, v=y), "gaussian + a*t")
    assert status == 0
    assert re.search(r"center +3\.9996 .*\n  width.*\n  a +1\.9992 .*\n  offset.*\n  area +3\.023 ", out)


def test_as_a_process_with_little_imported(run):
    expected = run(TEXT, "exponential")[1]
    command = [sys.executable, "-X", "importtime", "-m", "tightfit", "-", "exponential"]
    process = subprocess.run(command, input=TEXT, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (0, expected)
    assert not re.search(r"\| +(numba|scipy|matplotlib)\n", process.stderr)


# The reference data


def test_nist_nonlinear(fit, data):
    formulas = dict(line.split("\t") for line in (data / "nist_nls/formulas.tsv").read_text().splitlines())
    del formulas["Nelson"]  # its certified values are for log y
    assert len(formulas) == 26
    for name, formula in formulas.items():
        path = data / "nist_nls" / f"{name}.dat"
        rows = re.findall(r"(b\d+) = +\S+ +(\S+) +(\S+)", path.read_text())
        found = fit(path, formula, "--x x --y y --start " + ",".join(f"{b}={start}" for b, start, _ in rows))
        values = dict(zip(found["names"], found["values"], strict=True))
        assert values == pytest.approx({b: float(value) for b, _, value in rows}, rel=1e-4, abs=0), name


def test_a_line_through_the_other_files(fit, data):
    files = {
        path: (60, "--x 2 --y y", [1, 0]) for path in [*data.glob("nist_lls/*"), data / "nist_nls/Nelson.dat"]
    }
    files[data / "real/tcspc_atto550_irf.txt"] = 10, "", [0, 1]
    assert len(files) == 13
    for path, (above, options, columns) in files.items():
        slope, intercept = np.polyfit(*np.loadtxt(path, skiprows=above, usecols=columns).T, 1)
        assert fit(path, "line", options)["values"] == pytest.approx([intercept, slope], 1e-6, 1e-9), path


CHANNEL = 0.02743484  # ns
MEASUREMENTS = {  # the check values are (value, error), given to the second digit of the error
    "spectrometer_oceanoptics.scope": (
        "gaussian",
        "--range 720:880",
        {"center": (790.71, 0.15), "width": (20.27, 0.19)},
    ),
    "neutron_vesuvio.txt": (
        "peaks2_baseline1",
        "--sigma E",
        {"center1": (166.5e-6, 0.7e-6), "width1": (30.1e-6, 0.9e-6), "width2": (5.58e-6, 0.34e-6)},
    ),
    "scope_rigol_step.csv": (
        "c + A*(1 - exp(-max(-2.52 + 0.01*X - t0, 0)/tau))",
        "--y CH1 --start c=0,A=0.3,t0=-0.5",  # the kink has an optimum on each side of t0 = -0.08
        {"A": (0.30040, 0.00011), "t0": (-0.0801, 0.0012), "tau": (1.4137, 0.0019)},
    ),
    "vna_npl_transmission.txt": ("resonator", "--y Re.,Im. --fix delay=0", {"quality": (7455.4, 1.9)}),
    "vna_npl_reflection.txt": (
        "resonator",
        "--y 2,3",
        {"quality": (708.54, 0.85), "delay": (0.4957, 0.0023)},
    ),
    "tcspc_atto550_decay.txt": (
        f"a*exp(-(x-1076)*{CHANNEL}/slow) + b*exp(-(x-1076)*{CHANNEL}/fast) + c",
        "--noise poisson --range 1076:3075 --start a=3000,slow=5,b=3000,fast=2",
        {"slow": (5.019, 0.072), "fast": (2.850, 0.052)},
    ),
    "eis_chi660e.txt": (
        "Rs + 1/(Q*(2j*pi*x)^n)",
        "--y 2,3 --sigma 4 --scale-errors --start Rs=100,Q=1e-4,n=0.7",
        {"Rs": (95.8, None), "Q": (9.50e-5, None), "n": (0.607, None)},  # the limit of an infinite Rp
    ),
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements(fit, data, name):
    model, options, expected = MEASUREMENTS[name]
    found = fit(data / "real" / name, model, options)
    for parameter, (value, error) in expected.items():
        j = found["names"].index(parameter)
        assert found["values"][j] == pytest.approx(value, abs=0.1 * found["errors"][j])
        assert error is None or found["errors"][j] == pytest.approx(error, rel=0.08)
