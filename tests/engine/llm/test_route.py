import pytest

from autosci.engine.llm import ModelRefused
from autosci.engine.llm.process import worker_environment
from autosci.engine.llm.route import Route, choose_route
from autosci.engine.llm.wire import Facts
from autosci.store.records import Settings

LOCAL = "http://127.0.0.1:8000/v1"


def judges_route(judge: Facts, main: Facts, **more: str) -> Route:
    base = {"run": "true", "edit": ["a.py"], "metric": {"name": "loss", "direction": "minimize"}}
    return choose_route(Settings.model_validate(base | {"api_base": LOCAL} | more), "judge", "j", judge, main)


@pytest.mark.parametrize(
    ("main", "judge", "listed", "api_base"),
    [
        ("openai", "openai", True, LOCAL),
        ("openai", "anthropic", True, None),
        ("openai", "hosted_vllm", False, LOCAL),
        ("hosted_vllm", "openai", False, LOCAL),
        ("hosted_vllm", "openai", True, None),
        ("ollama", "ollama_chat", False, LOCAL),
    ],
)
def test_another_providers_judge_is_not_sent_to_the_local_server(main, judge, listed, api_base):
    facts = Facts(provider=judge, listed=listed), Facts(provider=main)
    assert judges_route(*facts).api_base == api_base
    assert judges_route(*facts, judge_api_base="http://127.0.0.1:1").api_base == "http://127.0.0.1:1"


@pytest.mark.parametrize("address", ["localhost:8000", "http://", "http://127.0.0.1:port"])
def test_a_wrong_address_is_explained(address):
    with pytest.raises(ModelRefused, match="api_base is not an HTTP address"):
        judges_route(Facts(provider="openai"), Facts(provider="openai"), api_base=address)


def test_a_bare_name_on_a_local_server_is_explained():
    with pytest.raises(ModelRefused, match='write "openai/j"'):
        judges_route(Facts(provider=None), Facts(provider=None))


def test_a_password_in_the_address_is_not_shown():
    facts = Facts(provider="openai")
    assert judges_route(facts, facts, api_base=LOCAL.replace("//", "//me:pw@")).place == LOCAL


def test_the_worker_has_the_callers_keys_and_the_engines_interpreter():
    callers = {"A_KEY": "mine", "PYTHONPATH": "project", "LD_PRELOAD": "x.so", "LITELLM_MODE": "DEV"}
    environment = worker_environment(callers, {"B_KEY": "theirs", "PYTHONPATH": "engine"})
    assert environment.items() >= {"A_KEY": "mine", "PYTHONPATH": "engine", "LITELLM_MODE": "PRODUCTION"}.items()
    assert not environment.keys() & {"B_KEY", "LD_PRELOAD"}
