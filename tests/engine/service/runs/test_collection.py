"""Names, search and deletion, and the notify hook."""

from contextlib import closing

import pytest

from autosci.engine.api import UsageError
from autosci.store import studies
from autosci.store.database import Store
from support.engine import cli, eventually
from support.projects import make_project, with_lr
from support.runs import start_scripted, until_asked
from support.stored_runs import NIGHT, write_runs
from support.stored_studies import write_studies


def test_a_run_is_known_by_a_name_that_no_other_has(client, tmp_path):
    project = make_project(tmp_path)
    first = client.start(project, name="first of two", experiments=0).id
    second = client.start(project, experiments=0).id

    labelled = client.label(second, name="second of two", tags=[" a ", "a", "", "b"], comment="\x1b[31mred\n").run

    assert (labelled.tags, labelled.comment) == (["a", "b"], "red")
    assert [client.find(name).id for name in ("first of two", "second of two")] == [first, second]
    for name in ("first of two", "r12", "", "two\nlines"):
        with pytest.raises(UsageError, match="name"):
            client.label(second, name=name)
        with pytest.raises(UsageError, match="name"):
            client.start(project, name=name)
    with pytest.raises(UsageError, match='Did you mean "first of two"'):
        client.find("frist of two")


def test_search_finds_hypotheses_and_changed_lines_until_the_run_is_deleted(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.2, "ZIGZAG_WARMUP = 100\n"), experiments=2, review=True)
    until_asked(client, run, 1)
    client.write(run, 0, {"train.py": with_lr(0.3)}, "A zigzag schedule")

    hits = [hit for hit in client.search("Did we try a zigzag warm-up?") if hit.run == run]

    assert [(hit.node.id, hit.line) for hit in hits] == [(1, "+ZIGZAG_WARMUP = 100"), (2, "")]
    assert client.search("%zigzag');") == []
    for refused in (lambda: client.delete(run), lambda: client.label(run, archived=True)):
        with pytest.raises(UsageError, match="Stop it before"):
            refused()
    client.stop(run)
    client.delete(run)
    assert client.search("zigzag") == []
    assert run not in [other.id for other in client.runs()]
    assert not (client.home.runs / run).exists()
    assert client.start(tmp_path / "project", experiments=0).id != run


def test_a_run_stays_while_its_study_may_still_cite_it(own_client):
    write_runs(own_client.home)
    write_studies(own_client.home)
    with closing(Store(own_client.home.store)) as store:
        studies.save(store, "s1", [studies.studies(store)[0].but(state="interrupted")])

    with pytest.raises(UsageError, match=r"evidence for the study s1.*`autosci-tui stop s1`"):
        own_client.delete(NIGHT)

    assert cli("stop", "s1").returncode == 0
    assert own_client.delete(NIGHT).run.id == NIGHT


def test_the_hook_hears_of_a_question_a_win_and_the_end_and_no_shell_reads_the_text(client, tmp_path):
    name, heard = "$(touch injected); `touch injected` '\"", tmp_path / "project" / "heard"
    notify = 'printf "%s\\n" "$AUTOSCI_EVENT $AUTOSCI_RUN $AUTOSCI_MESSAGE" >> heard; exit 3'
    run = start_scripted(client, tmp_path, with_lr(0.03), name=name, review=True, notify=notify)
    until_asked(client, run, 1)
    client.approve(run, 1)

    assert client.wait(run).state == "finished"

    eventually(lambda: heard.exists() and heard.read_text().count("\n") == 3)
    assert sorted(heard.read_text().splitlines()) == [
        f"end {run} {name} finished: budget of 1 experiment reached",
        f"inbox {run} {name}: 1 waiting for you",
        f"win {run} {name}: confirmed win, val_loss 1 at node 1",
    ]
    assert not list(tmp_path.rglob("injected"))
