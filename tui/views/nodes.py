"""A node in one line, and in brief."""

from datetime import datetime

from autosci.engine.api.text import counted, duration, one_line, printable
from autosci.store.records import BASELINE, InboxItem, Node, Rerun, Run, Setup
from autosci.tui import wording
from autosci.tui.look.glyphs import BEST, STATUSES
from autosci.tui.state.run_model import RunModel
from autosci.tui.views.lines import BLANK, Line, Span, folded, heading, joined, length, paragraph

_LONGEST_GOAL = 600
_METRIC_COLUMN, _CHANGE_COLUMN = 9, 8
_RERUN_ROLES = {"exact": "good", "within_noise": "good", "differs": "bad", "unknown": "warning", None: "accent"}
_LATEST_RERUNS = 5


def glyph(run: Run, node: Node) -> Span:
    return BEST if node.id == run.best != BASELINE else STATUSES[node.status]


def matches(node: Node, needle: str) -> bool:
    if needle.removeprefix("#").isdigit() and needle.startswith("#"):
        return needle == f"#{node.id}"
    return needle.lower() in f"{node.hypothesis}\n{node.reason or ''}\n{node.status}\n{node.focus}".lower()


def badges(model: RunModel, node: Node, marked: int | None) -> Line:
    words = {
        "notice": (question := model.question_about(node.id)) and question.kind == "notice",
        "pruned": node.cut,
        "pinned": model.run.pinned == node.id,
        "kept": node.id in model.run.kept,
        "rerun": node.id in model.run.rerunning,
        "marked": marked == node.id,
        "applied": model.run.applied == node.id,
    }
    return [(f"[{word}] ", "info") for word, holds in words.items() if holds]


def story(node: Node, role: str = "") -> Line:
    if not node.hypothesis:
        target = f"{node.operation}: {node.focus}" if node.focus else node.operation
        return [(target if node.status == "proposing" else node.reason or target, "dim")]
    return [(node.hypothesis, {"vetoed": "dim strike", "rejected": "dim"}.get(node.status, role))]


def change(run: Run, value: float | None, reference: float | None) -> Span:
    if value is None or reference is None:
        return "", ""
    score, difference = run.settings.metric.score, value - reference
    role = "good" if score(value) > score(reference) else "dim"
    share = difference / abs(reference) if reference else None
    if share is None or abs(share) >= 100 or 0 < abs(share) < 0.000005:
        return f"{difference:+.1e}".replace("e-0", "e-").replace("e+0", "e") if difference else "same", role
    digits = 0 if abs(share) >= 0.995 else 1 if abs(share) >= 0.01 else 2 if abs(share) >= 0.0001 else 3
    return f"{share:+.{digits}%}" if share else "same", role


def result_columns(model: RunModel, node: Node) -> Line:
    width = _METRIC_COLUMN + _CHANGE_COLUMN
    if (question := model.question_about(node.id)) and question.kind != "notice":
        return [(asks(question, model.now).rjust(width), "warning bold")]
    role = STATUSES[node.status][1]
    if node.metric is None:
        return [(node.status.rjust(width), role)]
    metric = wording.number(node.metric).rjust(_METRIC_COLUMN)
    if node.status not in ("trusted", "unverified"):
        return [(metric, "dim"), (node.status.rjust(_CHANGE_COLUMN), role)]
    reference = model.reference(node)
    text, role = change(model.run, node.metric, reference.metric if reference else None)
    role = "dim" if node.status == "unverified" else role
    return [(metric, "bold" if node.id == model.run.best else ""), (text.rjust(_CHANGE_COLUMN), role)]


def asks(item: InboxItem, now: datetime) -> str:
    if item.due:
        left = round((item.due - now).total_seconds())
        return f"runs in {duration(left)}" if left > 0 else "runs next"  # as in a pause
    return {"approval": "approve?", "notice": "notice"}.get(item.kind, "needs you")


def headline(model: RunModel, node: Node, width: int) -> list[Line]:
    run, (mark, role) = model.run, glyph(model.run, node)
    best = "kept last, unverified" if run.unverified else "the best"
    standing = best if node.id == run.best != BASELINE else "confirmed" if node.confirmed else node.status
    parts: list[Line] = [[(f"{mark} {standing}", role), (", pruned" if node.pruned else "", "dim")]]
    if node.metric is not None:
        parts.append([(f"{run.settings.metric.name} ", "dim"), (wording.number(node.metric, 6), "bold")])
    if node.metric is not None and (reference := model.reference(node)):
        text, role = change(run, node.metric, reference.metric)
        parts.append([(text, role if node.status == "trusted" else "dim"), (f" vs node {reference.id}", "dim")])
    whole = joined(parts, ("  ", ""))
    return [whole] if length(whole) <= width else [parts[0], joined(parts[1:], ("  ", ""))]


def summary(model: RunModel, node: Node, width: int) -> list[Line]:
    """All that can be said without asking the engine."""
    lines = headline(model, node, width)
    if node.id == BASELINE:
        return [*lines, *_beyond_the_search(model, node, width), *_setup(model.run, model.setup, width)]
    lines += paragraph(node.hypothesis, width) if node.hypothesis else []
    if question := model.question_about(node.id):
        lines += paragraph(question.title if question.kind == "approval" else question.detail, width, "warning")
    elif node.reason and node.status not in ("proposing", "proposed", "running"):
        lines += paragraph(node.reason, width, STATUSES[node.status][1].removesuffix(" bold"))
    focus = f", with the focus on {node.focus}" if node.focus else ""
    lines += [
        BLANK,
        *paragraph(f"{node.operation.capitalize()} from node {node.parent}{focus}: {node.why}.", width, "dim"),
    ]
    effort = [counted(node.executions, "execution"), *wording.spend(node.spend)]
    return [*lines, *paragraph(", ".join(effort), width, "dim"), *_beyond_the_search(model, node, width)]


def _setup(run: Run, setup: Setup, width: int) -> list[Line]:
    goal = one_line(run.settings.goal, _LONGEST_GOAL)
    lines = paragraph(goal or "The project as it was when the run began.", width)
    for warning in run.warnings.values():
        lines += paragraph(warning, width, "warning", [("! ", "warning")])
    if assurance := wording.assurance(run):
        lines += paragraph(", ".join(assurance), width, "dim")
    if setup.seeds:
        lines += paragraph(f"Seeds, set for each execution: {'; '.join(setup.seeds)}", width, "dim")
    if setup.knobs:
        column = min(24, max(len(knob.name) for knob in setup.knobs)) + 2
        lines += [BLANK, heading("Tuning")]
        lines += [
            [(knob.name.ljust(column), ""), (f"{knob.value!s:<8} ", ""), (knob.space, "dim")] for knob in setup.knobs
        ]
    if setup.suggestions:
        names = ", ".join(suggestion.name for suggestion in setup.suggestions)
        lines += [BLANK, *paragraph(f"Left alone, unless declared under [knobs]: {names}", width, "dim")]
    return lines


def _beyond_the_search(model: RunModel, node: Node, width: int) -> list[Line]:
    """Its origin, its reruns and its artifacts."""
    run = model.run
    lines = paragraph(wording.origin(run), width, "info") if node.id == BASELINE and wording.origin(run) else []
    if node.reruns:
        lines += [BLANK, heading("Reruns")]
    lines += [line for rerun in reversed(node.reruns[-_LATEST_RERUNS:]) for line in _rerun(model, rerun, width)]
    if own := [each for each in run.artifacts if each.node == node.id]:
        lines += [BLANK, heading("Artifacts")]
    for each in own:
        lines += paragraph(f"{run.why_kept(each)}: {wording.contents(each)}", width, "dim")
        lines += folded([(wording.path(each), "")], width)
    return lines


def _rerun(model: RunModel, rerun: Rerun, width: int) -> list[Line]:
    began = rerun.execution.started_at if rerun.execution else rerun.started_at
    age = f", after {duration(max(0, round((model.now - began).total_seconds())))}" if rerun.is_under_way else ""
    lines = paragraph(f"seed {rerun.seed}: {rerun.summary}{age}", width, _RERUN_ROLES[rerun.match])
    lines += folded([(f"log: {printable(rerun.log)}", "dim")], width) if rerun.log and rerun.match != "exact" else []
    return lines + [line for text in rerun.differences for line in paragraph(text, width, "warning", [("  ", "")])]
