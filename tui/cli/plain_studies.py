"""Studies and programmes as plain text."""

from collections.abc import Iterator, Sequence

from autosci.engine.api.commands.research import ProgrammeReport, StudyList, StudyReport
from autosci.engine.api.text import duration, one_line
from autosci.store.records import Deliverable, Study, StudyCall, Visit, now
from autosci.tui.cli.plain import table
from autosci.tui.wording import studies as words


def listing(found: StudyList) -> str:
    if not found.studies:
        return 'No studies yet. Start one: autosci-tui research PATH --question "..." --model NAME'
    rows = [
        [each.id, each.name, each.programme or "", words.standing(each), one_line(each.question, 50)]
        for each in found.studies
    ]
    return table([["ID", "NAME", "IN", "STATE", "QUESTION"], *rows])


def study(report: StudyReport) -> str:
    lines = [f"{report.id} ({report.name}): {words.standing(report)}", one_line(report.question, 600)]
    lines += [words.activity(report)] if not (report.gate and report.live) else []
    lines += [f"Used: {words.spending(report, report.budget)}, in {duration(report.seconds_at(now()))}"]
    lines += [f"Paper: {report.paper}"] if report.paper else []
    lines += [f"Its copy: {report.paper_copy}"] if report.paper_copy else []
    for visit in report.visits:
        lines.append(f"\n{_visit(visit)}")
        made = [deliverable for deliverable in report.contents if words.visit_of(report, deliverable) == visit.number]
        rows = [[str(deliverable.number), deliverable.kind, one_line(deliverable.title, 100)] for deliverable in made]
        rows += [[run.run, "run", run.label] for run in report.runs if words.visit_of_run(run.key) == visit.number]
        lines += [table(rows, "  ")] if rows else []
    lines += _funnel(report)
    lines += [f"\nYour note: {one_line(note, 600)}" for note in report.notes]
    lines += [f"\nWarning: {one_line(warning, 600)}" for warning in report.warnings]
    lines += [f"\n{report.gate.title}", report.gate.detail] if report.gate else []
    return "\n".join([*filter(None, lines), "", words.next_steps(report)])


def _funnel(report: StudyReport) -> list[str]:
    if not (ideas := [idea for idea, _ in words.funnel(report.contents)]):
        return []
    rows = [
        [
            idea.id,
            idea.status,
            f"{idea.novelty.total}/10" if idea.novelty else "",
            words.pilot(idea.pilot),
            idea.route.replace("_", " "),
            one_line(idea.title, 70),
        ]
        for idea in ideas
    ]
    head, *body = table([["ID", "STATUS", "NOVELTY", "PILOT", "ROUTE", "IDEA"], *rows], "  ").split("\n")
    reasons = [f"\n      {one_line(idea.reason, 300)}" if idea.reason else "" for idea in ideas]
    return [f"\n{words.tally(ideas)}", head, *map(str.__add__, body, reasons)]


def deliverable(shown: Deliverable) -> str:
    origin = shown.provenance
    parts = {
        "From": [*origin.deliverables, *origin.runs, *origin.entities],
        "Models": origin.models,
        "Skills": [f"{name} {version}" for name, version in origin.skills.items()],
        "In memory": [shown.entity] if shown.entity else [],
    }
    notes = [f"{label}: {', '.join(names)}" for label, names in parts.items() if names]
    return "\n".join([f"# {one_line(shown.title)}", "", shown.text, "", *notes]).rstrip()


def programme(report: ProgrammeReport) -> str:
    rows = [["ID", "NAME", "PRIORITY", "AFTER", "STATE", "USED OF ITS SHARE"]]
    for each in report.studies:
        used = words.spending(each, report.shares[each.id])
        rows.append([each.id, each.name, str(each.priority), ", ".join(each.after), words.standing(each), used])
    lines = [f"{report.id} ({report.name})", table(rows)]
    return "\n".join(lines + [f"{each.id}: {doing}" for each in report.studies if (doing := words.activity(each))])


def farewell(report: StudyReport) -> str:
    """For one who leaves its screen."""
    folder = report.paper_copy or report.paper
    lines = [f"{report.id} ({report.name}): {words.standing(report)}", words.activity(report)]
    return "\n".join(filter(None, [*lines, folder and f"The paper is in {folder}", words.next_steps(report)]))


def calls(found: Sequence[StudyCall]) -> str:
    rows = [
        [
            str(each.visit or ""),
            each.call.skill,
            each.call.model,
            f"{each.call.input_tokens + each.call.output_tokens:,}",
            one_line(each.call.error or each.call.reply, 60),
        ]
        for each in found
    ]
    return table([["VISIT", "SKILL", "MODEL", "TOKENS", "REPLY"], *rows])


def news(before: Study | None, after: Study) -> Iterator[str]:
    """What a follower has not yet been told."""
    yield from map(_visit, after.visits[len(before.visits) :] if before else after.visits[-1:])
    for warning in after.warnings[len(before.warnings) if before else 0 :]:
        yield f"  warning: {one_line(warning, 600)}"
    if after.gate:
        if after.live and (not before or before.gate != after.gate):
            yield "\n".join(filter(None, [after.gate.title, after.gate.detail, words.next_steps(after)]))
    elif after.live and (doing := words.activity(after)) and (not before or doing != words.activity(before)):
        yield f"  {doing}"
    if after.state == "paused" and (not before or before.state != "paused"):
        yield f"Paused. {words.next_steps(after)}"


def _visit(visit: Visit) -> str:
    cause = f": {one_line(visit.cause, 200)}" if visit.cause else ""
    return f"{visit.number}. {visit.stage.capitalize()}{' (given up)' * visit.abandoned}{cause}"
