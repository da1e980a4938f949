import asyncio
import threading
from contextlib import closing

import pytest

from autosci.engine.cycle.state.ledger import Ledger
from autosci.store.database import Attachments, Store
from autosci.store.errors import StoreError
from autosci.store.records import Event, ModelCall, Note, Verdict
from autosci.store.threaded import ThreadedStore
from support.commits import BASE, CONTENT, begin


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.duckdb")) as opened:
        yield opened


def test_what_was_committed_is_there_after_reopening(store, tmp_path):
    run, node = begin(store), BASE.but(hypothesis="'); DROP TABLE nodes; -- é \0")
    verdicts = [Verdict(node=0, judge="human", decision=decision) for decision in ("vetoed", "restored")]
    call = ModelCall(node=0, role="judge", model="m", skill="judge", skill_version="1", messages=[])
    event = Event(
        number=2, kind="any", run=run.but(name="two"), nodes=[node], verdicts=verdicts, notes=[Note(text="a")]
    )
    store.commit(event, Attachments(calls=[call], curves={1: {"loss": [(0, 2.5)]}}))
    store.close()

    with closing(Store(tmp_path / "store.duckdb")) as reopened:
        history = reopened.history(run.id)
        assert (history.event, history.run, history.nodes) == (2, event.run, [node])
        assert (history.verdicts, history.notes) == (verdicts, event.notes)
        assert reopened.events(run.id, after=1) == [event]
        assert (reopened.calls(run.id, 0), reopened.curves(run.id, 1)) == ([call], {"loss": [(0, 2.5)]})
        assert reopened.files(run.id, {**history.setup.editable, "gone": None}) == {"a": CONTENT, "gone": None}


def test_a_commit_that_fails_halfway_stores_nothing(store):
    run = begin(store)
    before = store.history(run.id)
    event = Event(number=2, kind="any", run=run.but(name="two"), nodes=[BASE.but(cut=True)])

    with pytest.raises(StoreError):
        store.commit(event, Attachments(changed_lines={2**70: "a number that no column holds"}))

    assert (store.history(run.id), store.events(run.id, after=1)) == (before, [])
    store.commit(event, Attachments())


def test_deleting_a_run_leaves_the_others_and_never_frees_its_id(store):
    kept, deleted = begin(store), begin(store)

    store.delete(deleted.id)

    assert (store.runs(), store.events(deleted.id, 0), store.node(deleted.id, 0)) == ([kept], [], None)
    assert store.files(kept.id, store.setup(kept.id).editable) == {"a": CONTENT}
    assert store.new_run_id() == "r3"


async def test_a_queued_write_is_made_even_if_its_caller_is_cancelled(store):
    threaded, free = ThreadedStore(store), threading.Event()
    threaded(lambda _: free.wait())
    threaded(begin).cancel()
    free.set()

    assert len(await threaded(Store.runs)) == 1
    await threaded.close()


async def test_nobody_hears_of_a_failed_commit_or_of_any_after_it(store):
    run, threaded, told = begin(store), ThreadedStore(store), []
    ledger = Ledger(store.history(run.id), threaded, told.append)

    commits = [
        ledger.commit("first"),
        ledger.commit("second", attachments=Attachments(changed_lines={2**70: ""})),
        ledger.commit("third"),
    ]
    results = await asyncio.gather(*commits, return_exceptions=True)

    assert [type(result) for result in results] == [type(None), StoreError, StoreError]
    assert [event.kind for event in told] == ["first"]
    assert store.events(run.id, after=1) == told
    await threaded.close()
