"""How a study is put into words, in the UI and on the command line."""

import re
from collections.abc import Sequence

from autosci.engine.api.text import counted, one_line
from autosci.store.records import STAGES, Announcement, Budget, Deliverable, Idea, Pilot, Stage, Study, Visit
from autosci.tui.wording import INCREASES

ROUTES = {
    "fix_limitation": "fix a limitation",
    "combine": "combine methods",
    "break_assumption": "break an assumption",
    "transfer": "transfer from another field",
}
RECEIVED = "received"
"""The kind of a real review."""
_OUTCOMES = {
    "accepted": "accepted by its review",
    "not_accepted": "not accepted",
    "unreviewed": "not reviewed",
    "no_paper": "no paper",
}
_LIMIT_IN_REASON = {
    "usd": r"^budget of (?:\$\S+|usd) reached",
    "tokens": r"^budget of (?:\S+ )?tokens? reached",
    "experiments": r"the budget has (?:no experiment|\d+) left",
    "gpu_hours": r"budget of gpu_hours",
    "time": r"^time budget|the budget of time",
    "until": r"^stop time reached",
}


def stage_of(study: Study) -> Stage | None:
    """The one that it is in, or would go on with."""
    return study.next.stage


def is_asking(study: Study) -> bool:
    return study.live and study.gate is not None


def outcome(study: Study) -> str:
    return _OUTCOMES[study.outcome] if study.outcome else ""


def standing(study: Study) -> str:
    if study.state == "finished":
        return f"finished, {outcome(study)}" if study.outcome else "finished"
    stage = stage_of(study)
    place = f"{stage}, {STAGES.index(stage) + 1} of {len(STAGES)}" if stage else "at its end"
    return f"{'waiting for you' if study.state == 'waiting' else study.state} ({place})"


def activity(study: Study) -> str:
    return one_line((study.held_up or study.doing) if study.live else study.stop_reason or "", 600)


def limits(study: Study, budget: Budget) -> Budget:
    """The share of a programme's member that is done is whatever it has used, and so no limit."""
    return Budget() if study.programme and study.state in ("finished", "failed") else budget


def spending(study: Study, budget: Budget) -> str:
    spend, budget = study.spend, limits(study, budget)
    dollars = "cost unknown" if spend.usd is None else f"${spend.usd:.2f}"
    parts = [
        dollars + ("" if budget.usd is None else f" {'against' if spend.usd is None else 'of'} ${budget.usd:.2f}"),
        _used(spend.tokens, budget.tokens, "token"),
        _used(study.experiments, budget.experiments, "experiment"),
    ]
    if spend.gpu_hours or budget.gpu_hours:
        parts.append(f"{spend.gpu_hours:.2f}{f' of {budget.gpu_hours:.3g}' if budget.gpu_hours else ''} GPU-hours")
    return ", ".join(parts)


def _used(count: int, limit: int | None, noun: str) -> str:
    return counted(count, noun) if limit is None else f"{count:,} of {counted(limit, noun)}"


def went_back(study: Study, visit: Visit) -> bool:
    return visit.number > 1 and STAGES.index(visit.stage) <= STAGES.index(study.visits[visit.number - 2].stage)


def visit_of(study: Study, deliverable: Deliverable) -> int:
    """Where it is listed. A real review is stored with its paper, and shown where it is answered, or else last."""
    if deliverable.kind != RECEIVED:
        return deliverable.visit
    answering = (visit for visit in study.visits if visit.stage == "rebuttal" and visit.began_at >= deliverable.at)
    return next(answering, study.visits[-1]).number


def visit_of_run(key: str) -> int:
    """From a `StudyRun.key`."""
    return int(key.split("/")[1])


def funnel(contents: Sequence[Deliverable]) -> list[tuple[Idea, Deliverable]]:
    """The latest version of each idea, in the order of their birth."""
    latest = {deliverable.key: deliverable for deliverable in contents if deliverable.kind == Idea.kind}
    return [(deliverable.read(Idea), deliverable) for deliverable in latest.values()]


def tally(ideas: Sequence[Idea]) -> str:
    steps = {
        "scored": sum(idea.novelty is not None for idea in ideas),
        "piloted": sum(idea.pilot is not None for idea in ideas),
        "chosen": sum(idea.status in ("selected", "validated", "failed") for idea in ideas),
        "validated": sum(idea.status == "validated" for idea in ideas),
    }
    return " → ".join([counted(len(ideas), "idea"), *(f"{count} {step}" for step, count in steps.items() if count)])


def novelty(idea: Idea) -> str:
    if not (score := idea.novelty):
        return "not scored"
    parts = f"uniqueness {score.uniqueness}/3, innovation {score.innovation}/3, gap {score.gap}/2"
    return f"{score.total}/10: {parts}, impact {score.impact}/2{', after one revision' * idea.revised}"


def pilot(tried: Pilot | None) -> str:
    if tried is None:
        return ""
    return "infeasible" if not tried.feasible else "feasible" if tried.gain is None else f"{tried.gain:+.3g}"


def announcement(before: Study | None, after: Study) -> Announcement | None:
    if after.live and after.gate and not (before and before.live and before.gate == after.gate):
        return Announcement(kind="inbox", text=f"{after.name} asks in the inbox (i): {one_line(after.gate.title, 120)}")
    if before and before.live and not after.live:
        return Announcement(kind="end", text=f"{after.name} {after.state}: {one_line(after.stop_reason or '', 200)}")
    return None


def limit_reached(study: Study) -> str | None:
    """The key of the budget that stopped it, if one did."""
    reason = (study.stop_reason or "") if study.state == "stopped" else ""
    limit = next((key for key, words in _LIMIT_IN_REASON.items() if re.search(words, reason)), None)
    return "until" if limit == "time" and study.stop_at and not study.settings.budget.time else limit


def next_steps(study: Study) -> str:
    command = "autosci-tui research"
    if study.gate and study.live:
        return f"Answer with `{command} answer {study.id} CHOICE`: {', '.join(study.gate.choices)}."
    if study.state == "finished":
        return f"`{command} show {study.id} N` prints a deliverable."
    if study.live and study.state != "paused":
        return f"It goes on without you. `{command} attach {study.id}` shows it, and `wait` waits for it."
    increase = f" --{limit.replace('_', '-')} +{INCREASES[limit]}" if (limit := limit_reached(study)) else ""
    return f"`{command} resume {study.id}{increase}` goes on with it."
