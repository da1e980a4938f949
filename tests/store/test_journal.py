"""Reads give the same records wherever those are: in the cache, in the journal or in the tables."""

import asyncio
import math
import random
import threading
from contextlib import closing

import pytest

from autosci.engine.cycle.state.files import changes_of, files_of
from autosci.engine.cycle.state.ledger import Ledger
from autosci.store import summaries, transfer
from autosci.store.cache import RowCache
from autosci.store.database import Attachments, Store
from autosci.store.errors import StoreError
from autosci.store.records import Event, Execution, Handle, InboxItem, Node, Verdict, now
from autosci.store.sql.copies import copy_tables
from autosci.store.threaded import ThreadedStore
from support.commits import BASE, CONTENT, add_nodes, begin, content_of, propose, whole_nodes


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.duckdb")) as opened:
        yield opened


class Model:
    """A run that changes at random, and what the store should say of it."""

    def __init__(self, store, chance):
        self.run, self.chance = begin(store), chance
        self.events = store.events(self.run.id, 0)

    def change(self, store):
        pick, number = self.chance.randrange, len(self.events) + 1
        execution = Execution(
            id=(key := pick(6)),
            node=key % 3,
            purpose="screen",
            seed=number,
            handle=Handle(backend="local", key=""),
            started_at=now(),
            outcome=self.chance.choice([None, "ok"]),
        )
        item = InboxItem(
            id=pick(3), run=self.run.id, node=0, kind="notice", title="", closed_at=now() if pick(2) else None
        )
        event = Event(
            number=number,
            kind="any",
            run=self.run.but(comment=str(number), seconds=self.chance.random()),
            nodes=[BASE.but(id=pick(5), hypothesis=f"idea {number}") for _ in range(pick(3))],
            executions=[execution][: pick(2)],
            inbox=[item][: pick(2)],
            verdicts=[Verdict(node=pick(3), judge="human", decision="seen") for _ in range(pick(3))],
        )
        store.commit(event, Attachments())
        self.events.append(event)

    def latest(self, part):
        by_id = {record.id: record for event in self.events for record in getattr(event, part)}
        return [by_id[key] for key in sorted(by_id)]

    def check(self, store):
        run, node, after = self.run.id, self.chance.randrange(3), self.chance.randrange(len(self.events))
        history, executions = store.history(run), self.latest("executions")
        verdicts = [verdict for event in self.events for verdict in event.verdicts]
        assert (history.event, history.run) == (len(self.events), self.events[-1].run)
        assert (history.nodes, history.inbox) == (self.latest("nodes"), self.latest("inbox"))
        assert (history.executions, history.verdicts) == (executions, verdicts)
        assert history.running == [execution for execution in executions if execution.outcome is None]
        assert store.executions(run, node) == [execution for execution in executions if execution.node == node]
        assert store.verdicts(run, node) == [verdict for verdict in verdicts if verdict.node == node]
        assert store.events(run, after, limit=3) == self.events[after : after + 3]
        assert [i for i in store.open_inbox() if i.run == run] == [i for i in history.inbox if not i.closed_at]


@pytest.mark.parametrize("seed", range(3))
def test_random_commits_deletions_and_restarts(tmp_path, seed):
    chance, store = random.Random(seed), Store(tmp_path / "store.duckdb")
    models = [Model(store, chance), Model(store, chance)]
    for _ in range(25):
        for _ in range(chance.randrange(6)):
            chance.choice(models).change(store)
        store.reserve.is_short = chance.random() < 0.5  # then nothing leaves the journal
        model, step = chance.choice(models), chance.choice(["read", "read", "reader", "reader", "restart", "delete"])
        if step == "restart":
            store.close()
            store = Store(tmp_path / "store.duckdb")
        elif step == "delete":
            store.delete(model.run.id)
            models[models.index(model)] = model = Model(store, chance)
        elif step == "reader":
            with closing(store.reader()) as reader:
                model.check(reader)
                assert summaries.nodes(reader, model.run.id) == model.latest("nodes")
        model.check(store)
        assert {run.id for run in store.runs()} == {model.run.id for model in models}
    store.close()


@pytest.mark.parametrize("is_full", [False, True])
def test_a_reader_keeps_its_moment_through_commits_and_checkpoints(store, tmp_path, is_full):
    add_nodes(store, run := begin(store), 2, 10)
    store.reserve.is_short = is_full

    with closing(store.reader()) as reader:
        store.reserve.is_short = False
        add_nodes(store, run, 8, 1_000_000)
        copy_tables(reader, "FROM nodes", tmp_path)
        assert (whole_nodes(reader, run.id), whole_nodes(store, run.id)) == (2, 10)

    assert (tmp_path / "store.duckdb").stat().st_size > 4_000_000


def test_what_an_experiment_reads_needs_no_query(store, monkeypatch):
    add_nodes(store, run := begin(store), 3, 100)
    store.commit(Event(number=5, kind="any", run=run), Attachments(curves={1: {"loss": [(0, math.inf), (1, 0.1)]}}))
    store.reader().close()
    monkeypatch.setattr(store, "_stored_rows", None)

    assert files_of(store, run.id, 2) == changes_of(store, run.id, 2) == {"a": content_of(2, 100)}
    assert store.curves(run.id, 1) == {"loss": [(0, math.inf), (1, 0.1)]}


def test_a_file_that_is_committed_again_is_exported_once(store, tmp_path):
    run = begin(store)
    store.close()
    with closing(Store(tmp_path / "store.duckdb")) as reopened:
        for number in (2, 3):
            reopened.commit(Event(number=number, kind="any", run=run), Attachments(blobs=[CONTENT]))
            assert [content for _, content in transfer.blobs(reopened, run.id)] == [CONTENT]


def test_the_cache_drops_what_was_used_longest_ago():
    cache = RowCache(25_000)
    for key in "ab":
        cache.put(key, (key * 10_000,))
    cache.get("a")
    cache.put("c", ("c" * 10_000,))
    cache.put("d", ("d" * 30_000,))

    assert [key for key in "abcd" if cache.get(key)] == ["a", "c"]


def test_the_room_of_a_deleted_run_is_used_again(store, tmp_path):
    for _ in range(4):
        add_nodes(store, run := begin(store), 4, 1_000_000)
        store.delete(run.id)

    assert (tmp_path / "store.duckdb").stat().st_size < 10_000_000


async def test_one_ledgers_failure_spares_the_commits_queued_beside_it(store):
    histories = [store.history(begin(store).id) for _ in range(2)]
    threaded, free = ThreadedStore(store), threading.Event()
    sound, failing = (Ledger(history, threaded, lambda _: None) for history in histories)
    threaded(lambda _: free.wait())
    commits = [
        propose(sound, 1),
        propose(failing, 1),
        failing.commit("bad", nodes=[Node(id=2, parent=0, operation="draft", hypothesis="\udcff")]),
        propose(sound, 1),
        propose(failing, 1),
    ]
    free.set()

    results = await asyncio.gather(*commits, return_exceptions=True)

    assert [isinstance(result, StoreError) for result in results] == [False, False, True, False, True]
    assert await threaded(lambda store: [whole_nodes(store, run) for run in ("r1", "r2")]) == [2, 1]
    assert (sound.failure, threaded.is_full) == (None, False)
    await threaded.close()
