"""Makes tests/fixtures/release-VERSION/: a small state folder and an exported run that every later version must open.

The engine, the runs and the study are real. The model and the coding agent are the tests' scripted ones.
"""

import argparse
import json
import lzma
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import duckdb

from autosci import Client

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.engine import eventually, running_engine  # noqa: E402
from support.exports import NOISY  # noqa: E402
from support.foreign import RELU_PROBLEM, write_files  # noqa: E402
from support.frozen import ANSWERS, EXPORT, FIXTURES, HOME, ORIGIN, answer, unpack  # noqa: E402
from support.projects import make_project, scripted_agent  # noqa: E402
from support.studies import StudyModel, study_project  # noqa: E402

_HOST = "frozen-host"
_STUDY = 'papers = ["prior.md"]\ndiscover = 0\nread = 0\nideas = 2\npilots = 1\nseeds = 3\nrounds = 0\n'
_PRIOR = "---\ntitle: Momentum for small models\nauthors: Ada Müller\nyear: 2020\n---\nMomentum smooths the steps.\n"
_PROGRAMME = 'name = "momentum"\n[[study]]\nname = "first"\nquestion = "Does momentum help?"\npath = "studied"\n'
_LEFT_OUT = ("engine", "engine.log", "store.duckdb.reserve")


def make_runs(client: Client) -> None:
    """r1 has a win, a failure that recurs and so a patch, a rejected proposal, a lesson and a human's word."""
    project = make_project(ORIGIN / "project", {"train.py": NOISY}, settings='goal = "Lower the loss, café"')
    crashes = [NOISY.replace("0.1", lr) + "raise OSError('the cache is read-only')\n" for lr in ("0.2", "0.3", "0.4")]
    steps = [NOISY.replace("0.1", "0.03"), *crashes, "def broken(:\n", NOISY.replace("0.1", "0.5")]
    agent = scripted_agent(ORIGIN / "agent", *steps).replace(sys.executable, "python")
    run = client.start(project, name="night", agent_command=agent, experiments=5, debug_depth=0, ahead=0).id
    assert client.wait(run).best == 1
    client.overrule(run, 6, trust=False, reason="It looks too smooth.")
    client.add_lesson(run, "A smaller LR makes it better", [1])
    client.label(run, tags=["kept"], comment="The first night.")
    client.export_run(run, ORIGIN / EXPORT)
    client.patches.approve(eventually(client.patches.list)[0].id)

    waiting = client.start(project, name="waiting", review=True, experiments=1, ahead=0).id
    eventually(lambda: client.show(waiting).inbox)
    client.note(waiting, "Try a smaller rate.")
    client.pause(waiting)


def make_the_rest(client: Client) -> None:
    text = client.skills.show("judge", user=True).text
    client.skills.edit("judge", f"{text}\nBe strict about seeds.\n", user=True)
    client.signals.add("Report the variance of each result.")
    client.memory.add("concept", "Warm-up", "The rate rises over the first steps.", tier="shared")

    project = study_project(ORIGIN / "studied", _STUDY)
    (project / "prior.md").write_text(_PRIOR, encoding="utf-8")
    started = client.comparisons.start(project, ["policy=ucb", "policy=greedy"], runs=2, experiments=1)
    assert client.comparisons.wait(started.id).state == "finished"
    with StudyModel() as model:
        (ORIGIN / "programme.toml").write_text(_PROGRAMME)
        client.studies.start_programme(ORIGIN / "programme.toml", gates=False, **model.settings)
        study = client.studies.wait("s1")
    assert study.state == "finished", study.stop_reason

    # The system's Python has no torch, so its runs fail.
    problems = write_files(ORIGIN / "level1", {"1_ReLU.py": RELU_PROBLEM, "2_Again.py": RELU_PROBLEM})
    client.suites.wait(client.suites.start(problems, name="kernels", agent_command="true", experiments=0).id)


def questions(client: Client) -> Iterator[list[str]]:
    yield from (line.split() for line in ("runs --all", "inbox", "patches list", "signals list", "compare list"))
    yield from (line.split() for line in ("compare show c1", "research list", "research show s1", "research calls s1"))
    yield from (line.split() for line in ("lessons r1", "search scripted", "graphs traces", "apply r1 --patch"))
    yield from (line.split() for line in ("research show momentum", "suites list", "suites show kernels"))
    for run in client.runs():
        yield ["show", run.id]
        yield from (["show", run.id, str(node.id)] for node in client.show(run.id).nodes)
    for hit in client.memory.search(limit=500, everything=True).hits:
        yield from (["memory", verb, hit.id] for verb in ("show", "history"))
    for view in client.views():
        columns = ", ".join(f"{view.name}.{column.name}" for column in view.columns)
        # A later version adds its own built-in skills to the store.
        so_far = f"WHERE created_at <= '{datetime.now(UTC).isoformat()}'" if view.name == "skill_versions" else ""
        yield ["sql", f"SELECT {columns} FROM {view.name} {so_far} ORDER BY ALL"]


def record(into: Path) -> dict[str, list]:
    """From a copy of what was packed, as a test will see it."""
    unpack(into, ORIGIN / "copy")
    with running_engine(ORIGIN / "copy") as client:
        of_home = [[words, answer(client, words)] for words in questions(client)]
    with running_engine(ORIGIN / "empty") as client:
        nodes = client.show(client.import_run(into / EXPORT).run.id).nodes
        asked = [["show", "r1"], ["lessons", "r1"], *(["show", "r1", str(node.id)] for node in nodes)]
        return {"home": of_home, "export": [[words, answer(client, words)] for words in asked]}


def pack(home: Path, file: Path) -> None:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(file, "w:xz") as packed:
        for entry in sorted(home.iterdir()):
            if entry.name not in _LEFT_OUT:
                packed.add(entry, entry.name, filter=anonymous)


def contents(folder: Path) -> Iterator[tuple[str, bytes]]:
    """With the store's rows too, since DuckDB compresses text."""
    yield from ((name, lzma.decompress((folder / name).read_bytes())) for name in (HOME, ANSWERS))
    with zipfile.ZipFile(folder / EXPORT) as archive:
        yield from ((f"{EXPORT}/{name}", archive.read(name)) for name in archive.namelist())
    with duckdb.connect(ORIGIN / "home/store.duckdb", read_only=True) as store:
        for (table,) in store.execute("SHOW TABLES").fetchall():
            yield f"the table {table}", repr(store.table(table).fetchall()).encode()


def freeze(into: Path, private: re.Pattern[bytes]) -> None:
    socket.sethostname(_HOST)
    (ORIGIN / "bin").mkdir()
    (ORIGIN / "bin/python").symlink_to(shutil.which("python3", path=os.defpath) or sys.exit("No system python3."))
    os.environ.clear()
    os.environ.update(PATH=f"{ORIGIN}/bin:{os.defpath}", HOME=str(ORIGIN / "user"), CUDA_VISIBLE_DEVICES="")
    os.environ.update(AUTOSCI_LOOPBACK_ONLY="1", LANG="C.UTF-8")
    (made := ORIGIN / "made").mkdir()
    os.chdir(made)
    with running_engine(ORIGIN / "home") as client:
        make_runs(client)
        make_the_rest(client)
        client.stop_engine()  # which leaves r2 interrupted
        pack(client.home.root, made / HOME)
    for project in ("project", "studied", "level1"):
        shutil.rmtree(ORIGIN / project)
    shutil.move(ORIGIN / EXPORT, made)
    (made / ANSWERS).write_bytes(lzma.compress(json.dumps(record(made)).encode()))
    for name, content in contents(made):
        if found := private.search(content):
            sys.exit(f"{name} would tell of this machine: {content[max(0, found.start() - 80) : found.end() + 80]!r}")
    shutil.copytree(made, into, dirs_exist_ok=True)
    print(*(f"{file} {file.stat().st_size:,} bytes" for file in sorted(into.iterdir())), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--force", action="store_true", help="replace this version's, if it is not yet released")
    parser.add_argument("--hiding", help=argparse.SUPPRESS)
    given, into = parser.parse_args(), FIXTURES / f"release-{version('autosci-tui')}"
    if into.exists() and not given.force:
        sys.exit(f"{into} exists. A released version's fixtures never change; otherwise add --force.")
    if given.hiding:
        paths = "|".join(map(re.escape, [str(ROOT), sys.prefix, f"{Path.home()}/"]))
        freeze(into, re.compile(rf"""{paths}|["@ ]{re.escape(given.hiding)}[" .:]""".encode()))
        return
    if ORIGIN.exists():
        sys.exit(f"{ORIGIN} is in the way. Remove it.")
    ORIGIN.mkdir(mode=0o700)
    own_host_name = ["unshare", "--map-root-user", "--uts"]
    if subprocess.call([*own_host_name, sys.executable, *sys.argv, f"--hiding={socket.gethostname()}"]):
        sys.exit(f"Nothing was frozen. What was made is in {ORIGIN}.")
    shutil.rmtree(ORIGIN)


if __name__ == "__main__":
    main()
