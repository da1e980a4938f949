"""The real worker and litellm against a loopback server. Workers start slowly, so most tests share one."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import aclosing
from dataclasses import dataclass, field

import psutil
import pytest
import pytest_asyncio

from autosci.engine.errors import UsageError
from autosci.engine.llm import Gateway, ModelRefused, ModelUnavailable, Prompt, Section
from autosci.engine.llm.outage import Schedule
from autosci.engine.llm.process import worker_environment
from autosci.engine.llm.wire import GREETING
from autosci.store.records import Budget, Message
from support.books import MemoryBooks, settings_with
from support.model_server import Answer, ModelServer, text_of

pytestmark = pytest.mark.asyncio(loop_scope="module")

KEY = "sk-test-0123456789abcdefghij"
AT_ONCE = {"Retry-After": "0"}


def prompt(text: str = "Lower the loss.", *more: Section) -> Prompt:
    return Prompt("improve", "v1", "You improve scripts.", [Section("Task", text, 9), *more])


def in_turn(*answers):
    remaining = iter(answers)
    return lambda body: next(remaining)


@dataclass
class Rig(MemoryBooks):
    """A gateway, with what it recorded."""

    mark: str = field(default_factory=lambda: uuid.uuid4().hex)

    def start(self, environment=None, **settings) -> aclosing:
        variables, settings = {"RIG": self.mark, **(environment or {})}, settings_with(**settings)
        self.gateway, self.budget = Gateway(settings, variables, self, Schedule(first=0.01)), settings.budget
        return aclosing(self)

    async def aclose(self) -> None:
        await self.gateway.close()

    def workers(self) -> list[psutil.Process]:
        found = []
        for child in psutil.Process().children():
            try:
                if child.environ().get("RIG") == self.mark:
                    found.append(child)
            except psutil.Error:
                continue
        return found


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (project / "litellm.py").write_text("raise SystemExit('the project shadows litellm')")
    environment = {"OPENAI_API_KEY": KEY, "PYTHONPATH": str(project), "PYTHONHOME": str(project)}
    with ModelServer(in_turn()) as server:
        async with Rig().start(
            environment,
            model="openai/small",
            judge_model="gpt-4o",
            summarise_model="openai/narrow",
            api_base=server.api_base,
            prices={"openai/small": {"input": 2.0, "output": 10.0}},
        ) as rig:
            yield rig, server


@pytest.fixture
def server(shared):
    _, server = shared
    server.key, server.models, server.context_window, server.probe = KEY, None, None, "OK"
    server.script, server.characters_per_token, server.hits = lambda body: "Fine.", 4, 0
    server.requests.clear()
    return server


@pytest.fixture
def rig(shared, server):
    rig, _ = shared
    rig.calls.clear()
    rig.storing.clear()
    rig.recorded.clear()
    rig.may_store.set()
    return rig


async def test_a_call_is_recorded_as_it_was_sent(rig, server):
    server.script = in_turn("<think>Hm.</think>Halve it.")
    reply = await rig.gateway.ask("propose", prompt(), 7)
    assert (reply.text, reply.cut_off, reply.model) == ("Halve it.", False, "openai/small")
    assert not reply.shortened
    [call], [request] = rig.calls, server.requests
    assert request == {"model": "small", "messages": [message.model_dump() for message in call.messages]}
    assert (call.node, call.role, call.skill, call.skill_version) == (7, "propose", "improve", "v1")
    assert (call.reply, call.error, call.output_tokens) == ("<think>Hm.</think>Halve it.", None, 7)
    assert call.usd == pytest.approx((2 * call.input_tokens + 10 * 7) / 1e6)


async def test_a_price_is_listed_or_unknown_but_never_made_up(rig, server):
    await rig.gateway.ask("judge", prompt(), 1)
    await rig.gateway.ask("summarise", prompt(), 1)
    server.script = lambda body: Answer("Fine.", usage=False)
    await rig.gateway.ask("judge", prompt(), 1)
    listed, unlisted, uncounted = rig.calls
    assert (listed.model, unlisted.usd) == ("gpt-4o", None)
    assert min(listed.usd, uncounted.usd, uncounted.input_tokens, uncounted.output_tokens) > 0


async def test_empty_and_cut_off_replies(rig, server):
    server.script = in_turn(Answer(), Answer("<think>So far", finish_reason="length"))
    replies = [await rig.gateway.ask("propose", prompt(), 1) for _ in range(2)]
    assert [(reply.text, reply.cut_off) for reply in replies] == [("", False), ("", True)]


async def test_keys_are_in_no_prompt_reply_or_error(rig, server):
    server.script = in_turn(f"It is {KEY}", Answer(status=400, error=f"Bad {'.' * 225} {KEY}"))
    again = [Message(role="assistant", content=KEY), Message(role="user", content=KEY)]
    leaky = Prompt("improve", "v1", KEY, [Section(KEY, f"{KEY} \ud800", 1)], again)
    assert (await rig.gateway.ask("propose", leaky, 1)).text == "It is <OPENAI_API_KEY>"
    with pytest.raises(ModelUnavailable) as caught:
        await rig.gateway.ask("propose", leaky, 1)
    assert KEY[:7] not in f"{server.requests} {rig.calls} {caught.value}"


async def test_requests_are_concurrent_and_of_any_length(rig, server):
    together = threading.Barrier(6)

    def script(body):
        together.wait(60)
        return text_of(body)[-1] * 300_000

    server.script = script
    replies = await asyncio.gather(*(rig.gateway.ask("judge", prompt("a" * 200_000 + c), 1) for c in "uvwxyz"))
    assert [reply.text for reply in replies] == [letter * 300_000 for letter in "uvwxyz"]


async def test_transient_failures_are_retried_and_each_is_recorded(rig, server):
    failures = [Answer(hang_up=True), *(Answer(status=status, headers=AT_ONCE) for status in (429, 503))]
    server.script = in_turn(*failures, "At last.")
    assert (await rig.gateway.ask("propose", prompt(), 1)).text == "At last."
    assert [bool(call.error) for call in rig.calls if call.node] == [True, True, True, False]
    assert server.hits == len(rig.calls)


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (Answer(status=401), ModelRefused, "Check OPENAI_API_KEY"),
        (Answer(status=400, error="API key not valid."), ModelRefused, "Check OPENAI_API_KEY"),
        (Answer(status=402), ModelRefused, "no credit"),
        (Answer(status=429, error="You exceeded your current quota."), ModelRefused, "no credit"),
        (Answer(status=400, error="Your credit balance is too low."), ModelRefused, "no credit"),
        (Answer(status=403), ModelRefused, "may not use"),
        (Answer(status=404), ModelRefused, "model's name"),
        (Answer(status=400, error="Against our\ncontent policy"), ModelUnavailable, "content filter"),
        (Answer(finish_reason="content_filter"), ModelUnavailable, "content filter"),
        (Answer(status=422, error="Odd"), ModelUnavailable, "422: Odd"),
    ],
)
async def test_a_failure_names_its_cause(rig, server, answer, error, words):
    server.script = lambda body: answer
    with pytest.raises(error, match=words) as caught:
        await rig.gateway.ask("propose", prompt(), 1)
    assert "\n" not in str(caught.value)
    assert server.hits == 1 == len([call for call in rig.calls if call.error])


async def test_the_real_window_is_learned_and_remembered(rig, server):
    server.context_window, server.characters_per_token = 2000, 1.5
    log = Section("Log", "".join(f"line {number} of the log\n" for number in range(2000)), 1, "end")
    for _ in range(2):
        assert (await rig.gateway.ask("summarise", prompt("Sum up.", log), 1)).shortened == {"Log"}
    assert [bool(call.error) for call in rig.calls] == [True, False, False]
    assert "Sum up." in text_of(server.requests[-1])
    assert "line 1999 of" in text_of(server.requests[-1])
    with pytest.raises(ModelUnavailable, match="context_window"):
        await rig.gateway.ask("summarise", Prompt("improve", "v1", "word " * 5000, [log]), 1)
    assert server.hits == 3


async def test_a_paid_reply_is_recorded_though_the_asker_is_cancelled(rig):
    rig.may_store.clear()
    asking = asyncio.create_task(rig.gateway.ask("summarise", prompt(), 1))
    await rig.storing.wait()
    asking.cancel()
    await asyncio.wait([asking])
    rig.may_store.set()
    await rig.recorded.wait()
    assert asking.cancelled()
    assert [call.reply for call in rig.calls] == ["Fine."]


async def test_a_request_is_noted_before_it_is_sent_and_costs_nothing_if_it_never_is(rig, server):
    rig.may_store.clear()
    asking = asyncio.create_task(rig.gateway.ask("propose", prompt(), 1))
    await rig.storing.wait()
    assert [(note.node, note.usd > 0) for note in rig.notes] == [(1, True)]
    asking.cancel()
    await asyncio.wait([asking])
    rig.may_store.set()
    await rig.recorded.wait()
    assert (rig.notes, rig.calls, server.hits) == ([], [], 0)


async def test_a_request_that_can_lose_nothing_is_not_noted(rig):
    before = rig.opened
    await rig.gateway.ask("summarise", prompt(), 1)
    assert rig.opened == before


class Held:
    """A script that keeps its first request waiting."""

    def __init__(self) -> None:
        self.arrived, self.released = threading.Event(), threading.Event()

    def __call__(self, body) -> str:
        if not self.arrived.is_set():
            self.arrived.set()
            self.released.wait(120)
        return "Fine."

    async def ask(self, gateway: Gateway) -> asyncio.Task:
        asking = asyncio.create_task(gateway.ask("propose", prompt(), 1))
        assert await asyncio.to_thread(self.arrived.wait, 120)
        return asking


async def test_a_request_cancelled_in_flight_is_recorded(rig, server):
    server.script = held = Held()
    (await held.ask(rig.gateway)).cancel()
    await rig.recorded.wait()
    held.released.set()
    assert "cancelled" in rig.calls[0].error
    assert rig.calls[0].usd > 0


async def test_a_dead_worker_is_replaced(rig, server):
    server.script = held = Held()
    asking = await held.ask(rig.gateway)
    [worker] = rig.workers()
    worker.kill()
    assert (await asking).text == "Fine."
    held.released.set()
    assert "signal 9" in rig.calls[0].error


@pytest.mark.parametrize("probe", ["OK", Answer(), Answer(status=429), Answer(status=500), Answer(hang_up=True)])
async def test_check_asks_each_model_once_and_lets_passing_trouble_go(rig, server, probe):
    server.probe = probe
    await rig.gateway.check()
    assert (server.hits, server.requests) == (3, [])
    assert [(call.skill, call.node) for call in rig.calls] == [("check", None)] * 3


async def test_check_finds_a_wrong_key_or_name_with_no_retry(rig, server):
    server.key = "another"
    with pytest.raises(UsageError, match="Check OPENAI_API_KEY") as caught:
        await rig.gateway.check()
    assert KEY not in str(caught.value)
    assert server.hits == 1
    server.key, server.models = KEY, ["small"]
    with pytest.raises(UsageError, match="does not serve gpt-4o"):
        await rig.gateway.check()
    assert server.hits == 3


async def test_a_local_server_needs_no_key_and_closing_ends_everything():
    held = Held()
    with ModelServer(held, key="wanted") as server, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        environment = {"http_proxy": nowhere, "LITELLM_LOG": "DEBUG"}
        async with Rig().start(
            environment, model="openai/small", api_base=server.api_base, judge_api_base=nowhere
        ) as rig:
            assert not rig.workers()
            with pytest.raises(UsageError, match="Set OPENAI_API_KEY"):
                await rig.gateway.check()
            server.key = None
            with pytest.raises(UsageError, match=f"Nothing answers .* at {nowhere}"):
                await rig.gateway.check()
            assert server.hits == 2
            asking = await held.ask(rig.gateway)
        held.released.set()
        assert len(rig.calls) == 4
        with pytest.raises(ModelUnavailable):
            await asking
        assert not rig.workers()


async def test_a_dollar_cap_needs_a_price_and_a_slow_reply_is_asked_for_again():
    held = Held()
    with ModelServer(held) as server:
        async with Rig().start(
            model="openai/small", api_base=server.api_base, budget={"usd": 5.0}, model_timeout=3
        ) as rig:
            with pytest.raises(UsageError, match=r'\[prices\].*"openai/small" = '):
                await rig.gateway.check()
            assert server.hits == 0
            rig.budget = Budget(tokens=100_000)
            assert (await rig.gateway.ask("propose", prompt(), 1)).text == "Fine."
        held.released.set()
    lost, trial, answered = rig.calls
    assert "model_timeout" in lost.error
    assert lost.output_tokens == server.requests[0]["max_tokens"] and lost.input_tokens > answered.input_tokens
    assert (trial.skill, trial.error) == ("check", None)


async def test_what_each_provider_needs_is_sent():
    with ModelServer(in_turn()) as server:
        root = server.api_base.removesuffix("/v1")
        async with Rig().start(
            {"OLLAMA_API_BASE": root},
            model="anthropic/claude-sonnet-4-5",
            judge_model="ollama_chat/unlisted",
            summarise_model="no-such-provider/x",
            api_base=root,
            judge_api_base=root,
            context_window=4096,
        ) as rig:
            with pytest.raises(UsageError, match="no known provider"):
                await rig.gateway.check()
            assert server.hits == 0
            for role in ("propose", "judge"):
                with pytest.raises(ModelRefused):
                    await rig.gateway.ask(role, prompt(), 1)
    claude, ollama = server.other_paths["/v1/messages"], server.other_paths["/api/chat"]
    assert claude["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert claude["max_tokens"] > 8000
    assert ollama["options"] == {"num_ctx": 4096}
    assert rig.calls[-1].usd is None


async def test_a_run_without_models_starts_no_worker():
    async with Rig().start() as rig:
        await rig.gateway.check()
        assert not rig.workers()


async def test_the_engine_does_not_import_litellm():
    code = "import sys, autosci.engine.llm; sys.exit('litellm' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


async def test_the_worker_exits_when_its_input_closes():
    command = [sys.executable, "-P", "-m", "autosci.engine.llm.worker"]
    ended = subprocess.run(command, input=b"", capture_output=True, env=worker_environment({}, os.environ))
    assert (ended.returncode, ended.stdout) == (0, GREETING)
