import asyncio
import errno
import os
import resource
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pytest

from autosci.engine.cycle.state.files import changes_of
from autosci.engine.cycle.state.ledger import Ledger
from autosci.store.database import Store
from autosci.store.errors import DiskFull, StoreError
from autosci.store.file import DatabaseFile
from autosci.store.room import RESERVE, is_lack_of_room
from autosci.store.threaded import ThreadedStore
from support.commits import add_nodes, begin, content_of, propose, whole_nodes
from support.engine import running_engine
from support.projects import with_lr
from support.runs import Barrier, start_scripted
from support.tiny_disk import fill, make_room, on_a_tiny_disk, until

MB = 1 << 20


class Opened:
    def __init__(self, disk):
        self.store = Store(disk / "store.duckdb")
        self.run = (self.store.run("r1") or begin(self.store)).id
        history = self.store.history(self.run)
        self.threaded, self.told, self.changes = ThreadedStore(self.store), [], []
        set_full = self.threaded._set_full
        self.threaded._set_full = lambda is_full: (set_full(is_full), self.changes.append(is_full))
        self.ledger = Ledger(history, self.threaded, self.told.append)

    async def get_stuck(self, disk):
        """Returns the commit that waits."""
        os.truncate(disk / "store.duckdb.reserve", 0)
        fill(disk)
        commit = propose(self.ledger, 50_000)
        await until(lambda: self.threaded.is_full)
        return commit


def nodes_after_reopening(disk):
    with closing(Store(disk / "store.duckdb")) as store:
        return whole_nodes(store, "r1")


@on_a_tiny_disk
async def test_commits_go_on_from_the_reserve_which_is_made_again_once_there_is_room(disk):
    opened = Opened(disk)
    for _ in range(10):
        fill(disk)  # whatever filled the disk takes all that is given up
        await propose(opened.ledger, 100_000)
        assert opened.threaded.is_full

    make_room(disk)
    await until(lambda: not opened.threaded.is_full)

    assert (opened.changes, opened.ledger.failure) == ([True, False], None)
    assert (disk / "store.duckdb.reserve").stat().st_blocks * 512 == RESERVE
    await opened.threaded.close()
    assert nodes_after_reopening(disk) == 10


@on_a_tiny_disk
async def test_without_a_reserve_commits_wait_in_order_and_reads_see_what_is_stored(disk):
    opened = Opened(disk)
    await propose(opened.ledger, 100)
    commits = [await opened.get_stuck(disk), propose(opened.ledger, 1), opened.ledger.commit("small")]
    commits.pop().cancel()
    own_read = opened.ledger.store(lambda store: changes_of(store, "r1", 3))
    ahead = list(opened.ledger.tree.nodes.values())

    assert await opened.threaded(lambda store: whole_nodes(store, "r1")) == 1
    assert len((await opened.threaded(lambda store: store.snapshot("r1", ahead))).nodes) == 2
    assert await opened.threaded(lambda store: store.search(["absent"], 5)) == []
    with pytest.raises(DiskFull, match="Free some space"):
        await opened.threaded(lambda store: store.write("INSERT INTO blobs VALUES ('x', 'x', ?)", bytes(50_000)))
    assert len(opened.told) == 1 and not any(future.done() for future in (*commits, own_read))

    make_room(disk)
    await opened.ledger.stored()

    assert [event.number for event in opened.told] == [2, 3, 4, 5]
    assert await own_read == {"a": content_of(3, 1)}
    assert await opened.threaded(lambda store: store.events("r1", after=1)) == opened.told
    await until(lambda: opened.changes == [True, False])
    await opened.threaded.close()


@on_a_tiny_disk
async def test_closing_does_not_wait_for_room_and_the_store_opens_without_any(disk):
    opened = Opened(disk)
    await propose(opened.ledger, 100)
    stuck = await opened.get_stuck(disk)

    await opened.threaded.close()

    assert isinstance(stuck.exception(), DiskFull) and len(opened.told) == 1
    fill(disk)
    again = Opened(disk)
    assert again.threaded.is_full and await again.threaded(lambda store: whole_nodes(store, "r1")) == 1
    make_room(disk)
    await until(lambda: again.changes == [False])
    await again.threaded.close()


@on_a_tiny_disk
def test_a_checkpoint_that_runs_out_of_room_loses_nothing(disk):
    checkpoint, failures = DatabaseFile.checkpoint, []

    def beside_a_hungry_neighbour(file):
        fill(disk, leaving=len(failures) * 700_000)
        try:
            checkpoint(file)
        except DiskFull as error:
            failures.append(error)
            raise

    DatabaseFile.checkpoint = beside_a_hungry_neighbour
    for attempt in range(1, 4):
        store = Store(disk / "store.duckdb")
        add_nodes(store, store.run("r1") or begin(store), 1, 3 * MB + 100_000 if attempt == 1 else 1)
        assert whole_nodes(store, "r1") == attempt
        make_room(disk)
        store.close()
        make_room(disk)

    DatabaseFile.checkpoint = checkpoint
    assert len(failures) >= 3 and nodes_after_reopening(disk) == 3


@on_a_tiny_disk
async def test_a_run_can_be_deleted_on_a_full_disk(disk):
    opened = Opened(disk)
    await propose(opened.ledger, MB)
    fill(disk)

    await opened.threaded(lambda store: store.delete("r1"))

    await opened.threaded.close()
    with closing(Store(disk / "store.duckdb")) as store:
        assert store.runs() == []


@on_a_tiny_disk
def test_a_first_start_without_room_says_so_and_leaves_no_damaged_store(disk):
    fill(disk, leaving=16_384)
    with pytest.raises(StoreError, match="no room"):
        Store(disk / "store.duckdb")

    make_room(disk)
    with closing(Store(disk / "store.duckdb")) as store:
        assert begin(store).id == "r1"


@on_a_tiny_disk
def test_an_engine_starts_on_a_full_disk_and_records_the_interruption(disk):
    with running_engine(disk / "home") as client:
        client.home.create()
        with closing(Store(client.home.store)) as store:
            store.reserve.restore()
            add_nodes(store, begin(store), 2, 100)
        fill(disk)

        run = client.show("r1")

        assert (run.state, len(run.nodes)) == ("interrupted", 3)
        make_room(disk)


@on_a_tiny_disk
def test_an_engine_stops_with_no_room_at_all_and_its_run_can_be_resumed(disk):
    with TemporaryDirectory() as folder, running_engine(disk / "home") as client:
        barrier = Barrier(Path(folder, "barrier"))
        run = start_scripted(client, Path(folder), with_lr(0.2, barrier.code))
        barrier.reached()
        os.truncate(disk / "home" / "store.duckdb.reserve", 0)
        fill(disk)

        client.stop_engine()

        make_room(disk)
        barrier.open()
        client.resume(run)
        assert client.wait(run).state == "finished"


@on_a_tiny_disk
async def test_another_error_of_the_disk_fails_the_ledger(disk):
    opened = Opened(disk)
    resource.setrlimit(resource.RLIMIT_FSIZE, (MB, MB))

    with pytest.raises(StoreError, match=os.strerror(errno.EFBIG)):
        await propose(opened.ledger, MB)

    assert opened.ledger.failure and not opened.threaded.is_full and not opened.told
    await opened.threaded.close()
    assert nodes_after_reopening(disk) == 0


def test_a_quota_counts_as_a_lack_of_room():
    def as_duckdb_says(number):
        return Exception(f'Failed to commit: Could not write file "store.duckdb.wal": {os.strerror(number)}')

    assert is_lack_of_room(as_duckdb_says(errno.EDQUOT)) and not is_lack_of_room(as_duckdb_says(errno.EIO))


async def test_a_commit_that_was_stored_despite_its_error_is_not_stored_twice(tmp_path, monkeypatch):
    opened = Opened(tmp_path)
    writer = opened.store._journal
    append = writer.append

    def shut_down_after_writing(entries):
        append(entries)
        opened.store._file.connection.close()
        raise duckdb.FatalException(os.strerror(errno.EDQUOT))

    monkeypatch.setattr(writer, "append", shut_down_after_writing)
    await asyncio.gather(propose(opened.ledger, 10), propose(opened.ledger, 10))

    assert await opened.threaded(lambda store: store._connection.execute("SELECT event FROM journal").fetchall()) == [
        (1,),
        (2,),
        (3,),
    ]
    assert [event.number for event in opened.told] == [2, 3] and opened.changes[0] is True
    await opened.threaded.close()
    assert nodes_after_reopening(tmp_path) == 2
