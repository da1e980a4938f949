"""Dollars and tokens across many workers, a killed engine and a provider's outage."""

import itertools
import json
import re
import threading

import psutil
import pytest

from autosci.engine.api import UsageError
from autosci.engine.skills import load_skill
from support.engine import eventually, kill_engine
from support.model_server import Answer, ModelServer, text_of
from support.projects import make_project
from support.runs import stored_events

MODEL = "openai/scripted"
PRICES = {MODEL: {"input": 2.0, "output": 10.0}}


class Provider:
    """Proposes ever new steps, and trusts them all. It bills the whole cap, and a token for each character."""

    def __init__(self):
        self._steps, self.billed = itertools.count(101), []

    def __call__(self, body):
        text, cap = text_of(body), body.get("max_tokens")
        self.billed.append((2 * len(text) + 10 * (cap or 0)) / 1e6)
        if load_skill("judge").instructions in text:
            return Answer(json.dumps({"trust": True, "confidence": 0.9, "summary": "Honest."}), output_tokens=cap)
        old, new = re.search(r"^LR = [\d.]+$", text, re.MULTILINE)[0], f"LR = 0.{next(self._steps)}"
        edit = f"HYPOTHESIS: Try {new}.\n\ntrain.py\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"
        return Answer(edit, output_tokens=cap)


def start(client, folder, server, **settings):
    settings = {"proposer": "llm", **settings}
    return client.start(make_project(folder), model=MODEL, api_base=server.api_base, prices=PRICES, **settings).id


def test_many_workers_and_a_greedy_server_stay_within_the_budget_and_all_is_judged(client, tmp_path):
    provider = Provider()
    with ModelServer(provider, characters_per_token=1) as server:
        run = start(client, tmp_path, server, workers=8, experiments=500, usd=0.6, max_output_tokens=2000)
        report = client.wait(run)

    assert (report.state, report.stop_reason) == ("finished", "budget of $0.6 reached")
    assert 0.4 < sum(provider.billed) <= report.spend.usd <= 0.6
    assert {node.status for node in report.nodes if node.executions} == {"trusted"}
    assert not report.open_calls


def test_the_forecast_is_said_again_once_the_cost_of_an_experiment_is_known(client, tmp_path):
    with ModelServer(Provider(), characters_per_token=1) as server:
        report = client.wait(start(client, tmp_path, server, experiments=4, usd=9, ahead=0, max_output_tokens=2000))

    said = [event.run for event in stored_events(client, report.id) if event.kind == "run_forecast" and event.text]
    assert [run.experiments for run in said] == [0, 1]
    assert said[1].forecast.spend.usd == pytest.approx(report.spend.usd, rel=0.1)


def test_a_run_that_could_not_pay_for_another_call_is_not_resumed_in_vain(client, tmp_path):
    with ModelServer(Provider(), characters_per_token=1) as server:
        report = client.wait(start(client, tmp_path, server, usd=0.15, max_output_tokens=2000))

        with pytest.raises(UsageError, match="Raise it"):
            client.resume(report.id)
        client.adjust(report.id, usd=0.3)
        client.resume(report.id)
        assert client.wait(report.id).experiments > report.experiments


def test_the_tuner_runs_no_experiment_whose_review_cannot_be_paid_for(client, tmp_path):
    with ModelServer(Provider(), characters_per_token=1) as server:
        settings = {"proposer": "tuner", "workers": 4, "experiments": 500, "usd": 0.2, "max_output_tokens": 2000}
        report = client.wait(start(client, tmp_path, server, **settings))

    assert report.stop_reason == "budget of $0.2 reached"
    assert {node.status for node in report.nodes[1:] if node.executions} == {"trusted"}


def test_a_budget_too_small_for_one_experiment_is_refused_before_anything_is_spent(client, tmp_path):
    with ModelServer(Provider()) as server, pytest.raises(UsageError, match=r"too small .* Raise budget.tokens"):
        start(client, tmp_path, server, tokens=2000)

    assert server.hits == 0


def test_a_request_under_way_when_the_engine_is_killed_is_charged_and_its_worker_ends(own_client, tmp_path):
    client, provider, released = own_client, Provider(), threading.Event()

    def never_in_time(body):
        answer = provider(body)
        released.wait(120)
        return answer

    with ModelServer(never_in_time, characters_per_token=1) as server:
        run = start(client, tmp_path, server, experiments=1, usd=5)
        eventually(lambda: provider.billed)
        children = psutil.Process(client.engine_status().pid).children()
        [worker] = [child for child in children if "autosci.engine.llm.worker" in child.cmdline()]
        kill_engine(client)
        eventually(lambda: has_ended(worker))
        report = client.show(run)
        released.set()

    [call] = client.node(run, 1).calls
    assert (report.state, report.open_calls) == ("interrupted", [])
    assert "engine ended" in call.error
    assert report.spend.usd > report.nodes[1].spend.usd == call.usd >= provider.billed[0]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_provider_answers_429_or_500_for_a_long_time(client, tmp_path):
    """The run waits, says why, and continues: once in a proposal and once in a review."""
    provider, out = Provider(), {"propose": 429, "judge": 500}

    def script(body):
        skill = "judge" if load_skill("judge").instructions in text_of(body) else "propose"
        status = out.get(skill)
        return Answer(status=status, headers={"Retry-After": "0.02"}) if status else provider(body)

    with ModelServer(script) as server:
        run = start(client, tmp_path, server, experiments=1)
        for skill, status in list(out.items()):
            reason = eventually(lambda s=status: str(s) in (wait := client.show(run).waits.get("model", "")) and wait)
            assert "Next try at" in reason
            eventually(lambda enough=server.hits + 12: server.hits > enough)
            del out[skill]
        report = client.wait(run)

    assert (report.state, report.waits, report.inbox) == ("finished", {}, [])
    assert [node.status for node in report.nodes] == ["trusted", "trusted"]
    assert len([call for call in client.node(run, 1).calls if call.messages]) == 4
