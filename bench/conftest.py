"""`pytest bench` prints a table for each subject. A missed target is marked there, and fails nothing."""

import json
import math
from collections import defaultdict

import pytest

import timing

TABLES = defaultdict(dict)  # by title, then by row, then by column


def pytest_addoption(parser):
    parser.addoption("--figures", help="a JSON file to write the tables to")


@pytest.fixture
def race(benchmark):
    """`race(rounds, name=Contender, ...)` gives the median µs per fit of each."""

    def run(rounds, **contenders):
        times = timing.race(contenders, rounds, lambda one, count: benchmark.pedantic(one, rounds=count))
        benchmark.extra_info.update(times)
        return times

    return run


@pytest.fixture
def record():
    """`record(title, row, {column: figure})`. A figure may be (value, least, most); None is no limit."""

    def add(title, row, figures):
        TABLES[title].setdefault(row, {}).update(figures)

    return add


def _cell(figure):
    value, least, most = figure if isinstance(figure, tuple) else (figure, None, None)
    missed = (least is not None and value < least) or (most is not None and value > most)
    text = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return text + " (missed)" * bool(missed)


def _summarise(rows):
    """A column that is named "…, mean N" also gets its geometric mean, with N as its target."""
    for column in {column for row in rows.values() for column in row if ", mean " in column}:
        values = [row[column][0] for row in rows.values() if column in row]
        yield column, (math.prod(values) ** (1 / len(values)), float(column.rpartition(" ")[2]), None)


def pytest_terminal_summary(terminalreporter, config):
    for title, rows in TABLES.items():
        if means := dict(_summarise(rows)):
            rows["geometric mean"] = means
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        lines = [["", *(column.partition(", mean ")[0] for column in columns)]]
        lines += [[name, *(_cell(row[c]) if c in row else "" for c in columns)] for name, row in rows.items()]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        terminalreporter.section(title)
        for line in lines:
            terminalreporter.write_line(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |")
    if path := config.getoption("--figures"):
        with open(path, "w") as file:
            json.dump(TABLES, file, indent=1)
