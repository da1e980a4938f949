"""Every command of the manual parses, and every TOML example loads."""

import re
from itertools import takewhile

import pytest

from autosci import themes
from autosci.engine.api.client.samples import _describe
from autosci.engine.compare.request import read_request
from autosci.engine.operator_graphs.template import parse_template
from autosci.engine.project.defaults import read_defaults
from autosci.engine.project.settings_file import overlay, read_table, settings_from
from autosci.engine.research.programme_file import read_programme
from autosci.engine.skills.checking import check_skill
from autosci.tui.cli.parser import build_parser
from autosci.tui.look.preferences import load_preferences
from support.manual import PAGES, ROOT, blocks, prose_of

LEAST_PROJECT = {"run": "python train.py", "edit": ["train.py"], "metric": {"name": "loss", "direction": "minimize"}}


@pytest.fixture(scope="module")
def parser():
    return build_parser()


def test_every_command_parses(parser, capsys):
    refused, parsed = [], 0
    for block in blocks("sh"):
        for program, *words in block.commands:
            if program == "autosci-tui":
                parsed += 1
                try:
                    parser.parse_args(list(takewhile(lambda word: word not in ("|", ">", ">>"), words)))
                except SystemExit as ending:
                    refused += [f"{block}: {capsys.readouterr().err}"] if ending.code else []

    assert parsed
    assert refused == []


def test_no_command_hides_in_a_block_of_another_language():
    assert [str(block) for block in blocks("", "bash", "console") if re.match(r"autosci-tui ", block.text)] == []


def unknown_words(parser, command):
    """It may hold placeholders, like RUN, so it is not parsed."""
    subcommand, *words = command.split()
    if subcommand.isalpha() and subcommand not in parser.below:
        return [subcommand]
    verbs = parser.below.get(subcommand, parser).walk()
    flags = {flag for verb in verbs for argument in verb.arguments for flag in argument.option_strings}
    return [flag for flag in re.findall(r"--[a-z-]+", " ".join(words)) if flag not in flags]


def test_a_command_within_a_sentence_has_a_real_subcommand_and_real_flags(parser):
    unknown = [
        f"{page.relative_to(ROOT)}: {word}"
        for page in PAGES
        for command in re.findall(r"`autosci-tui ([^`]+)`", prose_of(page))
        for word in unknown_words(parser, command)
    ]

    assert unknown == []


def load_project(file):
    """An example may show only the keys that it is about."""
    table = read_table(file)
    settings_from(table if "kernel" in table else overlay(LEAST_PROJECT, table), file.name, {})


def load_preferences_file(_):
    assert load_preferences().problem is None


def load_sample(file):
    assert _describe(file.parent).needs == ("g++",)


LOADERS = {
    "autosci.toml": load_project,
    "defaults.toml": lambda file: read_defaults(file.parent),
    "plan.toml": lambda file: read_request([], {}, file, file.parent),
    "programme.toml": read_programme,
    "template.toml": lambda file: parse_template("mine", file.read_text()),
    "propose.md": lambda file: check_skill("propose", file.read_text()),
    "tune.md": lambda file: check_skill("tune", f"+++\nversion = 1\n{file.read_text()}+++\nTune.\n"),
    "ui.toml": load_preferences_file,
    "theme.toml": lambda file: themes.load_theme("theme", file.parent),
    "sample.toml": load_sample,
}


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_a_toml_example_loads_as_the_file_that_it_is(block, tmp_path):
    file = tmp_path / "config" / "autosci-tui" / (block.file or "autosci.toml")
    file.parent.mkdir(parents=True)
    file.write_text(block.text)

    LOADERS[file.name](file)
