"""One request through litellm, and what came of it."""

import asyncio
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import litellm

from autosci.engine.llm.wire import Complete, Completion, Failure, encodable
from autosci.engine.llm.worker import catalogue, trimming

litellm.suppress_debug_info = True

_PLACEHOLDER_KEY = "none"
_LONGEST_BODY = 20_000
_MISSING_KEY = re.compile(
    r"(?:missing|no|unable to locate|not set|must be set).{0,40}(?:key|credentials|token)"
    r"|(?:key|credentials|token).{0,40}(?:missing|not found|not set|must be set|is required)",
    re.IGNORECASE,
)
_LITELLM_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)(?::| -) )+")

_keyless: set[tuple[str, str]] = set()


async def complete(request: Complete) -> Completion | Failure:
    trimming.wants_cost.set(request.wants_cost)
    trimming.prepares_at_once.set(catalogue.describe(request.model).provider == "openai")
    server = (request.model, request.api_base or "")
    had_placeholder = server in _keyless
    outcome = await _attempt(request, _PLACEHOLDER_KEY if had_placeholder else None)
    if isinstance(outcome, Failure) and outcome.stage == "no_key" and request.api_base and not had_placeholder:
        # Nothing was sent: client libraries insist on a key even for a server that wants none.
        _keyless.add(server)
        return await _attempt(request, _PLACEHOLDER_KEY)
    return outcome


async def _attempt(request: Complete, key: str | None) -> Completion | Failure:
    try:
        # litellm's own timeout is for each read, so a server that trickles would outlast it.
        async with asyncio.timeout(request.timeout + 1):
            return _completion(await litellm.acompletion(**_arguments(request), api_key=key))
    except Exception as error:
        return _failure(error)


def _arguments(request: Complete) -> dict[str, Any]:
    messages = [message.model_dump() for message in request.messages]
    if messages[0]["role"] == "system" and catalogue.needs_cache_mark(request.model):
        block = {"type": "text", "text": messages[0]["content"], "cache_control": {"type": "ephemeral"}}
        messages[0]["content"] = [block]
    arguments = {
        "model": request.model,
        "api_base": request.api_base,
        "messages": messages,
        "timeout": request.timeout,
        "max_tokens": request.max_tokens,
        "num_retries": 0,  # litellm's retries
        "max_retries": 0,  # those of the provider's client
    }
    if catalogue.describe(request.model).provider in ("ollama", "ollama_chat"):
        arguments["num_ctx"] = request.window  # or it drops the start of the prompt without a word
    return arguments


def _completion(response: Any) -> Completion:
    choice = response.choices[0]
    usage = getattr(response, "usage", None)
    details = getattr(usage, "prompt_tokens_details", None)
    return Completion(
        content=encodable(choice.message.content or ""),
        reasoning=encodable(getattr(choice.message, "reasoning_content", None) or ""),
        finish_reason=choice.finish_reason or "",
        input_tokens=getattr(usage, "prompt_tokens", None) or 0,
        output_tokens=getattr(usage, "completion_tokens", None) or 0,
        cached_tokens=getattr(details, "cached_tokens", None) or 0,
        listed_usd=response._hidden_params.get("response_cost") or None,
    )


def _failure(error: Exception) -> Failure:
    """Judges by the causes, as litellm calls a missing key and a refused connection a 500.

    Classes are told by name, since each provider's client brings HTTP libraries of its own.
    """
    causes = _causes(error)
    names = {base.__name__ for cause in causes for base in type(cause).__mro__}
    message = encodable(_LITELLM_PREFIX.sub("", str(error).partition("\nTraceback")[0])) or repr(error)
    for cause in causes:
        if type(cause).__name__.endswith("HTTPStatusError") and hasattr(cause, "response"):
            return _answered(cause.response, message)
    if names & {"ConnectError", "ConnectTimeout", "ClientConnectorError", "UnsupportedProtocol"}:
        return Failure(stage="unreachable", message=_root_reason(causes))
    if names & {"TimeoutError", "TimeoutException", "Timeout"}:
        return Failure(stage="timeout")
    if names & {"TransportError", "ClientError", "ConnectionError"}:
        return Failure(stage="dropped", message=_root_reason(causes))
    if "AuthenticationError" in names or _MISSING_KEY.search(message[:400]):
        return Failure(stage="no_key", message=message)
    if names & {"BadRequestError", "ModuleNotFoundError"}:
        return Failure(stage="answered", status=400, message=message)
    return Failure(stage="garbled", message=message)


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def _root_reason(causes: list[BaseException]) -> str:
    root = causes[-1]
    return "connection refused" if isinstance(root, ConnectionRefusedError) else encodable(str(root))


def _answered(response: Any, fallback: str) -> Failure:
    body = ""
    with suppress(Exception):  # it may never have been read
        body = encodable(response.text[:_LONGEST_BODY])
    return Failure(
        stage="answered",
        status=response.status_code,
        message=_server_message(body) or fallback,
        body=body,
        retry_after=_retry_after(response.headers),
    )


def _server_message(body: str) -> str | None:
    with suppress(ValueError):
        found = json.loads(body)
        while isinstance(found, dict):
            found = found.get("error") or found.get("message") or found.get("detail")
        if isinstance(found, str):
            return encodable(found)
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The header gives seconds or a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        except (TypeError, ValueError):
            return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
