"""One visit to a stage, made durable.

After a crash the stage's function runs again from its top. A step that has ended returns its stored result, and within
one that has not, a prompt that was answered returns its stored reply. So a stage must be deterministic: whatever can
change between two tries (memory, the web, the clock, a run) is read inside a step.
"""

import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import TypeAdapter

from autosci.engine.errors import UsageError
from autosci.engine.llm import Gateway, OverBudget, Prompt, Reply, ReplyError
from autosci.engine.research.budget import Left, left_of, out_of_time
from autosci.engine.research.keeper import Keeper
from autosci.store.records import (
    STAGES,
    Body,
    Deliverable,
    Gate,
    GateAnswer,
    Origins,
    ReviewConcern,
    Role,
    Route,
    Stage,
    Study,
    StudyStep,
    Visit,
)

T = TypeVar("T")
B = TypeVar("B", bound=Body)


@dataclass
class _Scope:
    """A step under way, or the visit itself."""

    key: str
    asked: Counter[str] = field(default_factory=Counter)
    skills: dict[str, str] = field(default_factory=dict)
    models: set[str] = field(default_factory=set)

    def take(self, step: StudyStep) -> None:
        self.skills |= step.skills
        self.models |= set(step.models)


class Work:
    """What a stage works with. It is also its `Models`."""

    def __init__(self, keeper: Keeper, gateway: Gateway, visit: Visit) -> None:
        self.visit, self._keeper, self._gateway = visit, keeper, gateway
        self._whole = _Scope(str(visit.number))
        self._scope = ContextVar("step", default=self._whole)
        self._read: dict[str, None] = {}
        self._failed_in: dict[ReplyError, str] = {}

    @property
    def study(self) -> Study:
        return self._keeper.study

    @property
    def left(self) -> Left:
        return left_of(self.study, self._keeper.budget)

    @property
    def out_of_time(self) -> str | None:
        return out_of_time(self.study, self._keeper.budget)

    @property
    def concerns(self) -> list[ReviewConcern]:
        """Those of a review that this stage must answer."""
        return [concern for concern in self.visit.concerns if concern.stage == self.visit.stage]

    def onward(self, cause: str = "") -> Route:
        """To the following stage, with the open concerns."""
        return Route(stage=STAGES[STAGES.index(self.visit.stage) + 1], cause=cause, concerns=self.visit.concerns)

    def doing(self, text: str) -> None:
        self._keeper.show(doing=text)

    async def warn(self, *texts: str) -> None:
        if new := [text for text in dict.fromkeys(texts) if text not in self.study.warnings]:
            await self._keeper.save(warnings=[*self.study.warnings, *new])

    async def step(self, key: str, kind: type[T] | Any, produce: Callable[[], Awaitable[T]], doing: str = "") -> T:
        """`produce` runs to its end at most once. `kind` is any type that pydantic can store. Steps may be nested."""
        outer, adapter = self._scope.get(), TypeAdapter[T](kind)
        scope = _Scope(f"{outer.key}/{key}")
        if (done := self._keeper.steps.get(scope.key)) is None:
            await self.until_unpaused()
            if doing:
                self.doing(doing)
            token = self._scope.set(scope)
            try:
                value = adapter.dump_python(await produce(), mode="json")
            except ReplyError as error:
                self._failed_in.setdefault(error, scope.key)
                raise
            finally:
                self._scope.reset(token)
            done = StudyStep(key=scope.key, value=value, skills=scope.skills, models=sorted(scope.models))
            await self._keeper.save(done)
        outer.take(done)
        self._whole.take(done)
        return adapter.validate_python(done.value)

    def numbered(self, name: str) -> str:
        """A key for a step that may come several times within the one under way."""
        (asked := self._scope.get().asked)[name] += 1
        return f"{name} {asked[name]}"

    def has(self, role: Role) -> bool:
        return self.study.settings.model_for(role) is not None

    async def ask(self, role: Role, prompt: Prompt) -> Reply:
        scope, adapter = self._scope.get(), TypeAdapter(Reply)
        digest = hashlib.sha256(repr((role, prompt)).encode(errors="replace")).hexdigest()[:24]
        scope.asked[digest] += 1  # the same prompt twice wants two samples
        key = f"{scope.key}/reply {digest} {scope.asked[digest]}"
        if spent := self._keeper.steps.get(f"{scope.key}/unusable"):
            key += f" try {spent.value}"

        def keep(reply: Reply) -> None:
            """In the transaction that records the call, so that a reply which is paid for is never asked again."""
            value, skills = adapter.dump_python(reply, mode="json"), {prompt.skill: prompt.skill_version}
            self._keeper.add_to_next_save(StudyStep(key=key, value=value, skills=skills, models=[reply.model]))

        if key not in self._keeper.steps:
            await self.until_unpaused()
            await self._gateway.ask(role, prompt, None, keep)
        scope.take(done := self._keeper.steps[key])
        self._whole.take(done)
        return adapter.validate_python(done.value)

    async def give_up_on(self, error: ReplyError) -> None:
        """So that `resume` asks again, and does not fail on the same stored replies."""
        key = f"{self._failed_in.get(error, self._whole.key)}/unusable"
        before = self._keeper.steps.get(key)
        await self._keeper.save(StudyStep(key=key, value=before.value + 1 if before else 1))

    async def until_unpaused(self) -> None:
        """Raises `OverBudget` once the study's time is up."""
        while self.study.state == "paused":
            await self._keeper.changed()
        if reason := self.out_of_time:
            raise OverBudget(reason)

    async def gate(
        self, key: str, title: str, choices: Sequence[str], detail: str = "", deliverable: int | None = None
    ) -> GateAnswer:
        """Waits for the human. With the gates off, the answer is the first choice."""
        key = f"{self.visit.number}/gate {key}"
        while True:
            await self.until_unpaused()
            if key in self._keeper.steps:
                return GateAnswer.model_validate(self._keeper.steps[key].value)
            if not self.study.settings.research.gates:
                answer = GateAnswer(choice=choices[0], by_human=False)
                await self._keeper.save(StudyStep(key=key, value=answer.model_dump()), gate=None, state="running")
            elif self.study.state != "waiting":
                gate = Gate(key=key, title=title, detail=detail, choices=list(choices), deliverable=deliverable)
                await self._keeper.save(gate=self.study.gate or gate, state="waiting", doing=title)
            else:
                await self._keeper.changed()

    async def publish(
        self,
        body: Body,
        key: str = "",
        *,
        entity: str | None = None,
        entities: Iterable[str] = (),
        runs: Iterable[str] = (),
    ) -> Deliverable:
        """Replaces what this visit has published of that kind under `key`. `entity` is its own page in memory."""
        same = (self.visit.number, body.kind, key)
        old = next((each for each in self._keeper.deliverables if (each.visit, each.kind, each.key) == same), None)
        provenance = Origins(
            deliverables=list(self._read),
            entities=list(entities),
            runs=list(runs),
            skills=dict(self._whole.skills),
            models=sorted(self._whole.models),
        )
        deliverable = Deliverable(
            study=self.study.id,
            number=old.number if old else self.study.deliverables + 1,
            visit=self.visit.number,
            stage=self.visit.stage,
            kind=body.kind,
            key=key,
            title=body.heading(),
            text=body.as_text(),
            body=body.model_dump(mode="json"),
            entity=entity or (old.entity if old else None),
            provenance=provenance,
        )
        count = max(self.study.deliverables, deliverable.number)
        await self._keeper.save(deliverable, deliverables=count, revision=self.study.revision + 1)
        return deliverable

    def every(self, kind: type[B]) -> list[B]:
        """From earlier visits, oldest first: the latest version for each key."""
        return [self._noted(deliverable, kind) for deliverable in self._earlier(kind)]

    def latest(self, kind: type[B]) -> B | None:
        found = self._earlier(kind)
        return self._noted(found[-1], kind) if found else None

    def needs(self, kind: type[B], stage: Stage) -> B:
        """Likewise, where the stage cannot do without. `stage` is the one that makes it."""
        if (found := self.latest(kind)) is None:
            raise UsageError(
                f"The {self.visit.stage} stage needs the {kind.kind} of the {stage} stage, and {self.study.id} has "
                f"none. Run that first: `autosci-tui research restart {self.study.id} --from {stage}`."
            )
        return found

    async def of_siblings(self, kind: type[B], only_awaited: bool = False) -> list[tuple[Study, B]]:
        """From the other studies of the programme, as they are now: call it inside a step."""
        return [
            (study, self._noted(deliverable, kind))
            for study, deliverables in await self._keeper.related()
            if study.id in self.study.after or not only_awaited
            for deliverable in _latest_versions(deliverables, kind.kind)
        ]

    def _earlier(self, kind: type[Body]) -> list[Deliverable]:
        """Not this visit's own, which a second try would find and the first did not."""
        completed = self.study.completed_visits
        return _latest_versions((each for each in self._keeper.deliverables if each.visit in completed), kind.kind)

    def _noted(self, deliverable: Deliverable, kind: type[B]) -> B:
        self._read[deliverable.id] = None
        return deliverable.read(kind)


def _latest_versions(deliverables: Iterable[Deliverable], kind: str) -> list[Deliverable]:
    by_key = {deliverable.key: deliverable for deliverable in deliverables if deliverable.kind == kind}
    return sorted(by_key.values(), key=lambda deliverable: deliverable.number)
