"""Estimates token counts without a tokenizer, which most models do not publish.

A text's weight is the sum of its bytes' weights, so the weights of the parts add up to that of the whole.
"""

import string
from collections.abc import Iterable

from autosci.store.records import Message

WEIGHT_PER_TOKEN = 4
MESSAGE_WEIGHT = 8 * WEIGHT_PER_TOKEN
"""What a chat template puts around each message."""

_MOST_AROUND_A_MESSAGE = 16
_LIGHT = (string.ascii_letters + " ").encode()
# Many tokenizers spend a token on every digit, which makes a training log three times as dear as prose.
_WHOLE_TOKEN = (string.digits + "\n").encode()


def weight(text: str) -> int:
    """1 for a letter or a space, 4 for a digit or a line end, and 3 for any other byte."""
    data = text.encode(errors="replace")
    heavy = data.translate(None, _LIGHT)
    other = heavy.translate(None, _WHOLE_TOKEN)
    return len(data) + 3 * len(heavy) - len(other)


def text_tokens(text: str) -> int:
    return -(-weight(text) // WEIGHT_PER_TOKEN)


def most_tokens(messages: Iterable[Message]) -> int:
    """An upper bound: no tokenizer makes more than one token of a byte."""
    return sum(_MOST_AROUND_A_MESSAGE + len(message.content.encode(errors="replace")) for message in messages)


def message_tokens(messages: Iterable[Message]) -> int:
    return -(-sum(MESSAGE_WEIGHT + weight(message.content) for message in messages) // WEIGHT_PER_TOKEN)
