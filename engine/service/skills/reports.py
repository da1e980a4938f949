"""What clients are shown of skills."""

from collections import defaultdict
from collections.abc import Iterable

from autosci.engine.skills.editing import skill_diff
from autosci.engine.skills.files import BUILT_IN, Place, places_of
from autosci.engine.skills.library import Library
from autosci.engine.skills.record import PROPOSING, does_worse, use_of
from autosci.store.records import SkillEntry, SkillReport, SkillSummary, SkillUse, SkillVersion
from autosci.store.skill_use import Calls, Proposals


class Uses:
    def __init__(self, proposals: Iterable[Proposals] = (), calls: Iterable[Calls] = ()) -> None:
        self.proposals = defaultdict[tuple[str, str], list[Proposals]](list)
        self._calls = defaultdict[tuple[str, str], list[Calls]](list)
        for row in proposals:
            self.proposals[row.skill, row.version].append(row)
        for other in calls:
            self._calls[other.skill, other.version].append(other)

    def of(self, name: str, version: str) -> SkillUse:
        return use_of(self.proposals[name, version] if name in PROPOSING else [], self._calls[name, version])

    def worse(self, name: str, new: str, old: str) -> str | None:
        return does_worse(self.proposals[name, new], self.proposals[name, old]) if name in PROPOSING else None


def refusals_of(library: Library, name: str, project: str | None) -> list[str]:
    return [why for stem, why in library.refusals(project) if stem == name]


def summary(library: Library, name: str, project: str | None, uses: Uses) -> SkillSummary:
    place, version = library.place_in_force(name, project), library.current(name, project)
    newer = library.newer_built_in(version)
    return SkillSummary(
        name=name,
        version=version.version,
        layer=place.layer,
        project=project,
        purpose=library.parsed(version).purpose,
        file=None if place == BUILT_IN else str(library.file(name, place)),
        newer_built_in=newer.version if newer else None,
        refused=refusals_of(library, name, project),
        use=uses.of(name, version.version),
    )


def report(library: Library, version: SkillVersion, project: str | None, uses: Uses) -> SkillReport:
    name, newer = version.name, library.newer_built_in(version)
    shown = summary(library, name, project, uses)
    if version.version != shown.version:
        shown = shown.but(version=version.version, layer=version.layer, file=None, use=uses.of(name, version.version))
    return SkillReport(
        **dict(shown) | {"newer_built_in": newer.version if newer else None},
        text=version.text,
        history=_history(library, name, project, uses),
        built_in_diff=skill_diff(name, library.version(name, version.based_on).text, newer.text) if newer else "",
    )


def _history(library: Library, name: str, project: str | None, uses: Uses) -> list[SkillEntry]:
    places, entries = places_of(project), list[SkillEntry]()
    held: dict[Place, str | None] = {}
    for step in library.history(name, project):
        held[place := Place(step.layer, step.project)] = step.version
        gives = next(filter(None, map(held.get, reversed(places[: places.index(place) + 1]))))
        before = library.version(name, step.before).text if step.before else None
        entries.append(
            SkillEntry(
                **dict(step),
                gives=gives,
                diff=skill_diff(name, before, library.version(name, gives).text) if before else "",
                use=uses.of(name, gives),
                worse=uses.worse(name, gives, step.before) if step.before else None,
            )
        )
    current = library.current(name, project).version
    latest = [entry for entry in entries if entry.gives == current][-1]
    return [entry.but(in_force=entry is latest) for entry in entries]
