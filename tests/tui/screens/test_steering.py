"""Each steering action through its key, against a real engine."""

import shlex
import sys

import pytest

from support.cockpit import SMALL, cockpit
from support.git import commit_all
from support.projects import TRAIN, make_project, with_lr
from support.runs import brief_of, outcomes, start_scripted, until_asked
from support.stored_runs import BEST, NIGHT, SUSPECT, UNDECIDED

ENDLESS = with_lr(0.05, "import time\ntime.sleep(1000)\n")


@pytest.fixture
def gated(client, tmp_path):
    """A run whose first proposal awaits approval."""
    run = start_scripted(client, tmp_path, with_lr(0.2), with_lr(0.3), with_lr(0.4), review=True)
    until_asked(client, run, 1)
    return run


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Makes $EDITOR replace one text with another."""
    script = tmp_path / "editor.py"
    script.write_text(
        "import pathlib, sys\nold, new, name = sys.argv[1:]\nfile = pathlib.Path(name)\n"
        "file.write_text(file.read_text().replace(old, new))\n"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    return lambda old, new: monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(script), old, new]))


def node(client, run, number):
    return client.node(run, number).node


async def test_pause_lets_work_go_on_pause_now_stops_it_and_stop_asks_first(client, tmp_path):
    run = start_scripted(client, tmp_path, ENDLESS)
    async with cockpit(client, run) as user:
        await user.sees("running node 1")
        await user.press("p")
        await user.sees("‖ paused", "p resume")
        assert outcomes(client, run, 1) == [None]

        await user.press("P")
        await user.until(lambda: outcomes(client, run, 1) == ["cancelled"])
        await user.press("p")
        await user.sees("▶ running")
        await user.until(lambda: outcomes(client, run, 1) == ["cancelled", None])

        await user.press("S", "escape", "S", "j", "enter")
        assert user.scope == "run" and client.find(run).state == "running"
        await user.press("S", "enter")
        await user.sees("■ stopped")


async def test_a_vetos_reason_and_a_note_reach_the_proposer(client, gated):
    async with cockpit(client, gated) as user:
        await user.press("t", *"stop doing Such things", "enter")  # each of these letters is also a command
        await user.is_told("Noted")
        await user.press("v", *"too largx", "backspace", "e", "enter")
        await user.sees("─⊘ 1", "─○ 2")
        await user.until(lambda: user.node == 2)
    assert node(client, gated, 1).reason == "too large"
    assert "too large" in brief_of(client, gated, 2) and "stop doing Such things" in brief_of(client, gated, 2)
    assert client.find(gated).state == "running"


async def test_a_veto_stays_with_its_node_while_the_cursor_follows_the_run(client, gated):
    async with cockpit(client, gated) as user:
        await user.press("v")
        await user.sees("Veto node 1")
        client.approve(gated, 1)
        await user.sees("─○ 2")
        await user.submit()
        await user.is_told("Node 1 vetoed")
    assert node(client, gated, 2).status == "proposed"


async def test_approve_and_then_pin(client, gated):
    async with cockpit(client, gated) as user:
        await user.sees("approve?", "a approve")
        await user.press("a")
        await user.sees("─● 1", "─○ 2")
        await user.go_to(1)
        await user.press("*")
        await user.sees("[pinned]")
        await user.press("*")
        await user.no_longer_sees("[pinned]")
        await user.press("*")
        await user.sees("[pinned]")
        client.veto(gated, 2)
        await user.sees("─○ 3")
    assert node(client, gated, 3).parent == 1


async def test_edit_changes_a_proposal_before_it_runs(client, gated, editor):
    async with cockpit(client, gated) as user:
        editor("absent", "")
        await user.press("e")
        await user.is_told("Nothing was changed")

        editor("LR = 0.2", "LR = 0.25")
        await user.press("e")
        await user.sees("Your edit of node 1")
        await user.press("escape")
        await user.is_told("Your unsent edit is kept")

        editor("absent", "")
        await user.press("e")
        await user.sees("Your edit of node 1")
        await user.submit("A little larger")
        await user.is_told("Node 1 edited")
        await user.sees("─○ 1 A little larger")
    assert client.files(gated, 1).files == {"train.py": with_lr(0.25)}


async def test_the_inbox_shows_the_diff_of_the_latest_edit(client, gated):
    async with cockpit(client, gated) as user:
        await user.press("i", *"j" * sum(item.run < gated for item in client.inbox()))  # past other tests' items
        for rate in (0.21, 0.22):  # the second leaves the item as it is
            client.rewrite(gated, 1, {"train.py": with_lr(rate)})
            await user.sees(f"+ LR = {rate}")
        await user.press("a")
        await user.is_told("Node 1 approved")


async def test_write_adds_a_node_by_hand(client, gated, editor):
    editor("LR = 0.1", "LR = 0.5")
    async with cockpit(client, gated) as user:
        await user.press("g", "+")
        await user.sees("Your child of node 0")
        await user.submit()
        await user.sees("A node needs a hypothesis")
        await user.submit("Mine")
        await user.sees(" 2 Mine")
    assert client.files(gated, 2).files == {"train.py": with_lr(0.5)}


async def test_budget_and_workers_and_a_refusal_that_keeps_what_was_typed(client, gated):
    async with cockpit(client, gated, SMALL) as user:
        await user.press("B", "9", "tab", *"soon", "shift+tab", "shift+tab", "2", "enter")
        await user.sees("is not a duration", "experiments › 9", "workers › 2")
        await user.press("down", "down", *"2h", "enter")
        await user.sees("/9", "/2h", "2 workers")
    settings = client.find(gated).settings
    assert (settings.budget.experiments, settings.budget.time, settings.workers) == (9, 7200, 2)


async def test_the_three_gates(client, gated):
    async with cockpit(client, gated) as user:
        await user.press("A", "2", *"1h", "enter")
        await user.sees("veto window 1h", "runs in ")
        await user.press("A", "3")
        await user.sees("approve each", "approve?")
        await user.press("A", "1")
        await user.sees("✓ finished")
    assert client.find(gated).settings.gate == "automatic"


async def test_prune_veto_overrule_and_their_undoing(own_stored):
    async with cockpit(own_stored, NIGHT) as user:
        await user.press("x")
        await user.sees(f"{BEST} [pruned]", "─★ 1")
        await user.press("u")
        await user.sees(f"─★ {BEST}")
        await user.press("v", "enter")
        await user.sees(f"─⊘ {BEST}")
        await user.press("u")
        await user.sees(f"─★ {BEST}")

        await user.press("o", "enter", *"too good", "enter")
        await user.sees(f"─? {BEST}", "you: node 8 suspect: too good")
        await user.go_to(SUSPECT)
        await user.press("enter", "o", "enter", "enter")
        await user.sees("● trusted", "human: trusted by the user")
    assert [node(own_stored, NIGHT, number).status for number in (BEST, SUSPECT)] == ["suspect", "trusted"]


async def test_in_the_verdicts_pane_a_key_acts_on_the_highlighted_verdicts_node(stored):
    async with cockpit(stored, NIGHT) as user:
        await user.click("it only buys compute")
        await user.sees("⊘ vetoed")
        await user.press("j", "v")
        await user.sees("Veto node 10")


async def test_an_inbox_item_is_answered_with_one_of_its_choices(own_stored):
    async with cockpit(own_stored) as user:
        await user.click("inbox 3")
        await user.sees("The evaluation changed")
        await user.press("l")
        await user.sees(f"node {UNDECIDED}", "Overview")
        await user.press("escape", "escape", "enter", "j", "enter")
        await user.sees("inbox 2", "math.cos")
        await user.press("v", *"not now", "enter")
        await user.sees("inbox 1")
    assert node(own_stored, NIGHT, UNDECIDED).status == "suspect"
    assert [item.node for item in own_stored.inbox()] == [2]


async def test_apply_as_a_patch_a_branch_and_into_the_checkout(client, tmp_path):
    project = make_project(tmp_path / "project")
    commit_all(project)
    run = client.wait(start_scripted(client, tmp_path, with_lr(0.03), project=project)).id
    async with cockpit(client, run) as user:
        await user.press("W", "4")
        await user.is_told("The patch was copied")
        assert "+LR = 0.03" in user.app.clipboard

        await user.press("W", "3", "backspace", "enter")
        await user.sees("Give a name for the branch")
        await user.submit("better")
        await user.is_told("better")
        assert (project / "train.py").read_text() == TRAIN

        await user.press("W", "enter")
        await user.sees("[applied]")
    assert (project / "train.py").read_text() == with_lr(0.03)


async def test_the_report_never_replaces_a_file(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with cockpit(stored, NIGHT) as user:
        await user.press("O", "enter")
        await user.is_told(str(tmp_path / "r1-report.html"))
        await user.press("O", "enter")
        await user.sees("not taken")
        await user.press("ctrl+u", *"~nobody-at-all/r.md", "enter")
        await user.sees("there is no folder")
        await user.press("ctrl+u", *"night.md", "enter")
        await user.is_told("night.md")
    assert "<svg" in (tmp_path / "r1-report.html").read_text()
    assert (tmp_path / "night.md").read_text().startswith("# ")


async def test_an_unavailable_key_says_why(stored):
    async with cockpit(stored, NIGHT) as user:
        for keys, why in (
            ("a", "not waiting for approval"),
            ("u", "Node 8 is trusted. There is no veto or prune to undo."),
            ("S", "The run is finished."),
            ("gv", "This is the baseline."),
            ("n", "Press / first"),
            ("Rv", "This is a replay"),
            ("HgX", "The run is interrupted. Stop it first"),
        ):
            await user.press(*keys)
            await user.is_told(why)
