"""One study: its header, its way through the stages, and its funnel of ideas."""

from collections.abc import Mapping, Sequence

from autosci.engine.api.text import counted, duration
from autosci.store.records import Budget, Critique, Deliverable, Gate, Idea, Run, Study, StudyRun, Visit
from autosci.tui import wording
from autosci.tui.views import deliverables, runs, studies
from autosci.tui.views.deliverables import IDEA_MARKS, labelled, warning
from autosci.tui.views.header import state as run_state
from autosci.tui.views.lines import BLANK, Line, as_many_as_fit, fit, heading, in_columns, paragraph, spread
from autosci.tui.wording import studies as words

Step = Visit | Deliverable | StudyRun | Gate

_MOST_NEWS_LINES = 2


def steps(study: Study, contents: Sequence[Deliverable]) -> list[Step]:
    found: list[Step] = []
    for visit in study.visits:
        made = [deliverable for deliverable in contents if words.visit_of(study, deliverable) == visit.number]
        found += [visit, *made, *(run for run in study.runs if words.visit_of_run(run.key) == visit.number)]
    return [*found, study.gate] if study.gate else found


def identity(step: Step) -> tuple[type, object]:
    """It stays the same as the step changes."""
    return type(step), step.number if isinstance(step, Visit | Deliverable) else step.key


def header(study: Study, budget: Budget, width: int) -> list[Line]:
    warned: Line = [(f"! {counted(len(study.warnings), 'warning')}", "warning")] if study.warnings else []
    parts = [studies.state(study), *filter(None, [warned]), *studies.gauges(study, budget)]
    lines = [fit([(" ".join(study.question[:600].split()), "bold")], width), as_many_as_fit(parts, width, ("   ", ""))]
    lines += [studies.stages(study, width), *(_news(study, width)[:_MOST_NEWS_LINES] or [BLANK])]
    if folder := study.paper_copy or study.paper:
        room = width - len("Paper ")
        lines.append([("Paper ", "good bold"), (folder if len(folder) <= room else f"…{folder[1 - room :]}", "")])
    return lines


def _news(study: Study, width: int) -> list[Line]:
    if study.gate and study.live:
        return [spread([(study.gate.title, "warning bold")], [("a", "accent bold"), (" answers", "dim")], width)]
    if study.live:
        return [fit([(words.activity(study), "warning" if study.held_up else "dim")], width)]
    role = {"failed": "bad", "finished": ""}.get(study.state, "warning")
    return paragraph(words.activity(study), width, role)


def step_row(step: Step, study: Study, known: Mapping[str, Run], width: int) -> Line:
    if isinstance(step, Visit):
        return _visit_row(step, study, width)
    if isinstance(step, Gate):
        return [("     ? ", "warning bold"), (step.title, "warning bold")]
    if isinstance(step, StudyRun):
        run = known.get(step.run)
        left: Line = [(f"{step.run:>6} ", "dim"), ("run        ", "accent"), (step.label, "")]
        return spread(left, run_state(run) if run else [("deleted", "dim")], width)
    return [(f"{step.number:>6} ", "dim"), (f"{step.kind:<10} ", "info"), (step.title, _role(step))]


def _role(deliverable: Deliverable) -> str:
    if deliverable.kind == Critique.kind:
        critique = deliverable.read(Critique)
        return "warning" if critique.standing or critique.not_run else "dim"
    return "dim" if deliverable.kind == Idea.kind and deliverable.body.get("status") == "eliminated" else ""


def _visit_row(visit: Visit, study: Study, width: int) -> Line:
    ended = ("–", "dim") if visit.abandoned else ("✓", "good")
    glyph, role = ended if visit.ended_at else studies.mark(study, visit.stage)
    cause = (f"  ← {visit.cause}", "warning") if words.went_back(study, visit) else (f"  {visit.cause}", "dim")
    took = duration(round((visit.ended_at - visit.began_at).total_seconds())) if visit.ended_at else ""
    left: Line = [(f"{glyph} ", role), (visit.stage.capitalize(), "bold"), cause]
    return spread(left, [("given up" if visit.abandoned else took, "dim")], width)


def step_page(
    step: Step, study: Study, contents: Sequence[Deliverable], known: Mapping[str, Run], width: int
) -> list[Line]:
    if isinstance(step, Deliverable):
        return deliverables.page(step, width)
    if isinstance(step, Gate):
        return deliverables.gate(step, contents, width)
    if isinstance(step, StudyRun):
        run, title = known.get(step.run), paragraph(f"{step.run}: {step.label}", width, "bold")
        if run is None:
            return [*title, *paragraph("The run was deleted.", width, "dim")]
        return [*title, [*run_state(run), (f", {wording.experiments(run)} tried", "dim")], *runs.summary(run, width)]
    lines = paragraph(f"Visit {step.number}: {step.stage.capitalize()}", width, "bold")
    lines += labelled("It went back" if words.went_back(study, step) else "Why", step.cause, width)
    lines += labelled("Began", wording.moment(step.began_at), width, "dim")
    if step.ended_at:
        lines += labelled("Given up" if step.abandoned else "Ended", wording.moment(step.ended_at), width, "dim")
    else:
        lines += labelled("Now" if study.live else study.state.capitalize(), words.activity(study), width)
    lines += [BLANK, heading("Open concerns of the review")] if step.concerns else []
    for concern in step.concerns:
        text = f"{concern.text} ({'major' if concern.major else 'minor'}, for {concern.stage}) {concern.remedy}"
        lines += labelled(concern.id, text, width, "" if concern.stage == step.stage else "dim")
    return lines + _listed("It read your notes", step.notes, width)


def idea_columns(width: int) -> Line:
    return _idea_row([[(name, "dim")] for name in ("id", "status", "novelty", "pilot", "route", "idea")], width)


def idea_row(idea: Idea, width: int) -> Line:
    (glyph, role), score = IDEA_MARKS[idea.status], idea.novelty
    parts = f" {score.uniqueness}+{score.innovation}+{score.gap}+{score.impact}" if score else ""
    row: list[Line] = [
        [(idea.id, "dim")],
        [(f"{glyph} {idea.status}", role)],
        [(f"{score.total:>2}" if score else "", "bold"), (parts, "dim")],
        [(words.pilot(idea.pilot), "bad" if idea.pilot and not idea.pilot.feasible else "")],
        [(words.ROUTES[idea.route].split()[0], "dim")],
        [("! " * bool(idea.warnings), "warning bold"), (idea.title, "dim" if idea.status == "eliminated" else "")],
    ]
    return _idea_row(row, width)


def reason_row(idea: Idea, width: int) -> Line:
    return fit([("    └ ", "border"), (idea.reason, "dim")], width)


def _idea_row(row: Sequence[Line], width: int) -> Line:
    return in_columns(row, [3, 12, 10, 10, 8, 0], width)


def about(study: Study, budget: Budget, contents: Sequence[Deliverable], width: int) -> list[Line]:
    """All that the header has no room for."""
    lines = [line for text in study.warnings for line in warning(text, width)]
    if not study.live:
        lines += labelled(study.state.capitalize(), study.stop_reason or "", width)
    lines += labelled("Paper", study.paper or "", width) + labelled("Copy", study.paper_copy or "", width)

    research = study.settings.research
    after = f", after {', '.join(study.after)}" if study.after else ""
    facts = {
        "Question": study.question,
        "Used": words.spending(study, budget),
        "Stops by": wording.moment(study.stop_at) if study.stop_at else "",
        "Stops after": study.last_stage or "",
        "Programme": f"{study.programme}, at priority {study.priority}{after}" if study.programme else "",
        "Project": study.project,
        "Seed papers": ", ".join(research.papers),
        "Data": research.data or "",
        "Model": study.settings.model_for("research") or "",
        "Judge": study.settings.model_for("judge") or "none",
        "Gates": f"{'on' if research.gates else 'off'}; a review may send work back {counted(research.rounds, 'time')}",
    }
    lines += [line for label, text in facts.items() for line in labelled(label, text, width)]
    critiques = [deliverable.read(Critique) for deliverable in contents if deliverable.kind == Critique.kind]
    said = [" ".join([f"{each.heading()}.", *(one.text for one in each.standing)]) for each in critiques]
    return lines + _listed("Your notes", study.notes, width) + _listed("The critic", said, width)


def _listed(title: str, texts: Sequence[str], width: int) -> list[Line]:
    lines = [line for text in texts for line in paragraph(text, width, lead=[("• ", "dim")])]
    return [BLANK, heading(title), *lines] if lines else []
