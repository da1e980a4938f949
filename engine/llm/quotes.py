"""Sizes up requests before they are sent, from their text and from how earlier ones turned out."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from autosci.engine.llm.allowance import SHORTEST_USEFUL_REPLY, Quote
from autosci.engine.llm.route import Route
from autosci.engine.llm.tokens import most_tokens
from autosci.engine.llm.window import Window
from autosci.store.records import Message, ModelCall, Role

_REMEMBERED = 8
_MARGIN = 1.25
_TEMPLATE_TOKENS = 256
"""What a server may put before any prompt, such as a system prompt of its own."""
_SHORTEST_THOUGHTFUL_REPLY = 4096
_REVIEW_BYTES = 4096
"""What a review reads beyond what the proposer did: the diff, the log and the checks."""


@dataclass(frozen=True)
class _Sample:
    most_input: int
    input: int
    output: int


class Quotes:
    def __init__(self, max_output_tokens: int | None) -> None:
        self._setting = max_output_tokens
        self._samples: defaultdict[Role, deque[_Sample]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self._templates: dict[Route, int] = {}

    def of_prompt(self, role: Role, route: Route, window: Window, messages: Sequence[Message], tokens: int) -> Quote:
        """`tokens` is the estimate for the messages."""
        most = most_tokens(messages) + self._templates.get(route, _TEMPLATE_TOKENS)
        return self._quote(role, route, window, most, window.corrected(tokens))

    def of_probe(self, route: Route, messages: Sequence[Message], output: int) -> Quote:
        most = most_tokens(messages) + self._templates.get(route, _TEMPLATE_TOKENS)
        return Quote(route.highest_price(most), most, most, output, output)

    def of_review(self, route: Route, window: Window, proposal: Quote | None) -> Quote:
        """A review whose prompt is not written yet."""
        if samples := self._samples["judge"]:
            most, likely = max(sample.most_input for sample in samples), max(sample.input for sample in samples)
        else:
            most = _REVIEW_BYTES + (proposal.most_input if proposal else _REVIEW_BYTES)
            share = proposal.likely_input / proposal.most_input if proposal else 1
            likely = min(math.ceil(most * share), window.size)
            most = min(most, math.ceil(likely / share))
        return self._quote("judge", route, window, most, likely)

    def usual_output(self, role: Role) -> int:
        """The longest of the latest replies. Until a role has had one, the proposer's stand in."""
        return max((sample.output for sample in self._samples[role] or self._samples["propose"]), default=0)

    def learn(self, route: Route, quote: Quote, call: ModelCall) -> None:
        if (surplus := call.input_tokens - quote.most_input) > 0:
            self._templates[route] = self._templates.get(route, _TEMPLATE_TOKENS) + surplus + _TEMPLATE_TOKENS
        if call.node is not None:
            self._samples[call.role].append(_Sample(quote.most_input, call.input_tokens, call.output_tokens))

    def _quote(self, role: Role, route: Route, window: Window, most: int, likely: int) -> Quote:
        cap = self._setting or min(window.longest_reply(most), route.facts.longest_reply or window.size)
        unseen = _SHORTEST_THOUGHTFUL_REPLY if route.facts.reasons else 0
        useful = max(SHORTEST_USEFUL_REPLY, math.ceil(self.usual_output(role) * _MARGIN) or unseen)
        return Quote(route.highest_price(most), most, min(most, math.ceil(likely * _MARGIN)), min(useful, cap), cap)
