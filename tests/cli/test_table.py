import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightfit.cli.table import read_table

CLEAN = "t,v\n0.5,-1.25\n1,2e-3\n1.5,30\n2,4.5\n"
COLUMNS = [[0.5, 1, 1.5, 2], [-1.25, 2e-3, 30, 4.5]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text, keys=(1, 2), skip_nan=False, **options):
    table = read_table(text.encode(), **options)
    return [table.column(key, skip_nan=skip_nan).tolist() for key in keys]


def each_line(template, text=CLEAN):
    return "".join(template.format(*line.split(",")) + "\n" for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": each_line("  {:8}{:>8} "),
    "tabs and spaces": "t v\n0.5\t-1.25\n1\t\t2e-3\n1.5  30\n2 \t4.5",
    "padded commas": each_line("{} ,\t{}"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": each_line('"{}","{}"').replace(".", ","),
    "quotes and spaces": each_line('"{}"  "{}"'),
    "pipes": each_line("| {} | {} |"),
    "trailing commas": each_line("{},{},,"),
    "one trailing comma": CLEAN.replace("30", "30,"),
    "empty last column": "# t,v,note\n" + each_line("{},{},", CLEAN[4:]),
    "empty first column": each_line(",{},{}"),
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n  \n"),
    "titles": '2024-01-05 run 7\n"Sample 5\nGain,20\n\n' + CLEAN,
    "units": CLEAN.replace("v\n", "v\ns,mV\n"),
    "units in names": CLEAN.replace("t,v", "T (s),V [mV]").replace(",", " "),
    "rule": CLEAN.replace("v\n", "v\n---,---\n"),
    "comments": "# " + CLEAN.replace("30\n", "30 # odd, 3\n% 7,8\n// note\n"),
    "footer": CLEAN + "End of data\n",
    "notes": CLEAN.replace("v\n", "v,note\n").replace("30", '30,"door, 2 open"'),
    "wrapped cells": CLEAN.replace("t,v", '"t\n(s)",v,note').replace("30", '30,"door\nopen"'),
    "no units": CLEAN.replace("v\n", "v\n-,-\n"),
    "ditto marks": each_line('{},{},"'),
    "typeset": CLEAN.replace("-", "−").replace("e", "D"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_saved_reads_as_the_clean_one(form):
    assert read(SAVED[form]) == read(SAVED[form], ("t", "v")) == COLUMNS


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize("header", [[], ["t,v"]])
@pytest.mark.parametrize("row", [0, 2, 4])
@pytest.mark.parametrize(
    "damaged", ["1,2x", "x1,2", "1x,2y", "1", "1,", "1,2,3", "nan,nan", "#N/A,2", "1,inf", "1_0,2", "1:2"]
)
def test_a_damaged_row_is_named_wherever_it_is(delimiter, header, row, damaged):
    lines = CLEAN.splitlines()[1:]
    lines.insert(row, damaged)
    with pytest.raises(ValueError, match=rf"^line {len(header) + row + 1}\b.*--"):
        read("\n".join(header + lines).replace(",", delimiter))


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("1\t1,234\n2\t2,500", "line 1, .*--decimal", {"decimal": ","}, [[1, 2], [1.234, 2.5]]),
        ("1\t1,234\n2\t2,500", "line 1, .*--decimal", {"decimal": "."}, [[1, 2], [1234, 2500]]),
        ("1;999\n2;2.500", "line 2, .*--decimal", {"decimal": ","}, [[1, 2], [999, 2500]]),
        ("0,5;9\n1,5;2.500", "line 2, .*--decimal", {"decimal": ","}, [[0.5, 1.5], [9, 2500]]),
        ("1\t1 234,5\n2\t2 000,5", "line 1, .*--decimal", {"decimal": ","}, [[1, 2], [1234.5, 2000.5]]),
        ("4\n" + CLEAN[4:], "line 1 .*--skip-rows 1", {"skip_rows": 1}, COLUMNS),
        ("7,8\n" + CLEAN, "2 tables.*--table", {"table": "2"}, COLUMNS),
        (CLEAN + "Total,34\n\n", "line 6 .*--skip-footer 2", {"skip_footer": 2}, COLUMNS),
        (CLEAN + "lost,lost\n", "line 6, .*--skip-footer 1", {"skip_footer": 1}, COLUMNS),
        (CLEAN.replace(",", ":"), "--delimiter", {"delimiter": ":"}, COLUMNS),
        ("x,y\n0,5,1,25\n1,5,2,75", "line 2 .*--skip-rows 1", {"skip_rows": 1}, [[0, 1], [5, 5]]),
        (
            "1,\n2,NA\n3,4\n4,5",
            "line 1, .*--skip-nan",
            {"skip_nan": True},
            [[1, 2, 3, 4], [np.nan] * 2 + [4, 5]],
        ),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(text, message, options, expected):
    with pytest.raises(ValueError, match=message):
        read(text)
    np.testing.assert_array_equal(read(text, **options), expected)


def test_other_columns_may_hold_anything():
    text = "when,t,note,v\n2024-01-05 10:00,1,run 1 of 3,2\n2024-01-05 10:01,3,,4\nlater,5,n/a,6"
    assert read(text, ("t", "4")) == [[1, 3, 5], [2, 4, 6]]
    with pytest.raises(ValueError, match=r"line 2, column 1: '2024-01-05 10:00' is not"):
        read(text)


def test_an_empty_cell_between_tabs_keeps_its_place():
    np.testing.assert_array_equal(read("1\t\t3\n4\t5\t\n", [2, 3], True), [[np.nan, 5], [3, np.nan]])


def test_evident_thousands():
    assert read('1,"1,234.5"\n2,7') == read("1;1.234,5\n2;7") == [[1, 2], [1234.5, 7]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("2024-01-05,lost,lost\n2024-01-06,1,2\n2024-01-07,3,4", 1),
        ("2024-01-06,1,2\n2024-01-07,3,4\n2024-01-", 3),
        ("a,1,2\nb,3,4\nTotal,4,6", 3),
        ("n,t,v\nERR,ERR,ERR\n1,1,2\n2,3,4", 2),
        ('"a\nb",1,2\nc,3,?\nd,5,6', 3),
    ],
)
def test_a_doubtful_row_is_named_beside_columns_of_text(text, line):
    with pytest.raises(ValueError, match=rf"^line {line}\b"):
        read(text, (2, 3))


def test_a_single_column():
    assert read("counts\n1\n2.5\n3", ["counts"]) == [[1, 2.5, 3]]
    assert read("1,5\n2,5", [1], decimal=",") == [[1.5, 2.5]]


@pytest.mark.parametrize(
    ("key", "message"),
    [(0, "no column 0"), (4, "3 columns"), ("w", "'t', 'v', 'v'"), ("v", "columns 2 and 3")],
)
def test_a_wrong_column_is_explained(key, message):
    with pytest.raises(ValueError, match=message):
        read("t,v,v\n1,2,3", [key])


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_an_encoding_is_never_guessed(encoding, line):
    data = ("Run\nµs\n" + CLEAN).encode(encoding)
    with pytest.raises(ValueError, match=f"line {line} .*--encoding"):
        read_table(data)
    assert read_table(data, encoding=encoding).column("v").tolist() == COLUMNS[1]


@pytest.mark.parametrize("option", [{"delimiter": "ab"}, {"table": "2"}, {"encoding": "?"}])
def test_a_wrong_option_is_named(option):
    with pytest.raises(ValueError, match="--" + next(iter(option)).replace("_", "-")):
        read(CLEAN, **option)


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    st.sampled_from([",.", " .", "\t.", ";.", ";,", "\t,", " ,"]),
)
def test_numbers_come_back_exactly(rows, marks):
    text = "\n".join(marks[0].join(f"{value:.17e}".replace(".", marks[1]) for value in row) for row in rows)
    assert list(zip(*read(text), strict=True)) == rows


@given(st.text('12.,; \t\n"#-ex'))
def test_any_text_gives_finite_numbers_or_names_an_option(text):
    try:
        assert np.isfinite(read(text)).all()
    except ValueError as error:
        assert "--" in str(error)


@pytest.mark.parametrize(
    ("name", "keys", "options"),
    [
        ("eis_chi660e.txt", ["freq", "Z'", 'Z"/ohm'], {"skiprows": 18, "delimiter": ","}),
        ("neutron_vesuvio.txt", "XYE", {}),
        ("scope_rigol_step.csv", ["X", "CH1", "CH2"], {"skiprows": 2, "delimiter": ","}),
        ("spectrometer_oceanoptics.scope", [1, 2], {"skiprows": 14, "comments": ">"}),
        ("tcspc_atto550_decay.txt", ["Chan", "Data"], {"skiprows": 10}),
        ("tcspc_atto550_irf.txt", ["Chan", "Data"], {"skiprows": 10}),
        ("vna_npl_transmission.txt", ["GHz", "Re.", "Im."], {"comments": "%"}),
    ],
)
def test_instrument_files(data, name, keys, options):
    path = data / "real" / name
    table = read_table(path.read_bytes())
    expected = np.loadtxt(path, usecols=range(len(keys)), unpack=True, **options)
    np.testing.assert_array_equal([table.column(key) for key in keys], expected)


def test_nist_files(data):
    paths = sorted(data.glob("nist_*/*.dat"))
    assert len(paths) == 38
    for path in paths:
        table = read_table(path.read_bytes())
        columns = [table.column(key) for key in ["y", *range(2, table.width + 1)]]
        np.testing.assert_array_equal(columns, np.loadtxt(path, skiprows=60, unpack=True), path.name)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
def test_odd_rows_in_a_long_file_keep_their_places(delimiter):
    rows = [f"{i},{i / 4},ok" for i in range(3000)]
    rows[7], rows[1500], rows[2999] = '"7","1.75",ok', "1500,375", "2999,749.75,ok,late"
    table = read_table(
        "\n".join(["t,v,note", *rows[:9], "# pause", *rows[9:]]).replace(",", delimiter).encode()
    )
    np.testing.assert_array_equal([table.column("t"), 4 * table.column("v")], [range(3000)] * 2)
    assert table.lines.tolist() == [*range(2, 11), *range(12, 3003)]


ROWS = ["".join(f"{t} {scan * t + 0.5}\n" for t in range(5)) for scan in (1, 2, 3)]
SCANS = {
    "spec": "#F run.spec\n#C a user\n"
    + "".join(
        f"\n#S {k} ascan th 0 4\n#P0 22\n#N 2\n#L t  v\n{rows}#C done\n" for k, rows in enumerate(ROWS)
    ),
    "headers": "".join(f"t v\n{rows}" for rows in ROWS),
    "titles": "".join(f"2024-01-0{k} run\nt,v\n{rows.replace(' ', ',')}\n" for k, rows in enumerate(ROWS)),
    "comments": "".join(f"# scan {k}\n{rows}" for k, rows in enumerate(ROWS)),
    "empty lines": "\n".join(ROWS),
    "other widths": "a b c\n" + ROWS[0].replace("\n", " 7\n") + f"t v\n{ROWS[1]}u w\n{ROWS[2]}",
}


@pytest.mark.parametrize("form", SCANS)
def test_tables_are_listed_and_never_merged(form):
    for table in None, "4", "0":
        with pytest.raises(ValueError, match=r"3 tables: 1 on lines 1-.*, 3 on lines .*--table N"):
            read(SCANS[form], table=table)
    for scan in 1, 2, 3:
        assert read(SCANS[form], table=str(scan)) == [[*range(5)], [scan * t + 0.5 for t in range(5)]]


def test_each_table_has_its_own_names_and_comments_alone_can_be_joined():
    assert read(SCANS["other widths"], ["w"], table="3") == [[0.5, 3.5, 6.5, 9.5, 12.5]]
    assert read(SCANS["spec"], ["t"], table="all") == [[*range(5)] * 3]
    assert read("t v\n0 1\n1 2\n2 3\n3 4\n\n# door open\n4 5\n", ["t"]) == [[*range(5)]]


@pytest.mark.parametrize(
    ("above", "headers"),
    [
        ("#P0 22 11", []),
        (
            "#O0 mono slit\n#P0 22 11\n#L Theta  Epoch  Two Theta\n#C beam lost",
            [["Theta", "Epoch", "Two Theta"]],
        ),
        ("# by J. Smith\n# the sample was cold by then", []),
        ("# Operator: J. Smith", []),
        ("Gain = high", []),
        ("# a cold sample\nt u v", [["t", "u", "v"]]),
        ("# Columns: t, u, v\n# s, mV, mV", [["t", "u", "v"], ["s", "mV", "mV"]]),
    ],
)
def test_names_come_only_from_a_header(above, headers):
    assert read_table(f"{above}\n1 2 3\n4 5 6".encode()).headers == headers


def test_a_name_is_found_without_its_unit():
    text = "freq/Hz\tRe(Z)/Ohm\t-Im(Z)/Ohm\tRe(Y)/Ohm-1\n1\t2\t3\t4"
    assert read(text, ["Re(Z)", "-im(z)", "FREQ", "Re(Y)"]) == [[2], [3], [1], [4]]


@pytest.mark.parametrize("junk", [b"\xb5s \xff", b"\0\0\1", b'"open', b"1,2\n3,4\nt,v", b"a,b"])
def test_skipped_lines_cannot_stop_the_read(junk):
    count = junk.count(b"\n") + 1
    table = read_table(junk + b"\n" + CLEAN[4:].encode() + junk, skip_rows=count, skip_footer=count)
    assert [table.column(key).tolist() for key in (1, 2)] == COLUMNS


def test_tables_whose_first_column_is_text():
    assert read("run,t,v\na,1,2\nb,3,4\nrun,t,v\nc,5,6\nd,7,8", "tv", table="2") == [[5, 7], [6, 8]]


def test_a_damaged_last_row_stays_with_its_table():
    with pytest.raises(ValueError, match="line 6, column 2"):
        read(f"{ROWS[0]}5 lost\n\n{ROWS[1]}", table="1")
