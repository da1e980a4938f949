"""The worker trims litellm. Each family of providers must still be asked and understood."""

import asyncio
import threading

import pytest
import pytest_asyncio

from autosci.engine.llm.process import Worker
from autosci.engine.llm.route import Route
from autosci.engine.llm.wire import Complete, Describe
from autosci.engine.llm.worker.lazy_types import re_exports
from autosci.store.records import Message
from support.model_server import ModelServer

TEXT = {"type": "output_text", "text": "Fine.", "annotations": []}
DOCUMENTS = {
    "/v1/messages": {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [{"type": "text", "text": "Fine."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 2, "cache_creation_input_tokens": 300_000, "output_tokens": 2},
    },
    "/api/chat": {"model": "qwen3", "message": {"role": "assistant", "content": "Fine."}, "done": True},
    "/v1/responses": {
        "id": "1",
        "object": "response",
        "created_at": 0,
        "model": "gpt-5",
        "status": "completed",
        "output": [{"type": "message", "id": "2", "role": "assistant", "status": "completed", "content": [TEXT]}],
        "usage": {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7},
    },
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def worker():
    worker = Worker({"OPENAI_API_KEY": "none", "ANTHROPIC_API_KEY": "none"})
    yield worker
    await worker.close()


async def complete(worker, server, model, cap):
    server.documents = DOCUMENTS
    base = server.api_base.removesuffix("/v1" if model.startswith(("anthropic", "ollama")) else "")
    messages = [Message(role="user", content="Hello.")]
    request = Complete(model=model, api_base=base, messages=messages, timeout=90, window=4096, max_tokens=cap)
    return await worker.submit(request).outcome


@pytest.mark.asyncio(loop_scope="module")
@pytest.mark.parametrize(
    ("model", "cap_name"),
    [
        ("anthropic/claude-sonnet-4-5", "max_tokens"),
        ("ollama_chat/qwen3", "num_predict"),
        ("hosted_vllm/mine", "max_tokens"),
        ("openai/gpt-5", "max_completion_tokens"),
        ("openai/responses/gpt-5", "max_output_tokens"),
    ],
)
async def test_each_kind_of_server_gets_the_cap_and_is_understood(worker, model, cap_name):
    with ModelServer(lambda body: "Fine.") as server:
        for cap in (2000, 3000, 2000):
            completion = await complete(worker, server, model, cap)
            body = [*(sent for path, sent in server.other_paths.items() if path in DOCUMENTS), *server.requests][-1]
            assert (completion.type, body.get("options", body)[cap_name]) == ("completion", cap), completion
            assert completion.content == "Fine."


@pytest.mark.asyncio(loop_scope="module")
async def test_the_highest_price_covers_writing_a_long_prompt_to_the_cache(worker):
    model = "anthropic/claude-sonnet-4-5"
    facts = await worker.submit(Describe(model=model)).outcome
    with ModelServer(lambda body: "") as server:
        completion = await complete(worker, server, model, 2)
    read = completion.input_tokens
    highest = Route(model, None, facts, None).highest_price(read)
    assert facts.price.input * read * 1.2 < completion.listed_usd * 1e6 <= highest.input * read + highest.output * 2


@pytest.mark.asyncio(loop_scope="module")
async def test_a_shared_worker_outlives_one_user_whose_request_is_abandoned(worker):
    await worker.submit(Describe(model="openai/gpt-5")).outcome
    other, asked, done = worker.shared(), threading.Event(), threading.Event()
    with ModelServer(lambda _: (asked.set(), done.wait(90), "Late.")[-1]) as server:
        asking = asyncio.create_task(complete(other, server, "openai/mine", 10))
        await asyncio.to_thread(asked.wait, 90)
        child = other.submit(Describe(model="openai/gpt-5")).child
        await other.close()
        assert (await asking).stage == "cancelled"
        done.set()
    assert worker.submit(Describe(model="openai/gpt-5")).child is child


def test_only_a_package_that_does_nothing_but_re_export_is_made_lazy():
    source = (
        "# Generated.\nfrom __future__ import annotations\nfrom .a import A as B, C\nfrom .d import (\n  E as E,\n)\n"
    )
    assert re_exports(source) == {"B": (".a", "A"), "C": (".a", "C"), "E": (".d", "E")}
    assert [re_exports(source + more) for more in ("E.rebuild()", "from .f import *", "import os")] == [None] * 3
