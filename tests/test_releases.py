"""What was released keeps working: its names, its state folder and its exported run."""

import json
import lzma
import subprocess
import sys
from pathlib import Path

import pytest

from support.frozen import ANSWERS, EXPORT, FIXTURES, answer, unpack

SCRIPTS = Path(__file__).parents[1] / "scripts"
RELEASES = pytest.mark.parametrize("release", sorted(FIXTURES.glob("release-*")), ids=lambda folder: folder.name)
WORDED_ANEW = {"message", "statement", "meaning"}
"""Keys whose text is not stored, but written for each answer."""


def script(name, *arguments):
    return subprocess.run([sys.executable, SCRIPTS / name, "--check", *arguments], capture_output=True, text=True)


def losses(then, now, path):
    """An object may have gained keys. All else must be as it was."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key not in now:
                yield f"{path}.{key} is gone"
            elif key not in WORDED_ANEW:
                yield from losses(value, now[key], f"{path}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for place, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{path}[{place}]")
    elif now != (pytest.approx(then) if isinstance(then, float) else then):
        yield f"{path} was {then!r:.200}, and is {now!r:.200}"


def lost_since(release, part, client):
    recorded = json.loads(lzma.decompress((release / ANSWERS).read_bytes()))[part]
    assert recorded
    return [loss for words, then in recorded for loss in losses(then, answer(client, words), " ".join(words)[:60])]


def test_no_public_name_is_gone():
    done = script("promises.py")

    assert done.returncode == 0, done.stderr


def test_the_list_of_names_allows_additions_and_notices_each_kind_of_removal(tmp_path):
    gone = {"command run": "--wokers=X", "python client.veto": "#3=why", "json Run.gain": "lo", "settings": "gaol"}
    gone |= {"command runs": "prints=object", "command gc": '--older-than:"1d"', "settings.metric": 'take:"first"'}
    gone |= {"exit status": "wrong_call=3"}
    kept = [
        "command run: --workers=X prints=object",
        "command: prints=list",
        "command memory history: prints=list/object",
    ]
    kept += ['command gc: --older-than:"30d"', "settings: workers:1", "exit status: wrong_call=2"]
    lines = [f"{subject}: {word}" for subject, word in gone.items()]
    (tmp_path / "list").write_text("\n".join([*lines, *kept]))

    done = script("promises.py", "--list", tmp_path / "list")

    assert (done.returncode, {line.strip() for line in done.stderr.splitlines()[1:]}) == (1, set(lines))


def test_the_reference_is_fresh():
    done = script("reference.py")

    assert done.returncode == 0, done.stderr


@RELEASES
def test_a_state_folder_opens_with_all_that_it_held(release, own_client):
    unpack(release, own_client.home.root)

    assert lost_since(release, "home", own_client) == []
    assert "A smaller LR makes it better" in own_client.report("night").text
    assert "Be strict about seeds." in own_client.skills.show("judge", user=True).text
    assert "the cache is read-only" in own_client.skills.show("target", project="night").text
    assert own_client.comparisons.report("c1").text
    assert own_client.stop("waiting").run.state == "stopped"


@RELEASES
def test_an_exported_run_opens_with_all_that_it_held(release, own_client):
    own_client.import_run(release / EXPORT)

    assert lost_since(release, "export", own_client) == []
    assert "the cache is read-only" in Path(own_client.node("night", 2).log).read_text()
