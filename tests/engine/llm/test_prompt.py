import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.llm import Prompt, Section
from autosci.engine.llm.prompt import DoesNotFit, fit
from autosci.engine.llm.tokens import message_tokens
from autosci.store.records import Message


def lines(word: str, count: int) -> str:
    return "".join(f"{word} {number}\n" for number in range(count))


def prompt(*sections: Section, followups=()) -> Prompt:
    return Prompt("improve", "v1", "Be brief.", sections, followups)


def test_sections_render_in_order_and_outside_text_cannot_leave_its_fence():
    sections = [
        Section("Goal", "Win.", 1),
        Section("Empty", " \n", 5),
        Section("Log", "````\n", 9, fenced=True),
    ]
    fitted = fit(prompt(*sections), 1000)
    assert [(message.role, message.content) for message in fitted.messages] == [
        ("system", "Be brief."),
        ("user", "## Goal\nWin.\n\n## Log\n`````\n````\n`````"),
    ]
    assert not fitted.shortened


def test_the_least_useful_part_goes_first():
    parts = prompt(
        Section("History", lines("old", 200), 1),
        Section("Log", lines("step", 200), 2, keep="end", fenced=True),
        Section("Code", lines("code", 200), 3),
    )
    assert [fit(parts, tokens).shortened for tokens in (3000, 2500, 1500, 500)] == [
        set(),
        {"History"},
        {"History", "Log"},
        {"History", "Log", "Code"},
    ]
    text = fit(parts, 1500).messages[1].content
    assert text.startswith("## Log\n```\n[... ")
    assert "lines cut to fit ...]\nstep " in text
    assert f"step 199\n```\n\n## Code\n{lines('code', 200).strip()}" in text


def test_an_indivisible_section_is_dropped_whole_and_leaves_its_room():
    fitted = fit(prompt(Section("Big", lines("x", 900), 5, divisible=False), Section("Small", "y", 1)), 500)
    assert (fitted.messages[1].content, fitted.shortened) == ("## Small\ny", {"Big"})


@pytest.mark.parametrize(("keep", "kept"), [("start", "first"), ("end", "last")])
def test_one_enormous_line_is_cut_within(keep, kept):
    assert kept in fit(prompt(Section("Data", f"first{'x' * 9000}last", 1, keep)), 300).messages[1].content


def test_a_long_earlier_reply_gives_way_to_the_sections():
    turns = [Message(role="assistant", content=lines("ramble", 3000)), Message(role="user", content="Again.")]
    fitted = fit(prompt(Section("Code", lines("code", 100), 1), followups=turns), 1000)
    assert not fitted.shortened
    assert fitted.messages[2].content.endswith("cut to fit ...]")
    assert fitted.messages[3] == turns[1]


def test_no_turn_is_empty():
    assert fit(prompt(Section("A", "a", 1), followups=[Message(role="assistant", content="")]), 99).messages[2].content


def test_a_prompt_with_nothing_left_is_refused():
    with pytest.raises(DoesNotFit):
        fit(prompt(Section("Code", lines("code", 900), 1, divisible=False)), 500)


texts = st.builds(lambda piece, times: piece * times, st.text("ab 19\n`é漢", max_size=30), st.integers(0, 60))
shapes = st.tuples(texts, st.integers(0, 3), st.sampled_from(["start", "end"]), st.booleans(), st.booleans())


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.lists(shapes, max_size=5), st.lists(texts, max_size=2), st.integers(0, 2500))
def test_a_fitted_prompt_fits_and_tells_what_it_lost(shapes, replies, tokens):
    sections = [Section(f"Title {number}", *shape) for number, shape in enumerate(shapes)]
    whole = prompt(*sections, followups=[Message(role="assistant", content=reply) for reply in replies])
    try:
        fitted = fit(whole, tokens)
    except DoesNotFit:
        assert message_tokens(fit(whole, 10**9).messages) > tokens
        return
    assert message_tokens(fitted.messages) <= tokens
    text = fitted.messages[1].content
    for section in (section for section in sections if section.text.strip()):
        if section.title not in fitted.shortened:
            assert section.text.removesuffix("\n") in text
        elif not section.divisible:
            assert section.title not in text
        else:
            assert not any(other.title in text for other in sections if other.priority < section.priority)
