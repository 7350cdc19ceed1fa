import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import tightfit as tf
from fitted import DECAY, FIVE, KINDS, LINE, ROBUST, TANGLED, T, plane


def drawn(axes, label):
    return next(artist for artist in axes.get_children() if artist.get_label() == label)


def test_a_plot_holds_data_fit_band_and_residuals():
    result = DECAY.fit()
    figure = result.plot(probability=0.95, xlabel=r"$\nonsense$")
    top, bottom = figure.axes
    assert_allclose(top.containers[0].lines[0].get_xydata().astype(float), np.column_stack([T, DECAY.y]))
    x, f = drawn(top, "fit").get_data()
    assert_allclose(f, result.curve(x))
    assert drawn(top, "95% band").get_paths()[0].vertices[:, 1].max() == result.band(0, 0.95).upper
    assert_allclose(bottom.lines[0].get_ydata(), result.residuals)
    figure.savefig(io.BytesIO())
    pyplot.close(figure)


def test_successes_are_drawn_as_fractions():
    top, _ = FIVE["binomial"].fit().plot(figure=Figure()).axes
    assert_allclose(top.containers[0].lines[0].get_ydata().astype(float), FIVE["binomial"].y / 50)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_drawn(kind):
    assert all(axes.has_data() for axes in KINDS[kind].fit().plot(figure=Figure()).axes)


def test_scattered_points_of_two_predictors_are_drawn_in_colour():
    x, y = KINDS["image"].x.reshape(2, -1), KINDS["image"].y.ravel()
    panel = tf.fit(plane, x, y).plot(figure=Figure()).axes[0]
    assert_allclose(panel.collections[0].get_array(), y)


@pytest.mark.parametrize("case", [TANGLED, DECAY._replace(y=np.nan * T), LINE._replace(x=[1.0], y=[2.0])])
def test_a_failed_fit_is_drawn_under_its_status_and_with_no_band(case):
    result = case.fit(check=False)
    top, _ = result.plot(figure=Figure()).axes
    assert top.get_title() == result.status.name
    assert top.get_legend_handles_labels()[1] == ["fit", "data"]


def test_a_corner_plot_has_ellipses_axes_and_contours_for_each_pair():
    result = DECAY.fit()
    figure = result.corner(probabilities=(0.9,), figure=Figure())
    panel, ellipse = figure.axes[3], result.ellipse("tau", "offset", 0.9)
    assert panel.get_xlabel() == "tau"
    assert_allclose(drawn(panel, "90% ellipse").get_xy(), ellipse.outline())
    assert_allclose(
        drawn(panel, "profile contours").get_xydata(), result.contour("tau", "offset", 0.9).points
    )
    short = np.diff(drawn(panel, "principal axes").get_xydata(), axis=0)[0]
    assert np.arctan2(*short[::-1]) == pytest.approx(ellipse.angle)
    figure.savefig(io.BytesIO())


def test_a_corner_plot_leaves_out_what_has_no_meaning():
    assert len(KINDS["fixed"].fit().corner(figure=Figure()).axes) == 1
    labels = ROBUST.fit().corner(figure=Figure()).axes[0].get_legend_handles_labels()[1]
    assert "profile contours" not in labels
    with pytest.raises(ValueError, match="two free parameters"):
        TANGLED.fit(check=False).corner(figure=Figure())


def test_axes_are_not_taken_for_a_figure():
    with pytest.raises(TypeError, match=r"a Figure or a SubFigure.*not Axes"):
        DECAY.fit().plot(figure=Figure().subplots())


def test_a_corner_takes_its_names_as_a_list_too():
    result = DECAY.fit()
    (axes,) = result.corner(list(result.names[1:]), profiles=False, figure=Figure()).axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == result.names[1:]
