"""Submitting and deciding, on a real store and the real library of skills."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from autosci.engine.api.process.home import Home
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.forge.patchable import Base
from autosci.store import standalone
from autosci.store.records import Evidence, Patch, Proposed, Record, Target, Trial, now
from support.patches import open_desk

RULE = "Keep the batch under 512."


@pytest.fixture
def home(tmp_path):
    return Home.find(tmp_path / "home")


async def test_of_racing_decisions_one_wins_and_a_rival_patch_goes_stale(home):
    async with open_desk(home) as desk:
        patches, old, stale = desk.patches, desk.library.current("target"), []
        patches.on_stale.append(stale.append)
        first = await patches.submit(desk.rule(RULE))
        await patches.submit(desk.rule("Log less.", pattern="logs", nodes=[7, 8]))
        assert desk.library.current("target") == old
        with pytest.raises(UsageError, match="of another diff"):
            await patches.approve("p2", first.digest)

        racing = [patches.approve("p1", first.digest), patches.approve("p1"), patches.approve("p2")]
        won, twice, rival, late = await asyncio.gather(*racing, patches.reject("p1", ""), return_exceptions=True)

        current = desk.library.current("target")
        assert (won.status, won.version, current.text) == ("approved", current.version, first.text)
        assert "approved already" in str(twice)
        assert "approved already" in str(late)
        assert f"is now version {current.version} (patch p1). It must be made again" in str(rival)
        assert [patch.id for patch in stale] == ["p2"]
        remade = await patches.submit(desk.rule("Log less.", pattern="logs", nodes=[7, 8]))
        assert (remade.replaces, patches.find("p2").status, patches.waiting) == (["p2"], "replaced", [remade])

        # Nothing watches the file here, as when an approval overtakes the watcher.
        (home.root / "skills" / "target.md").write_text(current.text + "By hand.\n")
        with pytest.raises(UsageError, match=r"p3 cannot be approved.*\(a hand edit\)"):
            await patches.approve("p3")
        assert desk.library.current("target").text.endswith("By hand.\n")


async def test_a_refused_patch_returns_only_on_new_evidence(home, tmp_path):
    here, elsewhere = str(tmp_path / "here"), str(tmp_path / "elsewhere")
    async with open_desk(home) as desk:
        await desk.patches.submit(desk.rule(RULE, project=here))
        with pytest.raises(UsageError, match="p1 is waiting already"):
            await desk.patches.submit(desk.rule("Other words.", project=here))
        grown = await desk.patches.submit(desk.rule(RULE, project=here, nodes=[3, 4]))
        assert (grown.id, len(grown.evidence)) == ("p1", 4)
        uncited = [Evidence(text="before the decision", signal="s1")]
        await desk.patches.reject("p1", "We have bigger cards now.")

    async with open_desk(home) as desk:
        assert desk.patches.find("p1").reason == "We have bigger cards now."
        for again in (
            desk.rule(RULE, project=here),
            desk.rule("Other words.", project=here),
            desk.rule("Other words.", project=here, pattern="another name"),
            desk.rule(RULE.upper(), project=here, pattern="another name", evidence=uncited),
            desk.rule(RULE),
        ):
            with pytest.raises(UsageError, match="p1 was rejected, and there is no new evidence"):
                await desk.patches.submit(again)
        await desk.patches.submit(desk.rule(RULE, project=elsewhere))

        await desk.patches.approve((await desk.patches.submit(desk.rule(RULE, project=here, nodes=[3, 5]))).id)
        await desk.patches.submit(desk.rule("Log less.", project=here, pattern="logs", nodes=[8]))
        await desk.patches.approve("p4")
        await desk.library.roll_back("target", here, desk.patches.find("p3").base_version)
        with pytest.raises(UsageError, match="p3 was rolled back, and there is no new evidence"):
            await desk.patches.submit(desk.rule("Other words.", project=here, nodes=[3, 5]))
        statuses = [patch.status for patch in desk.patches.all.values()]
        assert statuses == ["rejected", "waiting", "rolled_back", "rolled_back"]

        # The same text gets the same version, and that must not count as rolled back a second time.
        back = await desk.patches.approve((await desk.patches.submit(desk.rule(RULE, project=here, nodes=[6]))).id)
        assert (back.status, back.version) == ("approved", desk.patches.find("p3").version)


async def test_an_edit_is_checked_like_any_patch_and_kept_beside_the_proposal(home):
    async with open_desk(home) as desk:
        patches, old = desk.patches, desk.library.current("judge")
        proposed = await patches.submit(desk.rule(RULE, "judge"))
        assert "the judge's skill" in proposed.marks[0]
        for text, complaint in (
            (old.text, "change nothing"),
            ("Only words.\n", "whole skill"),
            (proposed.text.replace("rules = [", "sandbox = false\nrules = ["), "sandbox"),
            (proposed.text.replace("\n[checks]\n", '\n[checks]\nlenient = "Lets all pass"\n'), "check"),
        ):
            with pytest.raises(UsageError, match=complaint):
                await patches.approve("p1", text=text)
            with pytest.raises(UsageError, match=complaint):
                await patches.submit(desk.rule("", "judge", text=text, pattern="other"))
        assert (patches.waiting, desk.library.current("judge")) == ([proposed], old)

        done = await patches.approve("p1", text=proposed.text.replace("512", "256"))

        assert (done.diff, done.text) == (proposed.diff, proposed.text)
        assert "under 256" in done.edit.diff
        assert desk.library.current("judge").text == done.edit.text

        back = desk.rule("", "judge", text=old.text, origin="rollback", restores=old.version, pattern="worse")
        await patches.approve((await patches.submit(back)).id)
        assert (desk.library.current("judge"), patches.find("p1").status) == (old, "rolled_back")


async def test_an_approval_stands_though_the_skills_file_cannot_be_written(home):
    async with open_desk(home) as desk:
        await desk.patches.submit(desk.rule(RULE))
        (home.root / "skills").write_text("in the way")
        with pytest.raises(AutosciError, match="in force, but"):
            await desk.patches.approve("p1")
        await desk.patches.review()
        assert desk.patches.find("p1").status == "approved"


_DIES = """
import asyncio, os, signal, sys
from autosci.engine.api.process.home import Home
from autosci.engine.skills import library
from autosci.store.records import Patch
from support.patches import open_desk

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with open_desk(Home.find(sys.argv[1])) as desk:
        setattr(*{"within": (Patch, "model_dump_json"), "after": (library, "write_file")}[sys.argv[2]], die)
        await desk.patches.approve("p1")

asyncio.run(main())
"""


async def test_a_kill_within_or_just_after_the_transaction_leaves_all_or_nothing(home):
    async with open_desk(home) as desk:
        old, patch = desk.library.current("target"), await desk.patches.submit(desk.rule(RULE))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}

    for moment, status, text in (("within", "waiting", old.text), ("after", "approved", patch.text)):
        command = [sys.executable, "-c", _DIES, str(home.root), moment]
        assert (await asyncio.to_thread(subprocess.run, command, env=environment)).returncode == -signal.SIGKILL
        async with open_desk(home) as desk:
            assert (desk.patches.find("p1").status, desk.library.current("target").text) == (status, text)
    assert (home.root / "skills" / "target.md").read_text() == patch.text


class Fact(Record):
    version: int = 0
    text: str = ""


class Facts:
    """All that a new kind of target needs. It borrows a table."""

    def __init__(self, store):
        self._store = store

    async def base(self, target):
        fact = await self._store(lambda store: standalone.read_one(store, "signals", Fact, target.name)) or Fact()
        return Base(str(fact.version), fact.text)

    async def check(self, proposed, base):
        if not proposed.text.endswith(".\n"):
            raise UsageError("A fact is a sentence.")
        return ["changes a fact"] if base.text else []

    async def apply(self, patch, approved):
        fact = Fact(version=int(patch.base_version) + 1, text=patch.final_text)
        rows = [standalone.Row("signals", patch.target.name, fact), approved(str(fact.version))]
        await self._store(lambda store: standalone.write(store, rows))


async def test_a_second_kind_of_target_needs_one_small_class(home):
    def fact(text, version, pattern):
        target, evidence = Target(kind="fact", name="cards"), [Evidence(text=pattern)]
        return Proposed(
            target=target, base_version=version, text=text, rationale="x", evidence=evidence, pattern=pattern
        )

    async with open_desk(home) as desk:
        patches, facts = desk.patches, Facts(desk.store)
        patches.kinds = {**patches.kinds, "fact": facts}
        with pytest.raises(UsageError, match="a sentence"):
            await patches.submit(fact("two", "0", "a"))
        first = await patches.submit(fact("We have two.\n", "0", "a"))
        await patches.submit(fact("We have four.\n", "0", "b"))
        began = now()
        await patches.record_trial("p1", Trial(method="replay", at=began))
        await patches.approve("p1", first.digest, "We have three.\n")
        await patches.record_trial("p1", Trial(method="replay", at=began, verdict="better"))
        await patches.submit(fact("We have four.\n", "1", "b"))

        assert await facts.base(first.target) == Base("1", "We have three.\n")
        stored = await desk.store(lambda store: standalone.read(store, "patches", Patch))
        assert [(p.status, p.marks, len(p.trials), p.skill) for p in stored] == [
            ("approved", [], 1, None),
            ("replaced", [], 0, None),
            ("waiting", ["changes a fact"], 0, None),
        ]
