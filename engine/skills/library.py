"""The engine's skills, and every way of changing them. The store is the record, and the layers' files follow it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.skills import skills_of
from autosci.engine.skills.catalogue import Catalogue
from autosci.engine.skills.checking import InvalidSkill, check_name, check_skill, normalised
from autosci.engine.skills.files import (
    BUILT_IN,
    Contents,
    Place,
    Unreadable,
    folder_of,
    own_place,
    places_of,
    read_file,
    read_place,
    write_file,
)
from autosci.engine.skills.skill import built_in_skills
from autosci.engine.tasks import uncancelled
from autosci.engine.text import one_line, storable
from autosci.store import standalone
from autosci.store.errors import StoreError
from autosci.store.records.skill import SkillCause, SkillStep, SkillVersion
from autosci.store.standalone import Row
from autosci.store.threaded import ThreadedStore

Along = Callable[[SkillVersion], Sequence[Row]]
"""From the version that a change puts in place, the rows to store in the same transaction."""

_QUIET = 0.3  # an editor may save in several writes, or move the file away first


class SkillMovedOn(UsageError):
    """The version that a change was made for is no longer in force."""


class Library(Catalogue):
    def __init__(self, store: ThreadedStore, root: Path) -> None:
        super().__init__()
        self._store, self.root = store, root
        self.listeners: list[Callable[[SkillStep | None], None]] = []
        """Called after each step, and with None where only the refusals have changed."""
        self._refused: dict[Place, dict[str, str]] = {}
        self._seen: dict[Place, Contents] = {}
        self._unstored: list[Row] = []
        self._turn = asyncio.Lock()

    async def recover(self) -> None:
        versions = await self._store(lambda store: standalone.read(store, "skill_versions", SkillVersion))
        self.take(versions, await self._store(lambda store: standalone.read(store, "skill_steps", SkillStep)))
        for name in built_in_skills():
            if (shipped := self.shipped(name)) != self.held(name, BUILT_IN):
                step = self._step(name, BUILT_IN, shipped, "shipped")
                self._unstored += _rows(step, shipped)
                self.take([shipped], [step])
        with suppress(StoreError):  # an engine must start on a full disk too. The rows then go with the next write
            await self._write([])
            await self.refresh(None)

    def using(self, project: str | None) -> AbstractContextManager[None]:
        """Within it, and in the tasks that it starts, `load_skill` gives what is in force at that moment."""
        return skills_of(partial(self.skills, project))

    def file(self, name: str, place: Place) -> Path:
        return folder_of(self.root, place) / f"{name}.md"

    def refusals(self, project: str | None) -> list[tuple[str, str]]:
        """The stem of each file that is not used, and why."""
        return [entry for place in places_of(project) for entry in self._refused.get(place, {}).items()]

    async def refresh(self, project: str | None) -> None:
        """Takes in the hand edits that bear on a project."""
        places = places_of(project)[1:]
        found = await asyncio.to_thread(lambda: [read_place(self.root, place) for place in places])
        for place, contents in zip(places, found, strict=True):
            if contents is not None and contents != self._seen.get(place):
                async with self._turn:
                    await self._take_files(place)

    async def add(
        self,
        name: str,
        text: str,
        project: str | None = None,
        *,
        cause: SkillCause = "edit",
        note: str = "",
        expected: str | None = None,
        based_on: str | None = None,
        along: Along | None = None,
    ) -> SkillVersion:
        """Puts a text in force for a project, or as the user's. `expected` is the version that it must displace."""
        await self.refresh(project)
        async with self._turn:
            text = normalised(text, self._expect(name, project, expected).text)
            await asyncio.to_thread(check_skill, name, text)
            version = self.version_for(name, text, own_place(project), based_on)
            return await self._put(name, own_place(project), version, cause, note, along)

    async def roll_back(
        self,
        name: str,
        project: str | None = None,
        to: str | None = None,
        *,
        note: str = "",
        expected: str | None = None,
        along: Along | None = None,
    ) -> SkillVersion:
        """To the version before, or to any, in the layer in force. The project's layer stands in for a checkout's."""
        await self.refresh(project)
        async with self._turn:
            current = self._expect(name, project, expected)
            if (target := self.version(name, to) if to else self.previous(name, project)) is None:
                hint = f"`autosci-tui skills history {name}` lists any that you can name."
                raise UsageError(f"{name} {current.version} has no version before it. {hint}")
            if target == current:
                raise UsageError(f"{name} {current.version} is in force already.")
            is_projects = self.place_in_force(name, project).project or target.project
            place = own_place(project if is_projects else None)
            kept = None if target == self.below(name, place) else target
            return await self._put(name, place, kept, "rollback", note, along)

    async def reset(self, name: str, project: str | None = None) -> SkillVersion:
        """Empties the project's layer, or the user's."""
        check_name(name)
        await self.refresh(project)
        async with self._turn:
            place = own_place(project)
            if not self.held(name, place) and name not in self._refused.get(place, {}):
                raise UsageError(f"There is no {place.layer}'s version of {name} to remove.")
            return await self._put(name, place, None, "reset")

    def _expect(self, name: str, project: str | None, expected: str | None) -> SkillVersion:
        if expected not in (None, (current := self.current(name, project)).version):
            raise SkillMovedOn(f"{name} has moved on from {expected} to {current.version}.")
        return current

    def _step(self, name: str, place: Place, version: SkillVersion | None, cause: SkillCause) -> SkillStep:
        before = self.held(name, place) if place == BUILT_IN else self.given_by(name, place)
        return SkillStep(
            number=len(self.steps) + 1,
            name=name,
            layer=place.layer,
            project=place.project,
            version=version.version if version else None,
            before=before.version if before else None,
            cause=cause,
        )

    async def _put(
        self,
        name: str,
        place: Place,
        version: SkillVersion | None,
        cause: SkillCause,
        note: str = "",
        along: Along | None = None,
    ) -> SkillVersion:
        given = version or self.below(name, place)
        step = self._step(name, place, version, cause).but(note=one_line(note, 400), is_written=False)
        await self._commit(step, version, along(given) if along else ())
        await self._follow(step, place)
        return given

    async def _commit(self, step: SkillStep, version: SkillVersion | None, rows: Sequence[Row] = ()) -> None:
        async def commit() -> None:
            await self._write([*_rows(step, version), *rows])
            self.take([version] if version else [], [step])
            self._tell(step)

        await uncancelled(commit())  # what is stored must also be in memory, though the caller is gone

    async def _write(self, rows: Sequence[Row]) -> None:
        if rows := [*self._unstored, *rows]:
            await self._store(lambda store: standalone.write(store, rows))
            self._unstored = []

    async def _follow(self, step: SkillStep, place: Place) -> None:
        """Makes the layer's file say what the step says."""
        file, version = self.file(step.name, place), self.held(step.name, place)
        stored = {one.text for one in self.versions.values() if one.name == step.name}
        self._seen.pop(place, None)
        text = version.text if version else None
        try:
            await asyncio.to_thread(lambda: write_file(file, text, read_file(file) not in stored))
        except OSError as error:
            raise AutosciError(f"The change is in force, but {file} cannot be written: {error.strerror}.") from error
        await self._write(_rows(step := step.but(is_written=True), None))
        self.take([], [step])
        if self._refused.get(place, {}).pop(step.name, None):
            self._tell(None)

    async def _take_files(self, place: Place) -> None:
        behind = {}
        for step in [step for (_, at), step in self.heads.items() if at == place and not step.is_written]:
            try:
                await self._follow(step, place)
            except AutosciError as error:
                behind[step.name] = str(error)
        if (contents := await self._settled(place)) is None:
            return
        refused = dict(behind)
        for name in sorted({*built_in_skills(), *contents} - behind.keys()):
            try:
                await self._take_file(name, place, contents.get(name))
            except UsageError as error:
                refused[name] = f"{storable(str(self.file(name, place)))} is not used: {error}"
        if not behind:
            self._seen[place] = contents
        if refused != self._refused.get(place, {}):
            self._refused[place] = refused
            self._tell(None)

    async def _settled(self, place: Place) -> Contents | None:
        contents = await asyncio.to_thread(read_place, self.root, place)
        held = {name: version.text for name in built_in_skills() if (version := self.held(name, place))}
        for _ in range(0 if contents in (held, self._seen.get(place)) else 5):
            await asyncio.sleep(_QUIET)
            earlier, contents = contents, await asyncio.to_thread(read_place, self.root, place)
            if contents == earlier:
                break
        return contents

    async def _take_file(self, name: str, place: Place, content: str | Unreadable | None) -> None:
        check_name(name)
        if isinstance(content, Unreadable):
            raise InvalidSkill(content.reason)
        held = self.held(name, place)
        text = None if content is None else normalised(content, self.given_by(name, place).text)
        if text == (held.text if held else None):
            return
        if text is not None:
            await asyncio.to_thread(check_skill, name, text)
        version = None if text is None else self.version_for(name, text, place)
        await self._commit(self._step(name, place, version, "edit" if version else "reset"), version)

    def _tell(self, step: SkillStep | None) -> None:
        for listener in self.listeners:
            listener(step)


def _rows(step: SkillStep, version: SkillVersion | None) -> list[Row]:
    stored = [Row("skill_versions", f"{version.name} {version.version}", version, version.name)] if version else []
    return [*stored, Row("skill_steps", str(step.number), step, step.name)]
