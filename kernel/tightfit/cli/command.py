"""The options of the command, and its steps: read, fit, write."""

import io
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from .. import models
from ..analysis.plots import OFFSCREEN
from ..api.fitter import Fitter
from ..api.result import Result
from ..fitting.options import CHOICES
from ..version import __version__
from . import FAILED, arguments, output
from .points import Points, choose
from .table import read_table

EXPORTING = "name", "target", "precision", "samples"
READING = ("delimiter", "decimal", "skip_rows", "skip_footer", "encoding", "table")
CHOOSING = ("x", "y", "sigma", "trials_column", "range", "skip_nan", "polar")
FITTING = (*CHOICES, "trials", "loss_scale", "scale_errors", "tolerance", "max_evaluations")

HELP = """Fit MODEL to the columns of the text file FILE, or of standard input if FILE is -.

MODEL is a formula in x, such as "a*exp(-x/tau)+c", or a ready model, which needs no start:
{}.

A COLUMN is a name from the header, or a number from 1. The exit status is 0 if the fit converged, 1 if it
failed, and 2 if the file or the options are at fault."""


def _choice(name: str) -> click.Choice:
    return click.Choice([choice for choice in CHOICES[name] if choice], case_sensitive=False)


@click.command(
    help=HELP.format(", ".join(models.NAMES)),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.argument("file", type=click.File("rb"))
@click.argument("model")
@click.option("--x", multiple=True, metavar="COLUMN,...", help="The predictors (1). 0 is the row's number.")
@click.option(
    "--y", multiple=True, metavar="COLUMN,...", help="The data (2), or their real and imaginary parts."
)
@click.option(
    "--polar",
    type=click.Choice(["deg", "rad", "db-deg", "db-rad"], case_sensitive=False),
    help="The two columns of --y are magnitude and phase, in these units.",
)
@click.option(
    "--sigma", metavar="COLUMN|VALUE", help="The errors of y. A value has a decimal point: 0.05, 2.0."
)
@click.option(
    "--range", "--x-range", multiple=True, metavar="LOW:HIGH", help="Fit only these x, ends included."
)
@click.option("--skip-nan", is_flag=True, help="Leave out rows with a missing value.")
@click.option(
    "--start", multiple=True, metavar="a=1,...", help="Start values. The rest are guessed, or are 1."
)
@click.option("--fix", "--fixed", multiple=True, metavar="a=1,...", help="Hold parameters at these values.")
@click.option("--bounds", multiple=True, metavar="a=LOW:HIGH,...", help="Limits. Either side may be empty.")
@click.option("--tie", "--tied", multiple=True, metavar="b=FORMULA", help="Work a parameter out from others.")
@click.option(
    "--prior",
    "--priors",
    multiple=True,
    metavar="a=MEAN:ERROR,...|FILE",
    help="Gaussian priors, or a saved result.",
)
@click.option("--noise", type=_choice("noise"), help="The distribution of y (normal).")
@click.option(
    "--trials", type=click.IntRange(1), metavar="N", help="For binomial noise: the trials of each row."
)
@click.option("--trials-column", metavar="COLUMN", help="The same, if they differ between rows.")
@click.option("--scale-errors", is_flag=True, help="Take the size of the noise from the residuals.")
@click.option("--loss", type=_choice("loss"), help="A robust loss, for data with outliers.")
@click.option("--loss-scale", type=float, help="Where that loss sets in, in sigmas.")
@click.option("--derivatives", type=_choice("derivatives"), help="How the model is differentiated (auto).")
@click.option(
    "--information", type=_choice("information"), help="The curvature behind the errors (expected)."
)
@click.option("--tolerance", type=float, help="The distance left to the optimum, in standard errors (1e-3).")
@click.option("--max-evaluations", type=int, help="The most passes over the data (5000).")
@click.option("--table", metavar="N|all", help="Which of the file's tables or scans, from 1.")
@click.option("--delimiter", help="One character, or tab, space, comma or semicolon (found from the data).")
@click.option("--decimal", type=click.Choice(".,"), help="The decimal mark (found from the data).")
@click.option("--skip-rows", type=click.IntRange(0), metavar="N", help="The first N lines are not data.")
@click.option("--skip-footer", type=click.IntRange(0), metavar="N", help="The last N lines are not data.")
@click.option("--encoding", help="The file's encoding, such as cp1252 or utf-16 (UTF-8).")
@click.option("--json", is_flag=True, help="Print a JSON object in place of the report.")
@click.option("--save", type=Path, metavar="FILE", help="Save the result, for --prior or for tightfit.load.")
@click.option("--plot", type=Path, metavar="FILE", help="Draw the fit in a .png, .pdf or .svg file.")
@click.option("--export", type=Path, metavar="FOLDER", help="Write this fit for a C program.")
@click.option("--name", help="For --export: the name of the files and the C functions (model).")
@click.option("--target", help="For --export: c for source, or host or aarch64-linux for an object (host).")
@click.option("--precision", help="For --target c: float32 or float64 (float64).")
@click.option("--samples", help="For --target c: take y as int16, uint16 or int32.")
@click.version_option(__version__)
def command(file: BinaryIO, model: str, **options: Any) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has ±
    if _given(options, *EXPORTING) and not options["export"]:
        raise ValueError("--name, --target, --precision and --samples go with --export FOLDER")
    table = read_table(file.read(), **_given(options, *READING))
    points = choose(table, *(options[name] for name in CHOOSING))
    if not (options["x"] or options["y"]) and (points.label("x"), points.label("y")) == ("y", "x"):
        raise ValueError("column 1 is called y, and column 2 x; give --x x --y y, or --x 1 --y 2")

    function = arguments.model(model, points.predictor_names)
    start = arguments.by_name("--start", options["start"], arguments.number)
    settings = _settings(points, options)
    try:
        # An exported fit has the Fitter's start built in. A ready model keeps its guess instead.
        fitter = Fitter(
            function, points.x, start=start or None if isinstance(function, str) else None, **settings
        )
        result = fitter.fit(points.y, start or None)
    except (TypeError, ValueError) as error:
        raise ValueError(output.reworded(str(error), points)) from None

    files: list[str] = []
    if options["save"]:
        result.save(options["save"])
    if options["plot"]:
        _draw(result, points, options["plot"])
    if options["export"] and result.ok:
        naming = _given(options, *EXPORTING)
        files = [
            str(path) for path in fitter.export(options["export"], y=points.y, start=start or None, **naming)
        ]
    elif options["export"]:
        click.echo("tightfit: nothing was exported, because the fit failed", err=True)

    if options["json"]:
        click.echo(output.as_json(points, result, {"exported": files} if options["export"] else {}))
    else:
        click.echo(output.report(getattr(file, "name", "<stdin>"), model, points, result))
        if files:
            click.echo(f"Exported: {', '.join(files)}")
    return 0 if result.ok else FAILED


def _given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those that were given. The rest keep the library's defaults."""
    return {name: options[name] for name in names if options[name] is not None}


def _settings(points: Points, options: dict[str, Any]) -> dict[str, Any]:
    if options["trials"] and options["trials_column"]:
        raise ValueError("give --trials or --trials-column, not both")
    settings = _given(options, *FITTING) | points.weights
    settings.setdefault("noise", "binomial" if "trials" in settings else "normal")
    return settings | {
        "fixed": arguments.by_name("--fix", options["fix"], arguments.number),
        "bounds": arguments.by_name("--bounds", options["bounds"], arguments.interval),
        "tied": arguments.by_name("--tie", options["tie"], lambda option, text: text),
        "priors": arguments.priors(options["prior"]),
    }


def _draw(result: Result, points: Points, path: Path) -> None:
    y = points.label("y") + " / trials" * (result._problem.options.noise == "binomial")
    labels: dict[str, Any] = {"xlabel": points.label("x"), "ylabel": y} if points.x.ndim == 1 else {}
    result.plot(figure=OFFSCREEN, **labels).savefig(path)
