import pytest

from support.foreign import edit
from support.literature import Services
from support.reader import Reader, readers_project
from support.studies import StudyModel


@pytest.fixture
def services():
    with Services() as services:
        yield services


@pytest.fixture
def project(tmp_path, monkeypatch, services):
    """The working folder. `~` is beside it."""
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    (tmp_path / "me").mkdir()
    monkeypatch.chdir(readers_project(tmp_path / "project", services))
    return tmp_path / "project"


@pytest.fixture
def reader(own_client, project, capfd):
    """The engine is new, so `r1`, `s1` and the like are the reader's own."""
    with StudyModel(propose=lambda _: edit("train.py", "WARMUP = 0", "WARMUP = -5")) as model:
        yield Reader(own_client, model, capfd)
