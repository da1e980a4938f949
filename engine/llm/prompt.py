"""A prompt in parts, and how it is cut to fit a context window."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from autosci.engine.llm.tokens import MESSAGE_WEIGHT, WEIGHT_PER_TOKEN, message_tokens, weight
from autosci.engine.skills import Skill
from autosci.engine.text import counted, fenced
from autosci.store.records import Message

Keep = Literal["start", "end"]

_SEPARATOR = "\n\n"
_LITTLE = 40 * WEIGHT_PER_TOKEN
"""An excerpt that weighs less than this tells the model nothing."""
_EARLIER_REPLIES_SHARE = 0.15
# Some providers refuse a turn that is empty.
_NO_CONTENT = "(no content)"


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    priority: int
    """The lowest is cut first; among equals, the last."""
    keep: Keep = "start"
    fenced: bool = False
    """Outside text, which must not pass for our instructions."""
    divisible: bool = True
    part: str = ""
    """Its name among a skill's inputs or memory, if the skill may do without it."""


@dataclass(frozen=True)
class Prompt:
    skill: str
    skill_version: str
    system: str
    sections: Sequence[Section]
    followups: Sequence[Message] = ()
    """The assistant's and the user's turns of asking again."""

    @classmethod
    def of(cls, skill: Skill, sections: Sequence[Section]) -> "Prompt":
        """Without the sections that this version of the skill leaves out."""
        kept = [section for section in sections if section.part not in skill.left_out]
        return cls(skill.name, skill.version, skill.system, kept)

    def asking_again(self, reply: str, objection: str) -> "Prompt":
        """With only this latest reply, and what was wrong with it."""
        said = Message(role="assistant", content=reply or "(nothing)")
        return replace(self, followups=[said, Message(role="user", content=objection)])


@dataclass(frozen=True)
class Fitted:
    messages: list[Message]
    shortened: frozenset[str]
    """The titles of the sections that were cut or dropped."""
    tokens: int
    """Estimated."""


class DoesNotFit(Exception):
    """Not even one section fits beside the parts that cannot be cut."""


def rewritten(prompt: Prompt, rewrite: Callable[[str], str]) -> Prompt:
    """The prompt with each text passed through `rewrite`. Titles stay, since callers look them up."""
    return replace(
        prompt,
        system=rewrite(prompt.system),
        sections=[replace(section, text=rewrite(section.text)) for section in prompt.sections],
        followups=[turn.but(content=rewrite(turn.content)) for turn in prompt.followups],
    )


def fit(prompt: Prompt, tokens: int) -> Fitted:
    """The messages of a prompt, within an estimated number of tokens."""
    sections = [section for section in prompt.sections if section.text.strip()]
    followups = [turn if turn.content.strip() else turn.but(content=_NO_CONTENT) for turn in prompt.followups]
    whole = _messages(prompt.system, [_render(section) for section in sections], followups)
    if (estimate := message_tokens(whole)) <= tokens:
        return Fitted(whole, frozenset(), estimate)

    followups = _with_shorter_replies(followups, int(tokens * WEIGHT_PER_TOKEN * _EARLIER_REPLIES_SHARE))
    fixed = sum(MESSAGE_WEIGHT + weight(turn.content) for turn in _messages(prompt.system, [], followups))
    room = tokens * WEIGHT_PER_TOKEN - fixed
    kept = _share_out(sections, room)
    if room < 0 or (sections and not kept):
        raise DoesNotFit
    messages = _messages(prompt.system, [_render(kept[index]) for index in sorted(kept)], followups)
    shortened = frozenset(section.title for index, section in enumerate(sections) if kept.get(index) is not section)
    return Fitted(messages, shortened, message_tokens(messages))


def render_sections(sections: Sequence[Section]) -> str:
    """Uncut, for a reader that manages its own context."""
    return _SEPARATOR.join(_render(section) for section in sections if section.text)


def _messages(system: str, parts: Sequence[str], followups: Sequence[Message]) -> list[Message]:
    opening = [Message(role="system", content=system)] if system.strip() else []
    return [*opening, Message(role="user", content=_SEPARATOR.join(parts)), *followups]


def _render(section: Section) -> str:
    title, text = " ".join(section.title.splitlines()), section.text.removesuffix("\n")
    return f"## {title}\n{fenced(text) if section.fenced else text}"


def _share_out(sections: Sequence[Section], room: int) -> dict[int, Section]:
    """What is kept of each section, by its position."""
    kept: dict[int, Section] = {}
    for index, section in sorted(enumerate(sections), key=lambda pair: -pair[1].priority):
        needed = weight(_render(section) + _SEPARATOR)
        if needed <= room:
            kept[index] = section
            room -= needed
        elif section.divisible:
            text = section.text.removesuffix("\n")
            if excerpt := _excerpt(text, room - (needed - weight(text)), section.keep):
                kept[index] = replace(section, text=excerpt)
            break
        # A section that is dropped whole leaves its room to the lesser ones.
    return kept


def _with_shorter_replies(followups: Sequence[Message], room: int) -> list[Message]:
    replies = sum(turn.role == "assistant" for turn in followups)
    each = max(room // max(replies, 1), 2 * _LITTLE)
    return [
        turn.but(content=_excerpt(turn.content, each, "start") or _NO_CONTENT)
        if turn.role == "assistant" and weight(turn.content) > each
        else turn
        for turn in followups
    ]


def _excerpt(text: str, room: int, keep: Keep) -> str | None:
    """One end of a text that is too long, with a mark for the rest, or None if little of it would fit."""
    lines = text.split("\n")
    room -= weight(_mark(len(lines) + 1))
    if room < _LITTLE:
        return None
    step = 1 if keep == "start" else -1
    inward = lines[::step]
    totals = list(accumulate(weight(line + "\n") for line in inward))
    count = bisect_right(totals, room)
    kept = inward[:count]
    if not count or totals[count - 1] < _LITTLE // 2:
        # The next line is enormous, as in minified data: a part of it says more than nothing.
        left = room - (totals[count - 1] if count else 0) - weight("\n…")
        line = inward[count][::step][:left]
        length = bisect_right(list(accumulate(map(weight, line))), left)
        kept.append((line[:length] + "…")[::step])
    return "\n".join([*kept, _mark(len(lines) - count)][::step])


def _mark(lines: int) -> str:
    return f"[... {counted(lines, 'line')} cut to fit ...]"
