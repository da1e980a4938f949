"""Tab, in a real bash."""

import json
from contextlib import contextmanager

from support.engine import cli
from support.projects import make_project
from support.terminal import Terminal

BASH = ("-c", "import os; os.execvp('bash', ['bash', '--norc', '--noprofile'])")
NAME = "it's $(touch ran) *"


@contextmanager
def bash(folder):
    """Yields a function from keys to the words that the shell then passes on."""
    with Terminal(program=BASH, env={"HISTFILE": "/dev/null", "INPUTRC": "/dev/null"}) as terminal:
        terminal.type(f'cd "{folder}"; eval "$(autosci-tui completion bash)"\n')

        def completed(keys):
            (done := folder / "words").unlink(missing_ok=True)
            terminal.type(f"autosci-tui {keys}\x01printf '%s\\n' \x05 >half && mv half words\n")
            terminal.until(done.exists, f"the completion of {keys!r}")
            return done.read_text().splitlines()[1:]

        yield completed


def test_without_an_engine_tab_completes_the_command_line_and_starts_none(own_client, tmp_path):
    (own_client.home.runs / "r12").mkdir(parents=True)
    (tmp_path / "night.autosci").touch()
    with bash(tmp_path) as completed:
        assert completed("dem\tdig\t--propo\ttu\t") == ["demo", "digits", "--proposer", "tuner"]
        assert completed("research rest\ts1 --fr\tide\t") == ["research", "restart", "s1", "--from", "ideation"]
        assert completed("compare --min-e\t") == ["compare", "--min-effect"]
        assert completed("lessons unp\tr\t") == ["lessons", "unpin", "r12"]
        assert completed("import nig\t") == ["import", "night.autosci"]
        assert completed("veto r12 nig\t") == ["veto", "r12", "nig"]

    assert not own_client.home.lock.exists()


def test_a_running_engine_gives_names_and_nodes_and_a_name_stays_text(client, tmp_path):
    run = client.wait(client.start(make_project(tmp_path / "project"), name=NAME, experiments=0).id).id
    with bash(tmp_path) as completed:
        assert completed("show it\t\t") == ["show", NAME, "0"]
        assert completed("skills show propo\t") == ["skills", "show", "propose"]
        assert completed(f"run --from {run}\t")[2] == run

    assert not (tmp_path / "ran").exists()


def test_each_shell_gets_its_script():
    scripts = {shell: json.loads(cli("completion", shell, "--json").stdout)["script"] for shell in ("zsh", "fish")}

    assert "#compdef autosci-tui" in scripts["zsh"] and "complete --command autosci-tui" in scripts["fish"]
