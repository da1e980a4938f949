"""The verbs of `memory` that change it. A blocked write ends with status 1."""

import json
from pathlib import Path
from typing import Any

from autosci.engine.api import UsageError
from autosci.engine.api.text import counted, one_line
from autosci.store.records import Written
from autosci.tui.cli.busy import busy
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.unsent.editor import read_text
from autosci.tui.unsent.text import UnsentText
from autosci.tui.wording import memory_writes as write_wording


def add(call: Invocation) -> int:
    words = _wording(call)
    text = words.pop("text") or ""
    return _tell(
        call, call.client.memory.add(call.arguments.kind, call.arguments.title, text, **words, **_asking(call))
    )


def edit(call: Invocation) -> int:
    words = {**_wording(call), "title": call.arguments.title}
    if words["text"] is None and not any(value for name, value in words.items() if name != "evidence"):
        return _in_editor(call, words["evidence"])
    return _tell(call, call.client.memory.edit(call.arguments.id, **words, **_asking(call)))


def link(call: Invocation) -> int:
    given = call.arguments
    ends = given.source, given.relation, given.target
    return _tell(call, call.client.memory.link(*ends, given.evidence, remove=given.remove, **_asking(call)))


def state(call: Invocation) -> int:
    return _tell(call, call.client.memory.edit(call.arguments.id, state=call.arguments.state))


def archive(call: Invocation) -> int:
    return _tell(call, call.client.memory.edit(call.arguments.id, archived=True))


def restore(call: Invocation) -> int:
    return _tell(call, call.client.memory.restore(call.arguments.what, call.arguments.version))


def history(call: Invocation) -> None:
    versions, number = call.client.memory.history(call.arguments.id), call.arguments.version
    if number is None:
        call.answer_list(versions, "\n".join(map(write_wording.version, versions)))
    elif 1 <= number <= len(versions):
        entity = versions[number - 1]
        call.answer(entity, f"{write_wording.version(entity)}\n\n# {entity.title}\n\n{entity.text}")
    else:
        raise UsageError(f"{call.arguments.id} has the versions 1 to {len(versions)}.")


def quarantine(call: Invocation) -> None:
    client, write, choice = call.client, call.arguments.write, call.arguments.choice
    if choice:
        _tell(call, client.memory.release(write) if choice == "release" else client.memory.discard(write))
    elif write:
        report = client.memory.show_write(write)
        lines = [write_wording.about(report.written), *(f"! {reason}" for reason in report.written.reasons)]
        ask = [f"autosci-tui memory quarantine {report.written.id} {'|'.join(report.written.choices)}"]
        call.answer(report, "\n".join([*lines, "", report.text, "", *(ask if report.written.choices else [])]).strip())
    else:
        held = client.memory.quarantine()
        rows = (f"{write_wording.about(each)}\n  {one_line(each.reasons[0], 200)}" for each in held)
        call.answer_list(held, "\n".join(rows) or "Nothing is in quarantine.")


@busy("reviewing the writes")
def review(call: Invocation) -> int:
    reviewed = call.client.memory.review(call.arguments.limit, **_asking(call))
    lines = ["\n  ".join([f"{each.id}  {each.verdict}  {each.title}", *each.reasons]) for each in reviewed.writes]
    total = f"Reviewed {counted(len(reviewed.writes), 'write')}. Still unreviewed: {reviewed.left:,}."
    call.answer(reviewed, "\n".join([*lines, total]))
    if reviewed.problem:
        warn(reviewed.problem)
    return 1 if reviewed.problem else 0


@busy("looking for what to tidy")
def dream(call: Invocation) -> None:
    dreamt = call.client.memory.dream(**_asking(call))
    lines = [f"{patch.id} waits: {patch.title}. autosci-tui patches show {patch.id}" for patch in dreamt.patches]
    call.answer(dreamt, "\n".join([*lines, *dreamt.notes]) or "Dream found nothing to change.")


def _in_editor(call: Invocation, evidence: str) -> int:
    entity = call.client.memory.history(call.arguments.id)[-1]
    unsent = UnsentText(call.client, f"{entity.kind}-{entity.slug}-{entity.version}", entity.text + "\n")
    edit = {"text": unsent.edit(if_unchanged=None), "version": entity.version, "evidence": evidence, **_asking(call)}
    return _tell(call, unsent.submit(lambda: call.client.memory.edit(entity.id, **edit)))


def _tell(call: Invocation, written: Written) -> int:
    call.answer(written, write_wording.outcome(written))
    return 1 if written.status == "quarantined" else 0


def _asking(call: Invocation) -> dict[str, Any]:
    project = call.arguments.project
    if project and not Path(project).expanduser().is_dir():
        raise UsageError(f"--project: {project} is not a folder.")
    return {"project": project, **call.arguments.settings}


def _wording(call: Invocation) -> dict[str, Any]:
    given = call.arguments
    text = read_text(Path("/dev/stdin" if given.file == "-" else given.file)) if given.file else given.text
    evidence = read_text(Path(given.evidence)) if given.evidence else ""
    fields = dict(map(_field, given.field))
    return {"text": text, "fields": fields, "aliases": given.alias, "tier": given.tier, "evidence": evidence}


def _field(pair: str) -> tuple[str, Any]:
    name, equals, text = pair.partition("=")
    if not name or not equals:
        raise UsageError(f'--field takes NAME=VALUE, not "{one_line(pair, 60)}".')
    try:
        value = json.loads(text, parse_constant=str)
    except ValueError:
        return name, text or None
    # 1706.03760 is an arXiv id, and as a number it would lose its last digit.
    return name, text if isinstance(value, float) and str(value) != text and name != "score" else value
