"""What litellm's bundled list knows of a model.

It reads the list itself, because `litellm.get_model_info` asks Ollama and Hugging Face over the network,
and gives a price of 0 for names that it merely recognises the family of.
"""

import difflib
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import litellm

from autosci.engine.llm.wire import Facts
from autosci.store.records import Price

_MILLION = 1_000_000
_RATE = re.compile(
    r"(?:input_cost_per_token|cache_creation_input_token_cost|(?P<output>output_cost_per_(?:reasoning_)?token))"
    r"(?:_above_(?P<thousands>\d+)k_tokens)?"
)


@cache
def describe(model: str) -> Facts:
    try:
        name, provider, _, _ = litellm.get_llm_provider(model)
    except Exception:
        return Facts(provider=None, similar=_similar(model))
    entry = _entry(model, name, provider)
    missing = litellm.validate_environment(model)["missing_keys"]
    return Facts(
        provider=provider,
        listed=bool(entry),
        window=_count(entry.get("max_input_tokens")),
        longest_reply=_count(entry.get("max_output_tokens")),
        reasons=bool(entry.get("supports_reasoning")),
        price=_price(entry),
        surcharges=_surcharges(entry),
        missing_key=next((variable for variable in missing if variable.endswith(("KEY", "TOKEN"))), None),
        similar=None if entry else _similar(model),
    )


@cache
def needs_cache_mark(model: str) -> bool:
    """Claude caches only what a request marks. Other providers cache a repeated prefix by themselves."""
    name, provider, _, _ = litellm.get_llm_provider(model)
    if provider == "anthropic":
        return True
    if "claude" not in name.lower():
        return False
    return provider == "openrouter" or bool(_entry(model, name, provider).get("supports_prompt_caching"))


def _entry(model: str, name: str, provider: str) -> Mapping[str, Any]:
    family = provider.removesuffix("_chat")
    for key in (model, f"{provider}/{name}", f"{family}/{name}", name):
        entry: Mapping[str, Any] = litellm.model_cost.get(key) or {}
        if str(entry.get("litellm_provider")).startswith(family):
            return entry
    return {}


def _price(entry: Mapping[str, Any]) -> Price | None:
    read, written = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    # The list also says 0 where the price is not by the token, or not known.
    if read is None or written is None or not (read or written):
        return None
    return Price(input=float(read) * _MILLION, output=float(written) * _MILLION)


def _surcharges(entry: Mapping[str, Any]) -> tuple[tuple[int, Price], ...]:
    rates = [
        (int(found["thousands"] or 0) * 1000, bool(found["output"]), rate)
        for key, rate in entry.items()
        if (found := _RATE.fullmatch(key))
    ]
    for tier in entry.get("tiered_pricing") or []:
        start = int((tier.get("range") or [0])[0])
        rates += [(start, bool(found["output"]), rate) for key, rate in tier.items() if (found := _RATE.fullmatch(key))]
    return tuple(
        (start, Price(input=0 if is_output else rate * _MILLION, output=rate * _MILLION if is_output else 0))
        for start, is_output, rate in rates
        if isinstance(rate, int | float) and rate > 0
    )


def _count(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and value > 0 else None


def _similar(model: str) -> str | None:
    names = [
        key if "/" in key or "/" not in model else f"{entry.get('litellm_provider')}/{key}"
        for key, entry in litellm.model_cost.items()
        if entry.get("mode") in ("chat", "responses")
    ]
    return next(iter(difflib.get_close_matches(model, names, n=1, cutoff=0.88)), None)
