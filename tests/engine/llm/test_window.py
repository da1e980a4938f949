import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.llm.window import Overflow, Window, overflow_in


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "maximum context length is 8192 tokens. However, your messages resulted in 9001 tokens",
            (8192, 9001),
        ),
        (
            "maximum context length is 4096 tokens. You requested 5100 tokens (5000 in the messages",
            (4096, 5000),
        ),
        ("maximum context length is 4096 tokens. However, your request has 5000 input tokens", (4096, 5000)),
        ("The decoder prompt (length 5000) is longer than the maximum model length of 4096", (4096, 5000)),
        ("prompt is too long: 210,000 tokens > 200,000 maximum", (200_000, 210_000)),
        ("input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000", (136_000, 150_000)),
        ("request (25031 tokens) exceeds the available context size (8192 tokens)", (8192, 25031)),
        ('exceeds the available context size", "n_prompt_tokens":9000,"n_ctx":8192}', (8192, 9000)),
        ("Request too large on tokens per min (TPM): Limit 30000, Requested 45000.", (30000, 45000)),
        ("Your input exceeds the context window of this model.", (None, None)),
    ],
)
def test_servers_word_an_overflow_in_many_ways(message, expected):
    assert overflow_in(message) == Overflow(*expected)


def test_a_rate_limit_is_no_overflow():
    assert overflow_in("Rate limit reached: Limit 30000, Used 29000, Requested 4000.") is None


def test_a_dense_tokenizer_leaves_less_room_and_a_sparse_one_no_more():
    window = Window(8000)
    rooms = []
    for counted in (0, 2000, 500):
        window.calibrate(1000, counted)
        rooms.append(window.room)
    assert rooms == [6000, 3000, 6000]


sizes = st.integers(1, 10**6)


@settings(derandomize=True, deadline=None, database=None)
@given(sizes, sizes, st.none() | sizes, st.none() | sizes)
def test_a_refused_prompt_is_never_sent_again(size, estimated, limit, counted):
    window = Window(size)
    window.shrink(estimated, Overflow(limit, counted))
    assert window.room < estimated
