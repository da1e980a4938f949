"""Every version and step, in memory: which version is in force where, and what a new one is called."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autosci.engine.errors import UsageError
from autosci.engine.skills.checking import check_name
from autosci.engine.skills.editing import with_version
from autosci.engine.skills.files import BUILT_IN, Place, places_of
from autosci.engine.skills.skill import Skill, built_in_skills, built_in_texts, parse_skill
from autosci.engine.text import one_line
from autosci.store.records.skill import SkillStep, SkillVersion


class Catalogue:
    def __init__(self) -> None:
        self.versions: dict[tuple[str, str], SkillVersion] = {}
        self.steps: dict[int, SkillStep] = {}
        self.heads: dict[tuple[str, Place], SkillStep] = {}
        self._in_force: dict[str | None, Mapping[str, Skill]] = {}
        self._parsed: dict[tuple[str, str], Skill] = {}

    def take(self, versions: Sequence[SkillVersion], steps: Sequence[SkillStep]) -> None:
        self.versions |= {(version.name, version.version): version for version in versions}
        for step in steps:
            self.steps[step.number] = self.heads[step.name, Place(step.layer, step.project)] = step
        self._in_force = {}

    def current(self, name: str, project: str | None = None) -> SkillVersion:
        """The version in force for a project, or for none."""
        return self.given_by(name, self.place_in_force(name, project))

    def skills(self, project: str | None = None) -> Mapping[str, Skill]:
        """All that are in force, parsed."""
        if project not in self._in_force:
            self._in_force[project] = {name: self.parsed(self.current(name, project)) for name in built_in_skills()}
        return self._in_force[project]

    def frozen(self, project: str | None) -> dict[str, str]:
        """The texts in force, each with its version's name in it, for `folders.skill_texts`."""
        versions = [self.current(name, project) for name in built_in_skills()]
        return {version.name: with_version(version.text, version.version) for version in versions}

    def version(self, name: str, version: str) -> SkillVersion:
        check_name(name)
        if found := self.versions.get((name, version)) or self.versions.get((name, version.removeprefix("v"))):
            return found
        raise UsageError(
            f'{name} has no version "{one_line(version, 60)}". `autosci-tui skills history {name}` lists them.'
        )

    def parsed(self, version: SkillVersion) -> Skill:
        if (key := (version.name, version.version)) not in self._parsed:
            skill = parse_skill(version.name, version.text, self.versions[version.name, version.based_on].text)
            self._parsed[key] = replace(skill, version=version.version)
        return self._parsed[key]

    def held(self, name: str, place: Place) -> SkillVersion | None:
        step = self.heads.get((name, place))
        return self.versions[name, step.version] if step and step.version else None

    def place_in_force(self, name: str, project: str | None) -> Place:
        check_name(name)
        return next(place for place in reversed(places_of(project)) if self.held(name, place))

    def given_by(self, name: str, place: Place) -> SkillVersion:
        """What a layer holds, or else the nearest below it."""
        return self.held(name, place) or self.below(name, place)

    def below(self, name: str, place: Place) -> SkillVersion:
        places = places_of(place.project)
        return self.given_by(name, places[max(places.index(place) - 1, 0)])

    def history(self, name: str, project: str | None) -> list[SkillStep]:
        return [step for step in self.steps.values() if step.name == name and step.project in (None, project)]

    def previous(self, name: str, project: str | None) -> SkillVersion | None:
        """What the version in force displaced. A rollback does not count, so one after another goes further back."""
        current, place = self.current(name, project).version, self.place_in_force(name, project)
        steps = [step for step in self.history(name, project) if step.version == current and step.cause != "rollback"]
        step = max(steps, key=lambda step: (step.layer == place.layer, step.number), default=None)
        return self.versions[name, step.before] if step and step.before and step.before != current else None

    def newer_built_in(self, version: SkillVersion) -> SkillVersion | None:
        shipped = self.given_by(version.name, BUILT_IN)
        return None if version.based_on == shipped.version else shipped

    def shipped(self, name: str) -> SkillVersion:
        """This release's own text."""
        text, label = built_in_texts()[name], built_in_skills()[name].version
        if (taken := self.versions.get((name, label))) and taken.text != text:  # a copy that someone has edited
            label += "+" + hashlib.sha256(text.encode()).hexdigest()[:8]
        new = SkillVersion(name=name, version=label, text=text, layer="built-in", based_on=label)
        return self.versions.get((name, label), new)

    def version_for(self, name: str, text: str, place: Place, based_on: str | None = None) -> SkillVersion:
        """The stored version with this text, which has passed its checks, or else a new one."""
        own = [version for version in self.versions.values() if version.name == name]
        if known := next((one for one in own if one.text == text and one.project in (None, place.project)), None):
            return known
        if based_on is None:
            # A changed `version` line says that the file now follows that built-in one.
            old, stated = self.given_by(name, place), parse_skill(name, text).version
            is_restated = stated != parse_skill(name, old.text).version
            is_built_in = any(one.version == stated and one.layer == "built-in" for one in own)
            based_on = stated if is_restated and is_built_in else old.based_on
        label = f"{based_on}+{place.layer}.{1 + sum(one.layer == place.layer for one in own)}"
        return SkillVersion(
            name=name, version=label, text=text, layer=place.layer, project=place.project, based_on=based_on
        )
