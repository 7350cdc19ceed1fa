"""The manual stays true: its examples run, and what it names exists."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


RUNNABLE = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in (
            "adapters",
            "calibration",
            "migrating",
            "fitting",
            "loops",
            "models",
            "ready-models",
            "solver",
        )
    ),
]


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_examples_of_a_page_run_in_order(page):
    blocks, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S), {}
    assert blocks
    for block in blocks:
        if "Client(address)" not in block:  # that one needs a cluster
            exec(block, names)


def test_the_tightfit_column_of_the_migration_page_runs():
    page, names = (ROOT / "docs/migrating.md").read_text("utf-8"), {"p0": (1, 1, 0)}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    cells = [code for row in re.findall(r"\| ([^|]*) \|\n", page) for code in re.findall("`(.*?)`", row)]
    assert len(cells) > 30
    for code in cells:
        exec(f"tf.fit(decay, t, y + 1, p0, {code})" if re.match(r"\w+=", code) else code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_map_names_tests_that_exist():
    named = re.findall(r"`([\w/]+\.py)`: `(test_\w+)`", (ROOT / "docs/equation-map.md").read_text("utf-8"))
    assert len(named) > 15
    for file, test in named:
        assert f"def {test}(" in (ROOT / "tests" / file).read_text("utf-8")


def test_each_planted_fault_still_has_its_place():
    script = runpy.run_path(str(ROOT / "scripts/plant_faults.py"))
    for fault in script["FAULTS"]:
        assert fault.right in (ROOT / script["CORE"] / fault.file).read_text("utf-8"), fault.name


def test_the_page_on_the_solver_shows_its_loop_and_places_each_call():
    page, core = (ROOT / "docs/solver.md").read_text("utf-8"), ROOT / "kernel/tightfit/core"
    imports, _, loop = (core / "gauss_newton.py").read_text("utf-8").partition("@resumable\n")
    assert loop.replace("@resumable\n", "") in page
    for module, names in re.findall(r"from \.(\w+) import ([a-z].*)", imports):
        for name in names.split(", "):
            assert re.search(rf"\| [^|]*`{name}`[^|]* \| `{module}", page), name
