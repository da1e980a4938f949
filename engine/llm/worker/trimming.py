"""Turns off work that litellm does for its proxy's sake, and we do not need.

None of it is litellm's public interface, so each step is skipped where a release has moved things.
"""

import asyncio
import copy
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

import litellm

wants_cost = ContextVar("wants_cost", default=True)
"""Whether litellm should work out the cost of this task's request."""
prepares_at_once = ContextVar("prepares_at_once", default=False)
"""Whether preparing this task's request is known not to block, as fetching a cloud's credentials would."""

_MOST_REMEMBERED = 64
_NO_BEARING = ("messages", "_litellm_reasoning_drop_logger")


def trim() -> None:
    """For the calling task, and those that it starts."""
    for step in _STEPS:
        with suppress(ImportError, AttributeError):
            step()


def _skip_callbacks() -> None:
    """litellm builds a full report of each request for its logging callbacks, although we set none."""
    from litellm._internal_context import is_internal_call

    is_internal_call.set(True)


def _skip_unwanted_costs() -> None:
    """Searching in vain for an unlisted model's price takes a third of a request's CPU time."""
    from litellm.litellm_core_utils.litellm_logging import Logging

    def if_wanted(calculate: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, **options: calculate(*arguments, **options) if wants_cost.get() else None

    _wrap(Logging, "response_cost_calculator", if_wanted)


def _skip_file_ids() -> None:
    """Our messages hold no files, and looking for them imports much of the proxy."""
    _wrap(litellm.main, "update_messages_with_model_file_ids", lambda _: lambda messages, **_: messages)


class _DeferredTokenizer:
    def __init__(self, load: Callable[[], Any]) -> None:
        self._load = load

    def __getattr__(self, name: str) -> Any:
        return getattr(self._load(), name)


def _defer_tokenizer() -> None:
    """Most providers are handed a tokenizer of 45 MB, and use it only if their server counts no tokens."""
    _wrap(litellm.main, "_get_encoding", lambda load: partial(_DeferredTokenizer, load))


def _drop_parsed_vocabulary() -> None:
    """The import parses a tokenizer's file only to turn it back into text, and keeps both."""
    delattr(litellm.utils, "json_data")


def _remember_model_lookups() -> None:
    """Which API a model takes, and which parameters, depends on nothing that changes between our requests."""

    def remembering(look_up: Callable[..., Any]) -> Callable[..., Any]:
        answers: dict[str, Any] = {}

        def remembered(*arguments: Any, **options: Any) -> Any:
            telling = [
                (name, value) for name, value in options.items() if value is not None and name not in _NO_BEARING
            ]
            key = repr((arguments, telling))
            if (answer := answers.get(key)) is None:
                if len(answers) >= _MOST_REMEMBERED:
                    answers.clear()
                answer = answers[key] = look_up(*arguments, **options)
            return copy.deepcopy(answer) if isinstance(answer, dict) else answer  # litellm adds to parameters

        return remembered

    _wrap(litellm.main, "responses_api_bridge_check", remembering)
    _wrap(litellm.main, "get_optional_params", remembering)


class _Executor(ThreadPoolExecutor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        # A look-up of a host's name comes here too, but as a plain function.
        if not (prepares_at_once.get() and isinstance(function, partial)):
            return super().submit(function, *arguments, **options)
        future: Future[Any] = Future()
        try:
            future.set_result(function(*arguments, **options))
        except Exception as error:
            future.set_exception(error)
        return future


def _spare_thread_switches() -> None:
    """litellm prepares each request on another thread."""
    asyncio.get_running_loop().set_default_executor(_Executor())


def _wrap(owner: object, name: str, wrapper: Callable[[Any], object]) -> None:
    setattr(owner, name, wrapper(getattr(owner, name)))


_STEPS = (
    _skip_callbacks,
    _skip_unwanted_costs,
    _skip_file_ids,
    _defer_tokenizer,
    _drop_parsed_vocabulary,
    _remember_model_lookups,
    _spare_thread_switches,
)
