"""The wheel, installed away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import json, sys
import h5py, numpy as np, tightfit as tf, tightfit_reference

def qubit(name):
    with h5py.File(f"{sys.argv[1]}/real/quantify_{name}.hdf5") as file:
        return file["x0"][:], file["y0"][:]

cloud = "A*exp(-x/tau)", range(0, 25, 3), [2.50, 2.15, 1.59, 1.10, 1.12, 0.93, 0.55, 0.65, 0.45]
x, y, sigma = np.loadtxt(f"{sys.argv[1]}/real/neutron_vesuvio.txt").T
two = "a1*exp(-((x-m1)/s1)^2/2) + a2*exp(-((x-m2)/s2)^2/2) + b + c*x"
t, t1 = qubit("t1")
u, ramsey = qubit("ramsey")
fits = {
    "E1": tf.fit(*cloud, (2, 10), sigma=1, tolerance=1e-5),
    "E2": tf.fit(*cloud, (2, 10), tolerance=1e-5),
    "H": tf.fit(*cloud, (2, 10), information="observed"),
    "t1": tf.fit("A*exp(-x/T1)+c", t, t1, (t1[0] - t1[-1], 5e-6, t1[-1])),
    "ramsey": tf.fit(tf.models.damped_sine, u, ramsey),
    "neutron": tf.fit(two, x, y, (1, 1.6e-4, 2e-5, 1, 3.7e-4, 1e-5, 0, 0), sigma=sigma),
}
found = {name: result.to_dict() for name, result in fits.items()}
print(json.dumps(found | {"files": [tf.__file__, tightfit_reference.__file__]}))
"""


def test_the_installed_wheel_gives_the_check_values(data, tmp_path):
    site, pip = tmp_path / "site", [sys.executable, "-m", "pip", "-q"]
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=Path(__file__).parents[1],
        check=True,
    )
    subprocess.run(
        [*pip, "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl")], check=True
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    found = json.loads(
        subprocess.check_output([sys.executable, "-c", SCRIPT, data.resolve()], cwd=tmp_path, env=environment)
    )
    assert all(Path(file).is_relative_to(site) for file in found["files"])
    assert (site / "tightfit/py.typed").exists()

    assert found["E2"]["values"] == pytest.approx([2.525321, 13.618420], abs=1e-5)
    assert found["E2"]["chi_square"] == pytest.approx(0.10011201, abs=1e-8)
    assert found["E2"]["correlation"][0][1] == pytest.approx(-0.658888, abs=1e-5)
    for name, errors in {
        "E1": [0.801181, 7.916670],
        "E2": [0.095813, 0.946753],
        "H": [0.096206, 0.955669],
    }.items():
        assert found[name]["errors"] == pytest.approx(errors, rel=2e-5)
    for fit, name, value, error, digit in [
        ("t1", "T1", 10.68e-6, 0.41e-6, 1e-8),
        ("ramsey", "frequency", 260.2e3, 3.1e3, 100),
        ("ramsey", "tau", 9.0e-6, 1.5e-6, 1e-7),
        ("neutron", "m1", 166.5e-6, 0.7e-6, 1e-7),
        ("neutron", "m2", 373.3e-6, 0.3e-6, 1e-7),
        ("neutron", "s1", 30.1e-6, 0.9e-6, 1e-7),
        ("neutron", "s2", 5.58e-6, 0.34e-6, 1e-8),
    ]:
        j = found[fit]["names"].index(name)
        assert (found[fit]["values"][j], found[fit]["errors"][j]) == pytest.approx(
            (value, error), abs=0.51 * digit
        )
    assert found["neutron"]["chi_square"] / found["neutron"]["dof"] == pytest.approx(0.975, abs=5e-4)
