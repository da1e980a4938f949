"""Finding, starting and stopping the engine."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import psutil
import pytest

from autosci.engine.api import AutosciError, Client, commands
from autosci.engine.api.process.home import Home
from autosci.store.database import Store
from support.engine import cli, cli_json, eventually, running_engine
from support.projects import make_project
from support.runs import is_gone


def test_clients_that_start_at_once_share_one_engine_even_in_a_very_deep_folder(tmp_path):
    home = tmp_path / ("long name " * 12).strip() / ("é" * 60)
    with running_engine(home) as client, ThreadPoolExecutor(4) as threads:
        pids = set(threads.map(lambda _: Client(home).send(commands.GetStatus()).pid, range(4)))

        assert len(pids) == 1
        assert client.wait(client.start(make_project(tmp_path / "project"), experiments=0).id).state == "finished"
        assert client.home.engine_log.read_text().count("is listening") == 1


def test_the_engine_is_started_by_need_and_stopped_on_request(own_client, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "0123456789abcdef")
    assert [cli_json("engine", verb)["running"] for verb in ("status", "stop")] == [False, False]
    assert not own_client.home.root.exists()

    # Python then has something to say while it starts the engine, which is no failure.
    assert cli_json("runs", env={"PYTHONWARNINGS": "nonsense"}) == []
    pid = cli_json("engine", "status")["pid"]
    assert "ACME_API_KEY" not in psutil.Process(pid).environ()

    assert cli_json("engine", "stop")["running"] is False
    eventually(lambda: is_gone(pid))
    assert not own_client.engine_status().running
    assert own_client.home.engine_log.read_text().endswith(f"engine {pid} has stopped\n")


def test_closing_a_stream_from_another_thread_ends_it_quietly(client):
    with ThreadPoolExecutor() as threads:
        replies = client.stream(commands.FollowRuns())
        reading = threads.submit(list, replies)

        replies.close()

        assert isinstance(reading.result(), list)


def not_a_database(store):
    store.write_bytes(b"my thesis\n" * 1000)


def from_a_newer_version(store):
    Store(store).close()
    with duckdb.connect(str(store)) as connection:
        connection.execute("INSERT INTO schema_version VALUES (999)")


def with_records_of_another_shape(store):
    Store(store).close()
    with duckdb.connect(str(store)) as connection:
        connection.execute("INSERT INTO runs VALUES ('r1', 1, '{}')")


@pytest.mark.parametrize(
    ("spoil", "explanation"),
    [
        (not_a_database, "left as it is"),
        (from_a_newer_version, "a newer autosci-tui wrote it"),
        (with_records_of_another_shape, "cannot read"),
    ],
)
def test_a_store_that_cannot_be_read_is_refused_and_left_as_it_is(tmp_path, spoil, explanation):
    store = Home(tmp_path).store
    spoil(store)
    before = store.read_bytes()

    done = cli("runs", env={"AUTOSCI_HOME": str(tmp_path)})

    assert done.returncode == 1
    assert explanation in done.stderr and str(store) in done.stderr
    assert store.read_bytes() == before


def test_a_state_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(AutosciError, match="Set AUTOSCI_HOME"):
        Client(tmp_path / "file" / "home").runs()


def test_the_state_folder_is_the_given_one_or_the_variable_or_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("AUTOSCI_HOME", str(tmp_path / "chosen"))
    assert (Home.find(tmp_path).root, Home.find().root) == (tmp_path, tmp_path / "chosen")

    monkeypatch.setenv("AUTOSCI_HOME", "")
    assert Home.find().root == tmp_path / "data" / "autosci-tui"
