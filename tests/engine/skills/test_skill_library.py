"""Layers, versions and rollback, on a real store and real files."""

from contextlib import asynccontextmanager

import pytest

from autosci.engine.api.commands import skills as api
from autosci.engine.api.process.home import Home
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.service.engine import Engine
from autosci.engine.service.skills import commands
from autosci.engine.skills import library as library_module
from autosci.engine.skills import load_skill, skills_held
from autosci.engine.skills.editing import with_rule, with_version
from autosci.engine.skills.files import USER, Place
from autosci.engine.skills.folders import skill_texts, versions_of
from autosci.engine.skills.skill import built_in_skills, built_in_texts
from autosci.store.database import Store
from autosci.store.threaded import ThreadedStore

TEXT, V = built_in_texts()["propose"], built_in_skills()["propose"].version


@pytest.fixture
def started(tmp_path, monkeypatch):
    monkeypatch.setattr(library_module, "_QUIET", 0)

    @asynccontextmanager
    async def start():
        store = ThreadedStore(Store(tmp_path / "store.duckdb"))
        try:
            engine = Engine(Home(tmp_path), store)
            await engine.library.recover()
            yield engine
        finally:
            await store.close()

    return start


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


async def test_layers_hand_edits_and_rollbacks_hold_across_restarts(started, tmp_path):
    project = str(tmp_path / "project")
    checkout = tmp_path / "project" / ".autosci" / "skills" / "propose.md"
    write(tmp_path / "skills" / "propose.md", with_rule(TEXT, "Mine."))
    write(checkout, "Be terse.")
    async with started() as engine:
        library = engine.library
        await library.refresh(project)
        assert [library.current("propose", of).version for of in (None, project)] == [f"{V}+user.1", f"{V}+checkout.1"]
        with library.using(project):
            with skills_held() as used:
                await library.add("propose", with_rule(TEXT, "First."), project)
                assert (load_skill("propose").instructions, used) == ("Be terse.", {"propose": f"{V}+checkout.1"})
            assert load_skill("propose").rules == ("First.",)
        await library.add("propose", with_rule(TEXT, "Second."), project)
        assert versions_of(skill_texts(None, library.frozen(project)))["propose"] == f"{V}+project.2"
        with pytest.raises(UsageError, match="has moved on"):
            await library.add("propose", TEXT, project, expected=f"{V}+project.1")
        own = library.file("propose", Place("project", project))
        write(own, "+++\nbroken")
    async with started() as engine:
        library = engine.library
        await library.refresh(project)
        assert library.current("propose", project).version == f"{V}+project.2"
        assert "line 1: the line +++ that ends" in library.refusals(project)[0][1]
        back = [(await library.roll_back("propose", project)).version for _ in range(4)]
        assert back == [f"{V}+project.1", f"{V}+checkout.1", f"{V}+user.1", V]
        assert (own.parent / "propose.md.kept-1").read_text() == "+++\nbroken" and not library.refusals(project)
        assert checkout.read_text() == "Be terse."
    async with started() as engine:
        report = await commands.show(engine, api.ShowSkill(name="propose", project=project))
        assert (report.version, [entry.cause for entry in report.history][-5:]) == (V, ["edit", *["rollback"] * 4])
        own.unlink()
        checkout.unlink()
        checkout.symlink_to(tmp_path / "skills" / "propose.md")
        await engine.library.refresh(project)
        assert "leads out of the project" in engine.library.refusals(project)[0][1]
        checkout.unlink()
        await engine.library.refresh(project)
        assert engine.library.current("propose", project).version == f"{V}+user.1"


async def test_a_change_whose_file_was_not_written_is_not_undone_by_that_file(started, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    async with started() as engine:
        await engine.library.add("propose", "One.")
        with monkeypatch.context() as patched, pytest.raises(AutosciError, match="is in force, but"):
            patched.setattr(library_module, "write_file", fail)
            await engine.library.add("propose", "Two.")
    async with started() as engine:
        assert engine.library.skills()["propose"].instructions == "Two."
        assert engine.library.file("propose", USER).read_text().endswith("+++\nTwo.")


async def test_an_override_survives_an_upgrade_and_can_take_it_in(started):
    older = with_version(TEXT, "0").replace("You are a research engineer.", "You are an intern.")
    async with started() as engine:
        library, earlier = engine.library, engine.library.shipped("propose").but(version="0", based_on="0", text=older)
        await library._commit(library._step("propose", Place("built-in"), earlier, "shipped"), earlier)
        await library.add("propose", with_rule(older, "Mine."))
    async with started() as engine:
        report = await commands.show(engine, api.ShowSkill(name="propose"))
        assert (report.version, report.newer_built_in) == ("0+user.1", V) and "an intern" in report.text
        shown = await commands.diff(engine, api.DiffSkill(name="propose", built_in=True))
        assert "\n+You are a research engineer." in shown.diff and "Mine." not in shown.diff

        merged = await commands.merge(engine, api.MergeSkill(name="propose"))

        assert (merged.version, merged.newer_built_in) == (f"{V}+user.2", None)
        assert engine.library.current("propose").text == with_rule(TEXT, "Mine.")
