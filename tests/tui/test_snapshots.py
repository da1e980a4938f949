"""What each screen looks like. UPDATE_SNAPSHOTS=1 rewrites the files; read their diff before you commit it."""

from datetime import datetime
from pathlib import Path

import pytest

from autosci.store.records import SkillReport, Trial
from support.cockpit import LARGE, SMALL, cockpit
from support.patches import open_desk
from support.snapshots import assert_matches
from support.stored_comparison import WithAComparison
from support.stored_runs import BROKEN, NIGHT, REVIEWED, SUSPECT, SteadyClient

SNAPSHOTS = Path(__file__).with_name("snapshots")


def tab(name):
    return lambda user: user.click(name)


def node_is_open(user):
    """In a large window the run's screen shows the checks too, and the tabs move once the diff has its place."""
    wanted = ["protected files", *(["Diff against"] if user.app.size == LARGE else [])]
    return user.until(lambda: user.scope == "node" and all(text in user.text for text in wanted))


def go_to(node):
    return lambda user: user.go_to(node)


# The run to open, and then steps: keys to press, a text to wait for, or a function of the user.
SCENES = {
    "home": (None, ["G"], "figure 3"),
    "search": (None, ["/", *"cosine warm-up", "enter"], "closest first"),
    "new-run": (None, ["n"], "A new run"),
    "compare-runs": (None, ["G", "c", "k", "c"], "Confirmed best"),
    "gpus": (None, ["m"], "A100"),
    "inbox": (None, ["i"], "The evaluation changed"),
    "run": (NIGHT, "gain 0.1"),
    "run-at-the-gate": (REVIEWED, ["j"], "awaits your approval"),
    "run-failed": (BROKEN, "Traceback"),
    "node-overview": (NIGHT, go_to(SUSPECT), ["enter"], "Verdicts", "protected files"),
    "node-diff": (NIGHT, ["enter"], node_is_open, ["d"], "math.cos"),
    "node-log": (NIGHT, ["enter"], node_is_open, tab("Log"), "step 4000"),
    "node-curves": (NIGHT, ["enter"], node_is_open, tab("Curves"), "node 8 1.689"),
    "node-prompts": (NIGHT, ["enter"], node_is_open, tab("Prompts"), "HYPOTHESIS"),
    "compare-nodes": (NIGHT, ["c", "g", "c"], "node 0 and node 8"),
    "replay": (NIGHT, ["R"], "started on", [">"] * 7, "─★ 8"),
    "lessons": (NIGHT, ["L"], "for  node 8"),
    "help": (NIGHT, ["?"], "Steer a node"),
    "commands": (NIGHT, [":", *"run"], "Stop the run"),
}
# Each goes on from the one before.
LAB_SCENES = {
    "lab": ([], "is better than"),
    "lab-curves": (["enter"], "interval of the mean"),
    "lab-tests": (["]"], "Mean val_loss"),
    "lab-replicates": (["]"], "tried"),
}
each_size = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "140x40"])


def file_of(name, size):
    return SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"


@each_size
@pytest.mark.parametrize("name", SCENES)
async def test_screen(stored, name, size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run, *steps = SCENES[name]
    async with cockpit(stored, run, size) as user:
        await user.until(lambda: user.app.machine)
        for step in steps:
            await (user.sees(step) if isinstance(step, str) else step(user) if callable(step) else user.press(*step))
        await assert_matches(user, file_of(name, size))


@each_size
async def test_the_labs_screens(stored, size):
    async with cockpit(WithAComparison(stored.home.root), size=size) as user:
        await user.press("L")
        for name, (keys, text) in LAB_SCENES.items():
            await user.press(*keys)
            await user.sees(text)
            await assert_matches(user, file_of(name, size))


class WithSteadySkills(SteadyClient):
    def send(self, command, *, start_engine=True):
        if not isinstance(answer := super().send(command, start_engine=start_engine), SkillReport):
            return answer
        history = [entry.but(at=datetime(2026, 3, 2, 9, 30).astimezone()) for entry in answer.history]
        return answer.but(file=f"/home/ada/skills/{answer.name}.md", history=history)


async def test_a_patch_and_the_skills(own_client):
    trial = Trial(method="replay", verdict="better", cases=8, summary="8 of 8 replies pass with the patch, 2 without.")
    async with open_desk(own_client.home) as desk:
        await desk.patches.approve((await desk.patches.submit(desk.rule("Keep the batch under 512.", "propose"))).id)
        rule = desk.rule("Distrust a gain from a smaller batch.", "judge", title="Mind the batch", trials=[trial])
        await desk.patches.submit(rule)
    for size in (SMALL, LARGE):
        async with cockpit(WithSteadySkills(own_client.home.root), size=size) as user:
            await user.press("i")
            await user.sees("Distrust a gain")
            await assert_matches(user, file_of("patch", size))
            await user.press("escape", "K")
            await user.sees("Changes from")
            await assert_matches(user, file_of("skills", size))


async def test_a_home_without_runs(own_client):
    for size in (SMALL, LARGE):
        async with cockpit(SteadyClient(own_client.home.root), size=size) as user:
            await user.sees("No runs yet")
            await assert_matches(user, file_of("home-empty", size))


def test_no_snapshot_is_left_over():
    of_studies = [
        "home-with-a-study",
        "inbox-gate",
        "studies",
        "study",
        "study-about",
        "study-deliverable",
        "study-ideas",
    ]
    names = [*SCENES, *LAB_SCENES, "home-empty", "patch", "skills", *of_studies]
    wanted = {file_of(name, size) for name in names for size in (SMALL, LARGE)}
    assert set(SNAPSHOTS.iterdir()) <= wanted
