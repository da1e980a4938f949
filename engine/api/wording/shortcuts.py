"""What the proxy, early stops and reuse have done for a run, in words. Every client and the report say the same."""

from autosci.engine.text import counted, duration
from autosci.store.records import BASELINE, EarlyStops, ProxyRecord, Reuse, Run

_TRUST = {
    "learning": "the proxy drops nothing yet",
    "trusted": "the proxy is trusted",
    "doubted": "the proxy has not predicted well, and drops nothing for now",
    "abandoned": "the proxy does not predict, and is no longer run",
}
_CHECKS = {
    "pending": "no win rests on them until one is reproduced",
    "reproduced": "this run has reproduced them exactly, so tests use them too",
    "varies": "they only help to choose challengers, as a repeat did not give the very same value",
    "contradicted": "this run's own results differ, so they were set aside. Has data outside the project changed?",
}


def shortcuts_in_words(run: Run) -> list[str]:
    return [
        *([reuse_in_words(run.reuse)] if run.reuse else []),
        *([proxy_in_words(run.proxy)] if run.proxy else []),
        *([_stops_in_words(run.early_stops)] if run.early_stops else []),
    ]


def shortcuts_in_brief(run: Run) -> list[str]:
    """A few words each, for a header."""
    savings = [part.seconds_saved for part in (run.proxy, run.early_stops) if part]
    parts = [_saved(sum(savings))] if savings else []
    parts += [f"{run.early_stops.stopped:,} stopped early"] if run.early_stops else []
    if record := run.proxy:
        parts += [f"proxy {record.state}"]
        parts += [] if record.correlation is None else [_correlation(record).removeprefix("rank ")]
        parts += [f"{record.dropped:,} dropped"] if record.dropped else []
        parts += [f"{record.missed} of {counted(record.audits, 'audit')} missed"] if record.audits else []
    if run.reuse:
        parts += [f"baseline from {run.reuse.run}" + (" set aside" if run.reuse.check == "contradicted" else "")]
    return parts


def proxy_in_words(record: ProxyRecord) -> str:
    nodes = f"{counted(record.pairs, 'node')} at full length"
    parts = [f"{nodes} to judge it by" if record.correlation is None else f"{_correlation(record)} over {nodes}"]
    parts += [f"{counted(record.dropped, 'candidate')} dropped"]
    if record.audits:
        parts += [f"{record.missed} of {counted(record.audits, 'audit')} would have been dropped wrongly"]
    return f"{_TRUST[record.state]}: {', '.join(parts)}, {_saved(record.seconds_saved)}"


def reuse_in_words(reuse: Reuse) -> str:
    source = reuse.run if reuse.node == BASELINE else f"node {reuse.node} of {reuse.run}"
    return f"the baseline has {counted(reuse.executions, 'execution')} from {source}: {_CHECKS[reuse.check]}"


def _correlation(record: ProxyRecord) -> str:
    return f"rank correlation {record.correlation:.2f} ({record.low or 0:.2f} to {record.high or 0:.2f})"


def _stops_in_words(stops: EarlyStops) -> str:
    return f"{counted(stops.stopped, 'experiment')} stopped early as hopeless, {_saved(stops.seconds_saved)}"


def _saved(seconds: float) -> str:
    return f"{duration(abs(seconds))} {'saved' if seconds >= 0 else 'spent'}"
