"""The UI on a real terminal: odd text, a terminal that vanishes, a crash, the bell, and plain terminals."""

import base64
import re
import shlex
import sys

import pytest

from support.cockpit import cockpit
from support.projects import with_lr
from support.runs import start_scripted, until_asked
from support.terminal import Terminal

MARKUP = "[/data/run] y[i] [bold]b[/] [@click=app.quit]c[/]"
ESCAPES = "\x1b]2;planted\x07\x1b]52;c;cGxhbnRlZA==\x07\x1b[31337m\x9b31337m\x07"
KEY = "sk-test-0123456789abcdefghijklmn"


@pytest.fixture
def gated(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.03), review=True)
    until_asked(client, run, 1)
    return run


@pytest.fixture
def odd_run(client, tmp_path):
    """Its name, node 2's hypothesis, diff and log, and the reason for node 1's veto hold odd text."""
    run = start_scripted(client, tmp_path, with_lr(0.5), review=True, experiments=2)
    until_asked(client, run, 1)
    client.pause(run)
    client.label(run, name=f"{run} {MARKUP}", tags=["[/t]"], comment=f"comment {MARKUP}{ESCAPES}")
    client.veto(run, 1, f"reason {MARKUP}{ESCAPES}")
    code = f"# code {MARKUP}{ESCAPES}\nprint({f'log {MARKUP} é漢{ESCAPES}'!r})\n"
    client.write(run, 0, {"train.py": with_lr(0.4, code)}, f"idea {MARKUP}{ESCAPES}")
    client.adjust(run, experiments=1)
    client.resume(run)
    return client.wait(run).id


def test_text_like_markup_is_shown_as_written_and_escapes_do_nothing(odd_run):
    with Terminal("attach", odd_run) as terminal:
        terminal.shows(f"{odd_run} {MARKUP}")
        for keys, text in (
            ("j", "reason [/data/run] y[i]"),
            ("jv", f"idea {MARKUP}"),
            ("\x03\r", f"# code {MARKUP}"),
            ("F", f"log {MARKUP}"),
            ("S", "The run is finished"),
            (f"/\x1b[200~found {MARKUP}\x1b[201~\r", f'"found {MARKUP}'),
            ("H", f"comment {MARKUP}"),
            ("X", f"Delete {odd_run} {MARKUP}?"),
        ):
            terminal.type(keys)
            terminal.shows(text)
        terminal.type("qq")
        assert terminal.exit_status() == 0
    assert not re.search(rb"\x1b\]2;planted|\x1b\]52|\x1b\[31337m|\xc2\x9b", terminal.output)
    assert terminal.bells == 0


async def test_text_like_markup_is_shown_as_written_in_forms_and_their_errors(client, odd_run):
    async with cockpit(client, odd_run) as user:
        await user.press("B", *"[/x]", "enter")
        await user.sees('"[/x]" is not a whole number')
        await user.press("escape", "H", "e")
        await user.sees(f"name › {odd_run} {MARKUP}", "tags › [/t]")


def test_when_the_terminal_vanishes_without_a_signal_the_ui_exits_and_the_run_goes_on(client, gated):
    with Terminal("attach", gated) as terminal:
        terminal.shows("approve?")
        terminal.vanish()
        terminal.exit_status()
    client.approve(gated, 1)
    assert client.wait(gated).best == 1


CRASHING = """\
import os, sys
from autosci.tui.cli.main import main
from autosci.tui.screens import base, help

def fail(*_):
    key = os.environ["OPENAI_API_KEY"]
    raise RuntimeError(f"refused {key}")

async def fail_later(_):
    fail()

%s
sys.exit(main())
"""


@pytest.mark.parametrize(
    "fault",
    ["base.BaseScreen.do_help = fail", "base.BaseScreen.do_help = fail_later", "help.HelpScreen._lines = fail"],
    ids=["in a key", "in a worker", "in drawing"],
)
def test_when_the_ui_crashes_no_key_is_printed_and_the_run_goes_on(client, gated, fault):
    with Terminal("attach", gated, env={"OPENAI_API_KEY": KEY}, program=["-c", CRASHING % fault]) as terminal:
        terminal.shows("approve?")
        terminal.type("?")
        assert terminal.exit_status() == 1
    after_the_ui = terminal.output.rpartition(b"\x1b[?1049l")[2]
    assert b"The UI crashed (RuntimeError). Your runs go on" in after_the_ui
    details = (client.home.root / "ui-crash.log").read_text()
    assert "in fail" in details and KEY not in details and KEY.encode() not in terminal.output
    assert client.find(gated).state == "running"


def test_the_bell_and_the_title_announce_a_question_a_win_and_the_end(client, tmp_path):
    endless = with_lr(0.5, "import time\ntime.sleep(1000)\n")
    run = start_scripted(client, tmp_path, with_lr(0.5), with_lr(0.03), endless, review=True)
    until_asked(client, run, 1)
    name = client.find(run).name
    with Terminal("attach", run) as terminal:

        def announces(bells, title):
            terminal.until(lambda: terminal.bells == bells and title in "".join(terminal.titles[-1:]), title)

        announces(0, f"waiting) {name} running")
        client.veto(run, 1)
        announces(1, f"waiting) {name} running")
        client.adjust(run, review=False)
        announces(2, f"{name}: confirmed win, val_loss 1 at node 2")
        client.stop(run)
        announces(3, f"{name} stopped")
        client.resume(run)
        announces(3, f"{name} running")
        terminal.type("q")
        assert terminal.exit_status() == 0
    assert b"\x1b[23;2t" in terminal.output  # gives the shell its own title back


def test_the_editor_gets_the_terminal_and_gives_it_back_and_copy_reaches_the_terminal(client, gated):
    script = "import sys; name = sys.argv[1]; open(name, 'a').write(input('an editor: '))"
    with Terminal("attach", gated, env={"VISUAL": shlex.join([sys.executable, "-c", script])}) as terminal:
        terminal.shows("approve?")
        terminal.type("e")
        terminal.shows("an editor: ")
        terminal.type("MINE = 1\r")
        terminal.shows("Your edit of node 1")
        terminal.type("Mine, é\r")
        terminal.shows("Node 1 edited")
        terminal.shows("1 Mine, é")
        terminal.type("y")
        terminal.until(lambda: b"\x1b]52;c;" + base64.b64encode("Mine, é".encode()) + b"\x07" in terminal.output)
    assert "MINE = 1" in client.files(gated, 1).files["train.py"]


def tour(run, **environment):
    """All that is written while a run, a node, a form, a menu, a message and the other screens are shown."""
    with Terminal("attach", run, env=environment) as terminal:
        terminal.shows("Experiments")
        for keys, text in (
            ("G\r", "# code"),
            ("F", "log [/data"),
            ("]", "val_loss"),
            ("B", "Budget and workers"),
            ("\x03:", "Commands"),
            ("\x03S", "The run is finished"),
            ("m", "utilisation"),
            ("Hs", "Sort by"),
            ("qn\x15/missing\r", "/missing"),
        ):
            terminal.type(keys)
            terminal.shows(text)
        return terminal.output


def colours_in(output):
    codes = {int(code) for style in re.findall(rb"\x1b\[([\d;]+)m", output) for code in style.split(b";")}
    return {code for code in codes if code >= 30} - {39, 49}


def test_in_ascii_with_16_colours_nothing_else_is_written(odd_run):
    output = tour(odd_run, TERM="xterm", AUTOSCI_ASCII="1")
    assert output.isascii()
    assert colours_in(output) and not colours_in(output) & {38, 48}


def test_with_no_color_no_colour_is_written(odd_run):
    assert not colours_in(tour(odd_run, NO_COLOR="1"))
