"""The exhibits of one run. A node that is not trusted gets no quantity, so no placeholder can reach its numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from autosci.engine.manuscript.evidence.runs import Entry, RunEvidence, with_minus
from autosci.engine.results.report.outcome import deviation
from autosci.engine.results.report.words import first_lines
from autosci.engine.text import one_line, printable
from autosci.store.records import BASELINE, Gain
from autosci.store.records.evidence import Exhibit, Measured, NodeRef, Quantity

_MOST_METRICS, _DIFF_LINES, _BEST_DIFF_LINES = 6, 24, 120
_PURPOSES = {"baseline": "baseline reproduction", "main": "main experiment"}
_SEARCHED = (
    "Each candidate ran once on a shared screening seed. A leader was then repeated against the best so far on fresh, "
    "paired seeds under a sequential test, and the screening seed is left out of its mean and gain."
)
_PLANNED = "Each arm ran on the same fresh seeds, after one run to check that it works, which is not counted."
_INTERVALS = (
    " An interval comes from the differences paired by seed, and is somewhat wider than Student's, to be on the safe "
    "side. It covers the seed's noise, and not that of the evaluation data."
)


def of_run(run: RunEvidence) -> list[Exhibit]:
    return [_search(run), *(_node(run, entry) for entry in run.reported.values()), *_holdout(run)]


def purpose_of(run: RunEvidence) -> str:
    return _PURPOSES.get(run.purpose, run.purpose)


def method_of(run: RunEvidence) -> str:
    settings = run.run.settings
    proposers = {
        "tuner": "a tuner of the script's constants",
        "llm": "a language model",
        "agent": "a coding agent",
        "mixed": "a language model and a tuner of constants",
    }
    reviewer = " and a model's review" if settings.model_for("judge") else ""
    origin = f"{proposers[settings.proposer_name]} proposed the changes"
    if run.arms:
        origin = "the arms and their seeds were fixed beforehand, nothing was searched for"
    elif run.run.repeats:
        origin = "the code was fixed beforehand and tried once, nothing was searched for"
    return f"{origin}, and each result faced code's checks{reviewer}."


def standing_of(entry: Entry) -> str:
    if entry.node.id == BASELINE:
        return "baseline"
    if entry.is_win:
        return "confirmed"
    if entry.gain is None or entry.gain.evidence == "single-seed":
        return "single seed"
    return "not confirmed"


def count(name: str, value: int, meaning: str, unit: str, run: str = "", sources: Sequence[Measured] = ()) -> Quantity:
    text = f"{value:,}"
    return Quantity(name=name, text=text, numbers=[value], meaning=meaning, unit=unit, run=run, sources=list(sources))


def gain_quantities(run: RunEvidence, prefix: str, gain: Gain, what: str, sources: list[Measured]) -> list[Quantity]:
    about = Quantity(name="", text="", numbers=[], meaning="", metric=run.metric, run=run.run.id, sources=sources)
    meaning = f"gain in {run.metric} of {what}"
    found = [
        about.but(name=f"{prefix}.gain", text=run.shown(gain.value), numbers=[gain.value], meaning=meaning, unit="gain")
    ]
    if gain.value < 0:
        shortfall = {"text": run.shown(-gain.value), "numbers": [-gain.value], "meaning": f"shortfall{meaning[4:]}"}
        found.append(about.but(name=f"{prefix}.shortfall", unit="shortfall", **shortfall))
    if gain.evidence == "replicated":
        text = f"{gain.confidence * 100:g}% CI {run.shown(gain.low)} to {run.shown(gain.high)}"
        ends = {"numbers": [gain.low, gain.high], "meaning": f"interval of the {meaning}"}
        found.append(about.but(name=f"{prefix}.interval", text=text, unit="interval", **ends))
    return found


def _search(run: RunEvidence) -> Exhibit:
    it, settings = run.run, run.run.settings
    statuses = Counter(node.status for node in run.facts.nodes[1:])
    counts = [
        ("experiments", it.experiments, "candidates that ran", "experiment"),
        ("executions", it.executions, "starts of the command, with repeats", "execution"),
        ("trusted", statuses["trusted"], "candidates whose result is trusted", "experiment"),
        ("suspect", statuses["suspect"], "candidates whose result is suspect", "experiment"),
        ("failed", statuses["failed"], "candidates that failed", "experiment"),
        ("wins", sum(node.confirmed for node in run.facts.nodes), "candidates that beat the best of their time", "win"),
    ]
    if run.arms:
        counts = counts[:2]  # the table of arms has their fates
    quantities = [count(f"{it.id}.{name}", value, meaning, unit, it.id) for name, value, meaning, unit in counts]
    level = {"text": f"{settings.confidence * 100:g}%", "numbers": [settings.confidence * 100], "unit": "confidence"}
    quantities.append(Quantity(name=f"{it.id}.confidence", meaning="level of the intervals", run=it.id, **level))
    best = run.entries[it.best]
    outcome = f"Its best is node {it.best}, " + ("a confirmed win." if best.is_win else "which is not a confirmed win.")
    if it.best == BASELINE:
        outcome = (
            "No candidate was confirmed to beat the baseline." if best.is_usable else "It has no trusted baseline."
        )
    purpose, procedure = run.label.lower() if run.arms else purpose_of(run), _SEARCHED
    if run.arms:
        outcome, procedure = f"Its arms are {', '.join(f'{it.id}.n{node}' for node in run.arms)}.", _PLANNED
    summary = (
        f"Run {it.id}, the {purpose}, {it.state}. It seeks to {settings.metric.direction} {run.metric}. "
        f"{outcome} In it, {method_of(run)} {procedure}{_INTERVALS * (run.purpose == 'main')}"
    )
    quoted = [f"Label: {run.label}"]
    if run.purpose == "main" or not run.arms:
        quoted += [f"Goal: {one_line(settings.goal, 600)}", f"Command: {one_line(settings.run)}"]
    if run.facts.diff and best.is_usable and not run.arms:
        quoted.append(f"The best against the baseline:\n{first_lines(printable(run.facts.diff), _BEST_DIFF_LINES)[0]}")
    doubted = [node.metric for node in run.facts.nodes if node.status != "trusted" and node.metric is not None]
    return Exhibit(
        id=it.id,
        kind="search",
        summary=summary,
        quoted="\n".join(quoted),
        quantities=quantities,
        withheld=doubted[:500],
    )


def _node(run: RunEvidence, entry: Entry) -> Exhibit:
    node, number = entry.node, run.run.id
    changed = "\n".join(line for line in printable(entry.diff).split("\n") if line.startswith(("+", "-")))
    quoted = f"Hypothesis: {one_line(node.hypothesis, 500)}\n{first_lines(changed, _DIFF_LINES)[0]}"
    what = "The baseline." if node.parent is None else f"Node {node.id}, a change to {run.name_of(node.parent)}."
    if (arm := run.arms.get(node.id)) and node.parent is not None:
        base = f"{arm.base.run}.n{arm.base.node}" if arm.base else "the baseline"
        what = f"The arm “{one_line(arm.name, 60)}”, a change to {base}."
        quoted = f"{one_line(arm.label, 500)}\n{first_lines(printable(entry.diff), _BEST_DIFF_LINES)[0]}"
    source = run.source if run.purpose == "main" or not run.arms else ""
    exhibit = Exhibit(
        id=f"{number}.n{node.id}",
        kind="node",
        summary=what,
        quoted=source if node.parent is None else quoted,
        node=NodeRef(run=number, node=node.id),
    )
    if not entry.is_usable:
        # The reason may quote the very number that is in doubt.
        reason = re.sub(r"\d+\.\d+", "#", one_line(node.reason or "", 300))
        return exhibit.but(
            summary=f"{what} Its status is {entry.status}, so it has no usable number.",
            quoted=f"{exhibit.quoted}\nWhy: {reason}",
            doubt=f"the status of {run.name_of(node.id)} of {number} is {entry.status}",
            withheld=list(node.metrics.values())[:20],
        )
    standing = {
        "baseline": "",
        "confirmed": " A confirmed win.",
        "single seed": " Single-seed evidence: no win may be claimed.",
        "not confirmed": " Repeated, but not confirmed to beat the best of its time: no win may be claimed.",
    }[standing_of(entry)]
    if arm and not entry.is_win:
        standing = "" if node.parent is None else " Its contrasts say what may be claimed of it."
    if entry.gain and entry.gain.evidence == "deterministic":
        standing += " Its repeats gave identical results, so there is no interval."
    return exhibit.but(
        summary=what + standing + (" It is the run's best." if node.id == run.run.best != BASELINE and not arm else ""),
        quantities=list(_node_quantities(run, entry, exhibit.id)),
        is_win=entry.is_win,
    )


def _node_quantities(run: RunEvidence, entry: Entry, prefix: str) -> Iterator[Quantity]:
    node, values = entry.node, entry.side.values
    who, sources = run.name_of(node.id), [run.measured(node.id)]
    assert node.metric is not None

    def of_metric(name: str, value: float, text: str, meaning: str, metric: str = run.metric) -> Quantity:
        about = {"unit": "metric", "metric": metric, "run": run.run.id, "sources": sources}
        return Quantity(name=f"{prefix}.{name}", text=text, numbers=[value], meaning=meaning, **about)

    mean = "mean " if len(values) > 1 else ""
    yield of_metric("mean", node.metric, run.shown(node.metric), f"{mean}{run.metric} of {who}")
    yield count(f"{prefix}.seeds", len(values), f"executions behind the mean of {who}", "seed", run.run.id, sources)
    if len(values) > 1:
        spread = deviation(values)
        yield of_metric("sd", spread, run.shown(spread), f"standard deviation of {who} over seeds").but(unit="spread")
    others = {re.sub(r"[^\w]+", "_", name)[:40]: name for name in node.metrics if name != run.run.settings.metric.name}
    for key, name in list(others.items())[:_MOST_METRICS]:
        value, shown = node.metrics[name], one_line(name, 60)
        text = with_minus(f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}")
        yield of_metric(f"metric.{key}", value, text, f"{mean}{shown} of {who}", shown)
    if (gain := entry.gain) is None:
        return
    on_screen = " on the screening seed" if gain.evidence == "single-seed" and not entry.pairs else ""
    gains = gain_quantities(run, prefix, gain, f"{who} over the baseline{on_screen}", entry.behind_gain)
    yield from gains
    if (base := run.entries[BASELINE].node.metric) and 0.0005 <= abs(share := gain.value / abs(base)) < 10:
        meaning = f"{'gain' if share > 0 else 'shortfall'} of {who}, relative to the baseline's mean{on_screen}"
        size = {"text": f"{abs(share):.1%}", "numbers": [100 * abs(share)], "unit": "percent"}
        yield gains[0].but(name=f"{prefix}.percent", meaning=meaning, **size)
    if gain.evidence == "replicated":
        meaning = f"fresh seeds on which both {who} and the baseline ran"
        yield count(f"{prefix}.pairs", entry.pairs, meaning, "seed", run.run.id, entry.behind_gain)


def _holdout(run: RunEvidence) -> list[Exhibit]:
    if (scored := run.run.holdout) is None:
        return []
    quantities = []
    for node, value in {scored.node: scored.metric, BASELINE: scored.baseline_metric}.items():
        if value is not None and (entry := run.entries.get(node)) and entry.is_usable:
            looks = [e.id for e in entry.side.executions if e.purpose == "holdout" and e.outcome == "ok"][-1:]
            quantities.append(
                Quantity(
                    name=f"{run.run.id}.holdout.n{node}",
                    text=run.shown(value),
                    numbers=[value],
                    meaning=f"{run.metric} of {run.name_of(node)} on the holdout",
                    unit="metric",
                    metric=run.metric,
                    run=run.run.id,
                    sources=[Measured(run=run.run.id, node=node, executions=looks)],
                )
            )
    summary = "The holdout, on which nothing was chosen, was scored at the end with one execution each, on one seed."
    return [Exhibit(id=f"{run.run.id}.holdout", kind="gain", summary=summary, quantities=quantities)]
