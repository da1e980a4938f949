"""How much a model can read, as first assumed and then learned from its server."""

import math
import re
from dataclasses import dataclass

DEFAULT_WINDOW = 32_768

_LONGEST_REPLY = 32_768
_BLIND_SHRINK = 0.6
_SHORTEST_SAMPLE = 500
"""In a shorter prompt, the chat template distorts the ratio of counted to estimated tokens."""

_OVERFLOW = re.compile(
    r"context[ _](?:length|window|size|limit)|maximum context|maximum model length|max_model_len"
    r"|(?:prompt|input|request) (?:is )?too (?:long|large)|maximum number of tokens allowed"
    r"|input tokens exceed|reduce the length of the messages",
    re.IGNORECASE,
)
_LIMITS = (
    r"maximum context length (?:is|of) (\d+)",  # OpenAI, vLLM, OpenRouter
    r"> (\d+) maximum",  # Anthropic
    r"context (?:size|length) \((\d+) tokens\)",  # llama.cpp, SGLang
    r'"n_ctx": ?(\d+)',
    r"(?:maximum model length|context length) (?:of|is) (?:only )?(\d+)",  # vLLM, LM Studio
    r"tokens allowed \((\d+)\)",  # Gemini
    r"configured limit of (\d+)",
    r"limit (?:is )?(\d+)",  # a limit on tokens a minute, which one request exceeds
)
_COUNTS = (
    r"(\d+) in (?:the messages|your prompt)",
    r"(?:resulted in|request has|prompt contains(?: at least)?|you passed) (\d+)",
    r"too long: (\d+) tokens",
    r"(?:request|input) \((\d+) tokens\)",
    r'"n_prompt_tokens": ?(\d+)',
    r"prompt \(length (\d+)\)",
    r"token count \((\d+)\)",
    r"requested (?:about )?([1-9]\d*)(?! output|\d)",
)
# Anthropic counts the output that it must reserve against the window.
_WITH_OUTPUT = re.compile(r"context limit: (\d+) \+ (\d+) > (\d+)")


@dataclass(frozen=True)
class Overflow:
    """A server's complaint that a prompt is too long, with the numbers that it gave."""

    limit: int | None = None
    counted: int | None = None


def overflow_in(text: str) -> Overflow | None:
    if not _OVERFLOW.search(text):
        return None
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    if found := _WITH_OUTPUT.search(text):
        counted, output, limit = map(int, found.groups())
        return Overflow(limit - output if limit > output else None, counted)
    return Overflow(_number(_LIMITS, text), _number(_COUNTS, text))


def _number(patterns: tuple[str, ...], text: str) -> int | None:
    matches = (re.search(pattern, text, re.IGNORECASE) for pattern in patterns)
    return next((int(match[1]) for match in matches if match), None)


class Window:
    def __init__(self, size: int) -> None:
        self.size = size
        self._counted_per_estimated = 1.0
        self._ceiling = size
        self._highest_cap = _LONGEST_REPLY

    @property
    def room(self) -> int:
        """The estimated tokens that a prompt may have, leaving space for the reply."""
        for_prompt = self.size - min(self.size // 4, _LONGEST_REPLY)
        return min(int(for_prompt / self._counted_per_estimated), self._ceiling)

    def corrected(self, estimated: int) -> int:
        return math.ceil(estimated * self._counted_per_estimated)

    def longest_reply(self, most_input: int) -> int:
        """A cap that fits beside the prompt. Some servers refuse a request whose cap does not."""
        return min(max(self.size // 4, self.size - most_input), self._highest_cap)

    def refuse_cap(self, cap: int) -> None:
        """Learns that the server allows only shorter replies. Such limits are mostly powers of two."""
        self._highest_cap = min(self._highest_cap, 1 << ((cap - 1).bit_length() - 1))

    def calibrate(self, estimated: int, counted: int) -> None:
        """Learns from a prompt that was accepted. The estimate is only ever made more careful."""
        if counted and estimated >= _SHORTEST_SAMPLE:
            self._counted_per_estimated = max(counted / estimated, 1.0)

    def shrink(self, estimated: int, overflow: Overflow, cap: int = 0) -> None:
        """Learns from a prompt that was refused. Afterwards `room` is less than its estimate, or the cap is lower."""
        if overflow.limit:
            self.size = min(self.size, overflow.limit)
        if cap > self.size // 4:  # the prompt alone may have fitted, and the count may include the cap
            self._highest_cap = min(self._highest_cap, self.size // 4)
            return
        if overflow.counted:
            self._counted_per_estimated = max(overflow.counted / estimated, self._counted_per_estimated)
        if self.room >= estimated:
            self._ceiling = int(estimated * _BLIND_SHRINK)
