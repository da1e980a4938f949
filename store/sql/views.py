"""The views that a query sees: typed columns over the stored records."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from autosci.store.lesson_versions import versions_in
from autosci.store.records import Decision, Judge, Operation, PatchStatus, Role, State, Status


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    meaning: str = ""
    field: str = ""
    """Its path in the record, if that is not its name."""
    expression: str = ""
    """For a column that is not a field of the record."""

    @property
    def definition(self) -> str:
        # TRY_CAST, so that one outlandish value cannot spoil a whole view.
        extract = "->" if self.type.endswith("[]") or self.type == "JSON" else "->>"
        value = self.expression or f"record {extract} '$.{self.field or self.name}'"
        return f'TRY_CAST(({value}) AS {self.type}) AS "{self.name}"'


@dataclass(frozen=True)
class View:
    name: str
    meaning: str
    table: str
    """The stored table that it reads."""
    columns: Sequence[Column]
    rows: str = "FROM stored"
    """How the table's rows become the view's."""


_TEXT, _WHOLE, _NUMBER, _FLAG, _TIME = "VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMPTZ"

_RUN = Column("run", _TEXT, "The run's id", expression="run")
_COMPARISON = Column("comparison", _TEXT, "The comparison's id", expression="comparison")
_NODE = Column("node", _WHOLE, "The node's id", expression="node")
_SPEND = (
    Column("usd", _NUMBER, "Dollars spent on models; NULL where a price is unknown", "spend.usd"),
    Column("tokens", _WHOLE, "Sent to and from models", "spend.tokens"),
    Column("gpu_hours", _NUMBER, "Hours of one card", "spend.gpu_hours"),
)
_USAGE = (
    Column("gpu_utilisation", _NUMBER, "Percent, the mean over time and cards", "usage.utilisation"),
    Column("gpu_peak_memory", _WHOLE, "Bytes, on the fullest card", "usage.peak_memory"),
    Column("gpu_joules", _NUMBER, "The energy that its cards drew", "usage.joules"),
)


def _of_challenge(field: str) -> str:
    """A store of format 1 has the other key."""
    return f"coalesce(record ->> '$.challenge.{field}', record ->> '$.comparison.{field}')"


def _one_of(literal: object) -> str:
    *others, last = get_args(literal)
    return f"{', '.join(others)} or {last}"


def _entries(key: str, field: str) -> str:
    """One row, with a name and a value, for each entry of a record's table."""
    entries = f"""map_entries(from_json(record -> '$.{field}', '"MAP(VARCHAR, VARCHAR)"'))"""
    return f"FROM (SELECT run, {key} AS node, unnest({entries}) AS entry FROM stored)"


_POINTS = """FROM (
    SELECT run, execution, curve.key AS name, unnest(curve.value) AS point FROM (
        SELECT run, execution, unnest(map_entries(from_json(record, '"MAP(VARCHAR, DOUBLE[][])"'))) AS curve FROM stored
    )
)"""
_MESSAGES = """FROM (
    SELECT run, event, node, unnest(list) AS message, generate_subscripts(list, 1) AS number FROM (
        SELECT *, from_json(record -> '$.messages', '[{"role": "VARCHAR", "content": "VARCHAR"}]') AS list FROM stored
    )
)"""
_LESSON = (
    Column("id", _WHOLE, "Counts up from 1 within a run"),
    Column("version", _WHOLE, "Counts up from 1 within a lesson"),
    Column("text", _TEXT, "What it says"),
    Column("status", _TEXT, "tentative, established, retired or rejected"),
    Column("why", _TEXT, "What made this version"),
    Column("author", _TEXT, "statistics, model or user"),
    Column("pinned", _FLAG, "The user pinned it"),
    Column("knob", _TEXT, "The knob that it is about", "region.knob"),
    Column("evidence", "BIGINT[]", "The nodes for it"),
    Column("against", "BIGINT[]", "The nodes against it"),
    Column("earlier_run", _TEXT, "The run whose evidence it brought along", "earlier.run"),
)

VIEWS = (
    View(
        "runs",
        "One row for each run",
        "runs",
        [
            Column("id", _TEXT, "Like r7"),
            Column("name", _TEXT, "Given by --name or label"),
            Column("project", _TEXT, "The project's folder"),
            Column("state", _TEXT, _one_of(State)),
            Column("stop_reason", _TEXT, "Why it is not running"),
            Column("metric_name", _TEXT, "The metric that is optimised", "settings.metric.name"),
            Column("direction", _TEXT, "minimize or maximize", "settings.metric.direction"),
            Column("best", _WHOLE, "The best node; 0 until a gain is confirmed"),
            Column("baseline_metric", _NUMBER, "The metric of node 0"),
            Column("best_metric", _NUMBER, "The metric of the best node"),
            Column("gain", _NUMBER, "The best against the baseline, positive when better", "gain.value"),
            Column("gain_low", _NUMBER, "The lower end of its interval", "gain.low"),
            Column("gain_high", _NUMBER, "The upper end", "gain.high"),
            Column("evidence", _TEXT, "replicated, deterministic or single-seed", "gain.evidence"),
            Column("noise", _NUMBER, "The metric's standard deviation between seeds", "noise.deviation"),
            Column("holdout_metric", _NUMBER, "Of the best, on the holdout", "holdout.metric"),
            Column("holdout_baseline", _NUMBER, "Of the baseline, on the holdout", "holdout.baseline_metric"),
            Column("metric_source", _TEXT, "sealed, shared-process or self-reported", "protection.metric"),
            Column("sandbox", _TEXT, "bubblewrap, landlock or none", "protection.sandbox"),
            Column("experiments", _WHOLE, "Candidates that ran"),
            Column("executions", _WHOLE, "Starts of the command, with repeats"),
            Column("seconds", _NUMBER, "Running time up to updated_at, without pauses"),
            *_SPEND,
            Column("tags", f"{_TEXT}[]", "Given by label"),
            Column("comment", _TEXT, "Given by label"),
            Column("archived", _FLAG, "Hidden from the lists"),
            Column("imported", _FLAG, "It came from an exported file"),
            Column("settings", "JSON", "All settings, as in autosci.toml"),
            Column("created_at", _TIME, "Its start"),
            Column("updated_at", _TIME, "Its latest event"),
        ],
    ),
    View(
        "nodes",
        "One row for each node of the experiment tree",
        "nodes",
        [
            _RUN,
            Column("id", _WHOLE, "0 is the baseline", expression="id"),
            Column("parent", _WHOLE, "NULL for the baseline"),
            Column("status", _TEXT, _one_of(Status)),
            Column("metric", _NUMBER, "The mean over its executions; with repeats, over those alone"),
            Column("confirmed", _FLAG, "It beat the best of its time on fresh seeds"),
            Column("pruned", _FLAG, "It or an ancestor was pruned"),
            Column("hypothesis", _TEXT, "What the change was meant to show"),
            Column("reason", _TEXT, "Why it is not trusted"),
            Column("operation", _TEXT, _one_of(Operation)),
            Column("donor", _WHOLE, "For combine: the node whose gain is added to the parent"),
            Column("proposer", _TEXT, "Under the mixed proposer, whose turn it was: llm or tuner"),
            Column("focus", _TEXT, "What the proposer was told to work on"),
            Column("why", _TEXT, "Why the policy chose this parent"),
            Column("executions", _WHOLE, "Starts of the command"),
            *_SPEND,
            *_USAGE,
            Column("created_at", _TIME, "When its parent was chosen"),
        ],
    ),
    View(
        "metrics",
        "One row for each metric that a node reported",
        "nodes",
        [
            _RUN,
            _NODE,
            Column("name", _TEXT, "As the script prints it", expression="entry.key"),
            Column("value", _NUMBER, "Averaged like the node's metric", expression="entry.value"),
        ],
        _entries("id", "metrics"),
    ),
    View(
        "knobs",
        "One row for each constant that the tuner recorded for a node",
        "sources",
        [
            _RUN,
            _NODE,
            Column("name", _TEXT, "The knob", expression="entry.key"),
            Column("value", _NUMBER, "NULL unless it is a number", expression="entry.value"),
            Column("text", _TEXT, "The value as text", expression="entry.value"),
        ],
        _entries("id", "knobs"),
    ),
    View(
        "executions",
        "One row for each start of the project's command",
        "executions",
        [
            _RUN,
            Column("id", _WHOLE, "Counts up within a run", expression="id"),
            _NODE,
            Column("purpose", _TEXT, "screen for the first, confirm for a repeat, or smoke, proxy and so on"),
            Column("reused_from", _TEXT, "The run in which it really ran, if that is an earlier one", "origin.run"),
            Column("seed", _WHOLE, "Its AUTOSCI_SEED"),
            Column("outcome", _TEXT, "Like ok, crashed, timeout, cancelled or disturbed; NULL while it runs"),
            Column("cause", _TEXT, "Why it is not ok"),
            Column("metric", _NUMBER, "NULL unless it is ok"),
            Column("metrics", "JSON", "Every metric that it reported"),
            Column("seconds", _NUMBER, "How long it ran"),
            Column("gpus", f"{_TEXT}[]", "Its cards"),
            Column("cores", f"{_WHOLE}[]", "The processors that it had to itself"),
            *_USAGE,
            Column("started_at", _TIME, "Its start"),
        ],
    ),
    View(
        "verdicts",
        "One row for each judgement of a node",
        "verdicts",
        [
            _RUN,
            _NODE,
            Column("event", _WHOLE, "The event that recorded it, which gives the order", expression="event"),
            Column("judge", _TEXT, _one_of(Judge)),
            Column("decision", _TEXT, _one_of(Decision)),
            Column("reason", _TEXT, "In the judge's words"),
            Column("confidence", _NUMBER, "The model's, from 0 to 1"),
            Column("model", _TEXT, "The model that judged"),
            Column("against", _WHOLE, "For repeats: the node that it challenged", expression=_of_challenge("against")),
            Column(
                "challenge", _TEXT, "For repeats: open, won or not_distinguished", expression=_of_challenge("outcome")
            ),
            Column("pairs", _WHOLE, "For repeats: the seeds compared", expression=_of_challenge("pairs")),
            Column("checks", "JSON", "Each with name, result and detail"),
            Column("concerns", "JSON", "Each with text and evidence"),
            Column("created_at", _TIME, "When it was given", "at"),
        ],
    ),
    View(
        "calls",
        "One row for each request to a model",
        "calls",
        [
            _RUN,
            Column("node", _WHOLE, "NULL for a call about no node", expression="node"),
            Column("event", _WHOLE, "The event that recorded it", expression="event"),
            Column("role", _TEXT, _one_of(Role)),
            Column("model", _TEXT, "As litellm names it"),
            Column("skill", _TEXT, "The prompt"),
            Column("skill_version", _TEXT, "Its version"),
            Column("input_tokens", _WHOLE, "Sent"),
            Column("output_tokens", _WHOLE, "Received"),
            Column("cached_tokens", _WHOLE, "Of those sent, read from the provider's cache"),
            Column("usd", _NUMBER, "NULL where the price is unknown"),
            Column("seconds", _NUMBER, "How long it took"),
            Column("error", _TEXT, "Why it failed"),
            Column("reply", _TEXT, "The model's answer"),
            Column("created_at", _TIME, "When it was recorded", "at"),
        ],
    ),
    View(
        "messages",
        "One row for each message of a call's prompt",
        "calls",
        [
            _RUN,
            _NODE,
            Column("event", _WHOLE, "As in calls", expression="event"),
            Column("number", _WHOLE, "Counts up from 1 within a call", expression="number"),
            Column("role", _TEXT, "system, user or assistant", expression="message.role"),
            Column("content", _TEXT, "The exact text", expression="message.content"),
        ],
        _MESSAGES,
    ),
    View(
        "events",
        "One row for each change of a run",
        "events",
        [
            _RUN,
            Column("number", _WHOLE, "Counts up from 1 within a run", expression="number"),
            Column("kind", _TEXT, "Like node_proposed or run_paused"),
            Column("node", _WHOLE, "The node that it is about"),
            Column("text", _TEXT, "Its line in the feed; may be empty"),
            Column("by_human", _FLAG, "A human did it"),
            Column("created_at", _TIME, "When it happened", "at"),
        ],
    ),
    View(
        "lessons",
        "One row for each lesson that a run holds",
        "runs",
        [_RUN, *_LESSON],
        "FROM (SELECT run, unnest(record -> '$.lessons[*]') AS record FROM stored)",
    ),
    View(
        "lesson_versions",
        "One row for each version of a lesson",
        "events",
        [_RUN, Column("event", _WHOLE, "The event that made it", expression="number"), *_LESSON],
        f"FROM ({versions_in('stored')})",
    ),
    View(
        "curves",
        "One row for each point of a training curve, thinned to about 1,000 for each curve",
        "curves",
        [
            _RUN,
            Column("execution", _WHOLE, "The execution's id", expression="execution"),
            Column("name", _TEXT, "As the script prints it", expression="name"),
            Column("step", _WHOLE, "How many values of this name came before", expression="point[1]"),
            Column("value", _NUMBER, "The value", expression="point[2]"),
        ],
        _POINTS,
    ),
    View(
        "skill_versions",
        "One row for each version of a skill",
        "skill_versions",
        [
            Column("skill", _TEXT, "The skill's name", "name"),
            Column("version", _TEXT, "As in calls and node_skills"),
            Column("layer", _TEXT, "built-in, user, checkout or project"),
            Column("project", _TEXT, "The project's folder; NULL for all projects"),
            Column("based_on", _TEXT, "The built-in version that it was made from"),
            Column("text", _TEXT, "The whole file"),
            Column("created_at", _TIME, "When it first appeared"),
        ],
    ),
    View(
        "node_skills",
        "One row for each skill that had a part in proposing a node",
        "nodes",
        [
            _RUN,
            _NODE,
            Column("skill", _TEXT, "The skill's name", expression="entry.key"),
            Column("version", _TEXT, "Its version", expression="entry.value"),
        ],
        _entries("id", "skills"),
    ),
    View(
        "comparisons",
        "One row for each comparison of arms",
        "comparisons",
        [
            _COMPARISON,
            Column("name", _TEXT, "Its name"),
            Column("project", _TEXT, "The project's folder"),
            Column("state", _TEXT, "running, interrupted, finished, stopped or failed"),
            Column("digest", _TEXT, "Of its frozen plan"),
            Column("plan", "JSON", "The whole plan"),
            Column("ended", _WHOLE, "Replicates that have a result"),
            Column("conclusion", _TEXT, "The verdicts; empty until it has finished"),
            Column("created_at", _TIME, "When it began"),
        ],
    ),
    View(
        "replicates",
        "One row for each replicate of a comparison; its results are NULL until it has ended",
        "replicates",
        [
            _COMPARISON,
            Column("arm", _TEXT, "The arm's name"),
            Column("round", _WHOLE, "Counts from 0 within an arm", "index"),
            Column("seed", _WHOLE, "Its run's seed"),
            Column("run", _TEXT, "The run's id, once it has begun"),
            Column("final", _NUMBER, "The confirmed best, by its repeats", "result.curve[#-1]"),
            Column("curve", f"{_NUMBER}[]", "The best so far after each execution", "result.curve"),
            Column("screened", _NUMBER, "The best single screen", "result.screened"),
            Column("noise", _NUMBER, "The deviation of one execution", "result.noise"),
            Column("failure", _TEXT, "Why it ended early", "result.failure"),
        ],
    ),
    View(
        "patches",
        "One row for each patch; it outlives the runs that it cites",
        "patches",
        [
            Column("patch", _TEXT, "The patch's id", "id"),
            Column("kind", _TEXT, "Of its target, such as skill", "target.kind"),
            Column("name", _TEXT, "Of its target", "target.name"),
            Column("project", _TEXT, "NULL where it is for every project", "target.project"),
            Column("status", _TEXT, _one_of(PatchStatus)),
            Column("reason", _TEXT, "Yours for a rejection, or else why it no longer waits"),
            Column("origin", _TEXT, "code, model or rollback"),
            Column("pattern", _TEXT, "Names what recurs"),
            Column("rationale", _TEXT, "Why it was proposed"),
            Column("diff", _TEXT, "As proposed"),
            Column("edited_diff", _TEXT, "As applied, if you edited it", "edit.diff"),
            Column("base_version", _TEXT, "The version that it was made for"),
            Column("version", _TEXT, "The version that its approval made"),
            Column("marks", f"{_TEXT}[]", "What you were warned of"),
            Column("evidence", "JSON", "Signals, runs and nodes"),
            Column("trial", _TEXT, "The latest trial's verdict: better, worse or cannot_tell", "trials[#-1].verdict"),
            Column("created_at", _TIME, "When it was raised"),
            Column("closed_at", _TIME, "When it got its status; NULL while it waits"),
        ],
    ),
)


def views_named_in(query: str) -> list[View]:
    """Too many rather than too few: a word in a comment or a string counts."""
    words = set(re.findall(r"[a-z_]+", query.lower()))
    return [view for view in VIEWS if view.name in words]
