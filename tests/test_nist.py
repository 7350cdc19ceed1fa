"""NIST's Statistical Reference Datasets, with the default settings and nothing special to any problem."""

import re

import numpy as np
import pytest

import tightfit as tf

NONLINEAR = """Bennett5 BoxBOD Chwirut1 Chwirut2 DanWood ENSO Eckerle4 Gauss1 Gauss2 Gauss3 Hahn1 Kirby2
Lanczos1 Lanczos2 Lanczos3 MGH09 MGH10 MGH17 Misra1a Misra1b Misra1c Misra1d
Nelson Rat42 Rat43 Roszman1 Thurber"""
LINEAR = "Filip Longley NoInt1 NoInt2 Norris Pontius Wampler1 Wampler2 Wampler3 Wampler4 Wampler5"


def digits(found, certified):
    return -np.log10(max(np.abs(found / certified - 1).max(), 1e-11))


def nonlinear(data, name):
    """The formula, x, y, and by parameter: two starts, the certified value and its error."""
    formulas = dict(line.split("\t") for line in (data / "nist_nls/formulas.tsv").read_text().splitlines())
    lines = (data / f"nist_nls/{name}.dat").read_text().splitlines()
    rows = [line.replace("=", "").split() for line in lines if re.match(r"\s*b\d+ =", line)]
    y, *x = np.loadtxt(lines[60:]).T
    table = {row[0]: np.array(row[1:], float) for row in rows}
    if name == "Nelson":
        return formulas[name].replace("z", "y"), x, np.log(y), table
    return formulas[name], x[0], y, table


@pytest.mark.parametrize("derivatives", ["exact", "central"])
@pytest.mark.parametrize("name", NONLINEAR.split())
def test_nonlinear(data, name, derivatives):
    formula, x, y, table = nonlinear(data, name)
    usual = tf.Fitter(formula, x, derivatives=derivatives)
    tight = tf.Fitter(formula, x, derivatives=derivatives, tolerance=0)
    *starts, values, errors = np.array([table[name] for name in usual.names]).T
    for start in starts:
        result = usual.fit(y, start)
        assert result.ok, result.message
        assert digits(result.values, values) >= 4
        result = tight.fit(y, start)
        assert result.ok, result.message
        assert digits(result.values, values) >= (10 if derivatives == "exact" else 6)
        assert digits(result.errors, errors) >= (2.5 if name == "Lanczos1" else 6)


@pytest.mark.parametrize("name", LINEAR.split())
def test_linear(data, name):
    lines = (data / f"nist_lls/{name}.dat").read_text().splitlines()
    rows = [line.split() for line in lines if re.match(r"\s*B\d+ ", line)]
    values, errors = np.array([row[1:] for row in rows], float).T
    y, *x = np.loadtxt(lines[60:]).T
    powers = [int(row[0][1:]) for row in rows]
    terms = [f"b{k}" + (f"*x{k}" if len(x) > 1 else f"*x^{k}") * (k > 0) for k in powers]
    result = tf.fit("+".join(terms), x if len(x) > 1 else x[0], y, tolerance=0)
    assert digits(result.values, values) >= 5
    if errors.all():
        assert digits(result.errors, errors) >= 5
