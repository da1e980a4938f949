"""A long search without its experiments: the real policy, fed with invented results."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

from scratch import SCRIPT

from autosci.engine.judge.checks import judge_outcome
from autosci.engine.search.frontier import Failure, Frontier, Rules
from autosci.engine.search.frontier import Step as Seen
from autosci.engine.search.policy import choose
from autosci.store.database import digest_of
from autosci.store.records import (
    BASELINE,
    ChallengeResult,
    Check,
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
_FATES = {"trusted": 81.5, "failed": 10, "rejected": 5, "suspect": 3, "vetoed": 0.5}
_BETTER = 0.02
_LEADERS, _DEBUG_DEPTH = 32, 2
_FLOOR, _NOISE = 2.0, 0.0005
_FRESH_DRAWS = (1, 2, 3)


class InventedSearch:
    def __init__(self, baseline: Execution, executions_so_far: int) -> None:
        self._baseline, self._random = baseline, random.Random(0)
        self._true_loss = {BASELINE: baseline.metric or 0.0}
        self._execution_ids = itertools.count(executions_so_far + 1)
        self._best, self._leaders = BASELINE, [BASELINE]
        self._children = Counter[int]()
        self._last_failure: Failure | None = None

    def steps_of(self, number: int) -> Iterator[Step]:
        """All that happens to the next node."""
        node, failure, self._last_failure = self._node(number), self._last_failure, None
        fate = self._random.choices(list(_FATES), list(_FATES.values()))[0]
        if fate == "rejected":
            yield self._verdict(number, "preflight", "rejected", "it changes nothing") | {"nodes": [node]}
            return
        self._true_loss[number] = self._child_loss(number, self._true_loss[node.parent or BASELINE])
        text = f"node {number} proposed: {node.hypothesis}"
        yield {"kind": "node_proposed", "text": text, "node": number, "nodes": [node], "sources": [self._source(node)]}
        yield self._screened(number, crashes=fate == "failed")
        if fate == "failed":
            self._last_failure = Failure(number, failure.depth + 1 if failure and node.operation == "debug" else 0)
        elif fate == "suspect":
            yield self._verdict(number, "model", "suspect", "it evaluates on part of the training set")
        elif fate == "vetoed":
            yield self._verdict(number, "human", "vetoed", "too slow to be of use")
        else:
            self._leaders = sorted([*self._leaders, number], key=self._true_loss.__getitem__)[:_LEADERS]
            if self._true_loss[number] < self._true_loss[self._best]:
                yield from self._confirmation(number)

    def _node(self, number: int) -> Node:
        chance, failures = self._random, [self._last_failure] if self._last_failure else []
        seen = (*self._leaders, *(failure.node for failure in failures))
        steps = {node: Seen(node, None, children=self._children[node]) for node in seen}
        frontier = Frontier(number, self._leaders, steps, failures, {"improve": number})
        target = choose(frontier, Rules("ucb", _FOCUSES, debug_depth=_DEBUG_DEPTH))
        self._children[target.parent] += 1
        return Node(
            id=number,
            parent=target.parent,
            operation=target.operation,
            focus=target.focus,
            why=target.why,
            hypothesis=f"{chance.choice(_CHANGES).format(chance.randrange(20, 900))}: {chance.choice(_REASONS)}.",
            spend=Spend(usd=chance.uniform(0.01, 0.05), tokens=chance.randrange(4000, 12000)),
        )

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

    def _screened(self, node: int, crashes: bool) -> Step:
        execution = self._execution(node, "screen", self._baseline.draw)
        if crashes:
            cause = "exit status 1: RuntimeError: the sizes of two tensors do not match in dimension 1"
            execution = execution.but(outcome="crashed", cause=cause, metric=None, metrics={})
        verdict = judge_outcome(execution)
        verdict = verdict if execution.cause else verdict.but(checks=[*verdict.checks, *_CHECKS])
        text = f"node {node} {verdict.decision}: {execution.cause or f'val_loss {execution.metric:.5g}'}"
        return {"kind": "node_judged", "text": text, "node": node, "executions": [execution], "verdicts": [verdict]}

    def _confirmation(self, node: int) -> Iterator[Step]:
        best = self._best
        for draw in _FRESH_DRAWS:
            repeat = self._execution(node, "confirm", draw)
            text = f"node {node} repeated: val_loss {repeat.metric:.5g}"
            yield {"kind": "execution_ended", "text": text, "node": node, "executions": [repeat]}
        won = self._true_loss[node] < self._true_loss[best] - _NOISE
        self._best = node if won else best
        challenge = ChallengeResult(
            against=best, outcome="won" if won else "not_distinguished", pairs=len(_FRESH_DRAWS)
        )
        reason = f"{'confirmed: it beats' if won else 'not shown to be better than'} node {best}"
        yield self._verdict(node, "repeats", "trusted", reason, challenge)

    def _execution(self, node: int, purpose: Purpose, draw: int) -> Execution:
        loss = round(self._true_loss[node] + self._random.gauss(0, _NOISE), 6)
        return self._baseline.but(
            id=next(self._execution_ids),
            node=node,
            purpose=purpose,
            draw=draw,
            seed=self._baseline.seed + draw,
            started_at=now(),
            seconds=self._random.uniform(40, 80),
            metric=loss,
            metrics={"train_loss": round(loss * 0.93, 6), "val_loss": loss, "val_accuracy": round(1.5 / loss, 4)},
        )

    def _verdict(
        self, node: int, judge: Judge, decision: Decision, reason: str, challenge: ChallengeResult | None = None
    ) -> Step:
        verdict = Verdict(node=node, judge=judge, decision=decision, reason=reason, challenge=challenge)
        return {"kind": "node_judged", "text": f"node {node} {decision}: {reason}", "node": node, "verdicts": [verdict]}
