"""What a report finds, what it leaves alone, and what it lets out."""

import csv
import random

import pytest
from PIL import Image
from rich.console import Console

from autosci.engine.datasets.for_models.summary import summary_of
from autosci.tui.cli.data_report import rendered
from support.datasets import found, put, report_of, shape

HOSTILE = [
    '"); DROP TABLE t0; --',
    "[bold red]x[/]",
    "\x1b]0;title\x07a\x1b[2J",
    "=cmd|' /C calc'!A0",
    "```",
    "c0",
    "v0",
]


def patients(draw, numbers):
    rows = []
    for number in numbers:
        is_ill, dose = number % 10 == 0, round(draw.gauss(50, 5), 3)
        rows.append([f"p{number}", number % 7 + 1, dose, round(is_ill + draw.gauss(0, 1), 2), ["well", "ill"][is_ill]])
    return rows


@pytest.mark.parametrize("small", [0, 1 << 20])
def test_each_planted_fault_is_found_and_sound_data_raise_no_alarm(small, tmp_path):
    draw, header = random.Random(0), ["patient", "ward_id", "dose", "marker", "label"]
    train, test = patients(draw, range(300)), patients(draw, range(300, 400))
    train.sort(key=lambda row: row[-1])
    put(tmp_path / "train.csv", [header, *train])
    put(tmp_path / "test.csv", [header[:-1], *(row[:-1] for row in test)])
    put(tmp_path / "wards.csv", [["id", "plan"], *([n, f"plans/floor{n}.pdf"] for n in range(1, 8))])
    for number in range(1, 8):
        put(tmp_path / f"plans/floor{number}.pdf", "%PDF")
    sound = report_of(tmp_path, small)
    assert [finding.kind for finding in sound.findings] == ["imbalance"]
    assert {(link.table, link.column, link.to, link.to_column) for link in sound.links} == {
        ("train.csv", "ward_id", "wards.csv", "id"),
        ("test.csv", "ward_id", "wards.csv", "id"),
        ("wards.csv", "plan", "plans", None),
    }

    train[5][2], train[6][1], train[7][3] = 5000, 99, ""
    leaky = [[*row, "yes" if row[-1] == "ill" else "no", draw.random() + 2 * (row[-1] == "ill")] for row in train]
    put(tmp_path / "train.csv", [[*header, "treated", "bill"], *leaky, *leaky[:4]])
    put(tmp_path / "test.csv", [header[:-1], *(row[:-1] for row in [*test, *train[20:23]])])
    (tmp_path / "plans/floor3.pdf").unlink()
    report = report_of(tmp_path, small)
    assert found(report, "leak") == [("train.csv", "treated", None), ("train.csv", "bill", None)]
    assert found(report, "overlap") == [("test.csv", None, 3)]
    assert found(report, "duplicates") == [("train.csv", None, 4)]
    assert ("train.csv", "dose", 1) in found(report, "outliers")
    assert found(report, "missing") == [("train.csv", "marker", 1)]
    assert found(report, "orphans") == [("train.csv", "ward_id", 1)]
    assert found(report, "absent files") == [("wards.csv", "plan", 1)]

    private, open_ = (summary_of(report_of(tmp_path, request={"show_rows": s}), show_rows=s) for s in (False, True))
    assert "label leak" in private and "dose: number" in private
    for value in ("5000", "ill ", "well", "3.pdf", str(train[0][2])):
        assert value not in private.replace("bill ", "") and value in open_
    assert all(len(summary_of(report, limit=limit)) <= limit for limit in (100, 300, 700, 1500))


def test_a_number_that_follows_from_the_target_and_splits_within_one_table(tmp_path):
    draw = random.Random(1)
    rows = [[draw.random(), price := draw.lognormvariate(0, 1), price * 0.19, "train"] for _ in range(60)]
    rows += [[*row[:3], "test"] for row in rows[:2]]
    report = report_of(put(tmp_path / "t.csv", [["area", "price", "tax", "part"], *rows]), target="PRICE")
    assert found(report, "leak") == [("t.csv", "tax", None)] and found(report, "overlap") == [("t.csv", None, 2)]


def test_a_folder_of_images_has_classes_duplicates_and_splits(tmp_path):
    shades = {"train/cat": range(10), "train/dog": [20, 20], "test/cat": [3, 30], "test/dog": [31]}
    for folder, values in shades.items():
        (tmp_path / folder).mkdir(parents=True)
        for number, shade in enumerate(values):
            Image.new("L", (4, 3), shade).save(tmp_path / folder / f"{number}.png")
    report = report_of(tmp_path)
    assert [(table.path, table.rows, table.target) for table in report.tables] == [
        ("test", 3, "label"),
        ("train", 12, "label"),
    ]
    assert (found(report, "overlap"), found(report, "duplicates")) == ([("test", None, 1)], [("train", None, 1)])
    assert found(report, "imbalance") == [("train", "label", 2)]


@pytest.mark.parametrize("small", [0, 1 << 20])
def test_hostile_names_and_cells_stay_text_in_the_query_the_terminal_and_the_cleaned_copy(small, tmp_path):
    name = "it's *[1]\x1b[31m.csv"
    rows = [["=1+1", "[/]", "\x1b[2Jx", "@SUM(A1)", "-1,5", "25.12.2024", "NA"]] * 2 + [[*"abcd", "2,5", "", "3"]]
    text = "".join(";".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in [HOSTILE, *rows])
    original = put(tmp_path / "data" / name, text)
    put(tmp_path / "data/it's other1\x1b[31m.csv", "z\n1")
    report = report_of(original, small, {"clean": str(tmp_path / "clean"), "drop_duplicates": True})
    assert shape(report.tables[0])[0] == 3 and [column.name for column in report.tables[0].columns] == HOSTILE
    console = Console(width=200, color_system=None)
    with console.capture() as page:
        console.print(rendered(report, 200))
    assert "[bold red]x[/]" in page.get() and "\x1b" not in page.get() + summary_of(report, show_rows=True)
    [copy] = (tmp_path / "clean").iterdir()
    header, *cleaned = csv.reader(copy.open(encoding="utf-8", newline=""))
    assert header[3].startswith("'=") and original.read_text() == text
    assert cleaned == [["'=1+1", "[/]", "x", "'@SUM(A1)", "-1.5", "2024-12-25", ""], [*"abcd", "2.5", "", "3"]]
