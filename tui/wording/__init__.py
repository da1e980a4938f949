"""Figures and states in words, the same in the UI and in the subcommands."""

from datetime import datetime, timedelta

from autosci.engine.api.text import counted, duration, one_line, printable, size
from autosci.store.records import BASELINE, FORMAT_TITLES, Artifacts, Gain, Holdout, Run, Spend, now

INCREASES = {
    "usd": "5",
    "tokens": "500000",
    "experiments": "20",
    "gpu_hours": "8",
    "time": "4h",
    "until": "4h",
    "disk": "50GB",
}
"""An example for each limit of a budget."""


def number(value: float | None, digits: int = 5) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def gain(value: Gain) -> str:
    if value.evidence != "replicated":
        return f"gain {number(value.value, 3)} ({value.evidence})"
    return f"gain {number(value.value, 3)} ({value.confidence:.0%}: {number(value.low, 3)} to {number(value.high, 3)})"


def result(run: Run) -> str:
    name = run.settings.metric.name
    if run.baseline_metric is None:
        return f"{name}: measuring the baseline" if run.live else f"{name}: no baseline"
    if run.unverified:
        kept = "" if run.best == BASELINE else f" -> {number(run.best_metric)} at node {run.best}"
        return f"{name}: {number(run.baseline_metric)}{kept}, not verified"
    if run.best == BASELINE:
        return f"{name}: baseline {number(run.baseline_metric)}, {no_gain(run)}"
    change = f"{name}: {number(run.baseline_metric)} -> {number(run.best_metric)} at node {run.best}"
    return f"{change}, {gain(run.gain)}" if run.gain else change


def no_gain(run: Run) -> str:
    return "tests no gain" if run.only_measures else f"no confirmed gain{' yet' if run.live else ''}"


def assurance(run: Run) -> list[str]:
    """What the result rests on."""
    noise = [f"noise {number(run.noise.deviation, 2)}"] if run.noise and run.noise.deviation else []
    protection = str(run.protection).split(", ") if run.protection else []
    return [*([holdout(run.holdout)] if run.holdout else []), *protection, *noise]


def holdout(scored: Holdout) -> str:
    baseline, best = ("failed" if value is None else number(value) for value in (scored.baseline_metric, scored.metric))
    look = f" (look {scored.looks})" if scored.looks > 1 else ""
    return f"holdout {baseline}" + ("" if scored.node == BASELINE else f" -> {best} at node {scored.node}") + look


def origin(run: Run) -> str:
    if not (source := run.started_from):
        return f"It is run as {FORMAT_TITLES[run.settings.format]}." if run.settings.format else ""
    return f"Its baseline is {one_line(str(source), 200)}" + (
        "." if source.status == "trusted" else f", which was {source.status}."
    )


def contents(kept: Artifacts) -> str:
    return f"{counted(kept.count, 'file')}, {size(kept.size)}"


def path(kept: Artifacts) -> str:
    return printable(kept.path).replace("\n", " ")


def artifacts(kept: Artifacts) -> str:
    return f"{path(kept)} ({contents(kept)})"


def deletion(run: Run) -> str:
    """What goes with a run, apart from its records and logs."""
    nodes = ", ".join(dict.fromkeys(f"{each.node} ({run.why_kept(each)})" for each in run.artifacts))
    total = size(sum(each.size for each in run.artifacts))
    return f"That includes {total} of artifacts, of node {nodes}." if nodes else ""


def dollars(usd: float | None) -> str:
    return "cost unknown" if usd is None else f"${usd:.2f}" if usd >= 0.1 or usd == 0 else f"${usd:.2g}"


def spend(value: Spend) -> list[str]:
    models = [dollars(value.usd), f"{value.tokens:,} tokens"] if value.tokens else []
    return [*models, *([f"{value.gpu_hours:.2f} GPU-hours"] if value.gpu_hours else [])]


def experiments(run: Run) -> str:
    limit = run.settings.budget.experiments
    return str(run.experiments) if limit is None else f"{run.experiments}/{limit}"


def elapsed(run: Run) -> str:
    return duration(round(run.seconds_at(now())))


def moment(at: datetime) -> str:
    return at.astimezone().strftime("%Y-%m-%d %H:%M")


def clock(moment: datetime, seen_at: datetime) -> str:
    """With the day, where the time alone would be ambiguous."""
    return moment.astimezone().strftime("%H:%M" if abs(moment - seen_at) < timedelta(days=1) else "%b %d %H:%M")


def awaited(run: Run) -> str:
    return ", ".join({"gpu": "GPU", "slurm": "Slurm"}.get(topic, topic) for topic in run.waits)


def stop_time(run: Run) -> str:
    if run.ended or run.imported or not run.stop_at:
        return ""
    return f"{'It stops by' if run.stop_at > now() else 'Its stop time was'} {moment(run.stop_at)}."


def waits(run: Run) -> list[str]:
    return [text if text.endswith(".") else f"{text}." for text in run.waits.values()]


def forecast(run: Run) -> str:
    """Of the whole run, while it goes on."""
    if not run.live or not (ahead := run.forecast):
        return ""
    cost = ahead.spend
    parts = [
        counted(ahead.experiments, "experiment"),
        roughly(ahead.seconds),
        *([dollars(cost.usd), f"{compact(cost.tokens)} tokens"] if cost.tokens else []),
        *([f"{cost.gpu_hours:.3g} GPU-hours"] if cost.gpu_hours else []),
    ]
    return f"Forecast in all: {', '.join(parts)}."


def compact(count: int) -> str:
    return f"{count / 1e6:.3g}M" if count >= 999_500 else f"{count / 1e3:.3g}k" if count >= 1000 else str(count)


def roughly(seconds: float) -> str:
    """For an estimate, whose last digits would only flicker."""
    step = 5 if seconds < 60 else 60 if seconds < 3600 else 600
    return duration(max(step, round(seconds / step) * step))
