"""The report's outline, and its plainer sections."""

from importlib.metadata import version

from autosci.engine.results.report import outcome, troubles
from autosci.engine.results.report.blocks import Block, Code, Figure, Paragraph, Report, Section, Table
from autosci.engine.results.report.facts import Facts
from autosci.engine.results.report.kept import kept_sections
from autosci.engine.results.report.lessons import lessons
from autosci.engine.results.report.patches import patch_sections
from autosci.engine.results.report.plots import curve_plots, results_plot
from autosci.engine.results.report.reproduce import reproduction
from autosci.engine.results.report.shortcuts import shortcuts
from autosci.engine.results.report.verification import verification
from autosci.engine.results.report.words import dollars, first_lines, moment, number, some
from autosci.engine.text import counted, duration, one_line, size
from autosci.store.records import BASELINE, Node, Run, now

_DIFF_LINES, _REASON_LINES = 200, 30
_FIRST_STEPS, _LAST_STEPS = 4, 12
_MOST_LEADERS, _MOST_MODELS, _MOST_WARNINGS = 3, 8, 5


def compose(facts: Facts) -> Report:
    run = facts.run
    headline, tone = outcome.headline(run)
    return Report(
        title=f"{one_line(run.name, 80)} ({run.id})",
        outcome=headline,
        tone=tone,
        figures=_figures(facts),
        opening=[*_standing(run), *troubles.delays_in_brief(facts), *results_plot(facts)],
        sections=[
            Section("The best change", _best_change(facts)),
            Section("Gain against the noise", [*outcome.against_noise(facts), *curve_plots(facts)]),
            Section("How it was verified", verification(facts)),
            *kept_sections(facts),
            Section("Spend", _spend(facts)),
            *shortcuts(facts),
            Section("Waits and interruptions", troubles.delays(facts)),
            Section("Failures", troubles.failures(facts)),
            Section("Suspect results", troubles.suspects(facts)),
            Section("Lessons", lessons(run)),
            *patch_sections(facts.patches),
            Section("Human actions", _actions(facts)),
            Section("Reproduce it", reproduction(facts)),
        ],
        footer=(
            f"Written by autosci-tui {version('autosci-tui')} on {moment(now())}. "
            f"Times are in {now().astimezone():%Z (UTC%z)}."
        ),
    )


def _figures(facts: Facts) -> list[Figure]:
    run = facts.run
    gain = Figure("Gain", "none confirmed")
    if run.gain:
        gain = Figure("Gain", number(run.gain.value, 3) + outcome.share(run), outcome.interval(run.gain))
    return [
        gain,
        Figure("Experiments", f"{run.experiments:,}", counted(run.executions, "execution")),
        Figure("Running time", _running_time(run), f"from {moment(run.created_at)[:-3]}"),
        Figure("Model cost", *_cost(facts)),
    ]


def _running_time(run: Run) -> str:
    return duration(round(run.seconds_at(now())))


def _cost(facts: Facts) -> tuple[str, str]:
    spend = facts.run.spend
    if facts.run.settings.proposer_name == "agent":
        judge = f"; judging cost {dollars(spend.usd)}" if spend.usd else ""
        return "unknown", f"the agent's own use is not seen{judge}"
    if not facts.models and not spend.tokens and spend.usd == 0:
        return "none", "no model was called"
    return dollars(spend.usd), counted(spend.tokens, "token") + (", not all priced" if spend.usd is None else "")


def _standing(run: Run) -> list[Block]:
    reason, _, details = (run.stop_reason or "").partition("\n")
    verb = {"finished": "finished", "failed": "failed", "stopped": "was stopped"}.get(run.state, f"is {run.state}")
    state = f"The run {verb}" + (f": {one_line(reason, 400).rstrip('.')}." if reason else ".")
    waiting = f" Waiting for you: {counted(run.waiting, 'inbox item')}." if run.waiting else ""
    goal = f" Goal: {one_line(run.settings.goal, 400).rstrip('.')}." if run.settings.goal.strip() else ""
    return [
        Paragraph(f"{state}{waiting}{goal}"),
        *([Paragraph(f"Its baseline is {one_line(str(run.started_from), 200)}.")] if run.started_from else []),
        *([Code(first_lines(details, _REASON_LINES)[0], "text")] if details.strip() else []),
        *([Paragraph(f"Comment: {one_line(run.comment, 600)}")] if run.comment else []),
        *(Paragraph(f"Just now: {one_line(text, 400)}") for text in [*run.waits.values()][:_MOST_WARNINGS]),
        *(Paragraph(f"Warning: {one_line(text, 400)}") for text in [*run.warnings.values()][:_MOST_WARNINGS]),
    ]


def _best_change(facts: Facts) -> list[Block]:
    run = facts.run
    if facts.best is None:
        return [Paragraph("There is none: the baseline is still the best."), *_unconfirmed_leaders(facts)]
    rows = [_step(node) for node in facts.path_to_best]
    if (hidden := len(rows) - _FIRST_STEPS - _LAST_STEPS) > 1:
        rows[_FIRST_STEPS:-_LAST_STEPS] = [["…", "", f"{hidden:,} more steps"]]
    diff, cut = first_lines(facts.diff, _DIFF_LINES)
    rest = f"Left out: {counted(cut, 'line')}. For all of it: autosci-tui apply {run.id} {run.best} --patch"
    return [
        Paragraph(f"Node {run.best} against the baseline:"),
        Code(diff, "diff"),
        *([Paragraph(rest, aside=True)] if cut else []),
        Paragraph("The path of hypotheses that led to it:"),
        _steps(run, rows),
    ]


def _unconfirmed_leaders(facts: Facts) -> list[Block]:
    baseline, score = facts.run.baseline_metric, facts.run.settings.metric.score
    ahead = [
        (-score(node.metric), node.id)
        for node in facts.nodes
        if node.status == "trusted" and not node.pruned and node.id != BASELINE
        if node.metric is not None and baseline is not None and score(node.metric) > score(baseline)
    ]
    if not ahead:
        return []
    rows = [_step(facts.nodes[node]) for _, node in sorted(ahead)[:_MOST_LEADERS]]
    return [Paragraph("These scored better, but that is not confirmed and may be noise:"), _steps(facts.run, rows)]


def _steps(run: Run, rows: list[list[str]]) -> Table:
    return Table(["Node", one_line(run.settings.metric.name, 60), "Hypothesis"], rows, {0, 1})


def _step(node: Node) -> list[str]:
    return [str(node.id), node.status if node.metric is None else number(node.metric), one_line(node.hypothesis, 400)]


def _spend(facts: Facts) -> list[Block]:
    run, (cost, detail) = facts.run, _cost(facts)
    budget, spend = run.settings.budget, run.spend
    rows = [
        ["Experiments", f"{run.experiments:,}", "-" if budget.experiments is None else f"{budget.experiments:,}"],
        ["Running time", _running_time(run), duration(budget.time) if budget.time else "-"],
    ]
    if run.stop_at:
        rows.append(["Stop time", "-", moment(run.stop_at)[:-3]])
    if budget.disk:
        rows.append(["Disk", size(run.disk or 0), size(budget.disk)])
    if spend.gpu_hours or budget.gpu_hours:
        rows.append(["GPU-hours", number(spend.gpu_hours, 4), number(budget.gpu_hours, 4)])
    if spend.tokens or budget.tokens:
        rows.append(["Tokens", f"{spend.tokens:,}", f"{budget.tokens:,}" if budget.tokens else "-"])
    rows.append(["Model cost", cost, dollars(budget.usd) if budget.usd else "-"])
    blocks: list[Block] = [Table(["Resource", "Used", "Budget"], rows, {1, 2})]
    if facts.models:
        by_model = [
            [
                one_line(use.model, 80),
                one_line(use.role, 20),
                f"{use.calls:,}" + (f" ({use.errors:,} failed)" if use.errors else ""),
                f"{use.input_tokens:,}",
                f"{use.output_tokens:,}",
                dollars(use.usd),
            ]
            for use in facts.models[:_MOST_MODELS]
        ]
        blocks.append(Table(["Model", "Role", "Calls", "Tokens in", "Tokens out", "Cost"], by_model, {2, 3, 4, 5}))
    if spend.usd is None:
        blocks.append(Paragraph("A model has no known price. Give it one under [prices] in autosci.toml.", aside=True))
    elif cost == "unknown":
        blocks.append(Paragraph(f"The cost is unknown: {detail}.", aside=True))
    return blocks


def _actions(facts: Facts) -> list[Block]:
    if not facts.actions:
        return [Paragraph("None are on record.")]
    rows = [[moment(event.at), one_line(event.text or event.kind, 300)] for event in facts.actions]
    blocks: list[Block] = [Table(["Time", "Action"], rows)]
    if left_out := facts.actions_left_out:
        kinds = some([f"{count:,} × {kind.replace('_', ' ')}" for kind, count in left_out.most_common()])
        blocks.append(Paragraph(f"These are the first and the last. Left out between them: {kinds}.", aside=True))
    return blocks
