"""A long search without its experiments: the real policy, fed with invented results."""

import random
from collections.abc import Iterator
from typing import Any

from scratch import SCRIPT

from autosci.engine.cycle.proposing import frontier_of
from autosci.engine.cycle.tree import Tree
from autosci.engine.judge.checks import judge_outcome
from autosci.engine.search.policy import choose
from autosci.store.database import digest_of
from autosci.store.records import (
    BASELINE,
    Check,
    Comparison,
    Decision,
    Execution,
    Node,
    Purpose,
    Source,
    Spend,
    Verdict,
    now,
)
from autosci.store.records.verdict import Judge

Step = dict[str, Any]
"""The fields of an event, without its number and its run."""

VERSIONS = {rate: SCRIPT.replace("0.01", str(rate)).encode() for rate in (0.001, 0.002, 0.005, 0.02, 0.05)}
"""Nodes share these few files, which only the diff pane reads."""

_FOCUSES = ("optimiser", "regularisation", "model", "data")
_CHANGES = (
    "Warm the learning rate up over {} steps, then decay it on a cosine",
    "Widen the feed-forward layers by {} units, and narrow the embedding to pay for it",
    "Average the weights of the last {} steps before each evaluation",
    "Clip each gradient to the median norm of the last {} steps",
    "Shuffle within a buffer of {} sequences, and pack the short ones together",
)
_REASONS = (
    "the training loss still jumps early on, and it never recovers the ground that it loses there",
    "training and validation loss are close, so the model is short of capacity and not of data",
    "the validation loss wanders at the end by more than the last three changes gained",
)
_CHECKS = [
    Check(name=name, result="passed")
    for name in ("protected files", "computed metric", "more than a seed", "possible value", "had an effect")
]
_REJECTED, _FAILED, _SUSPECT, _VETOED, _BETTER = 0.05, 0.1, 0.03, 0.005, 0.02
_FLOOR, _NOISE = 2.0, 0.0005
_FRESH_SEEDS = (1, 2, 3)


class InventedSearch:
    """Each step must be applied to the tree before the next is asked for."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._random = tree, random.Random(0)
        self._baseline = tree.executions(BASELINE)[0]
        self._true_loss = {BASELINE: self._baseline.metric or 0.0}

    def next_node(self) -> Iterator[Step]:
        tree, chance = self._tree, self._random
        number, target = len(tree.nodes), choose(frontier_of(tree), _FOCUSES, tree.run.settings.debug_depth)
        node = Node(
            id=number,
            parent=target.parent,
            operation=target.operation,
            focus=target.focus,
            why=target.why,
            hypothesis=f"{chance.choice(_CHANGES).format(chance.randrange(20, 900))}: {chance.choice(_REASONS)}.",
            spend=Spend(usd=chance.uniform(0.01, 0.05), tokens=chance.randrange(4000, 12000)),
        )
        if chance.random() < _REJECTED:
            yield self._verdict(number, "preflight", "rejected", "it changes nothing") | {"nodes": [node]}
            return
        self._true_loss[number] = self._child_loss(number, self._true_loss[target.parent])
        text = f"node {number} proposed: {node.hypothesis}"
        yield {"kind": "node_proposed", "text": text, "node": number, "nodes": [node], "sources": [self._source(node)]}
        yield self._screened(number)
        if chance.random() < _SUSPECT and tree.is_eligible(number):
            yield self._verdict(number, "model", "suspect", "it evaluates on part of the training set")
        elif chance.random() < _VETOED:
            yield self._verdict(number, "human", "vetoed", "too slow to be of use")
        if tree.is_eligible(number) and tree.outranks(number, tree.run.best):
            yield from self._confirmation(number)

    def _child_loss(self, number: int, parent_loss: float) -> float:
        """Most changes do harm, and gains grow rare as the search goes on."""
        if self._random.random() < max(_BETTER, 1 / number**0.5):
            return parent_loss - (parent_loss - _FLOOR) * self._random.expovariate(1) / 400
        return parent_loss + 0.002 + self._random.expovariate(20)

    def _source(self, node: Node) -> Source:
        rate = self._random.choice(list(VERSIONS))
        return Source(
            node=node.id,
            files={"train.py": digest_of(VERSIONS[rate])},
            fingerprint=digest_of(str(node.id).encode()),
            proposer="llm",
            knobs={"LEARNING_RATE": rate},
        )

    def _screened(self, node: int) -> Step:
        execution = self._execution(node, "screen", self._baseline.seed)
        if self._random.random() < _FAILED:
            cause = "exit status 1: RuntimeError: the sizes of two tensors do not match in dimension 1"
            execution = execution.but(outcome="crashed", cause=cause, metric=None, metrics={})
        verdict = judge_outcome(execution)
        verdict = verdict if execution.cause else verdict.but(checks=[*verdict.checks, *_CHECKS])
        text = f"node {node} {verdict.decision}: {execution.cause or f'val_loss {execution.metric:.5g}'}"
        return {"kind": "node_judged", "text": text, "node": node, "executions": [execution], "verdicts": [verdict]}

    def _confirmation(self, node: int) -> Iterator[Step]:
        best = self._tree.run.best
        for repeated in [node, BASELINE] if best == BASELINE else [node]:
            for seed in _FRESH_SEEDS:
                repeat = self._execution(repeated, "confirm", seed)
                text = f"node {repeated} repeated: val_loss {repeat.metric:.5g}"
                yield {"kind": "execution_ended", "text": text, "node": repeated, "executions": [repeat]}
        won = self._true_loss[node] < self._true_loss[best] - _NOISE
        comparison = Comparison(against=best, outcome="won" if won else "not_distinguished", pairs=len(_FRESH_SEEDS))
        reason = f"{'confirmed: it beats' if won else 'not shown to be better than'} node {best}"
        yield self._verdict(node, "repeats", "trusted", reason, comparison)

    def _execution(self, node: int, purpose: Purpose, seed: int) -> Execution:
        loss = round(self._true_loss[node] + self._random.gauss(0, _NOISE), 6)
        return self._baseline.but(
            id=self._tree.run.executions + 1,
            node=node,
            purpose=purpose,
            seed=seed,
            started_at=now(),
            seconds=self._random.uniform(40, 80),
            metric=loss,
            metrics={"train_loss": round(loss * 0.93, 6), "val_loss": loss, "val_accuracy": round(1.5 / loss, 4)},
        )

    def _verdict(
        self, node: int, judge: Judge, decision: Decision, reason: str, comparison: Comparison | None = None
    ) -> Step:
        verdict = Verdict(node=node, judge=judge, decision=decision, reason=reason, comparison=comparison)
        return {"kind": "node_judged", "text": f"node {node} {decision}: {reason}", "node": node, "verdicts": [verdict]}
