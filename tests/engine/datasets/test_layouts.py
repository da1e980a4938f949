"""Headers, footers and spellings of files from spreadsheets and instruments, and what a model may see of them."""

import json
import sys

import pytest

from autosci.engine.datasets.child import survey
from autosci.engine.datasets.for_models.summary import summary_of
from autosci.engine.datasets.request import Request
from support.datasets import found, put, report_of, shape

HEADER = ["id", "site", "weight", "height"]
ROWS = [[number, f"s{number}", number + 0.5, 150 + number] for number in range(1, 13)]
CLEAN = 12, [("id", "integer", 0), ("site", "text", 0), ("weight", "number", 0), ("height", "integer", 0)]


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ([["id", "site", "Body", ""], ["", "", "weight", "height"]], []),
        ([["id", "Body", "", ""], ["", "site", "weight", "height"]], []),
        ([*([f"setting {number}", "on"] for number in range(70)), [], HEADER], []),
        ([HEADER], [["Total", "", 84, 1878], ["Mean", "", 7, 156.5], ["SD", "", 3.6, 3.6], ["* provisional"]]),
        ([HEADER], [[], ["", "", 84, 1878]]),
        ([HEADER], [[], ["Generated", "2024-01-01"], ["Source", "the lab"]]),
        ([HEADER], [["\x1a"]]),
        ([HEADER, ["", "", "-", "-"]], []),
        ([HEADER, ["--", "----", "------", "------"]], [[], ["(12 rows affected)"]]),
    ],
)
def test_what_stands_around_a_table_is_no_part_of_it(above, below, tmp_path):
    assert shape(report_of(put(tmp_path / "t.csv", [*above, *ROWS, *below])).tables[0]) == CLEAN


def test_repeated_names_get_those_of_their_groups(tmp_path):
    file = put(tmp_path / "t.csv", [["", "Pre", "", "Post", ""], ["id", *["mean", "sd"] * 2], *[[1, 2, 3, 4, 5]] * 4])
    assert [one.name for one in report_of(file).tables[0].columns] == [
        "id",
        "Pre mean",
        "Pre sd",
        "Post mean",
        "Post sd",
    ]


def test_rows_that_only_resemble_a_footer_stay(tmp_path):
    put(tmp_path / "a.csv", [["pooling", "score"], ["first", 1], ["last", 2], ["mean", 3], ["max", 4]])
    put(tmp_path / "b.csv", [HEADER, *ROWS, [], [13, "", "", ""]])
    assert [table.rows for table in report_of(tmp_path).tables] == [4, 13]


@pytest.mark.parametrize("above", [[], [["Trial"], []]])
def test_a_large_file_with_totals_is_read_the_quick_way(above, tmp_path, monkeypatch):
    monkeypatch.delattr("autosci.engine.datasets.formats.delimited._carefully")
    file = put(tmp_path / "t.csv", [*above, HEADER, *ROWS * 30, [], ["Total", "", 1, 2], ["Source: Köln"], []])
    assert shape(report_of(file, small=0).tables[0]) == (360, CLEAN[1])


def test_dates_truth_and_gaps_in_other_languages(tmp_path):
    days = ["5 de marzo de 2024", "5 de março de 2024", "5 maart 2024", "2024年3月5日", "2024. 3. 5."]
    rows = [[day, "oui" if number else "non", "ja", number or "n.d."] for number, day in enumerate(days)]
    day, truth, language, count = report_of(put(tmp_path / "t.csv", [list("abcd"), *rows])).tables[0].columns
    assert (day.minimum, day.maximum, day.unreadable) == ("2024-03-05", "2024-03-05", 0)
    assert (truth.type, language.type, count.type, count.missing) == ("boolean", "text", "integer", 1)


def test_a_first_row_that_may_be_data_reaches_no_model(tmp_path):
    put(tmp_path / "a.csv", [["Ann Lee", "measles"], ["Bo Chan", ""], ["Cy Moor", "mumps"]])
    put(tmp_path / "b.csv", [["Di Roe", "mumps"], ["Ed Fox", "mumps"], ["Fay Orr", "mumps"]])
    put(tmp_path / "c.csv", [["question", "answer"], ["Why?", "Because"]])
    put(tmp_path / "d.json", json.dumps({f"Patient {letter}": "mumps" for letter in "ABCDEFGHIJKL"}))
    report = report_of(tmp_path)
    assert [table.rows for table in report.tables] == [2, 3, 1, 12] and ("a.csv", "measles", 1) in found(
        report, "missing"
    )
    told = summary_of(report)
    assert "question" in told and "column_2 is missing" in told
    assert not any(value in told for value in ("Ann", "measles", "mumps", "Di Roe", "Patient"))
    assert "measles" in summary_of(report, show_rows=True)


async def test_a_file_that_kills_the_reading_process_is_skipped(tmp_path, monkeypatch):
    for name in "abc":
        put(tmp_path / f"data/{name}.csv", [HEADER, *ROWS])
    python = put(
        tmp_path / "python",
        f"#!{sys.executable}\n"
        "import os\n"
        "from autosci.engine.datasets import formats, worker\n"
        "sources = formats.sources\n"
        "formats.sources = lambda *given: os._exit(139) if given[2] == 'b.csv' else sources(*given)\n"
        "worker.main()\n",
    )
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    report = (await survey(Request(places={"": str(tmp_path / "data")}), tmp_path)).report
    assert [table.path for table in report.tables] == ["a.csv", "c.csv"]
    assert [(one.path, "crashed" in one.reason) for one in report.skipped] == [("b.csv", True)]


def test_a_lone_dash_below_the_header_is_a_row_of_units(tmp_path):
    [table] = report_of(put(tmp_path / "a.csv", "site,mass\n,-\nOslo,1.5\nLima,2.5\nBonn,4\n")).tables
    assert shape(table) == (3, [("site", "text", 0), ("mass", "number", 0)])
    assert "Row 2 holds units or a rule, and not data." in table.reading
