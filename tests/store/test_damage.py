"""What a crash leaves is whole, and what cannot be read is left alone."""

import lzma
import random
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from autosci.store.database import Store
from autosci.store.errors import StoreError
from autosci.store.journal import TABLES
from autosci.store.migrations import bundled_migrations, schema_version
from support.commits import add_nodes, begin, whole_nodes

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.duckdb.xz"
"""The runs of `support.stored_runs`, as the last version with that format wrote them."""

WRITER = """
import asyncio, sys
from pathlib import Path
from autosci.engine.cycle.state.ledger import Ledger
from autosci.store import database
from autosci.store.threaded import ThreadedStore
from support.commits import propose

async def write():
    database._BETWEEN_CHECKPOINTS = 100_000  # so that many kills fall into one
    store = database.Store(Path(sys.argv[1]))
    ledger = Ledger(store.history("r1"), ThreadedStore(store), lambda event: print(event.number, flush=True))
    while True:
        await asyncio.gather(*(propose(ledger, 8000) for _ in range(len(ledger.tree.nodes) % 3 + 1)))

asyncio.run(write())
"""


@pytest.fixture(scope="module")
def _crashed(tmp_path_factory):
    live, copy = tmp_path_factory.mktemp("live"), tmp_path_factory.mktemp("crashed")
    with closing(Store(live / "store.duckdb")) as store:
        add_nodes(store, run := begin(store), 5, 100_000)
    with closing(Store(live / "store.duckdb")) as store:
        add_nodes(store, run, 5, 100)
        for name in ("store.duckdb", "store.duckdb.wal"):
            shutil.copy(live / name, copy)
    return copy


@pytest.fixture
def path(_crashed, tmp_path):
    """Five nodes are in the file, and five more in its log."""
    return shutil.copytree(_crashed, tmp_path / "home") / "store.duckdb"


def edit(file, change):
    file.write_bytes(change(file.read_bytes()))


def log_of(path):
    return path.with_suffix(".duckdb.wal")


def with_flipped_byte(content, position):
    return content[:position] + bytes([content[position] ^ 0x55]) + content[position + 1 :]


def second_commit(log):
    return log.index(bytes.fromhex("640064ffff")) + 5


def from_a_newer_version(path):
    with duckdb.connect(str(path)) as connection:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown; INSERT INTO schema_version VALUES (999)")


DAMAGE = {
    "garbage": (lambda path: edit(path, lambda old: random.Random(0).randbytes(len(old))), "Put back a copy"),
    "empty": (lambda path: path.write_bytes(b""), "it is empty"),
    "empty, with no log": (lambda path: (path.write_bytes(b""), log_of(path).unlink()), "it is empty"),
    "missing": (Path.unlink, "it is missing"),
    "only its headers": (lambda path: edit(path, lambda old: old[:12288]), "Put back a copy"),
    "half": (lambda path: edit(path, lambda old: old[: len(old) // 2]), "Put back a copy"),
    "most": (lambda path: edit(path, lambda old: old[:-40_000]), "Put back a copy"),
    "log of garbage": (lambda path: log_of(path).write_bytes(b"my thesis\n" * 99), "wal, which holds"),
    "log's content": (lambda path: edit(log_of(path), lambda old: with_flipped_byte(old, 900)), "wal, which holds"),
    "log's framing": (
        lambda path: edit(log_of(path), lambda old: with_flipped_byte(old, second_commit(old) + 2)),
        "wal, which holds",
    ),
    "newer": (from_a_newer_version, "a newer autosci-tui wrote it"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_store_that_cannot_be_read_is_left_as_it_is(path, kind):
    spoil, advice = DAMAGE[kind]
    spoil(path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}

    with pytest.raises(StoreError, match=f"left as it is: .*{advice}"):
        Store(path)

    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_without_its_damaged_log_the_store_has_its_earlier_state(path):
    log_of(path).unlink()

    with closing(Store(path)) as store:
        assert whole_nodes(store, "r1") == 5


@pytest.mark.parametrize("missing", [1, 13, 21, 22, 500, "a commit and a half", -3, -30, -50])
def test_a_commit_that_was_cut_off_is_no_damage(path, missing):
    is_two = isinstance(missing, str)  # of the five commits in the log
    edit(log_of(path), lambda log: log[: len(log) * 7 // 10 if is_two else -missing])

    with closing(Store(path)) as store:
        count = whole_nodes(store, "r1")
        add_nodes(store, store.run("r1"), 1, 10)

    assert count == (8 if is_two else 5 if missing < 0 else 9)
    with closing(Store(path)) as store:
        assert whole_nodes(store, "r1") == count + 1


def test_kills_at_random_instants_lose_no_acknowledged_commit(tmp_path):
    path, chance = tmp_path / "store.duckdb", random.Random(5)
    with closing(Store(path)) as store:
        begin(store)
    for kill in range(6):
        command = [sys.executable, "-c", WRITER, path]
        with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as writer:
            heard = [int(writer.stdout.readline()) for _ in range(chance.randint(1, 25))]
            time.sleep(chance.uniform(0, 0.05))
            writer.kill()
            heard += map(int, writer.stdout.read().split())
        # On a copy, so that it is the next writer that recovers.
        copy = shutil.copytree(tmp_path, tmp_path / f"copy-{kill}", ignore=shutil.ignore_patterns("copy*", "*.reserve"))
        with closing(Store(copy / path.name)) as store:
            assert whole_nodes(store, "r1") + 1 >= heard[-1]


def all_rows(path):
    with duckdb.connect(str(path), read_only=True) as connection:
        tables = {name: connection.execute(f"FROM {name} ORDER BY ALL").fetchall() for name in (*TABLES, "counters")}
        return schema_version(connection), tables


def test_a_store_of_format_1_opens_whole_after_a_backup(tmp_path):
    path = tmp_path / "store.duckdb"
    path.write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
    _, before = all_rows(path)

    with closing(Store(path)) as store:
        assert [run.name for run in store.runs()] == ["overnight", "tuned", "wrong-env", "by-hand"]
        night = store.history("r1")
        assert (len(night.nodes), night.run.best, len(store.calls("r1", 8))) == (13, 8, 2)
        assert b"math.cos" in store.files("r1", store.source("r1", 8).files)["train.py"]
        assert len(store.curves("r1", 1)["val_loss"]) == 40

    version, after = all_rows(path)
    assert all(before.values()) and version == len(bundled_migrations())
    assert [row for row in after.pop("counters") if row[1]] == before["counters"]
    assert after | {"counters": before["counters"]} == before
    assert all_rows(tmp_path / "store.duckdb.format-1.backup") == (1, before)
    with closing(Store(path)) as store:
        add_nodes(store, begin(store), 3, 100)
    with closing(Store(path)) as store:
        assert (whole_nodes(store, "r5"), store.history("r1")) == (3, night)
