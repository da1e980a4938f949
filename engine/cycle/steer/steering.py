"""What a human can do to a run and its nodes. Each is a record, which the cycle then acts on."""

from collections.abc import Awaitable, Mapping
from datetime import datetime
from typing import Any

from autosci.engine.cycle.limits import budget
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.state.standing import standing_veto
from autosci.engine.cycle.steer.more_budget import spelt_out
from autosci.engine.errors import UsageError
from autosci.engine.project.settings_file import overlay, validated
from autosci.engine.text import duration, one_line, printable, size
from autosci.store.records import BASELINE, Budget, Decision, Node, Note, Settings, Verdict, next_moment, now

_LONGEST_NOTE = 4000
_ADJUSTABLE = {*Budget.model_fields, "workers", "ahead", "review", "veto_window"}


def find_node(ledger: Ledger, number: int) -> Node:
    tree = ledger.tree
    if number not in tree.nodes:
        raise UsageError(f"{tree.run.id} has no node {number}. Its nodes are 0 to {len(tree.nodes) - 1}.")
    return tree.nodes[number]


async def approve(ledger: Ledger, number: int) -> None:
    node, item = find_node(ledger, number), ledger.tree.inbox.get(number)
    if not item or item.kind != "approval":
        hint = " To believe its result, use overrule." if node.status in ("judging", "suspect") else ""
        raise UsageError(f"Node {number} is not waiting for approval: it is {node.status}.{hint}")
    await _rule(ledger, number, "approved", None)


async def veto(ledger: Ledger, number: int, reason: str) -> None:
    node = _candidate(ledger, number, "vetoed")
    if node.status == "rejected":
        raise UsageError(f"Node {number} was rejected and never ran, so there is nothing to veto.")
    if not standing_veto(ledger.tree.verdicts[number]):
        await _rule(ledger, number, "vetoed", one_line(reason, 600) or "vetoed by the user")


async def overrule(ledger: Ledger, number: int, trust: bool, reason: str) -> None:
    node = _candidate(ledger, number, "overruled")
    if node.status == "vetoed" or node.metric is None:
        hint = "Restore it first." if node.status == "vetoed" else "It has no result to believe or to doubt."
        hint = "To run it at full length, restore it." if node.status == "dropped" else hint
        raise UsageError(f"Node {number} is {node.status}. {hint}")
    default = f"{'trusted' if trust else 'doubted'} by the user"
    await _rule(ledger, number, "trusted" if trust else "suspect", one_line(reason, 600) or default)


async def prune(ledger: Ledger, number: int) -> None:
    node = _candidate(ledger, number, "pruned")
    if not node.cut:
        await ledger.commit(
            "node_pruned", f"node {number} pruned", node=number, by_human=True, nodes=[node.but(cut=True)]
        )


async def restore(ledger: Ledger, number: int) -> None:
    node, tree = find_node(ledger, number), ledger.tree
    vetoed = standing_veto(tree.verdicts[number])
    if node.status == "dropped" and not node.cut:
        await _rule(ledger, number, "revived", "it is to run at full length")
        return
    if not vetoed and not node.cut:
        cause = next((up for up in tree.ancestors(number) if up.cut or standing_veto(tree.verdicts[up.id])), None)
        hint = f" Its ancestor {cause.id} was: restore that one." if cause else ""
        raise UsageError(f"Node {number} was not itself vetoed or pruned.{hint}")
    await ledger.commit(
        "node_restored",
        f"node {number} restored",
        node=number,
        by_human=True,
        nodes=[node.but(cut=False)],
        verdicts=[Verdict(node=number, judge="human", decision="restored")] if vetoed else [],
    )


async def pin(ledger: Ledger, number: int | None) -> None:
    if number is not None:
        check_can_be_parent(ledger, number)
    news = "the pin was removed" if number is None else f"node {number} pinned as the next parent"
    run = ledger.tree.run
    kept = sorted({*run.kept, number}) if number is not None and run.settings.artifacts else run.kept
    await ledger.commit("node_pinned", news, node=number, by_human=True, run={"pinned": number, "kept": kept})


def check_can_be_parent(ledger: Ledger, number: int) -> None:
    node = find_node(ledger, number)
    if not ledger.tree.can_be_parent(number):
        raise UsageError(f"Node {number} is {'pruned' if node.pruned else node.status}, so nothing can be built on it.")


async def answer(ledger: Ledger, item_id: int, choice: str, reason: str) -> None:
    item = next((item for item in ledger.tree.inbox.values() if item.id == item_id), None)
    if item is None or item.node is None:
        raise UsageError(f"{ledger.tree.run.id} has no open inbox item {item_id}. `autosci-tui inbox` lists them.")
    if choice not in item.choices:
        raise UsageError(f"The answer to this item is one of: {', '.join(item.choices)}.")
    match choice:
        case "approve":
            await approve(ledger, item.node)
        case "seen":
            await _rule(ledger, item.node, "seen", None)
        case "veto":
            await veto(ledger, item.node, reason)
        case _:
            await overrule(ledger, item.node, choice == "trust", reason)


async def note(ledger: Ledger, text: str) -> None:
    text = printable(text).strip()
    if not 0 < len(text) <= _LONGEST_NOTE:
        raise UsageError(f"A note needs from 1 to {_LONGEST_NOTE:,} characters, and this one has {len(text):,}.")
    await ledger.commit("note_added", f"note: {text}", by_human=True, notes=[Note(text=text)])


async def adjust(ledger: Ledger, changes: Mapping[str, Any], **run_fields: Any) -> str:
    """Returns what changed, in words."""
    if not changes or not _ADJUSTABLE.issuperset(changes):
        raise UsageError(
            f"Give one or more of the settings that can change in a run: {', '.join(sorted(_ADJUSTABLE))}."
        )
    run = ledger.tree.run
    changes = spelt_out(run, changes)
    settings = validated(overlay(run.settings.model_dump(), changes), origin="", overrides=changes)
    if settings.budget.usd is not None and run.spend.usd is None:
        raise UsageError("usd: this run's model has no known price, so a dollar cap could not be kept.")
    if settings.budget == Budget():
        raise UsageError("That would leave the run without any budget. Keep at least one limit.")
    if any(value is None for value in changes.values()):
        budget.check_can_end(settings, uses_cards=bool(run.spend.gpu_hours) or not ledger.tree.screen(BASELINE))
    if "until" in changes:
        run_fields["stop_at"] = stop_time(settings.budget.until)
    gate = [f"the gate is now {_gate(settings)}"] if {"review", "veto_window"} & set(changes) else []
    limits = {key: value for key, value in changes.items() if key not in ("review", "veto_window")}
    news = ", ".join([*(f"{key} is now {_limit(key, value)}" for key, value in limits.items()), *gate])
    most = settings.budget.experiments
    if "experiments" in changes and run.live and most is not None and most < run.experiments:
        news += f", but the run has made {run.experiments:,} already, so the search ends"
    await ledger.commit("run_adjusted", news, by_human=True, run={"settings": settings, **run_fields})
    return news


def stop_time(until: str | None) -> datetime | None:
    moment = next_moment(until, now()) if until else None
    if moment and moment <= now():
        raise UsageError(f"until: {moment:%Y-%m-%d %H:%M} has passed. Give a later time.")
    return moment


def _gate(settings: Settings) -> str:
    window = f"a veto window of {duration(settings.veto_window or 0)}"
    return {"automatic": "automatic", "approve": "approve each", "window": window}[settings.gate]


def _limit(key: str, value: object) -> object:
    if key == "disk" and isinstance(value, int):
        return size(value)
    return "unlimited" if value is None else duration(value) if key == "time" and isinstance(value, float) else value


def _candidate(ledger: Ledger, number: int, done: str) -> Node:
    if number == BASELINE:
        raise UsageError(f"The baseline cannot be {done}: every node is built on it. To end the run, stop it.")
    return find_node(ledger, number)


def _rule(ledger: Ledger, number: int, decision: Decision, reason: str | None) -> Awaitable[None]:
    kind = "node_overruled" if decision in ("trusted", "suspect") else f"node_{decision}"
    verdict = Verdict(node=number, judge="human", decision=decision, reason=reason)
    news = f"node {number} {decision}" + (f": {reason}" if reason else "")
    return ledger.commit(kind, news, node=number, by_human=True, verdicts=[verdict])
