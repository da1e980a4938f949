import shutil
import time

import pytest

from autosci.engine.api import Client
from support.engine import running_engine
from support.stored_runs import SteadyClient, write_runs


@pytest.fixture(autouse=True)
def _same_everywhere(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(scope="session")
def _written_home(tmp_path_factory):
    home = Client(tmp_path_factory.mktemp("written")).home
    write_runs(home)
    return home.root


@pytest.fixture(scope="session")
def stored(_written_home, tmp_path_factory):
    """A real engine that serves the runs of `support.stored_runs`. Only look at them."""
    with running_engine(shutil.copytree(_written_home, tmp_path_factory.mktemp("stored") / "home")) as client:
        yield SteadyClient(client.home.root)


@pytest.fixture
def own_stored(_written_home, own_client):
    """The same runs, for this test alone to change."""
    shutil.copytree(_written_home, own_client.home.root, dirs_exist_ok=True)
    return own_client
