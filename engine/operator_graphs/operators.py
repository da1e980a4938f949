"""What each operator asks of a model, or runs. Nothing here changes a graph's state."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import BaseModel, Field

from autosci.engine.llm import ModelUnavailable, OverBudget, Prompt, Reply, ReplyError, Section, parse_json_reply
from autosci.engine.llm.prompt import render_sections
from autosci.engine.llm.replying import Request, Tested
from autosci.engine.llm.tokens import text_tokens
from autosci.engine.operator_graphs.candidate import Candidate
from autosci.engine.operator_graphs.sandboxed import Scripts, code_in
from autosci.engine.skills import Skill, load_skill
from autosci.engine.tasks import together
from autosci.engine.text import one_line
from autosci.store.records import GraphStep, Message, Record, Role

M = TypeVar("M", bound=BaseModel)

WRITERS = ("generate", "variation", "debate", "ensemble", "refine", "polish")

_FIRST = 10_000
"""A priority above all of a caller's."""
_MOST_ISSUES = 6


class Effect(Record):
    """What came of one try at a step. A study stores it, so that a failure replays too."""

    reply: Reply | None = None
    score: int | None = None
    issues: list[str] = []
    tested: Tested | None = None
    error: str = ""
    over_budget: bool = False
    calls: int = 0
    tokens: int = 0


class _Review(BaseModel):
    score: float = Field(ge=0, le=10)
    issues: list[str] = []


class _Objections(BaseModel):
    objections: list[str]


class _Script(BaseModel):
    code: str
    reason: str = ""


def most_calls(step: GraphStep, given: Sequence[Candidate], request: Request) -> int:
    if step.operator == "test":
        return int(request.test is None and not code_in(given[0].reply.text))
    return 1 + (len(step.views) or 2) * (step.operator == "debate")


@dataclass
class Operation:
    """One step at work."""

    step: GraphStep
    given: Sequence[Candidate]
    request: Request
    scripts: Scripts
    _calls: int = 0
    _tokens: int = 0

    @property
    def _skill(self) -> Skill:
        return load_skill(f"op_{self.step.operator}")

    async def run(self) -> Effect:
        special = {"review": self._review, "test": self._test, "debate": self._debate}
        return await self._accounted(special.get(self.step.operator, self._write))

    async def again(self, earlier: Effect, problem: str) -> Effect:
        """For a writer whose reply was not valid."""
        assert earlier.reply
        said = Message(role="assistant", content=earlier.reply.text or "(nothing)")
        words = load_skill("op_generate").phrases["again"].format(problem=problem.rstrip("."))
        return await self._accounted(lambda: self._write(earlier.issues, [said, Message(role="user", content=words)]))

    async def _accounted(self, work: Callable[[], Awaitable[Effect]]) -> Effect:
        self._calls = self._tokens = 0
        try:
            effect = await work()
        except (ModelUnavailable, OverBudget, ReplyError) as error:
            effect = Effect(error=one_line(str(error), 600), over_budget=isinstance(error, OverBudget))
        return effect.but(calls=self._calls, tokens=self._tokens)

    async def _write(self, objections: Sequence[str] = (), followups: Sequence[Message] = ()) -> Effect:
        """The caller's prompt comes first and whole, so the schema holds and a provider can cache it."""
        step, prompt, skill = self.step, self.request.prompt, self._skill
        if step.operator != "generate" or step.angle:
            extra = self._candidates(with_findings=step.operator != "debate")
            extra.append(Section("Objections to it", _listed(objections), _FIRST, fenced=True))
            words = skill.phrases["answer"] if step.operator == "debate" else skill.system
            extra.append(Section("Your part", self._with_angle(words), _FIRST + 1, divisible=False))
            prompt = Prompt(skill.name, skill.version, prompt.system, [*prompt.sections, *extra])
        return Effect(
            reply=await self._ask(self.request.role, replace(prompt, followups=followups)), issues=[*objections]
        )

    async def _debate(self) -> Effect:
        views = self.step.views or [self._skill.phrases["sceptic"], self._skill.phrases["rival"]]

        async def side(view: str) -> list[str]:
            found = await self._examine(_Objections, Section("Your side", view, _FIRST + 1, divisible=False))
            return _bounded(found.objections)

        objections = [objection for found in await together(map(side, views)) for objection in found]
        return await self._write(objections) if objections else Effect()

    async def _review(self) -> Effect:
        review = await self._examine(_Review)
        return Effect(score=round(review.score), issues=_bounded(review.issues))

    async def _test(self) -> Effect:
        reply = self.given[0].reply
        if self.request.test:
            return Effect(tested=await self.request.test(reply))
        if reason := await self.scripts.obstacle():
            return Effect(tested=Tested(result="not_run", finding=reason))
        if code := code_in(reply.text):
            return Effect(tested=await self.scripts.run(code, reply.text, is_check=False))
        script = await self._examine(_Script)
        if not script.code.strip():
            return Effect(tested=Tested(result="not_run", finding=one_line(script.reason) or "there is nothing to run"))
        return Effect(tested=await self.scripts.run(script.code, reply.text, is_check=True))

    async def _examine(self, schema: type[M], *more: Section) -> M:
        request, skill = self.request, self._skill
        sections = [
            Section("The author's instructions", request.prompt.system, _FIRST - 1, fenced=True),
            *request.prompt.sections,
            *self._candidates(with_findings=self.step.operator == "review"),
            *more,
            Section("Your part", self._with_angle(skill.phrases["task"]), _FIRST + 1, divisible=False),
        ]
        is_critic = self.step.operator != "test" and request.models.has("judge")
        reply = await self._ask("judge" if is_critic else request.role, Prompt.of(skill, sections))
        return parse_json_reply(reply.text, schema)

    def _candidates(self, with_findings: bool) -> list[Section]:
        sections, is_many = list[Section](), self.step.operator == "ensemble"
        for number, candidate in enumerate(self.given if is_many else self.given[:1], start=1):
            name = f"Candidate {number}" if is_many else "The candidate"
            sections.append(Section(name, candidate.reply.text, _FIRST, fenced=True))
            if with_findings and (tested := candidate.tested) and tested.result != "not_run":
                sections.append(Section(f"{name}: its test {tested.result}", tested.finding, _FIRST, fenced=True))
            if with_findings:
                sections.append(Section(f"{name}: its review", _listed(candidate.issues), _FIRST, fenced=True))
        return sections

    def _with_angle(self, words: str) -> str:
        return f"{words}\n\nYour angle: {self.step.angle}" if self.step.angle else words

    async def _ask(self, role: Role, prompt: Prompt) -> Reply:
        reply = await self.request.models.ask(role, prompt)
        texts = [prompt.system, render_sections(prompt.sections), *(turn.content for turn in prompt.followups)]
        self._calls, self._tokens = self._calls + 1, self._tokens + sum(map(text_tokens, [*texts, reply.text]))
        return reply


def _bounded(texts: Sequence[str]) -> list[str]:
    return [line for text in texts[:_MOST_ISSUES] if (line := one_line(text, 600))]


def _listed(texts: Sequence[str]) -> str:
    return "\n".join(f"- {text}" for text in texts)
