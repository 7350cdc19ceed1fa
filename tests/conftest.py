import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

os.environ["MPLBACKEND"] = "Agg"  # a desktop would open a window for each plot

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def missing():
    """Call it with the reason when something that a test needs is absent: it skips, or in CI fails."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def data(missing):
    folder = Path(os.environ.get("TIGHTFIT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        missing(f"no reference data in {folder}; set TIGHTFIT_DATA")
    return folder
