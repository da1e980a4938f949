"""Asks a model what the changes of code have in common."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from autosci.engine.lessons.claims import Results, is_for_a_model
from autosci.engine.lessons.life import MOST_STANDING
from autosci.engine.lessons.observations import LONGEST_TEXT, Finding, Observation
from autosci.engine.llm import Gateway, Prompt, Section, parse_json_reply
from autosci.engine.llm.replying import OfRun, fits, reply_to
from autosci.engine.skills import load_skill
from autosci.engine.text import one_line
from autosci.store.records import Lesson, Settings
from autosci.store.records.lesson import Effect


@dataclass(frozen=True)
class Story:
    """What a node set out to do."""

    parent: int
    hypothesis: str
    diff: str


class _Claim(BaseModel):
    id: int | None = None
    text: str
    effect: Effect
    evidence: list[int] = Field(alias="for")
    against: list[int] = []


class _Reply(BaseModel):
    lessons: list[Any]


async def claims_of_model(
    gateway: Gateway, settings: Settings, results: Results, stories: Mapping[int, Story], lessons: Sequence[Lesson]
) -> list[Finding]:
    """They are yet to be checked. Raises `ModelUnavailable` or `ReplyError`: the next extraction is the retry."""
    skill = load_skill("lessons")
    prompt = Prompt.of(skill, _sections(settings, results, stories, lessons))
    findings = []
    reply = await reply_to(OfRun(gateway, aside=True), "learn", prompt, fits(_Reply))
    for entry in parse_json_reply(reply.text, _Reply).lessons[:MOST_STANDING]:
        with suppress(ValidationError):  # one malformed lesson does not spoil the others
            claim = _Claim.model_validate(entry)
            if text := one_line(claim.text, LONGEST_TEXT):
                findings.append(Finding(text, claim.effect, claim.evidence, claim.against, 0, lesson=claim.id))
    return findings


def _sections(
    settings: Settings, results: Results, stories: Mapping[int, Story], lessons: Sequence[Lesson]
) -> list[Section]:
    metric = settings.metric
    goal = f"Goal: {settings.goal}\n" if settings.goal else ""
    standing = [lesson for lesson in lessons if lesson.stands]
    own = [
        f"id {lesson.id}, {lesson.effect or 'by the researcher'}, for {lesson.evidence}, against {lesson.against}: "
        f"{one_line(lesson.text, LONGEST_TEXT)}"
        for lesson in standing
        if is_for_a_model(lesson)
    ]
    others = [one for one in lessons if one.status == "rejected" or (one.stands and not is_for_a_model(one))]
    index = [_headline(seen, stories[node], results, settings) for node, seen in results.changes.items()]
    return [
        Section("The project", f"{goal}Metric: {metric.name}, to {metric.direction}.", 100, divisible=False),
        Section("The results", "\n".join(index), 80, "end", fenced=True),
        *(
            Section(f"The diff of node {node}", stories[node].diff, 10 + position, fenced=True, part="diffs")
            for position, node in enumerate(results.changes)
        ),
        Section("Open lessons", "\n".join(own), 90, fenced=True, part="lessons"),
        Section(
            "Settled elsewhere",
            "\n".join(one_line(one.text, LONGEST_TEXT) for one in others),
            70,
            fenced=True,
            part="settled",
        ),
    ]


def _headline(seen: Observation, story: Story, results: Results, settings: Settings) -> str:
    words: dict[Effect, str] = {"fails": "FAILED", "fixes": "REPAIRED", "helps": "BETTER", "hurts": "WORSE"}
    result = " and ".join(word for effect, word in words.items() if results.supports(seen.node, effect))
    if seen.score is not None and seen.reference is not None:
        before, after = map(settings.metric.score, (seen.reference, seen.score))  # which turns the sign back
        detail = f"{settings.metric.name} {before:.5g} -> {after:.5g}"
    else:
        detail = one_line(seen.cause, 200) or "stopped early"
    hypothesis = one_line(story.hypothesis, 240)
    return (
        f"node {seen.node} (from {story.parent}): {result or 'NO CLEAR DIFFERENCE'}, {detail}. Hypothesis: {hypothesis}"
    )
