"""The panes around a run's tree: its plot, its activity and its verdicts."""

from autosci.store.records import Event, Run, Verdict
from autosci.tui.look.glyphs import BEST, STATUSES
from autosci.tui.state.run_model import RunModel
from autosci.tui.views.chart import Chart, Point, without_outliers
from autosci.tui.views.lines import Line, paragraph


def failure(run: Run, width: int) -> list[Line]:
    first, _, rest = (run.stop_reason or "").partition("\n")
    return [*paragraph(first, width, "bad"), *paragraph(rest, width)]


def best_so_far(model: RunModel) -> list[Point]:
    """A staircase. It steps only at confirmed wins, so luck does not show as progress."""
    steps: list[Point] = []
    for node, value in model.wins():
        steps += [(node, steps[-1][1]), (node, value)] if steps else [(node, value)]
    return [*steps, (len(model.nodes) - 1, steps[-1][1])] if steps else []


def plot(model: RunModel, width: int, height: int) -> list[Line]:
    if not (wins := model.wins()):
        return [[("The plot starts with the baseline's result.", "dim")]]
    values = list(model.results.values())
    leader = min(values) if model.run.settings.metric.direction == "minimize" else max(values)
    span = without_outliers(values, [leader, *(value for _, value in wins)])
    chart = Chart(width, height, (0, max(5, len(model.nodes) - 1)), span)
    chart.points(model.results.items(), "•", "dim")
    chart.line(best_so_far(model), "good")
    chart.points(wins[1:], "●", "good")
    chart.points([win for win in wins[1:] if win[0] == model.run.best], *BEST)
    line = " kept, not verified" if model.run.unverified else " confirmed best"
    return chart.lines([("• results  ", "dim"), ("──", "good"), (line, "dim")])


def activity_row(event: Event, width: int) -> Line:
    won = any(verdict.challenge and verdict.challenge.outcome == "won" for verdict in event.verdicts)
    decision = event.verdicts[0].decision if event.verdicts else ""
    role = "good bold" if won else {"failed": "bad", "suspect": "warning", "rejected": "dim"}.get(decision, "")
    role = "warning" if event.kind in ("warning", "run_waiting") else "dim" if event.kind == "execution_ended" else role
    who: Line = [("you: ", "accent")] if event.by_human else []
    return [(f"{event.at.astimezone():%H:%M:%S} ", "dim"), *who, (event.text, role)]


def verdict_mark(verdict: Verdict) -> tuple[str, str]:
    if verdict.challenge:
        return {"won": BEST, "open": STATUSES["judging"], "not_distinguished": ("=", "dim")}[verdict.challenge.outcome]
    return STATUSES.get(verdict.decision, STATUSES["judging" if verdict.decision == "undecided" else "proposed"])


def verdict_row(verdict: Verdict, width: int) -> Line:
    passed = sum(check.result == "passed" for check in verdict.checks)
    noted = next((check.detail for check in verdict.checks if check.result == "noted"), None)
    text = verdict.reason or noted or (f"{passed} passed" if verdict.checks else verdict.decision)
    return [
        verdict_mark(verdict),
        (f" {verdict.node} ", ""),
        (f"{verdict.judge}: ", "dim"),
        (text, "" if verdict.reason else "dim"),
    ]
