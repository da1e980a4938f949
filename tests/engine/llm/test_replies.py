import json
from contextlib import suppress
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from autosci.engine.llm import ReplyError, parse_json_reply
from autosci.engine.llm.reply import without_thinking

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


class Review(BaseModel):
    decision: Literal["trust", "doubt"]
    reason: str


GOOD = '{"decision": "trust", "reason": "sound"}'


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("<think>hm</think>\nYes.", "Yes."),
        ("<THINKING>\nhm\n</THINKING>Yes.", "Yes."),
        ("Yes.\n<think>but then", "Yes."),
        ("<think>never done", ""),
        ("It's hard, isn't it?</think>Yes.", "Yes."),
        ("hm\n```\nx\n```\n</think>\n\nYes.", "Yes."),
        ('<think>it splits at "</think>" there\n```\n</think>Yes.', "Yes."),
        ("<think>a</think>One.\n<think>b</think>Two.", "One.\nTwo."),
    ],
)
def test_thinking_is_removed(content, answer):
    assert without_thinking(content) == answer


@pytest.mark.parametrize(
    "content",
    [
        'HYPOTHESIS: reward it\n```python\nFORM = """\n<think>\n...\n</think>\n"""\n```',
        "<<<<<<< SEARCH\n</think>\n=======\n<think>\n>>>>>>> REPLACE",
        '{"reason": "it splits at </think> too early"}',
        "Reward the `</think>` tag, and text.split('</think>').",
        "Wrap the steps in <think> and </think> tags.",
    ],
)
def test_tags_in_code_and_quotes_stay(content):
    assert without_thinking(content) == content
    assert without_thinking(f"<think>hm</think>\n{content}") == content


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"Here it is:\n```json\n{GOOD}\n```\nNote that f'{{x}}' and {{}} are fine.",
        f'{{"decision": "doubt", "reason": "a draft"}} No, rather: {GOOD}',
        f'{GOOD} and the log says {{"loss": 1}}',
        f'The code has {{"a and {{b: 1}}. {GOOD}',
        f'{{"review": {GOOD}}}',
        f"[{GOOD}]",
        GOOD.replace("}", ",\n}"),
    ],
)
def test_the_last_fitting_object_is_found(text):
    assert parse_json_reply(text, Review) == Review(decision="trust", reason="sound")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" \n", "no content"),
        ("Looks fine to me.", "no JSON object.*decision, reason"),
        ('{"decision": "maybe", "reason": "x"} {}', "\"decision\" is wrong .*'trust' or 'doubt'"),
        ('{"decision": "trust"}', '"reason" is missing'),
        ("{'decision': 'trust'}", "not valid.*double quotes"),
        (f'{{"example": {GOOD}, "decision": "dou', "cut off"),
        ('{"a":' * 5000, "too deeply|cut off"),
    ],
    ids=range(7),
)
def test_the_model_is_told_what_is_wrong(text, words):
    with pytest.raises(ReplyError, match=words):
        parse_json_reply(text, Review)


@seeded
@given(st.text(), st.text(st.characters(exclude_characters="{", codec="utf-8")), st.text("{}\"': ab\n`"))
def test_an_object_survives_any_prose_and_no_part_of_it_passes(reason, before, after):
    review = Review(decision="doubt", reason=reason)
    document = json.dumps(review.model_dump())
    assert parse_json_reply(before + document + after, Review) == review
    for length in range(1, len(document)):
        with pytest.raises(ReplyError, match="cut off"):
            parse_json_reply(before + document[:length], Review)


@seeded
@given(st.lists(st.sampled_from([*'{}[]":,\\\n', GOOD, '"reason"', "NaN", "\\ud800", "<think>", "</think>"])))
def test_any_reply_is_parsed_or_explained(pieces):
    with suppress(ReplyError):
        assert parse_json_reply(without_thinking("".join(pieces)), Review).decision == "trust"
