"""Reads what was typed into a form. An error names the field, and the form stays open."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from autosci.engine.api import UsageError
from autosci.tui.screens.dialogs import Field
from autosci.tui.wording import INCREASES

N = TypeVar("N", bound=int | float)


def number_in(label: str, text: str, kind: Callable[[str], N]) -> N | None:
    try:
        return kind(text.removeprefix("$")) if text else None
    except ValueError:
        raise UsageError(f'{label}: "{text}" is not a {"whole " if kind is int else ""}number.') from None


def is_yes(label: str, text: str) -> bool:
    if text.lower() not in ("y", "yes", "n", "no"):
        raise UsageError(f"{label}: type yes or no.")
    return text.lower().startswith("y")


def increase_fields(limits: Iterable[str]) -> list[Field]:
    return [Field(key.replace("_", " "), placeholder=f"e.g. +{INCREASES[key]}") for key in limits]


def increases_in(limits: Iterable[str], texts: Sequence[str]) -> dict[str, str]:
    """What `increase_fields` were given, as `resume` takes it. A time of day is a new stop time."""
    given = {key: text.lstrip("+$") for key, text in zip(limits, texts, strict=False) if text}
    if not given:
        raise UsageError("Say how much to add to at least one limit.")
    return {key: text if key == "until" and ":" in text else f"+{text}" for key, text in given.items()}
