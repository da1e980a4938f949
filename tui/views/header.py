"""A run at a glance: is it making real progress, what is it doing, what does it cost, does it need me."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from autosci.engine.api.text import counted, duration, size
from autosci.engine.api.wording.shortcuts import shortcuts_in_brief
from autosci.store.records import BASELINE, Run
from autosci.tui import wording
from autosci.tui.look.glyphs import BEST, STATES
from autosci.tui.state.run_model import RunModel
from autosci.tui.views.lines import Line, as_many_as_fit, bar, fit, joined, length, paragraph, spread
from autosci.tui.views.nodes import change

_GAP = ("   ", "")
_MOST_WARNING_LINES, _MORE = 3, "(`show` has all)"
_VERBS = {"screen": "running", "confirm": "repeating"}


def state(run: Run) -> Line:
    mark, role = STATES[run.state]
    return [(f"{mark} {run.state}", f"{role} bold")]


def header(model: RunModel, width: int) -> list[Line]:
    run, saved = model.run, shortcuts_in_brief(model.run)
    return [
        as_many_as_fit([state(run), *_result(run, width)], width, _GAP),
        _with_assurance(_budgets(run, width, model.now), run, width),
        _doing(model, width),
        *([as_many_as_fit([[(text, "dim")] for text in saved], width, (", ", "dim"))] if saved else []),
        *_waiting_leader(model, width),
        *warnings(run, width),
    ]


def _waiting_leader(model: RunModel, width: int) -> list[Line]:
    """Without this, a first gain that stands in the tree for an hour looks overlooked."""
    run, score = model.run, model.run.settings.metric.score
    if not (run.live and run.best == BASELINE and run.settings.rations_repeats and run.noise and model.results):
        return []
    leader = max(model.results, key=lambda node: score(model.results[node]))
    lead = score(model.results[leader]) - score(model.results.get(BASELINE, model.results[leader]))
    if lead <= 2 * run.noise.deviation:
        return []
    return [fit([(f"node {leader} leads; under a time limit, repeats wait for a leader that lasts", "dim")], width)]


def warnings(run: Run, width: int) -> list[Line]:
    """What holds the run up, and then the latest warning: it is the one that the user may have just caused."""
    texts = [*wording.waits(run), *reversed(run.warnings.values())]
    lines = paragraph(" ".join(" ".join(texts).split()), width, "warning", [("! ", "warning")]) if texts else []
    if len(lines) > _MOST_WARNING_LINES:
        lines[_MOST_WARNING_LINES - 1 :] = [spread(lines[_MOST_WARNING_LINES - 1], [(_MORE, "dim")], width)]
    return lines


def _result(run: Run, width: int) -> list[Line]:
    name = (f"{run.settings.metric.name} ", "dim")
    if run.baseline_metric is None:
        return [[name, ("measuring the baseline" if run.live else "no baseline", "dim")]]
    digits = 5 if width >= 100 else 4
    baseline = wording.number(run.baseline_metric, digits)
    if run.best == BASELINE:
        return [[name, (baseline, "bold")], [(wording.no_gain(run), "dim")]]
    parts: list[Line] = [[name, (baseline, ""), (" → ", "dim"), (wording.number(run.best_metric, digits), "good bold")]]
    if run.unverified:
        parts.append([("not verified", "warning")])
    if gain := run.gain:
        value = wording.number(gain.value, 3)
        margin = f" ± {wording.number(gain.high - gain.value, 2)}"
        replicated = gain.evidence == "replicated"
        evidence = (f" ({gain.confidence:.0%})", "dim") if replicated else (f" ({gain.evidence})", "warning")
        parts.append([("gain ", "dim"), (value + (margin if replicated else ""), ""), evidence])
    return [*parts, [change(run, run.best_metric, run.baseline_metric)], [BEST, (f" node {run.best}", "")]]


class _Meter(NamedTuple):
    used: float
    limit: float | None
    used_in_words: str
    limit_in_words: str
    unit: str = ""

    @property
    def share(self) -> float:
        """-1 without a limit."""
        return self.used / self.limit if self.limit else -1

    def line(self, cells: int, role: str) -> Line:
        """With a bar of so many cells."""
        meter: Line = [*bar(self.share, cells, role), (" ", "")] if self.limit and cells else []
        limit = "" if self.limit is None else f"/{self.limit_in_words}"
        unit = " exp" if cells <= 4 and self.unit.startswith(" experiment") else self.unit
        return [*meter, (self.used_in_words, ""), (limit + unit, "dim")]


def _meters(run: Run, seconds: float) -> list[_Meter]:
    """The experiments and the time, and then whatever else is used or limited."""
    budget, spend, compact = run.settings.budget, run.spend, wording.compact
    noun = " experiment" if run.experiments == 1 and budget.experiments is None else " experiments"
    meters = [
        _Meter(run.experiments, budget.experiments, f"{run.experiments:,}", f"{budget.experiments or 0:,}", noun),
        _Meter(seconds, budget.time, duration(round(seconds)), duration(budget.time or 0)),
    ]
    if spend.tokens or budget.usd:
        meters.append(_Meter(spend.usd or 0, budget.usd, wording.dollars(spend.usd), f"${budget.usd or 0:g}"))
    if spend.tokens or budget.tokens:
        meters.append(
            _Meter(spend.tokens, budget.tokens, compact(spend.tokens), compact(budget.tokens or 0), " tokens")
        )
    if (hours := spend.gpu_hours) or budget.gpu_hours:
        meters.append(_Meter(hours, budget.gpu_hours, f"{hours:.1f}", f"{budget.gpu_hours or 0:g}", " GPU-h"))
    if budget.disk:
        meters.append(_Meter(run.disk or 0, budget.disk, size(run.disk or 0), size(budget.disk)))
    return meters


def _budgets(run: Run, width: int, at: datetime) -> Line:
    meters = _meters(run, seconds := run.seconds_at(at))
    share = max(meter.share for meter in meters)
    remaining = seconds / share - seconds if run.state == "running" and 0 < share < 1 and run.experiments else None
    left: Line = []
    if run.live and run.stop_at and (remaining is None or remaining > (run.stop_at - at).total_seconds()):
        left = [(f"until {wording.clock(run.stop_at, at)}", "dim")]
    elif remaining is not None:
        left = [(f"about {wording.roughly(remaining)} left", "dim")]
    for cells in (14, 8, 4, 0):
        parts = [meter.line(cells, "accent" if run.live else "dim") for meter in meters]
        if length(line := joined([*parts, left], _GAP)) <= width:
            return line
    # The experiments, the time and the end stay. Of the others, those that are furthest from a limit go first.
    for spare in sorted(range(2, len(parts)), key=lambda index: (meters[index].share, -index)):
        parts[spare] = []
        if length(line := joined([*parts, left], _GAP)) <= width:
            break
    return line


def _with_assurance(line: Line, run: Run, width: int) -> Line:
    """What the result rests on, as far as there is room."""
    room = width - length(line) - 3
    assurance = as_many_as_fit([[(text, "dim")] for text in wording.assurance(run)], room, (", ", "dim"))
    return spread(line, assurance if length(assurance) <= room else [], width)


def _doing(model: RunModel, width: int) -> Line:
    run = model.run
    waiting: Line = [(f"{counted(run.waiting, 'item')} for you (i)", "warning bold")] if run.waiting else []
    if not run.live:
        reason = (run.stop_reason or "").partition("\n")[0]
        advice = "imported" if run.imported else "p resumes it" if run.state == "interrupted" else ""
        return spread(
            [(reason, "bad" if run.state == "failed" else "dim")],
            joined([waiting, [(advice, "dim")] if advice else []], _GAP),
            width,
        )
    parts: list[Line] = [waiting] if waiting else []
    copies = Counter(execution.node for execution in model.running.values())
    for execution in list({execution.node: execution for execution in model.running.values()}.values())[:8]:
        verb = _VERBS.get(execution.purpose, f"{execution.purpose} of") if execution.stage == "run" else "scoring"
        age = max(0, round((model.now - execution.started_at).total_seconds()))
        name = f"node {execution.node}" + (f" ×{copies[execution.node]}" if copies[execution.node] > 1 else "")
        parts.append([(f"{verb} ", "accent"), (name, ""), (f" for {duration(age)}" if age else "", "dim")])
    for status in ("judging", "proposing", "proposed"):
        numbers = [
            n for n in sorted(model.unsettled) if model.nodes[n].status == status and not model.question_about(n)
        ]
        if numbers:
            parts.append([(f"{'queued' if status == 'proposed' else status} ", "info"), (_nodes(numbers), "")])
    gate = {
        "automatic": "",
        "approve": "approve each",
        "window": f"veto window {duration(run.settings.veto_window or 0)}",
    }
    pace = ", ".join(
        filter(None, [run.settings.proposer_name, counted(run.settings.workers, "worker"), gate[run.settings.gate]])
    )
    doing = as_many_as_fit(parts, width, _GAP) or [
        ("idle until you resume (p)" if run.state == "paused" and "disk" not in run.waits else "", "dim")
    ]
    return spread(doing, [(pace, "dim")] if length(doing) + len(pace) + 2 <= width else [], width)


def _nodes(numbers: list[int]) -> str:
    return ("node " if len(numbers) == 1 else "nodes ") + ", ".join(map(str, numbers[:6])) + ("…" * (len(numbers) > 6))
