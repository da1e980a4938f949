"""A request to a model, with its reply."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now
from autosci.store.records.settings import Role


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str


class ModelCall(Record):
    node: int | None
    role: Role
    model: str
    skill: str
    skill_version: str
    messages: list[Message]
    reply: str = ""
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = None
    """None where the model's price is unknown."""
    seconds: float = 0.0
    at: datetime = Field(default_factory=now)


class OpenCall(Record):
    """A request under way, with the tokens and dollars that it is charged if its reply never comes."""

    node: int | None
    role: Role
    model: str
    read: int
    written: int
    usd: float | None
    skill: str = ""
    skill_version: str = ""
