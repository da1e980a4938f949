"""The model turns an idea into code, or mends code that failed."""

from collections.abc import Sequence

from autosci.engine.llm import Section
from autosci.engine.llm.models import ask_for
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.changes.preflight import Objection
from autosci.engine.research.protocol.rig import Rig, Seen, Texts
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import Record
from autosci.store.records.idea import Idea


class CodeEdit(Record):
    file: str
    find: str = ""
    """Empty for the whole file."""
    replace: str


class _Built(Record):
    edits: list[CodeEdit]


def edited(rig: Rig, base: Texts, edits: Sequence[CodeEdit]) -> dict[str, str]:
    """Raises `Objection`."""
    files = {**rig.files, **base}
    for edit in edits:
        if edit.find and (count := files.get(edit.file, "").count(edit.find)) != 1:
            raise Objection(f'"{one_line(edit.find, 80)}" must occur exactly once in {edit.file}, and has {count} hits')
        files[edit.file] = files[edit.file].replace(edit.find, edit.replace) if edit.find else edit.replace
    return {path: text for path, text in files.items() if rig.files.get(path) != text}


def diff_between(rig: Rig, old: Texts, new: Texts) -> str:
    def whole(files: Texts) -> dict[str, bytes]:
        return {path: text.encode(errors="replace") for path, text in {**rig.files, **files}.items()}

    return readable_diff(whole(old), whole(new))


def idea_section(idea: Idea) -> Section:
    return Section("The idea", f"# {idea.title}\n\n{idea.description}", 98, fenced=True)


def notes_section(work: Work) -> Section:
    return Section("The researcher's notes, which you follow", "\n".join(work.visit.notes), 97)


async def build(work: Work, rig: Rig, what: Section, base: Texts, failed: Seen | None = None) -> dict[str, str]:
    """With `failed`, which is what `base` came to, it is a repair. Raises `ReplyError`."""
    trouble = f"{failed.status}: {failed.reason}\n\n{failed.log}" if failed else ""
    sections = [
        *rig.sections(base),
        what,
        Section("What these files change in the project", diff_between(rig, {}, base), 60, fenced=True),
        Section("They were run, and this must be mended", trouble, 95, keep="end", fenced=True),
        notes_section(work),
    ]

    async def objection(built: _Built) -> str | None:
        try:
            files = edited(rig, base, built.edits)
            if await rig.fingerprint(files) in (await rig.fingerprint(base), await rig.fingerprint({})):
                return "the edits change nothing that runs"
        except Objection as error:
            return str(error)
        return None

    return edited(rig, base, (await ask_for(work, "research", "build", sections, _Built, objection)).edits)
