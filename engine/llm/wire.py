"""What the engine and the worker say to each other: one JSON object on a line, each way."""

from typing import Literal

from autosci.store.records import Message, Price, Record

GREETING = b"autosci model worker\n"
"""The end of the worker's first line. What came before it was printed while Python started."""


class Describe(Record):
    """Asks for `Facts`. It sends nothing to the model."""

    type: Literal["describe"] = "describe"
    model: str


class Complete(Record):
    """Asks for a `Completion`, with exactly one request to the model."""

    type: Literal["complete"] = "complete"
    model: str
    api_base: str | None
    messages: list[Message]
    timeout: float
    window: int
    max_tokens: int | None = None
    wants_cost: bool = True
    """Whether `listed_usd` is of any use."""


class Cancel(Record):
    """Gives up the request with the same id, which still gets its one response."""

    type: Literal["cancel"] = "cancel"


class Facts(Record):
    """What litellm's list says of a model."""

    type: Literal["facts"] = "facts"
    provider: str | None
    """None where the name does not tell."""
    listed: bool = False
    window: int | None = None
    longest_reply: int | None = None
    reasons: bool = False
    price: Price | None = None
    surcharges: tuple[tuple[int, Price], ...] = ()
    """Higher prices, as for writing to a cache, each with the length of prompt above which it can apply."""
    missing_key: str | None = None
    """The variable in which the provider's key is expected, if it is not set."""
    similar: str | None = None
    """A listed model that an unlisted name may be a misspelling of."""


class Completion(Record):
    type: Literal["completion"] = "completion"
    content: str
    reasoning: str
    finish_reason: str
    input_tokens: int
    """0 where the server does not count."""
    output_tokens: int
    cached_tokens: int
    listed_usd: float | None


Stage = Literal["no_key", "unreachable", "dropped", "timeout", "answered", "garbled", "cancelled", "worker"]


class Failure(Record):
    type: Literal["failure"] = "failure"
    stage: Stage
    """How far the request got. Only `answered` has a status."""
    message: str = ""
    status: int = 0
    body: str = ""
    retry_after: float | None = None

    @property
    def may_be_billed(self) -> bool:
        """A provider bills a request that we walked away from, but not one that it turned down."""
        if self.stage == "answered":
            return self.status in (504, 524)  # a proxy walked away for us
        return self.stage not in ("no_key", "unreachable")


class Request(Record):
    id: int
    body: Describe | Complete | Cancel


class Response(Record):
    id: int
    body: Facts | Completion | Failure


def encodable(text: str) -> str:
    """The text without lone surrogates, which neither JSON nor the store can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
