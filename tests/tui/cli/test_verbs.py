"""The verbs of the subcommands, on a state folder that already has some of everything."""

import pytest

from autosci.engine.api import UsageError
from support.frozen import FIXTURES, answer, unpack


@pytest.fixture
def ask(own_client):
    unpack(FIXTURES / "release-0.1.0", own_client.home.root)
    return lambda line, *more: answer(own_client, [*line.split(), *map(str, more)])


def test_lessons_skills_studies_and_comparisons_are_read_changed_and_deleted(ask, tmp_path):
    number = ask("lessons add r1 Dropout is no help")["id"]
    assert ask("lessons edit r1", number, "Dropout", "hurts")["text"] == "Dropout hurts"
    assert [ask(f"lessons {verb} r1 {number}")["pinned"] for verb in ("unpin", "pin")] == [False, True]
    assert ask("lessons reject r1", number)["status"] == "rejected"

    edited = ask("skills show judge --user")
    assert "+Be strict about seeds." in ask("skills diff judge --user")["diff"]
    assert ask("skills reset judge --user")["version"] != edited["version"]
    assert ask("skills rollback judge", edited["version"], "--user")["layer"] == "user"
    assert len(ask("skills history judge --user")) > 2

    assert ask("research show s1 review")["kind"] == "review"
    assert ask("research wait s1") == ask("research attach s1") == ask("research show s1")
    with pytest.raises(UsageError, match="Name the stage"):
        ask("research restart s1")
    assert ask("compare wait c1") == ask("compare attach c1") == ask("compare show c1")
    assert ask("compare report c1 --out", tmp_path / "c1.html")["format"] == "html"

    for subcommand, id in (("research", "s1"), ("compare", "c1")):
        with pytest.raises(UsageError, match=f"{id} was not deleted.*--yes"):
            ask(f"{subcommand} delete {id}")
        assert ask(f"{subcommand} delete {id} -y")["id"] == id
        assert ask(f"{subcommand} list") == []
