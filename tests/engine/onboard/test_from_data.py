"""The split and the score of a project from data."""

import csv
import random

import pytest
from scipy.stats import mannwhitneyu

from autosci.engine.api.commands.from_data import Task
from autosci.engine.errors import UsageError
from autosci.engine.onboard.from_data.looking import look
from autosci.engine.onboard.from_data.splitting import BadTask, split
from autosci.engine.onboard.from_data.tables import connect
from autosci.engine.onboard.from_data.template.score import area_under_roc, score

ROWS = [
    [f"p{n // 4}", f"2024-01-{n // 10 + 1:02}", f"{n / 8}", 'é, "so"', "ill" if n < 40 else "well"] for n in range(200)
]
HEADER = ["patient", "day", "dose", "note", "state"]


def write(file, rows, encoding="utf-8", **format):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="", encoding=encoding) as output:
        csv.writer(output, **format).writerows(rows)


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with connect() as connection:
        yield connection


@pytest.fixture
def parts(database, tmp_path):
    def parts(source="t.csv", seed=0, **task):
        task = Task(source=source, **{"target": "state", "metric": "accuracy", **task})
        made = split(database, tmp_path / "data", task, seed, tmp_path / "out")
        files = {path.stem: list(csv.DictReader(path.open(encoding="utf-8"))) for path in tmp_path.glob("out/*/*.csv")}
        test = {row["row_id"]: row for row in files.pop("test")}
        assert not any(made.target in row for row in test.values())
        for part in ("validation", "holdout"):
            files[part] = [{**test.pop(row["row_id"]), made.target: row["answer"]} for row in files[part]]
        assert not test
        return made, files

    write(tmp_path / "data/t.csv", [HEADER, *ROWS])
    return parts


def test_every_row_lands_in_one_part_unchanged_with_each_class_in_proportion_and_in_no_telling_order(parts):
    made, files = parts()
    assert (made.train, made.validation, made.holdout, made.classes) == (140, 30, 30, ["ill", "well"])
    assert sorted([row[name] for name in HEADER] for rows in files.values() for row in rows) == sorted(ROWS)
    assert [sum(row["state"] == "ill" for row in files[part]) for part in ("validation", "holdout")] == [6, 6]
    states = [row["state"] for row in files["validation"]]
    assert states != sorted(states)
    assert parts()[1] == files != parts(seed=1)[1]


@pytest.mark.parametrize(("column", "is_kept"), [("rowid", True), ("ROW_ID", False)])
def test_a_column_of_the_users_row_numbers_is_not_taken_for_ours(parts, tmp_path, column, is_kept):
    write(tmp_path / "data/t.csv", [[column, *HEADER], *([n % 50, *row] for n, row in enumerate(ROWS))])
    made, files = parts()
    assert sorted([row[name] for name in HEADER] for rows in files.values() for row in rows) == sorted(ROWS)
    assert set(files["train"][0]) == set(files["holdout"][0]) - {"row_id"}
    assert (column in made.features) == is_kept


def test_a_group_stays_on_one_side_even_if_its_column_is_dropped(parts):
    made, files = parts(group_by="patient", drop=["patient"])
    patients = [{int(float(row["dose"]) * 2) for row in rows} for rows in files.values()]
    assert sum(map(len, patients)) == 50 and "patient" not in made.features


def test_by_time_the_scored_rows_are_later(parts):
    days = {part: [row["day"] for row in rows] for part, rows in parts(time_by="day")[1].items()}
    assert max(days["train"]) < min(days["validation"]) and max(days["validation"]) < min(days["holdout"])


def test_identical_rows_stay_together_and_rows_without_a_target_are_counted(parts, tmp_path):
    write(tmp_path / "data/t.csv", [HEADER, *ROWS, *ROWS[:30], [*ROWS[0][:4], "NA"], [*ROWS[1][:4], ""]])
    made, files = parts()
    assert sum(len({row["dose"] for row in rows}) for rows in files.values()) == 200 and made.left_out == 2


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_split(parts, tmp_path):
    rows = [[*row[:2], row[2].replace(".", ","), *row[3:]] for row in ROWS]
    for encoding in ("utf-16", "cp1252", "utf-8-sig"):
        saved = [["Trial 7", "", "", "", ""], [], HEADER, *rows[:9], [""] * 5, *rows[9:], ["Total", "", "9", "", "x"]]
        write(tmp_path / "data/it's [1].csv", saved, encoding, delimiter=";")
        assert parts("it's [1].csv") == parts()


@pytest.mark.parametrize(
    ("task", "problem"),
    [
        ({"metric": "rmse"}, "200 values that cannot be read as a plain number"),
        ({"metric": "roc_auc", "target": "day"}, "number of classes is 20"),
        ({"time_by": "note"}, "note is no number or ISO date in 200 rows"),
        ({"group_by": "note"}, "too few values of note"),
        ({"drop": HEADER[:4]}, "no column is left"),
    ],
)
def test_a_task_that_the_data_do_not_allow_is_explained(parts, task, problem):
    with pytest.raises(BadTask, match=problem):
        parts(**task)


def test_a_folder_of_classes_is_copied_under_names_that_tell_nothing(parts, database, tmp_path):
    for n in range(60):
        write(tmp_path / f"data/pets/{'cat' if n % 2 else 'dog'}/{'cat' if n % 2 else 'dog'}{n}.txt", [[n]])
    made, files = parts("pets", target=None)
    for row in (row for rows in files.values() for row in rows):
        assert row["label"] not in row["file"]
        assert int((tmp_path / "out" / row["file"]).read_text()) % 2 == (row["label"] == "cat")
    assert made.train == 42
    assert look(database, tmp_path / "data", False).holding_answers("pets", None) == ["pets", "t.csv"]


def test_the_description_holds_no_value_unless_asked_and_all_that_may_hold_answers_is_withheld(
    parts, database, tmp_path
):
    write(tmp_path / "data/copy/again.tsv", [["STATE", "x"], ["ill", 1]], delimiter="\t")
    write(tmp_path / "data/wards.csv", [["patient", "ward"], ["p1", 1]])
    write(tmp_path / "data/broken.csv", [["a", "b"], [1, 2], [1, 2], [1, 2, 3]])
    (tmp_path / "data/all.zip").write_bytes(b"PK")
    found = look(database, tmp_path / "data", shows_rows=False)
    assert "dose: number, 200 distinct" in found.description and "day: date" in found.description
    assert "broken.csv cannot be read as a table: row 4 has 3 values, and the header 2" in found.description
    assert "ill" not in found.description and "ill" in look(database, tmp_path / "data", True).description
    assert sorted(found.holding_answers("t.csv", "state")) == ["all.zip", "broken.csv", "copy/again.tsv", "t.csv"]


def test_a_folder_with_nothing_to_learn_from_is_refused(database, tmp_path):
    write(tmp_path / "data/notes.txt", [["hello"]])
    with pytest.raises(UsageError, match="holds no table"):
        look(database, tmp_path / "data", False)


def test_the_scores():
    guesses = [
        (answer, {"row_id": "1", "prediction": said})
        for answer, said in zip("0001", ["0.0", "0", "1", "1"], strict=True)
    ]
    scores = [score(metric, ["0", "1"], guesses) for metric in ("accuracy", "balanced_accuracy", "macro_f1")]
    assert scores == pytest.approx([3 / 4, (2 / 3 + 1) / 2, (4 / 5 + 2 / 3) / 2])
    assert [score(metric, [], guesses) for metric in ("rmse", "mae", "r2")] == pytest.approx(
        [0.5, 0.25, 1 - 0.25 / 0.1875]
    )
    assert score("log_loss", ["a", "b"], [("a", {"p_a": "1", "p_b": "3"})]) == pytest.approx(1.386294)
    with pytest.raises(SystemExit, match="no finite number"):
        score("rmse", [], [("1", {"row_id": "1", "prediction": "nan"})])
    draw = random.Random(0)
    values, positives = [draw.randrange(5) for _ in range(50)], [n % 3 == 0 for n in range(50)]
    sides = [[value for value, own in zip(values, positives, strict=True) if own is side] for side in (True, False)]
    assert area_under_roc(values, positives) == pytest.approx(mannwhitneyu(*sides).statistic / (17 * 33))
