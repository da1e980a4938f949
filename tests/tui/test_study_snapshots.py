"""What the screens of studies look like. UPDATE_SNAPSHOTS=1 rewrites the files."""

import shutil
from pathlib import Path

import pytest

from autosci.engine.api import Client
from support.cockpit import LARGE, SMALL, cockpit
from support.engine import running_engine
from support.snapshots import assert_matches
from support.stored_studies import WithAStudyAtItsGate, write_studies

# Each goes on from the one before.
SCENES = {
    "home-with-a-study": ([], "Live studies"),
    "inbox-gate": (["i"], "Decay and average together lowers"),
    "studies": (["escape", "R"], "few-labels"),
    "study": (["enter"], "a answers"),
    "study-ideas": (["]", "j", "j"], "Out of memory"),
    "study-about": (["]"], "Question"),
    "study-deliverable": (["[", "k", "enter"], "Idea s1/4"),
}


@pytest.fixture(scope="module")
def with_studies(_written_home, tmp_path_factory):
    root = shutil.copytree(_written_home, tmp_path_factory.mktemp("studies") / "home")
    write_studies(Client(root).home)
    with running_engine(root):
        yield WithAStudyAtItsGate(root)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "140x40"])
async def test_the_screens_of_studies(with_studies, size):
    async with cockpit(with_studies, size=size) as user:
        for name, (keys, text) in SCENES.items():
            await user.press(*keys)
            await user.sees(text)
            await assert_matches(user, Path(__file__).with_name("snapshots") / f"{name}-{size[0]}x{size[1]}.txt")


async def test_a_deliverable_leads_on_to_its_run_and_its_sources(with_studies):
    async with cockpit(with_studies, size=SMALL) as user:
        await user.press("R")
        await user.sees("few-labels")
        await user.press("enter")
        await user.sees("a answers")
        await user.press("]", "enter", "enter", "j", "enter")
        await user.sees("Survey s1/1", "Warm-up is the rule", "read for")
        await user.press("escape", "k", "enter")
        await user.until(lambda: user.scope == "run")
        await user.press("escape", "escape", "j", "a")
        await user.sees("6/10  Warm up by gradient norm")
        await user.press("enter")
        await user.sees("Answer i2")


async def test_a_pasted_review_that_is_refused_is_kept(with_studies, monkeypatch):
    monkeypatch.setenv("VISUAL", "echo Too few seeds. >")
    async with cockpit(with_studies, size=SMALL) as user:
        await user.press("R")
        await user.sees("few-labels")
        await user.press("G", "v", "1")
        await user.is_told("paper")
    assert (with_studies.home.root / "unsent/s3/pasted review.txt").read_text() == "Too few seeds.\n"
