"""Outages, the fallback and caps, through the real worker. Each test has a new gateway, and all share one worker."""

import asyncio
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import pytest_asyncio

from autosci.engine.errors import UsageError
from autosci.engine.llm import Gateway, ModelRefused, ModelUnavailable, OverBudget, Prompt, Section, sending
from autosci.engine.llm import outage as outage_module
from autosci.engine.llm.outage import Outage, Schedule
from autosci.engine.llm.process import Worker
from support.books import MemoryBooks, settings_with
from support.model_server import Answer, ModelServer, text_of

in_one_loop = pytest.mark.asyncio(loop_scope="module")

QUICK = Schedule(first=0.001, longest=0.01)
PRICES = {"openai/main": {"input": 1.0, "output": 4.0}, "openai/spare": {"input": 2.0, "output": 8.0}}
SPARE = {"fallback_model": "openai/spare"}
NO_CREDIT = Answer(status=402)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def worker():
    worker = Worker({"OPENAI_API_KEY": "none"})
    yield worker
    await worker.close()


@pytest.fixture
def server():
    with ModelServer(lambda body: "Fine.") as server:
        yield server


@pytest.fixture
def start(worker, server, monkeypatch):
    monkeypatch.setattr(sending, "Worker", lambda environment: worker)

    def start(schedule=QUICK, **more):
        settings = settings_with(**{"model": "openai/main", "api_base": server.api_base, "prices": PRICES} | more)
        books = MemoryBooks(settings.budget)
        return Gateway(settings, {}, books, schedule), books

    return start


def ask(gateway, text="Lower the loss.", role="propose", *more):
    return gateway.ask(role, Prompt("improve", "v1", "You improve scripts.", [Section("Task", text, 9), *more]), 1)


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.005)


@in_one_loop
@pytest.mark.parametrize("status", [429, 500])
async def test_all_askers_wait_out_an_outage_with_one_trial_at_a_time(start, server, status):
    gateway, books = start()
    together, alone = threading.Barrier(6), threading.Lock()

    def script(body):
        if len(server.requests) <= 6:
            together.wait(60)
        elif len(server.requests) <= 30:
            assert alone.acquire(blocking=False)
            threading.Event().wait(0.02)  # time for a second trial to show itself
            alone.release()
        else:
            return "Fine."
        return Answer(status=status)

    server.script = script
    replies = await asyncio.gather(*(ask(gateway, f"Idea {number}.") for number in range(6)))
    assert [reply.text for reply in replies] == ["Fine."] * 6
    assert str(status) in books.waits[1] and "Next try at" in books.waits[1] and books.waits[-1] is None
    assert len([call for call in books.calls if call.error and call.messages]) == 6
    assert books.spent.tokens == sum(call.input_tokens + call.output_tokens for call in books.calls[-6:])


@in_one_loop
@pytest.mark.parametrize("as_date", [False, True])
async def test_a_long_retry_after_is_honoured_by_all_and_the_wait_can_be_cancelled(start, server, as_date):
    gateway, books = start()
    pause = format_datetime(datetime.now(UTC) + timedelta(hours=5, seconds=55), usegmt=True) if as_date else "18000"
    server.script = lambda body: Answer(status=429, headers={"Retry-After": pause})
    askers = [asyncio.create_task(ask(gateway))]
    await until(lambda: books.waits[-1])
    askers.append(asyncio.create_task(ask(gateway, role="judge")))
    await asyncio.wait(askers, timeout=0.2)
    assert "after 5h" in books.waits[-1] and server.hits == 1
    for asker in askers:
        asker.cancel()
    await asyncio.wait(askers)
    assert books.waits[-1] is None


@in_one_loop
async def test_broken_connections_are_tried_with_a_tiny_request_and_spare_the_budget(start, server):
    gateway, books = start(budget={"tokens": 100_000})
    server.script = server.probe = lambda body: Answer(hang_up=True) if server.hits <= 10 else "Fine."
    assert (await ask(gateway)).text == "Fine."
    assert len(server.requests) == 2
    assert books.spent.tokens < server.requests[0]["max_tokens"] + 4000


@in_one_loop
@pytest.mark.parametrize(("failure", "attempts"), [(Answer(status=500), 9), (Answer(hang_up=True), 3)])
async def test_the_only_request_that_fails_is_given_up(start, server, failure, attempts):
    gateway, books = start(Schedule(first=0.001, longest=0.01, before_doubt=0))
    server.script = lambda body: failure
    with pytest.raises(ModelUnavailable, match=f"failed {attempts} times, while others were answered"):
        await ask(gateway)
    assert books.waits[-1] is None


@in_one_loop
async def test_a_prompt_that_always_fails_does_not_hold_up_the_others(start, server):
    gateway, _ = start()
    server.script = lambda body: Answer(status=500) if "poison" in text_of(body) else "Fine."
    poisoned = asyncio.create_task(ask(gateway, "poison"))
    while not poisoned.done():
        assert (await ask(gateway)).text == "Fine."
    assert isinstance(poisoned.exception(), ModelUnavailable)


@in_one_loop
@pytest.mark.parametrize("failure", [Answer(status=503), NO_CREDIT])
async def test_the_fallback_answers_until_the_main_model_is_back(start, server, failure):
    gateway, books = start(**SPARE)
    server.script = lambda body: failure if body["model"] == "main" else "Fine."
    assert (await ask(gateway)).model == "openai/spare"
    answered = books.calls[-1]
    assert answered.model == "openai/spare"
    assert answered.usd == pytest.approx((2 * answered.input_tokens + 8 * answered.output_tokens) / 1e6)
    server.script = lambda body: "Fine."
    while (await ask(gateway)).model != "openai/main":
        pass
    assert ["answers for now" in books.news[0], "answers again" in books.news[1]] == [True, True]
    assert (len(books.news), books.waits[-1]) == (2, None)


@in_one_loop
async def test_a_fallback_can_be_the_same_model_elsewhere_and_is_checked_at_the_start(start, server):
    server.script = lambda body: Answer(status=429, headers={"Retry-After": "3600"})
    with ModelServer(lambda body: "From the other.", key="another") as other:
        gateway, _ = start(fallback_api_base=other.api_base)
        with pytest.raises(UsageError, match=r"key .* was refused"):
            await gateway.check()
        other.key = None
        assert (await ask(gateway)).text == "From the other."
    with pytest.raises(UsageError, match="openai/odd has no known price"):
        await start(fallback_model="openai/odd", budget={"usd": 5})[0].check()


@in_one_loop
async def test_without_credit_anywhere_the_user_must_act(start, server):
    server.script = lambda body: NO_CREDIT
    server.probe = lambda body: NO_CREDIT if body["model"] == "main" else "OK"
    gateway, _ = start(**SPARE)
    await gateway.check()
    with pytest.raises(ModelRefused, match="no credit"):
        await ask(gateway)


@in_one_loop
async def test_a_fallback_that_the_budget_cannot_pay_for_is_not_asked(start, server):
    gateway, _ = start(**SPARE, budget={"usd": 0.007}, judge_model="none")
    server.script = lambda body: Answer(status=500) if server.hits < 5 else "Fine."
    assert (await ask(gateway)).model == "openai/main"
    assert {body["model"] for body in server.requests} == {"main"}


@in_one_loop
async def test_a_cap_is_sent_only_for_a_budget_or_a_setting(start, server):
    for settings in ({}, {"max_output_tokens": 500}, {"budget": {"usd": 10}}):
        await ask(start(**settings)[0])
    unset, chosen, ours = (body.get("max_tokens") for body in server.requests)
    assert (unset, chosen) == (None, 500) and ours > 30_000


@in_one_loop
@pytest.mark.parametrize(
    "complaint",
    [
        "max_tokens is too large. This model supports at most 4096 completion tokens.",
        "This model's maximum context length is 8192 tokens. However, you requested 32400 tokens.",
    ],
)
async def test_a_cap_that_the_server_refuses_is_lowered_and_the_prompt_stays_whole(start, server, complaint):
    gateway, _ = start(budget={"usd": 10})
    server.script = lambda body: Answer(status=400, error=complaint) if body["max_tokens"] > 4096 else "Fine."
    assert not (await ask(gateway, "A long task.\n" * 300)).shortened


@in_one_loop
async def test_a_review_is_cut_to_what_is_left_before_it_is_given_up(start, server):
    gateway, books = start(budget={"tokens": 5000})
    reply = await ask(gateway, "The claim.", "judge", Section("Log", "A line of the log.\n" * 500, 1))
    assert reply.shortened == {"Log"}
    books.budget = books.budget.but(tokens=100)
    with pytest.raises(OverBudget, match="budget of 100 tokens reached"):
        await ask(gateway, role="judge")


@in_one_loop
async def test_a_tuner_gets_no_more_nodes_than_can_be_reviewed(start):
    gateway, books = start(proposer="tuner", budget={"tokens": 30_000})
    with suppress(OverBudget):
        for node in range(1, 100):
            books.proposing.add(node)
            await gateway.promise_review(node)
    assert 3 < node < 10


@pytest.mark.parametrize(("retry_after", "most_trials"), [(None, 25), (1, 50), (600, 6)])
def test_an_hour_of_outage_takes_few_trials(monkeypatch, retry_after, most_trials):
    clock, pauses = [0.0], []
    monkeypatch.setattr(outage_module, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    outage = Outage(Schedule())
    while clock[0] < 3600:
        outage.failed("It is out.", retry_after, was_trial=bool(pauses))
        assert not outage.is_open
        pauses.append(outage.seconds_left)
        clock[0] += pauses[-1]
    assert len(pauses) <= most_trials
    assert (retry_after or 0) <= min(pauses) and max(pauses) <= max(300, retry_after or 0)
