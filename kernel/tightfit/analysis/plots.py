"""Drawing, with matplotlib. Names and labels are text, never TeX."""

from typing import Any, NamedTuple

import numpy as np

from .noise import channels

CROWD = 400  # more points than this get no error bars
OFFSCREEN = object()  # in place of a figure: one that is only to be saved, and so starts no window system


class Points(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    errors: np.ndarray
    residuals: np.ndarray


class Line(NamedTuple):
    x: np.ndarray
    f: np.ndarray
    width: np.ndarray  # of the band, on each side
    parts: dict[str, np.ndarray]


def canvas(figure: Any, width: float, height: float) -> Any:
    """The caller's figure, or else a new one: pyplot's, unless it is to be `OFFSCREEN`."""
    if hasattr(figure, "subplots"):
        return figure
    if figure is not None and figure is not OFFSCREEN:
        raise TypeError(
            f"figure must be a Figure or a SubFigure, to hold several panels, not {type(figure).__name__}"
        )
    try:
        if figure is OFFSCREEN:
            from matplotlib.figure import Figure as create
        else:
            from matplotlib.pyplot import figure as create  # type: ignore[assignment]
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return create(figsize=(width, height), layout="constrained")


def draw_curve(figure: Any, points: Points, line: Line, band: str, labels: tuple[str, str, str]) -> Any:
    """Data, fit and band, above the residuals; and complex data in their plane.

    `labels` are those of x and y, and the title.
    """
    is_complex = np.iscomplexobj(points.y)
    figure = canvas(figure, 10.4 if is_complex else 6.4, 4.8)
    grid = figure.add_gridspec(2, 1 + is_complex, height_ratios=(3, 1), width_ratios=(3, 2)[: 1 + is_complex])
    top = figure.add_subplot(grid[0, 0])
    bottom = figure.add_subplot(grid[1, 0], sharex=top)
    top.tick_params(labelbottom=False)
    top.xaxis.offsetText.set_visible(False)
    crowded, order = len(points.x) > CROWD, np.argsort(line.x)
    dots = {"marker": ".", "ls": "", "ms": 2 if crowded else 6, "rasterized": crowded}
    parts = zip(*map(channels, (points.y, points.residuals, line.f[order], line.width[order])), strict=True)
    styles = [("real part", "C0", "C0"), ("imaginary part", "C1", "C1")]
    for (y, residuals, f, width), (name, ink, paint) in zip(
        parts, styles if is_complex else [("data", "0.25", "C0")], strict=True
    ):
        bars = None if crowded or not np.isfinite(points.errors).all() else points.errors
        top.errorbar(points.x, y, bars, color=ink, elinewidth=0.7, label=name, **dots)
        first = name != "imaginary part"
        top.plot(line.x[order], f, color=paint, zorder=3, label="fit" * first)
        if np.isfinite(width).any():
            edges = f - width, f + width
            top.fill_between(line.x[order], *edges, color=paint, alpha=0.25, lw=0, label=band * first)
        bottom.plot(points.x, residuals, color=ink, **dots)
    for number, (name, part) in enumerate(line.parts.items()):
        label = name.replace("$", "").lstrip("_")
        top.plot(line.x[order], part.real[order], color=f"C{2 + number % 8}", ls="--", lw=1, label=label)
    if is_complex:
        plane = figure.add_subplot(grid[:, 1], xlabel="real part", ylabel="imaginary part")
        plane.plot(points.y.real, points.y.imag, color="0.25", **dots)
        plane.plot(line.f[order].real, line.f[order].imag, color="C0")
        plane.set_aspect("equal", adjustable="datalim")
    bottom.axhspan(-1, 1, color="0.92", zorder=0)
    bottom.axhline(0, color="0.5", lw=0.8, zorder=1)
    bottom.set_ylabel("residual / σ")
    bottom.set_xlabel(labels[0], parse_math=False)
    top.set_ylabel(labels[1], parse_math=False)
    top.set_title(labels[2], parse_math=False, fontsize="medium")
    top.legend(frameon=False, loc="upper right" if crowded else "best")
    figure.align_ylabels()
    return figure


def draw_maps(figure: Any, x: np.ndarray, maps: tuple[np.ndarray, ...], labels: tuple[str, str, str]) -> Any:
    """Data, fit and residuals in colour, over two predictors."""
    figure = canvas(figure, 10, 3.4)
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    shown = np.ma.masked_invalid(maps[:2])
    reach = np.abs(maps[2][np.isfinite(maps[2])]).max(initial=1)
    scales = [{"vmin": shown.min(), "vmax": shown.max()} if shown.count() else {}] * 2
    scales.append({"vmin": -reach, "vmax": reach, "cmap": "RdBu_r"})
    gridded = x.ndim == 3 and min(x.shape[1:]) > 1 and np.isfinite(x).all()
    for axes, z, name, scale in zip(panels, maps, ("data", "fit", "residual / σ"), scales, strict=True):
        if gridded:
            colours = axes.pcolormesh(*x, z.reshape(x.shape[1:]), shading="nearest", rasterized=True, **scale)
        else:
            colours = axes.scatter(*x.reshape(2, -1), c=z, s=14, **scale)
        axes.set_title(name, fontsize="medium")
        axes.set_xlabel(labels[0], parse_math=False)
        if name != "data":
            figure.colorbar(colours, ax=axes)
    panels[0].set_ylabel(labels[1], parse_math=False)
    figure.suptitle(labels[2], parse_math=False)
    return figure


class Pair(NamedTuple):
    """One panel of a corner plot, with a line for each probability."""

    centre: np.ndarray
    ellipses: list[np.ndarray]
    contours: list[np.ndarray]
    diameters: np.ndarray  # the two ends of each principal axis


def draw_corner(
    figure: Any, names: list[str], pairs: dict[tuple[int, int], Pair], probabilities: tuple[float, ...]
) -> Any:
    """The panel of the pair (j, k), with j < k, has parameter j across and k up."""
    size = len(names) - 1
    figure = canvas(figure, *[max(4.8, 2.4 * size + 0.8)] * 2)
    panels = figure.subplots(size, size, sharex="col", sharey="row", squeeze=False)
    for axes in panels[np.triu_indices(size, 1)]:
        axes.set_axis_off()
    for (j, k), pair in pairs.items():
        axes = panels[k - 1, j]
        for probability, line in zip(probabilities, pair.ellipses, strict=True):
            shade = 0.08 + 0.14 * sum(other > probability for other in probabilities)
            axes.fill(*line.T, fc=("C0", shade), ec="C0", lw=0.8, label=f"{100 * probability:.3g}% ellipse")
        for number, ends in enumerate(pair.diameters):
            axes.plot(*ends.T, color="0.35", lw=0.8, ls=":", label="principal axes" * (not number))
        for number, line in enumerate(pair.contours):
            axes.plot(*line.T, color="C3", lw=1.2, label="profile contours" * (not number))
        axes.plot(*pair.centre, "k+")
        axes.locator_params(nbins=4)
        axes.set_xlabel(names[j] * (k == size), parse_math=False)
        axes.set_ylabel(names[k] * (j == 0), parse_math=False)
    entries = panels[0, 0].get_legend_handles_labels()
    if size > 1:
        panels[0, -1].legend(*entries, loc="center", frameon=False)
    else:
        figure.legend(*entries, loc="outside upper center", ncols=2, frameon=False)
    figure.align_labels()
    return figure
