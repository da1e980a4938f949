"""Where a role's requests go, and what they cost."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from autosci.engine.llm.errors import ModelRefused
from autosci.engine.llm.wire import Facts
from autosci.store.records import Price, Role, Settings

_MILLION = 1_000_000
# These name a kind of server, not a company with an address of its own.
_SELF_HOSTED = {"hosted_vllm", "litellm_proxy", "llamafile", "lm_studio", "openai_like"}


@dataclass(frozen=True)
class Route:
    model: str
    api_base: str | None
    facts: Facts
    own_price: Price | None

    def __hash__(self) -> int:
        return hash((self.model, self.api_base))

    @property
    def place(self) -> str:
        """The server, for messages. A password in its address is left out."""
        if self.api_base is None:
            return str(self.facts.provider)
        address = urlsplit(self.api_base)
        return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"

    @property
    def price(self) -> Price | None:
        return self.own_price or self.facts.price

    def highest_price(self, input_tokens: int) -> Price | None:
        """The most that a token can cost, in a prompt of up to this length or in its reply."""
        if self.own_price or not self.facts.price:
            return self.own_price
        prices = [self.facts.price, *(price for start, price in self.facts.surcharges if input_tokens > start)]
        return Price(input=max(price.input for price in prices), output=max(price.output for price in prices))

    def cost(self, input_tokens: int, output_tokens: int, listed_usd: float | None = None) -> float | None:
        """`listed_usd` is litellm's sum, which knows of cache discounts and of long-context rates."""
        if self.price is None:
            return None
        if self.own_price is None and listed_usd is not None:
            return listed_usd
        return (input_tokens * self.price.input + output_tokens * self.price.output) / _MILLION


def choose_route(settings: Settings, role: Role, model: str, facts: Facts, main: Facts) -> Route:
    """`main` describes `settings.model`, or this model where that is not set."""
    if role == "judge" and settings.judge_api_base:
        return _route(settings, model, facts, "judge_api_base", settings.judge_api_base)
    if role == "research" and settings.research_api_base:
        return _route(settings, model, facts, "research_api_base", settings.research_api_base)
    return _route(settings, model, facts, "api_base", "" if _has_own_address(facts, main) else settings.api_base or "")


def choose_fallback(settings: Settings, model: str, facts: Facts, main: Facts) -> Route:
    if settings.fallback_api_base:
        return _route(settings, model, facts, "fallback_api_base", settings.fallback_api_base)
    return choose_route(settings, "propose", model, facts, main)


def _route(settings: Settings, model: str, facts: Facts, setting: str, api_base: str) -> Route:
    if api_base and not _is_http_address(api_base):
        raise ModelRefused(f'{setting} is not an HTTP address. Write it like "http://127.0.0.1:8000/v1".')
    if facts.provider is None:
        raise ModelRefused(f'The model "{model}" names no known provider. {_naming_fix(model, facts, api_base)}')
    return Route(model, api_base or None, facts, settings.prices.get(model))


def _has_own_address(facts: Facts, main: Facts) -> bool:
    """A second model of another provider is not on the server that `api_base` names for the first."""
    if facts.provider is None or main.provider is None or facts.provider in _SELF_HOSTED:
        return False
    if facts.provider == "openai" and not facts.listed:
        return False
    return facts.provider.removesuffix("_chat") != main.provider.removesuffix("_chat")


def _is_http_address(text: str) -> bool:
    try:
        address = urlsplit(text)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False


def _naming_fix(model: str, facts: Facts, api_base: str) -> str:
    if facts.similar and not api_base:
        return f'Did you mean "{facts.similar}"?'
    if api_base:
        return f'For an OpenAI-compatible server, write "openai/{model}".'
    return 'Write it as provider/name, such as "anthropic/claude-sonnet-4-5" or "ollama_chat/qwen3".'
