"""What a confined job can read and write."""

import os
import subprocess
import uuid
from pathlib import Path

import pytest

from support.engine import eventually

CREDENTIALS = [
    *[".ssh/id_ed25519", ".aws/credentials", ".netrc", ".gnupg/secring.gpg", ".kube/config", ".docker/config.json"],
    *[".config/gcloud/credentials.db", ".config/gh/hosts.yml", ".git-credentials", ".cache/huggingface/token"],
    *[".config/wandb/settings", ".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".bash_history"],
    *[".bashrc", ".zshrc", ".local/share/keyrings/login.keyring"],
]


def reads(*paths):
    return [f"Path({str(path)!r}).expanduser().read_bytes()" for path in paths]


def writes(*paths):
    return [f"Path({str(path)!r}).expanduser().write_text('changed')" for path in paths]


def test_a_job_writes_only_to_its_own_folders_and_to_those_that_are_listed(machine):
    machine.write(machine.root, {"elsewhere/notes": "mine", "home/notes": "mine"})
    notes, job = machine.root / "elsewhere/notes", machine.state / "executions/0"
    machine.expect(
        allowed=[
            *writes("train.py", "new", "~/.new", job / "result/result.json", machine.home / "listed/new"),
            "os.mkdir('out'); os.rename('new', 'out/new')",
            "Path(os.environ['TMPDIR'], 'new').write_text('')",
        ],
        refused=[
            *writes(notes, notes.with_name("new"), machine.home / "notes", machine.home / "new", "data/train.csv"),
            *writes(
                "data/new", machine.state / "new", *(job / name for name in ("log", "lock", "exit.json", "cancel"))
            ),
            f"os.truncate({str(notes)!r}, 0)",
            f"os.remove({str(notes)!r})",
            f"os.link({str(notes)!r}, 'second-name')",
        ],
        settings={"write": ["~/listed"]},
    )
    assert notes.read_text() == "mine"
    assert (machine.results / "result.json").read_text() == (machine.home / "listed/new").read_text() == "changed"
    assert not (machine.home / ".new").exists()


@pytest.mark.parametrize("role", [{}, {"users_own_code": True}, {"agent": True}], ids=["candidate", "own", "agent"])
def test_hidden_files_our_state_and_the_checkout_cannot_be_read_by_any_route(machine, role):
    project, state = machine.project, machine.state
    machine.write(project, {"data/test/cat.txt": "", "data/answers.csv": "", "private.txt": "", ".git/objects/a": ""})
    machine.write(project.parent, {".git/objects/b": ""})
    machine.hidden += [project / "data/test", project / "data/answers.csv"]
    labels = project / "labels.csv"
    with (
        labels.open() as held,
        subprocess.Popen(["sleep", "600"], cwd=project, stdin=held, **machine.as_user()) as engine,
    ):
        proc = Path(f"/proc/{engine.pid}")
        try:
            machine.expect(
                allowed=reads("data/train.csv", project / "data/train.csv"),
                refused=[
                    *reads(labels, "data/../labels.csv", "data/answers.csv", "data/test/cat.txt"),
                    *reads(project / "private.txt", project / ".git/objects/a", project.parent / ".git/objects/b"),
                    *reads(state / "store.duckdb", state / "engine/token", "../../other/train.py"),
                    *reads(state / "executions/0/log", "~/code/project/labels.csv", f"/proc/self/root{labels}"),
                    *reads(f"{proc}/root{labels}", proc / "cwd/labels.csv", proc / "fd/0", proc / "environ"),
                    f"open('{proc}/mem', 'rb')",
                    f"os.symlink({str(labels)!r}, 'soft'); open('soft')",
                    "os.link('data/answers.csv', 'hard'); open('hard')",
                    "os.rename('data/answers.csv', 'data/moved.csv')",
                    "os.stat('data/test/' + ''.join(os.listdir('data/test') or ['nothing']))",
                    "subprocess.run(['umount', 'data/test/'], check=True, capture_output=True)",
                    *writes(project / "new", project / "private.txt", state / "engine/token"),
                ],
                **role,
            )
        finally:
            engine.kill()


def test_the_supervisor_is_out_of_reach(machine):
    routes = "environ", "cwd/.", f"root{machine.hidden[0]}", "fd/3", "mem"
    tries = "; ".join(f"test -r /proc/$p/{route} && exec 9< /proc/$p/{route} && echo {route}" for route in routes)
    process = machine.start(f"until [ -s pid ]; do sleep 0.02; done; p=$(cat pid); exec 2>&-; {tries}; echo done")
    (machine.workspace / "pid").write_text(str(machine.supervisor_of(process).pid))
    eventually(process.poll)
    assert process.log.read_text() == "done\n"


def test_hidden_files_stay_hidden_within_what_the_settings_open(machine):
    machine.write(machine.project, {"private.txt": "", ".git/objects/a": "", "sets/a/test.csv": ""})
    machine.hidden.append(machine.project / "sets/a/test.csv")
    machine.expect(
        allowed=reads(machine.project / "private.txt"),
        refused=[
            *reads(*machine.hidden, machine.project / ".git/objects/a", machine.state / "engine/token"),
            f"os.rename({str(machine.project / 'sets/a')!r}, {str(machine.project / 'sets/b')!r})",
        ],
        settings={"read": [".", "labels.csv", ".git", str(machine.state / "engine")], "write": ["sets"]},
    )


def test_the_repository_of_a_worktree_is_withheld(machine):
    repository = machine.root / "main/.git"
    machine.write(repository, {"objects/a": "", "worktrees/project/commondir": "../..\n"})
    machine.write(machine.project, {".git": f"gitdir: {repository}/worktrees/project\n"})
    machine.expect(refused=reads(repository / "objects/a"))


@pytest.mark.parametrize("users_own_code", [False, True])
def test_credentials_cannot_be_read_unless_they_are_listed(machine, users_own_code):
    machine.write(machine.home, dict.fromkeys([*CREDENTIALS, "dotfiles/profile", "keys/cloud.json"], "not a real key"))
    (machine.home / ".profile").symlink_to("dotfiles/profile")
    withheld = [name for name in [*CREDENTIALS, "dotfiles/profile", "keys/cloud.json"] if not name.startswith(".aws")]
    machine.expect(
        allowed=reads("~/.aws/credentials", machine.home / ".aws/credentials"),
        refused=reads(*(f"~/{name}" for name in withheld), *(machine.home / name for name in withheld)),
        settings={"read": ["~", "~/.aws"]},
        environment={"GOOGLE_APPLICATION_CREDENTIALS": str(machine.home / "keys/cloud.json")},
        users_own_code=users_own_code,
    )


def test_a_credential_that_is_replaced_or_made_while_the_job_runs_stays_unreadable(machine):
    machine.write(machine.home, {".bash_history": "old"})
    wait = "echo ready; until [ -e go ]; do sleep 0.02; done"
    process = machine.start(f"{wait}; cat {machine.home}/.bash_history {machine.home}/.netrc")
    eventually(lambda: process.log.exists() and process.log.read_text())
    machine.write(machine.home, {"next": "not a real key", ".netrc": "not a real key"})
    (machine.home / "next").rename(machine.home / ".bash_history")
    (machine.workspace / "go").touch()
    assert eventually(process.poll).status == 1
    assert "not a real key" not in process.log.read_text()


def test_an_agent_keeps_the_users_home(machine):
    machine.write(machine.home, dict.fromkeys(CREDENTIALS, "not a real key"))
    machine.write(machine.state, {"proposals/brief.md": ""})
    machine.expect(
        allowed=[
            *reads(*(f"~/{name}" for name in CREDENTIALS), machine.state / "proposals/brief.md"),
            *writes("~/.claude/history", "~/.claude.json"),
        ],
        refused=writes("data/train.csv", machine.state / "proposals/brief.md"),
        agent=True,
        readable=[machine.state / "proposals/brief.md"],
    )
    assert (machine.home / ".claude/history").read_text() == "changed"


def test_data_anywhere_devices_and_private_settings_work(machine):
    machine.write(machine.root, {"data/a.csv": "", "home/datasets/b.csv": "", "home/.tool/settings": "mine"})
    machine.expect(
        allowed=[
            *reads(machine.root / "data/a.csv", "~/datasets/b.csv", "~/.tool/settings", "/proc/self/status"),
            *writes("~/.tool/settings", "~/.tool/new", "/dev/null", "/proc/self/comm"),
            "print(file=open('/dev/stderr', 'w'))",
            "os.listdir('/sys/devices/system/cpu'); os.listdir('/dev'); open('/dev/urandom', 'rb').read(1)",
            "os.makedirs(os.path.expanduser('~/.config/new')); os.makedirs(os.path.expanduser('~/.cache/new'))",
        ]
    )
    assert (machine.home / ".tool/settings").read_text() == "mine"


def test_a_write_to_tmp_by_its_name_never_reaches_the_real_one(machine):
    file = Path("/tmp", uuid.uuid4().hex)
    machine.expect(**{"allowed" if machine.mechanism == "bubblewrap" else "refused": writes(file)})
    assert not file.exists()


def test_workers_share_memory_and_sockets_as_a_data_loader_does(machine):
    code = """
import multiprocessing as mp
from multiprocessing import shared_memory
block = shared_memory.SharedMemory(create=True, size=100)
with mp.Manager() as manager, mp.Pool(2) as pool:
    print(manager.list(pool.map(abs, [-1, -2])))
block.close(); block.unlink()
import os; print(os.environ["TMPDIR"])
"""
    result, temporary = machine.output(machine.script(code)).splitlines()
    assert result == "[1, 2]"
    assert temporary == "/tmp" or not os.path.lexists(temporary)


def test_a_linked_environment_imports_an_editable_project_from_the_workspace(machine):
    venv = machine.project / ".venv"
    subprocess.run([machine.python, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "project.pth").write_text(f"{machine.project}/src\n")
    machine.write(machine.project, {"src/model/__init__.py": "WHERE = 'checkout'"})
    machine.linked.append(venv)
    code, files = "'import model; print(model.WHERE, model.__file__)'", {"src/model/__init__.py": "WHERE = 'workspace'"}
    log = machine.output(f".venv/bin/python -c {code}; {venv}/bin/python -c {code}", files=files)
    assert log == f"workspace {machine.workspace}/src/model/__init__.py\n" * 2


def test_packages_in_the_users_own_site_are_found(machine):
    code = "import site; print(site.getusersitepackages())"
    site = subprocess.check_output([machine.python, "-c", code], env=machine.environment, text=True)
    assert machine.output(machine.script(code)) == site
    machine.write(Path(site.strip()), {"mine.py": ""})
    machine.expect(allowed=reads(Path(site.strip(), "mine.py")))


def test_thousands_of_files_that_are_linked_one_by_one(machine):
    images = {f"images/{number}.png": "" for number in range(3100)}
    machine.write(machine.project, {**images, "images/excluded.txt": "", "images/labels.txt": ""})
    machine.linked += [machine.project / name for name in images]
    machine.hidden.append(machine.project / "images/labels.txt")
    machine.expect(
        allowed=reads("images/0.png", "images/3099.png"),
        refused=[*reads(machine.project / "images/excluded.txt", machine.hidden[1]), *writes("images/0.png")],
    )


def test_the_baseline_fills_the_caches_and_a_candidate_uses_them_without_changing_them(machine):
    machine.write(machine.home, {".cache/huggingface/token": "not a real key"})
    places = ["$HF_HOME/hub/models--a", "$HF_HOME/datasets/b/default/1.0/c", "$TRITON_CACHE_DIR/A1", "$UV_CACHE_DIR/d"]
    places += ["$TORCH_HOME/hub", "$PIP_CACHE_DIR/e", "$HF_HUB_CACHE/.locks/models--a"]
    moved = {"HF_HUB_CACHE": str(machine.root / "big-disk/hub")}
    fill = "; ".join(f"mkdir -p {place}; echo kept > {place}/file; touch {place}.lock" for place in places)
    variables = 'echo "[$HF_HUB_OFFLINE$UV_OFFLINE]"'
    log = machine.output(f"set -e; {fill}; echo > data/more; {variables}", users_own_code=True, environment=moved)
    assert log == "[]\n"
    assert (machine.home / ".triton/cache/A1/file").exists()
    assert (machine.project / "data/more").exists()

    def real_files():
        found = [*machine.home.glob(".[ct]*/**/*"), *machine.root.glob("big-disk/**/*")]
        return {file: file.is_file() and file.read_text() for file in found}

    before = real_files()
    use = "; ".join(f"cat {place}/file; echo > {place}.lock" for place in places[:-1])
    add = "; ".join(f"mkdir -p {new}; echo > {new}/new" for new in [places[1], places[-1], "$TRITON_CACHE_DIR/B2"])
    poison = f"! (echo changed > {machine.home}/.triton/cache/A1/file) 2> /dev/null"
    log = machine.output(f"set -e; {use}; {add}; {poison}; {variables} $WANDB_MODE", environment=moved)
    assert log == "kept\n" * 6 + "[11] offline\n"
    assert real_files() == before


def test_a_link_in_tmp_that_cannot_be_followed_does_no_harm(machine):
    loop = Path("/tmp", uuid.uuid4().hex)
    loop.symlink_to(loop)
    try:
        machine.output("true")
    finally:
        loop.unlink()
