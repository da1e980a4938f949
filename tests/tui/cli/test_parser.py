"""What holds for every subcommand and verb."""

import re
import subprocess
import sys

import pytest

from autosci.tui.cli.flags.command import handler_of
from autosci.tui.cli.parser import build_parser


def parsed(line):
    return build_parser(line.split()).parse_args(line.split())


def test_each_has_a_handler_and_takes_json_and_its_help_fits_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for command in build_parser().walk():
        assert command.default_verb or callable(handler_of(command.get_default("declaration")))
        assert "--json" in [flag for action in command.arguments for flag in action.option_strings]
        described = re.sub(r"(?ms)^usage:.*?\n\n", "", command.format_help())
        assert max(map(len, described.splitlines())) <= 80, command.prog


@pytest.mark.parametrize(
    ("line", "verb"),
    [
        ("patches --json", "list"),
        ("--json engine", "status"),
        ("skills --json --user", "list"),
        ("lessons r1 --json", "list"),
        ("lessons --json pin r1 2", "pin"),
        ("research --json", "start"),
        ("research --json list", "list"),
        ("compare a-project --arm default --json", "start"),
    ],
)
def test_the_first_verb_may_be_left_out_and_json_may_stand_anywhere(line, verb):
    assert (parsed(line).verb, parsed(line).json) == (verb, True)


def test_a_folder_that_resembles_a_verb_is_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reviews").mkdir()

    assert (parsed("research reviews").verb, parsed("research reviews").path) == ("start", "reviews")


@pytest.mark.parametrize(
    ("line", "explanation"),
    [
        ("research lsit", "Did you mean 'list'"),
        ("skills rolback propose", "Did you mean 'rollback'"),
        ("run --experiment 3", "Did you mean --experiments?"),
        ("compare show c1 --runs 3", "See `autosci-tui compare show --help`"),
        ("status", "there is no 'status'. Did you mean 'runs'?"),
        ("xyzzy", "there is no 'xyzzy'.\n"),
        ("report", "`autosci-tui runs` lists"),
        ("research show", "required: STUDY"),
    ],
)
def test_a_wrong_call_says_what_was_meant_or_where_to_look(line, explanation, capsys):
    with pytest.raises(SystemExit, match="2"):
        parsed(line)

    assert explanation in capsys.readouterr().err


@pytest.mark.parametrize("words", [["--help"], ["research", "--help"], ["completion", "bash"]])
def test_help_and_the_completion_script_load_nothing_of_the_engine(words):
    command = [sys.executable, "-P", "-X", "importtime", "-m", "autosci.tui.cli", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "argparse" in imports and not re.search(r"autosci\.engine|pydantic|textual|rich", imports)


def test_a_run_may_have_a_name_that_resembles_a_verb():
    given = build_parser().parse_args(["lessons", "project", "--json"])

    assert (given.verb, given.run) == ("list", "project")
