"""What the report says of a night with outages, a kill and a colleague's job."""

from datetime import UTC, datetime

import pytest

from autosci.engine.api import Client
from autosci.engine.results.report import write_report
from autosci.store.database import Store
from autosci.store.records import Metric, Run, Settings
from support.scribe import Scribe

EVENING, HOUR = datetime(2026, 3, 2, 18, tzinfo=UTC), 3600


@pytest.fixture
def night(tmp_path):
    home = Client(tmp_path).home
    home.create()
    store = Store(home.store)
    settings = Settings(run="python train.py", edit=["train.py"], metric=Metric(name="loss", direction="minimize"))
    settings = settings.but(model="a/main", fallback_model="a/spare", backend="slurm")
    scribe = Scribe(store, home, EVENING, "", Run(id="", name="night", project="/p", settings=settings))
    scribe.report = lambda: " ".join(write_report(store, scribe.tree.run, html=False).split())
    yield scribe
    store.close()


def waits(night, seconds, **reasons):
    night.commit("run_waiting", run={"waits": reasons})
    night.wait(seconds)


def test_waits_are_added_up_by_what_they_were_for(night):
    waits(night, 600, model="429, try 1")
    waits(night, 1200, model="429, try 2", gpu="alice is using GPU 1")
    waits(night, 0, model="429, try 3")
    waits(night, HOUR)
    waits(night, 600, model="500")
    night.commit("model_changed", "the fallback, a/spare, answers for now")
    waits(night, 2 * HOUR)
    night.end("finished", "it is time")

    text = night.report()

    assert "it used the fallback for 2h, and waited for a model for 40m, and waited for a GPU for 20m." in text
    assert "| waited for a model | 2 | 40m |" in text
    assert "| 429, try 2 |" in text
    assert "--fallback-model a/spare" in text
    assert "--backend slurm" in text


def test_an_interruption_counts_from_the_kill_and_is_no_failure(night):
    night.execute(0, 0, HOUR, "", {}, outcome="disturbed", cause="alice used GPU 1")
    night.wait(5 * HOUR)  # of which the engine lived through one
    killed = {"state": "interrupted", "stop_reason": "the engine ended unexpectedly", "seconds": 2.0 * HOUR}
    night.commit("run_interrupted", run=killed)
    night.wait(60)
    night.commit("run_resumed", run={"state": "running", "stop_reason": None})
    waits(night, 0, slurm="it is queued")

    text = night.report()

    assert "| was interrupted | 1 | 4h1m |" in text
    assert "| 1 | disturbed | alice used GPU 1 | 0 |" in text
    assert "Just now: it is queued" in text
    assert "Nothing failed" in text


def test_a_calm_night_says_so(night):
    night.end("finished", "it is time")
    assert "Nothing held the run up." in night.report()
