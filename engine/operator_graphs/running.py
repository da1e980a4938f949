"""Runs one graph, level by level.

The steps of a level work at once. All else happens between levels, in the template's order: checks, scores and
routing. So the prompts depend on the replies alone, and never on which branch was quicker.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from autosci.engine.llm import ModelUnavailable, OverBudget, Reply
from autosci.engine.llm.replying import Request
from autosci.engine.operator_graphs.candidate import Candidate, likeness
from autosci.engine.operator_graphs.operators import WRITERS, Effect, Operation, most_calls
from autosci.engine.operator_graphs.router import route
from autosci.engine.operator_graphs.sandboxed import Scripts
from autosci.engine.tasks import together
from autosci.engine.text import counted, one_line, printable
from autosci.store.records import GraphStep, Routing, Template, Trace, TraceStep

Durable = Callable[[str, Any, Callable[[], Awaitable[Any]]], Awaitable[Any]]
"""Like a study's `step`: from a key, a type and what produces the value."""

_LONGEST_OUTPUT = 20_000


async def afresh(key: str, kind: Any, produce: Callable[[], Awaitable[Any]]) -> Any:
    return await produce()


@dataclass(frozen=True)
class Place:
    """Where a graph runs."""

    scripts: Scripts
    keep: Callable[[Trace, dict[str, str]], Awaitable[None]]
    """Stores the trace as it now stands, with the steps' outputs."""
    durable: Durable = afresh


class GraphRun:
    def __init__(self, template: Template, request: Request, trace: Trace, place: Place) -> None:
        self._template, self._request, self._trace, self._place = template, request, trace, place
        self._steps = {s.id: TraceStep(id=s.id, operator=s.operator, after=s.after) for s in template.step}
        self._outputs: dict[str, str] = {}
        self._handed_on: dict[str, Candidate] = {}
        """By step. A branch that has ended has no entry."""
        self._valid: list[Candidate] = []
        self._invalid: Reply | None = None
        self._ending, self._rounds = "", 0

    async def run(self) -> Reply:
        """The best valid reply, or else an invalid one. With no reply at all, it raises what a plain call would."""
        for level in self._template.levels():
            if not self._ending:
                await self._place.keep(self._traced(), self._outputs)
                await self._work(self._routed(level))
        best = max(self._valid, key=lambda candidate: candidate.rank, default=None)
        await self._place.keep(self._finished(best), self._outputs)
        reply = best.reply if best else self._invalid
        assert reply, "a first round with no reply has raised"
        return reply

    def _routed(self, level: Sequence[GraphStep]) -> list[Operation]:
        alive, operations, promised = self._alive(), list[Operation](), 0
        for step in level:
            inputs = dict.fromkeys(self._handed_on[id] for id in step.after if id in self._handed_on)
            given = sorted(inputs, key=lambda candidate: candidate.rank, reverse=True)
            decision = route(step, given, alive, self._template)
            if decision.action == "prune":
                self._note(step, "prune", state="pruned", reason=decision.reason)
                continue
            self._hand_on(step, given[0] if given else None)
            if decision.action == "skip":
                self._note(step, "continue", state="skipped", reason=decision.reason)
            elif step.operator == "early-stop":
                self._note(step, decision.action, state="done", reason=decision.reason)
                self._ending = self._ending or (decision.reason if decision.action == "stop" else "")
            elif (calls := most_calls(step, given, self._request)) and (limit := self._limit(promised + calls)):
                self._note(step, "prune", state="skipped", reason=limit)
            else:
                promised += calls
                self._note(step, decision.action, reason=decision.reason)
                operations.append(Operation(step, given, self._request, self._place.scripts))
        for operation in operations if self._ending else ():
            self._note(operation.step, routing=[])
        return [] if self._ending else operations

    async def _work(self, operations: Sequence[Operation]) -> None:
        tries: list[tuple[Operation, tuple[Effect, str] | None]] = [(operation, None) for operation in operations]
        for retries_left in reversed(range(self._template.retries + 1)):
            effects, again = await self._round(tries) if tries else [], []
            for (operation, _), effect in zip(tries, effects, strict=True):
                if problem := await self._take(operation, effect):
                    again.append((operation, (effect, problem)))
            tries = []
            for operation, unusable in again:
                if retries_left and not self._ending and not self._limit(len(tries) + 1):
                    self._note(operation.step, "retry")
                    tries.append((operation, unusable))
                else:
                    self._fail(operation.step, f"its reply cannot be used: {unusable[1]}")

    async def _round(self, tries: Sequence[tuple[Operation, tuple[Effect, str] | None]]) -> list[Effect]:
        async def produce() -> list[Effect]:
            effects = await together(each.again(*unusable) if unusable else each.run() for each, unusable in tries)
            if self._rounds == 1 and not any(effect.reply for effect in effects):  # so that it is not stored
                first = max(effects, key=lambda effect: effect.over_budget)
                raise (OverBudget if first.over_budget else ModelUnavailable)(first.error)
            return effects

        self._rounds += 1
        effects: list[Effect] = await self._place.durable(f"round {self._rounds}", list[Effect], produce)
        return effects

    async def _take(self, operation: Operation, effect: Effect) -> str | None:
        """Returns what is wrong with an invalid reply."""
        step, noted = operation.step, self._steps[operation.step.id]
        self._note(step, calls=noted.calls + effect.calls, tokens=noted.tokens + effect.tokens)
        if effect.error:
            self._fail(step, effect.error, effect.over_budget)
        elif effect.reply:
            return await self._admit(operation, effect, effect.reply)
        elif step.operator in WRITERS:
            self._note(step, state="done", reason="nobody objects")
        elif tested := effect.tested:
            operation.given[0].tested = tested
            self._output(step, tested.log)
            self._note(step, state="done", test=tested.result, reason=tested.finding.strip().rpartition("\n")[2])
        else:
            subject = operation.given[0]
            subject.score, subject.issues, subject.is_reviewed = effect.score, tuple(effect.issues), True
            self._output(step, "\n".join(f"- {issue}" for issue in effect.issues))
            self._note(step, state="done", score=effect.score, reason=next(iter(effect.issues), ""))
        return None

    async def _admit(self, operation: Operation, effect: Effect, reply: Reply) -> str | None:
        step = operation.step
        self._output(step, "\n".join([*(f"Objection: {issue}" for issue in effect.issues), reply.text]))
        if twin := next((each for each in self._valid if each.reply.text == reply.text), None):
            self._hand_on(step, twin)
            self._note(step, state="done", reason=f"the same as {twin.step}")
            return None
        try:
            problem = await self._request.check(reply)
        except (OverBudget, ModelUnavailable) as error:  # a check may ask a model too
            if not self._valid:
                raise
            self._fail(step, f"it could not be checked: {error}", isinstance(error, OverBudget))
            return None
        if problem:
            self._invalid = reply
            return problem
        sources = operation.given if step.operator == "ensemble" else operation.given[:1]
        parent = max(sources, key=lambda source: likeness(source.reply, reply), default=None)
        scores = [source.score for source in sources if source.score is not None]
        self._valid.append(Candidate(step.id, len(self._valid), reply, parent, max(scores, default=None)))
        self._hand_on(step, self._valid[-1])
        self._note(step, None, state="done", **({"reason": f"mostly {parent.step}"} if parent and sources[1:] else {}))
        return None

    def _fail(self, step: GraphStep, reason: str, over_budget: bool = False) -> None:
        if step.operator == "variation":  # it began a branch of its own
            self._hand_on(step, None)
        if over_budget:
            self._ending = self._ending or reason
        routing: Routing = "stop" if over_budget else "prune"
        self._note(step, routing, state="failed", reason=reason, test="not_run" if step.operator == "test" else None)

    def _limit(self, more_calls: int) -> str | None:
        template, steps = self._template, self._steps.values()
        if sum(step.calls for step in steps) + more_calls > template.max_calls:
            return f"it would pass the limit of {counted(template.max_calls, 'call')}"
        if template.max_tokens and sum(step.tokens for step in steps) >= template.max_tokens:
            return f"the limit of {counted(template.max_tokens, 'token')} is reached"
        return None

    def _alive(self) -> list[Candidate]:
        used = {id for step in self._steps.values() if step.state != "waiting" for id in step.after}
        return [candidate for id, candidate in self._handed_on.items() if id not in used]

    def _hand_on(self, step: GraphStep, candidate: Candidate | None) -> None:
        self._handed_on.pop(step.id, None)
        self._handed_on |= {step.id: candidate} if candidate else {}
        self._note(step, subject=candidate and candidate.step)

    def _note(self, step: GraphStep, decided: Routing | None = None, **fields: Any) -> None:
        old = self._steps[step.id]
        new = old.but(**{"routing": [*old.routing, *filter(None, [decided])], **fields})
        self._steps[step.id] = new.but(reason=one_line(new.reason))

    def _output(self, step: GraphStep, text: str) -> None:
        self._outputs[step.id] = printable(text[:_LONGEST_OUTPUT])

    def _traced(self) -> Trace:
        return self._trace.but(steps=list(self._steps.values()))

    def _finished(self, best: Candidate | None) -> Trace:
        for step in self._template.step:
            if self._steps[step.id].state == "waiting":
                self._note(step, state="skipped", reason="the graph had stopped")
            self._note(step, in_result=best is not None and step.id in best.lineage)
        return self._traced().but(
            state="finished",
            result=best and best.step,
            score=best.score if best else None,
            test=best.tested.result if best and best.tested else None,
            ending=self._ending or ("no steps were left" if best else "no reply was valid"),
        )
