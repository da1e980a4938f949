"""Decides what a failed request means, and says so in one line."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from autosci.engine.llm.route import Route
from autosci.engine.llm.window import Overflow, overflow_in
from autosci.engine.llm.wire import Failure
from autosci.engine.text import one_line

# Providers disagree on the status for these, so the words count too.
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:quota|balance|credits?|funds)|credit balance|billing[ _]hard[ _]limit"
    r"|out of credits?",
    re.IGNORECASE,
)
_QUOTA = re.compile("exceeded your current quota", re.IGNORECASE)
_PASSING_QUOTA = re.compile("RESOURCE_EXHAUSTED|retry|rate.?limit", re.IGNORECASE)
_WRONG_KEY = re.compile(r"(?:invalid|incorrect)[ _-](?:x-)?api[ _-]key|api[ _]key[ _](?:not valid|invalid)", re.I)
_WRONG_MODEL = re.compile(
    r"model.{0,120}(?:not[ _]found|(?:does )?not exist|decommissioned)"
    r"|(?:invalid|unknown|no such|not a valid) model|model identifier is invalid",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content[ _](?:filter|policy|management)|moderation|flagged", re.IGNORECASE)


class Kind(Enum):
    TRANSIENT = auto()
    """The same request may succeed later."""
    PERMANENT = auto()
    """Every request will fail until the user acts."""
    NO_CREDIT = auto()
    """The same, but the settings are right, so a fallback may stand in."""
    THIS_REQUEST = auto()
    """This request will always fail, and others need not."""


@dataclass(frozen=True)
class Diagnosis:
    kind: Kind
    message: str
    overflow: Overflow | None = None


def diagnose(failure: Failure, route: Route, key_is_set: bool) -> Diagnosis:
    said = one_line(failure.message, 240).rstrip(".")
    model, place = route.model, route.place
    match failure.stage:
        case "answered":
            return _diagnose_answer(failure, route, key_is_set, f"{failure.status}: {said}")
        case "no_key":
            return Diagnosis(Kind.PERMANENT, f"There is no key for {model}. {_key_fix(route, key_is_set)}")
        case "unreachable":
            fix = "Start the server, or correct api_base." if route.api_base else "Check the network and proxy."
            message = f"Nothing answers for {model} at {place} ({said}). {fix}"
        case "timeout":
            message = f"{model} did not answer in time. If it is just slow, raise model_timeout."
        case "dropped":
            message = f"The connection to {model} at {place} broke ({said}). Check that the server is up."
        case "garbled":
            message = f"The answer of {model} could not be read ({said}). Check the server at {place}."
        case "cancelled":
            message = f"The request to {model} was cancelled."
        case "worker":
            message = worker_death(failure)
    return Diagnosis(Kind.TRANSIENT, message)


def worker_death(failure: Failure) -> str:
    return (
        f"The process that calls the models ended ({one_line(failure.message, 240)}). "
        "If that recurs, check the free memory and reinstall litellm."
    )


def _diagnose_answer(failure: Failure, route: Route, key_is_set: bool, said: str) -> Diagnosis:
    status, model = failure.status, route.model
    text = f"{failure.message}\n{failure.body}"
    overflow = overflow_in(text) or (Overflow() if status == 413 else None)
    # A busy server speaks of its context too, but only the prompt's own length comes with numbers.
    if overflow and (status in (400, 413, 422) or (overflow.limit and overflow.counted)):
        message = f"The prompt is too long for {model} ({said}). Set context_window to the model's real size."
        return Diagnosis(Kind.THIS_REQUEST, message, overflow)
    if status >= 500 or status in (408, 409, 425):
        return Diagnosis(Kind.TRANSIENT, f"The server of {model} failed ({said}).")
    if status == 402 or _NO_CREDIT.search(text) or (_QUOTA.search(text) and not _PASSING_QUOTA.search(text)):
        message = f"The account for {model} has no credit ({said}). Add credit, or choose another model."
        return Diagnosis(Kind.NO_CREDIT, message)
    if status == 429:
        return Diagnosis(Kind.TRANSIENT, f"{model} is rate limited ({said}).")
    if status == 401 or _WRONG_KEY.search(text):
        return Diagnosis(Kind.PERMANENT, f"The key for {model} was refused ({said}). {_key_fix(route, key_is_set)}")
    if _FILTERED.search(text):
        return Diagnosis(Kind.THIS_REQUEST, filtered(model, said))
    if status == 403:
        message = f"This key may not use {model} ({said}). Get access to it, or choose another model."
        return Diagnosis(Kind.PERMANENT, message)
    if status in (404, 405, 410) or status < 400 or _WRONG_MODEL.search(text):
        return Diagnosis(Kind.PERMANENT, f"{route.place} does not serve {model} ({said}). {_name_fix(route)}")
    return Diagnosis(Kind.THIS_REQUEST, f"{model} refused the request ({said}). If that recurs, try another model.")


def filtered(model: str, said: str) -> str:
    return f"The content filter of {model} stopped the request ({said}). If that recurs, try another model."


def key_variable(route: Route) -> str:
    return route.facts.missing_key or f"{str(route.facts.provider).upper().removesuffix('_CHAT')}_API_KEY"


def _key_fix(route: Route, key_is_set: bool) -> str:
    if key_is_set:
        return f"Check {key_variable(route)} in the shell that starts the run."
    if route.facts.missing_key:
        return f"Set {route.facts.missing_key} in the shell that starts the run."
    return f"Check the credentials for {route.facts.provider} in the shell that starts the run."


def _name_fix(route: Route) -> str:
    if route.api_base is None and route.facts.similar:
        return f'Did you mean "{route.facts.similar}"?'
    if route.api_base and route.facts.provider == "openai" and not route.place.rstrip("/").endswith("/v1"):
        return "Check the model's name, and api_base, which usually ends in /v1."
    return "Check the model's name."
