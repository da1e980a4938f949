"""What a step needs of models, and the asking for a reply that code can use."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from pydantic import BaseModel

from autosci.engine.llm.errors import ReplyError
from autosci.engine.llm.json_reply import parse_json_reply
from autosci.engine.llm.prompt import Prompt, Section
from autosci.engine.llm.reply import Reply
from autosci.engine.llm.replying import reply_to
from autosci.engine.skills import load_skill
from autosci.engine.text import one_line
from autosci.store.records import Message, Role

T = TypeVar("T", bound=BaseModel)

Objection = Callable[[T], str | Awaitable[str | None] | None]
"""Says why a reply cannot be used, if it cannot."""

_AGAIN = "That cannot be used: {problem}. Reply again with the whole JSON object."


class Models(Protocol):
    """The role `research` writes, `summarise` does small jobs, and `judge` reviews."""

    def has(self, role: Role) -> bool: ...

    async def ask(self, role: Role, prompt: Prompt) -> Reply:
        """Raises `ModelUnavailable`, `ModelRefused` or `OverBudget`."""


async def ask_for(
    models: Models,
    role: Role,
    skill: str,
    sections: Sequence[Section],
    schema: type[T],
    objection: Objection[T] | None = None,
) -> T:
    """Asks again with the reason, as often as the skill allows, and then raises `ReplyError`."""
    loaded = load_skill(skill)
    prompt, problem = Prompt.of(loaded, sections), None
    checked: Reply | None = None
    answers: list[T] = []

    async def check(reply: Reply) -> str | None:
        """Objections may keep state or ask a model, so the reply that is used is checked last, and not twice over."""
        nonlocal checked, problem
        if reply is not checked:
            checked = None
            try:
                answers[:] = [parse_json_reply(reply.text, schema)]
            except ReplyError as error:
                problem = str(error)
            else:
                found = objection(answers[0]) if objection else None
                problem = await found if inspect.isawaitable(found) else found
            checked = reply
        return problem

    for _ in range(loaded.attempts):
        reply = await reply_to(models, role, prompt, check)
        if not (problem := await check(reply)):
            return answers[0]
        again = loaded.phrases.get("again", _AGAIN).format(problem=problem.rstrip("."))
        turns = [Message(role="assistant", content=reply.text), Message(role="user", content=again)]
        prompt = replace(prompt, followups=turns)
    raise ReplyError(f"The model gave no usable reply for {skill}: {one_line(problem or '', 600)}")
