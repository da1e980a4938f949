"""The verbs of `research`. Those that make sense for a programme take one in place of a study."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from autosci.engine.api import UsageError
from autosci.engine.api.commands.research import ProgrammeReport
from autosci.engine.api.review_files import text_of_review
from autosci.engine.api.text import one_line, printable
from autosci.store.records import Stage, Study
from autosci.tui.cli import plain_studies as text
from autosci.tui.cli.busy import busy
from autosci.tui.cli.invocation import Invocation, tell_of_failure
from autosci.tui.wording import studies as words


@busy("checking the project and its models")
def start(call: Invocation) -> int:
    given, client = call.arguments, call.client
    first, last = _stages(call)
    if " " in given.path and not os.path.lexists(given.path):
        raise UsageError('research takes one PATH. Give the question as --question "...", in quotes.')
    options = {"name": given.name, "last": last, "out": given.out, **_settings(call)}
    path = Path(given.path)
    if path.suffix == ".toml" and path.name != "autosci.toml":
        if first not in (None, "literature"):
            raise UsageError("The studies of a programme begin at literature. To stop them after a stage, give --to.")
        programme = client.studies.start_programme(path, **options)
        call.say(f"Started the programme {programme.id} ({programme.name}).")
        return _show_programme(call, programme.id) if given.detach else _wait_for_programme(call, programme)
    folder = path.parent if path.name == "autosci.toml" else path
    started = client.studies.start(folder, first=first or "literature", **options)
    call.say(f"Started {started.id} ({started.name}): {one_line(started.question)}")
    if given.detach:
        call.answer(started, words.next_steps(started))
        return 0
    return _attach(call, started.id) if call.has_screen and not given.headless else _wait(call, started.id)


def list_(call: Invocation) -> None:
    found = call.client.studies.list()
    call.answer_list(found.studies, text.listing(found))


def show(call: Invocation) -> None:
    if programme := _programme(call):
        call.answer(programme, text.programme(programme))
        return
    report, wanted = call.client.studies.show(call.arguments.study), call.arguments.deliverable
    if wanted is None:
        call.answer(report, text.study(report))
        return
    found = [deliverable for deliverable in report.contents if wanted in (str(deliverable.number), deliverable.kind)]
    if not found:
        raise UsageError(
            f'{report.id} has no deliverable "{wanted}". `autosci-tui research show {report.id}` lists them.'
        )
    call.answer(found[-1], text.deliverable(found[-1]))


def attach(call: Invocation) -> int:
    if not call.has_screen:
        return wait(call)
    if programme := _programme(call):
        return _attach(call, next((study for study in programme.studies if study.live), programme.studies[0]).id)
    return _attach(call, call.arguments.study)


def wait(call: Invocation) -> int:
    programme = _programme(call)
    return _wait_for_programme(call, programme) if programme else _wait(call, call.arguments.study)


def pause(call: Invocation) -> int:
    return _halt(call, lambda study: call.client.studies.pause(study, now=call.arguments.now))


def stop(call: Invocation) -> int:
    return _halt(call, call.client.studies.stop)


def resume(call: Invocation) -> int:
    given, settings = call.arguments, _settings(call)
    if not (programme := _programme(call)):
        return _tell(call, call.client.studies.resume(given.study, last=given.last, **settings))
    for study in [study for study in programme.studies if study.state != "finished"]:
        call.client.studies.resume(study.id, last=given.last, **settings)
        settings = {key: value for key, value in settings.items() if not str(value).startswith("+")}
    return _wait_for_programme(call, programme) if given.headless else _show_programme(call, programme.id)


def restart(call: Invocation) -> int:
    study, (first, last) = _one_study(call), _stages(call)
    if not first:
        raise UsageError(f"Name the stage: `autosci-tui research restart {study} --from ideation`, or --only STAGE.")
    return _tell(call, call.client.studies.restart(study, first, last=last, **_settings(call)))


def answer(call: Invocation) -> int:
    given = call.arguments
    return _tell(call, call.client.studies.answer(_one_study(call), " ".join(given.choice), given.reason))


def note(call: Invocation) -> int:
    return _tell(call, call.client.studies.note(_one_study(call), " ".join(call.arguments.text)))


def review(call: Invocation) -> int:
    study, given = _one_study(call), call.arguments
    if "-" in given.files and sys.stdin.isatty():
        print("Paste the review, and end it with Ctrl-D.", file=sys.stderr)
    texts = [text_of_review("The paste", sys.stdin.buffer)] if "-" in given.files else []
    files = [file for file in given.files if file != "-"]
    return _tell(call, call.client.studies.review(study, *files, texts=texts, last=given.last, **_settings(call)))


def calls(call: Invocation) -> None:
    call.answer_list(found := call.client.studies.calls(_one_study(call)), text.calls(found))


def delete(call: Invocation) -> None:
    found = call.client.studies.show(_one_study(call))
    call.confirm_deletion(found.id, f"{found.id} ({found.name}), its deliverables and its paper")
    call.answer(call.client.studies.delete(found.id), f"{found.id} is deleted. Its runs and its pages in memory stay.")


def _stages(call: Invocation) -> tuple[Stage | None, Stage | None]:
    given = call.arguments
    if given.only and given.last:
        raise UsageError("--only takes the place of --from and --to. Give one or the others.")
    return given.only or given.first, given.only or given.last


def _settings(call: Invocation) -> dict[str, Any]:
    given = call.arguments
    return dict(given.settings) | ({"papers": given.paper} if given.paper else {})


def _programme(call: Invocation) -> ProgrammeReport | None:
    studies, named = call.client.studies, call.arguments.study
    is_one = any(named in (programme.id, programme.name) for programme in studies.list().programmes)
    return studies.show_programme(named) if is_one else None


def _one_study(call: Invocation) -> str:
    if programme := _programme(call):
        studies = ", ".join(study.id for study in programme.studies)
        raise UsageError(f"`research {call.arguments.verb}` takes one study: {studies}.")
    return str(call.arguments.study)


def _halt(call: Invocation, halt: Callable[[str], Study]) -> int:
    if not (programme := _programme(call)):
        return _tell(call, halt(call.arguments.study))
    # The queue comes first, or its head would take the turn that another gives up.
    queue_last = sorted(programme.studies, key=lambda study: study.state == "queued")
    for study in reversed(queue_last):
        if call.arguments.verb == "stop" or call.client.studies.show(study.id).live:
            halt(study.id)
    return _show_programme(call, programme.id)


def _tell(call: Invocation, after: Study) -> int:
    if getattr(call.arguments, "headless", False):
        return _wait(call, after.id)
    call.answer(call.client.studies.show(after.id), f"{after.id} is {words.standing(after)}. {words.next_steps(after)}")
    return 0


def _attach(call: Invocation, study: str) -> int:
    from autosci.tui.launch import open_ui

    report = call.client.studies.show(study)
    open_ui(call.client, None, study=report)
    if call.client.engine_status().running and any(each.id == report.id for each in call.client.studies.list().studies):
        call.say(text.farewell(call.client.studies.show(report.id)))
    return 0


def _wait(call: Invocation, study: str) -> int:
    _follow(call, [study])
    report = call.client.studies.show(study)
    call.answer(report, "\n" + text.study(report))
    return _exit_status([report])


def _follow(call: Invocation, studies: Sequence[str]) -> None:
    seen: dict[str, Study] = {}
    try:
        for study in call.client.studies.follow(studies):
            prefix = f"{study.id}: " if len(studies) > 1 else ""
            for line in text.news(seen.get(study.id), study):
                call.say(prefix + line)
            seen[study.id] = study
    except KeyboardInterrupt:
        print("", *(printable(words.next_steps(study)) for study in seen.values()), sep="\n", file=sys.stderr)
        raise


def _exit_status(studies: Sequence[Study]) -> int:
    broken = [study for study in studies if study.state in ("failed", "interrupted")]
    for study in broken:
        tell_of_failure(study.id, study.state, study.stop_reason)
    return int(bool(broken))


def _wait_for_programme(call: Invocation, programme: ProgrammeReport) -> int:
    _follow(call, [study.id for study in programme.studies])
    _show_programme(call, programme.id)
    return _exit_status(call.client.studies.show_programme(programme.id).studies)


def _show_programme(call: Invocation, programme: str) -> int:
    report = call.client.studies.show_programme(programme)
    call.answer(report, text.programme(report))
    return 0
