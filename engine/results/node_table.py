"""A run as CSV: one row for each node."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC

from autosci.engine.api.spreadsheet import csv_text
from autosci.store import summaries
from autosci.store.database import Store
from autosci.store.records import BASELINE, Node, Run

_MOST_NAMES = 200


def node_table(store: Store, run: Run) -> str:
    nodes, seconds = summaries.nodes(store, run.id), summaries.seconds_by_node(store, run.id)
    knobs = {source.node: source.knobs for source in store.sources(run.id)}
    knobs[BASELINE] = {knob.name: knob.value for knob in store.setup(run.id).knobs}
    metric_names, knob_names = _commonest(node.metrics for node in nodes), _commonest(knobs.values())

    def row(node: Node) -> dict[str, object]:
        return {
            "run": run.id,
            "id": node.id,
            "parent": node.parent,
            "status": node.status,
            "metric": node.metric,
            "best": node.id == run.best,
            "confirmed": node.confirmed,
            "pruned": node.pruned,
            "hypothesis": node.hypothesis,
            "reason": node.reason,
            "operation": node.operation,
            "focus": node.focus,
            "executions": node.executions,
            "seconds": round(seconds.get(node.id, 0.0), 3),
            "usd": node.spend.usd,
            "tokens": node.spend.tokens,
            "gpu_hours": node.spend.gpu_hours,
            "gpu_utilisation": node.usage and node.usage.utilisation,
            "gpu_peak_memory": node.usage and node.usage.peak_memory,
            "gpu_joules": node.usage and node.usage.joules,
            "created_utc": f"{node.created_at.astimezone(UTC):%Y-%m-%d %H:%M:%S}",  # a form that Excel reads
            **{f"metrics.{name}": node.metrics.get(name) for name in metric_names},
            **{f"knobs.{name}": knobs.get(node.id, {}).get(name) for name in knob_names},
        }

    return csv_text([row(nodes[BASELINE])]) + csv_text(row(node).values() for node in nodes)


def _commonest(tables: Iterable[Mapping[str, object]]) -> list[str]:
    return [name for name, _ in Counter(name for table in tables for name in table).most_common(_MOST_NAMES)]
