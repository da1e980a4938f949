import csv
import io
import subprocess
import sys

import pytest

from support.engine import cli, cli_json, running_engine
from support.exports import HOSTILE, eventful_run


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with running_engine(tmp_path_factory.mktemp("home")) as client:
        yield client


@pytest.fixture(autouse=True)
def _night(engine, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("AUTOSCI_HOME", str(engine.home.root))
    monkeypatch.chdir(tmp_path)
    if not engine.runs():
        eventful_run(engine, tmp_path_factory.mktemp("night"), name="night")


def test_report_prints_markdown_and_writes_html(tmp_path):
    assert cli("report", "night", env={"PYTHONIOENCODING": "ascii"}).stdout.count("is not é") == 1
    document = cli_json("report", "night", "--html")
    assert (document["format"], document["path"]) == ("html", None)
    assert cli("report", "night", "--out", "Night.HTML").stdout == f"Wrote {tmp_path}/Night.HTML.\n"
    assert (tmp_path / "Night.HTML").read_text().startswith("<!DOCTYPE html>")


@pytest.mark.parametrize("command", [["report"], ["export"], ["export", "--csv"]])
def test_a_file_is_replaced_only_by_force(tmp_path, command):
    (tmp_path / "mine").write_text("mine")
    assert "--force" in cli_json(*command, "night", "--out", "mine", status=2)["error"]
    assert (tmp_path / "mine").read_text() == "mine"
    assert cli_json(*command, "night", "--out", "mine", "--force")["path"] == str(tmp_path / "mine")
    assert (tmp_path / "mine").read_bytes() != b"mine"
    assert [file.name for file in tmp_path.iterdir()] == ["mine"]


def test_export_and_import(tmp_path):
    assert cli_json("export", "night")["size"] == (tmp_path / "night.autosci").stat().st_size
    copy = cli_json("import", "night.autosci", "--name", "copy")
    assert (copy["name"], copy["imported"], len(copy["nodes"])) == ("copy", True, 6)
    assert "can only be browsed" in cli("show", "copy").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "absent"], "does not exist"),
        (["import", "."], "is not an ordinary file"),
        (["import", __file__], "is not a run that"),
        (["export", "night", "--out", "-"], "can only go to a file"),
        (["export", "night", "--out", "absent/file"], "there is no folder"),
        (["report", "night", "--out", ".", "--force"], "is a folder"),
        (["sql", "SELECT colour FROM nodes"], "colour"),
    ],
)
def test_a_wrong_call_exits_with_2(arguments, message):
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_csv_has_a_row_for_each_node_and_a_bom_only_in_a_file(engine, tmp_path):
    printed = cli("export", "night", "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [(row["run"], row["id"], row["status"]) for row in rows] == [
        ("r1", str(node.id), node.status) for node in engine.show("night").nodes
    ]
    assert rows[1]["hypothesis"] == f"'=1+1 {HOSTILE}" and rows[1]["best"] == "true"
    assert float(rows[1]["metrics.val_loss"]) == engine.find("night").best_metric and rows[2]["metric"] == ""

    cli("export", "night", "--out", "named.csv")
    with (tmp_path / "redirected.csv").open("wb") as file:
        subprocess.run([sys.executable, "-m", "autosci.tui.cli", "export", "night", "--csv"], stdout=file, check=True)
    for name in ("named.csv", "redirected.csv"):
        assert (tmp_path / name).read_text(encoding="utf-8") == f"\ufeff{printed}"


def test_sql_prints_a_table_csv_json_or_its_views():
    query = "SELECT id, -id * 1.5 AS drop, '=' || chr(27) || '[2J' AS text, parent FROM nodes WHERE run = 'r1' LIMIT 2"
    query = query.replace("LIMIT", "ORDER BY id LIMIT")
    assert (
        cli("sql", query).stdout == "id  drop  text  parent\n 0     0  =       NULL\n 1  -1.5  =          0\n(2 rows)\n"
    )
    assert cli("sql", query, "--csv").stdout == "id,drop,text,parent\n0,0.0,'=,\n1,-1.5,'=,0\n"
    assert cli_json("sql", query)[1] == {"id": 1, "drop": -1.5, "text": "=\x1b[2J", "parent": 0}
    listing = cli("sql").stdout
    assert all(f"{view['name']}: one row" in listing for view in cli_json("sql")) and "timestamptz" in listing


def test_sql_reads_a_query_that_windows_saved():
    command = [sys.executable, "-m", "autosci.tui.cli", "sql", "-", "--csv"]
    done = subprocess.run(command, input="-- a\r\nSELECT 'é' AS a;\r\n".encode("utf-16"), capture_output=True)
    assert done.stdout == "a\r\né\r\n".encode()
