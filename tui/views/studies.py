"""Studies in a list: under their programmes, and at home."""

from collections.abc import Sequence

from autosci.engine.api.commands.research import ProgrammeReport
from autosci.engine.api.text import duration
from autosci.store.records import STAGES, Budget, Spend, Stage, Study, now
from autosci.tui import wording
from autosci.tui.look.glyphs import STATES
from autosci.tui.views.lines import Line, Span, bar, fit, in_columns, joined, length, paragraph, spread
from autosci.tui.wording import studies as words

_STATES = {**STATES, "waiting": ("?", "warning bold"), "queued": ("◌", "info")}
_WIDE = 110


def state(study: Study) -> Line:
    glyph, role = _STATES[study.state]
    if study.state == "finished" and study.outcome != "accepted":
        return [(f"{glyph} {words.outcome(study) or 'finished'}", "warning")]
    return [(f"{glyph} {'accepted' if study.state == 'finished' else study.state}", role)]


def mark(study: Study, stage: Stage) -> Span:
    """A stage after the present one is still to come, even if the study has been there before."""
    current = words.stage_of(study)
    if stage == current:
        return _STATES[study.state]
    here = current or (study.visits[-1].stage if study.visits else stage)
    was_there = any(visit.stage == stage and not visit.abandoned for visit in study.visits)
    if was_there and STAGES.index(stage) <= STAGES.index(here):
        return "✓", "good"
    return ("○", "dim") if current and STAGES.index(stage) > STAGES.index(here) else ("–", "dim")


def stages(study: Study, width: int) -> Line:
    def stage(name: Stage) -> Line:
        (glyph, role), visits = mark(study, name), sum(visit.stage == name for visit in study.visits)
        own = f"{role} bold reverse" if name == words.stage_of(study) else role
        pad = " " * own.endswith("reverse")
        return [(f"{pad}{glyph} {name.capitalize()}{f' {visits}x' * (visits > 1)}{pad}", own)]

    parts = [stage(name) for name in STAGES]
    roomy = (joined(parts, (gap, "border")) for gap in (" ──→ ", " → ", "  "))
    return next((line for line in roomy if length(line) <= width), joined(parts, (" ", "")))


def _progress(study: Study) -> Line:
    return [*(mark(study, stage) for stage in STAGES), (f" {words.stage_of(study) or ''}", "")]


def _now(study: Study) -> Line:
    if study.gate and study.live:
        return [(study.gate.title, "warning")]
    role = "bad" if study.state == "failed" else "warning" if study.live and study.held_up else "dim"
    return [(words.activity(study), role)]


def at_home(study: Study, width: int) -> Line:
    parts = [[(study.id, "dim")], [(study.name, "bold")], state(study), _progress(study), _now(study)]
    return in_columns(parts, [4, max(12, width // 5), 9 if study.live else 14, 16, 0], width)


def columns(width: int) -> Line:
    return _row([[(name, "dim")] for name in ("id", "name", "state", "stage", "used", "now")], width)


def _row(parts: Sequence[Line], width: int) -> Line:
    return in_columns(parts, [4, 30, 14, 16, 18, 0] if width >= _WIDE else [4, 0, 14, 16, 15], width)


def row(study: Study, budget: Budget, width: int) -> Line:
    name: Line = [("  " * bool(study.programme) + study.name, "bold" if study.live else "")]
    name += [(f" after {', '.join(study.after)}", "info")] if study.after else []
    used = _used(study.spend, study.experiments, words.limits(study, budget))
    return _row([[(study.id, "dim")], name, state(study), _progress(study), used, _now(study)], width)


def programme_row(programme: ProgrammeReport, members: Sequence[Study], width: int) -> Line:
    done = sum(study.state == "finished" for study in members)
    used = _used(sum((each.spend for each in members), Spend()), sum(e.experiments for e in members), programme.budget)
    name: Line = [(programme.name, "accent bold")]
    return _row(
        [[(programme.id, "dim")], name, [("programme", "dim")], [(f"{done}/{len(members)} done", "")], used], width
    )


def _used(spend: Spend, experiments: int, budget: Budget) -> Line:
    """Against the first limit that it has."""
    if budget.usd and spend.usd is not None:
        return [(f"${spend.usd:.2f}", ""), (f"/${budget.usd:.2f}", "dim")]
    if budget.tokens:
        return [(wording.compact(spend.tokens), ""), (f"/{wording.compact(budget.tokens)} tok", "dim")]
    if budget.experiments is not None:
        return [(str(experiments), ""), (f"/{budget.experiments} exp", "dim")]
    return [(f"{wording.compact(spend.tokens)} tok" if spend.usd is None else f"${spend.usd:.2f}", "")]


def gauges(study: Study, budget: Budget) -> list[Line]:
    """What it has used, the limit that is nearest first."""
    budget, spend, seconds = words.limits(study, budget), study.spend, round(study.seconds_at(now()))
    amounts: list[tuple[float | None, float | None, str, str]] = [
        (spend.usd, budget.usd, wording.dollars(spend.usd), f" of {wording.dollars(budget.usd)}"),
        (study.experiments, budget.experiments, str(study.experiments), f" of {budget.experiments}"),
        (spend.tokens, budget.tokens, wording.compact(spend.tokens), f" of {wording.compact(budget.tokens or 0)}"),
        (seconds, budget.time, duration(seconds), f" of {duration(budget.time or 0)}"),
        (spend.gpu_hours, budget.gpu_hours, f"{spend.gpu_hours:.2f}", f" of {budget.gpu_hours or 0:.3g}"),
    ]
    found: list[tuple[float, Line]] = []
    for (used, limit, text, of), unit in zip(amounts, ("", " experiments", " tokens", "", " GPU-hours"), strict=True):
        if limit and used is not None:
            meter = bar(used / limit, 6, "warning" if used / limit >= 0.9 else "accent")
            found.append((used / limit, [*meter, (f" {text}", ""), (of + unit, "dim")]))
        elif used or limit:
            found.append((-1, [(text + (unit.removesuffix("s") if used == 1 else unit), "dim")]))
    return [line for _, line in sorted(found, key=lambda each: -each[0])]


def summary(study: Study, budget: Budget, width: int) -> list[Line]:
    share = f"Its share of {study.programme}, at priority {study.priority}: " if study.programme else ""
    return [
        *paragraph(" ".join(study.question[:600].split()), width)[:2],
        fit(_now(study), width),
        fit([(share + words.spending(study, budget), "dim")], width),
        spread([(study.project, "dim")], [(wording.moment(study.created_at), "dim")], width),
    ]


def programme_summary(programme: ProgrammeReport, members: Sequence[Study], width: int) -> list[Line]:
    lines: list[Line] = [
        [(f"One budget, and {programme.parallel} at work at once. p, S and M act on all of them.", "")]
    ]
    for study in members:
        used = words.spending(study, programme.shares.get(study.id, Budget()))
        lines.append([(f"{study.id:<4} priority {study.priority}  ", "info"), (used, "dim")])
    return [fit(line, width) for line in lines]
