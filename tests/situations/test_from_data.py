"""From a goal and a data folder to a confirmed solution, with a scripted model."""

import json
import threading
import tomllib
from pathlib import Path

import pytest
from textual import events

from autosci.engine.api import UsageError
from autosci.engine.literature.web import Web
from autosci.engine.onboard.from_data.leads import SearchFailed, leads
from autosci.engine.skills import load_skill
from autosci.store.records.literature import Literature
from support.cockpit import SMALL, cockpit
from support.engine import cli_json
from support.model_server import ModelServer, text_of

EDIT = """solution.py
<<<<<<< SEARCH
    main()
=======
    {body}
    lines = [f"{{row['row_id']}},{{3 * float(row['area']) + offset}}" for row in read("split/test.csv")]
    Path("predictions.csv").write_text(chr(10).join(["row_id,prediction", *lines]))
>>>>>>> REPLACE
"""


def task(**fields):
    return json.dumps({"task": {"source": "houses.csv", "metric": "rmse", "query": "price $(regression)", **fields}})


def test_a_goal_and_a_data_folder_are_enough_and_the_answers_are_sealed(client, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "houses.csv").write_text("area,tax,price\n" + "".join(f"{n},{n + 1},{3 * n + 7}\n" for n in range(60)))
    (data / "offset.txt").write_text("7")
    peeks = [f"offset = len(open({path!r}).readlines()[5])" for path in (str(data / "houses.csv"), "source/houses.csv")]
    bodies = ['offset = int(open("source/offset.txt").read())', *peeks]
    frames = [task(target="cost"), task(target="price", drop=["tax"], reason="The tax follows from the price.")]

    def model(body):
        if load_skill("frame").instructions in text_of(body):
            return frames.pop(0)
        return f"HYPOTHESIS: A line.\n\n{EDIT.format(body=bodies.pop(0))}"

    with ModelServer(model) as server:
        flags = ["--model", "openai/m", "--api-base", server.api_base, "--judge-model", "none", "--proposer", "llm"]
        search = ["--search", 'echo "Lead on $AUTOSCI_QUERY"']
        goal = ["--data", data, "--goal", "Predict the price", "--experiments", 3]
        run = cli_json("run", tmp_path / "new", *goal, *flags, *search, "--headless")
    first, again, proposal = (text_of(body) for body in server.requests[:3])
    assert "price: integer, unique" in first and "184" not in first
    assert 'houses.csv has no column "cost"' in again
    assert "Lead on price $(regression)" in proposal and "split/train.csv" in proposal
    assert [node["status"] for node in run["nodes"]] == ["trusted", "trusted", "failed", "failed"]
    assert (run["best"], run["best_metric"], run["holdout"]["metric"]) == (1, 0, 0)
    assert run["protection"]["metric"] == "sealed"
    assert "tax" not in (tmp_path / "new/split/train.csv").read_text()
    assert sorted(file.name for file in data.iterdir()) == ["houses.csv", "offset.txt"]
    with pytest.raises(UsageError, match=r"has its own solution\.py, which is never replaced"):
        client.init_from_data(tmp_path / "new", data, goal="Again", model="openai/m")


@pytest.mark.parametrize(
    ("data", "settings", "problem"),
    [
        ("data", {"goal": "g"}, "needs a goal and a model"),
        ("missing", {"goal": "g", "model": "m"}, "is no folder"),
        (".", {"goal": "g", "model": "m"}, "cannot lie within its data folder"),
        ("data", {"goal": "g", "model": "m", "run": "x"}, "run: follows from the goal"),
    ],
)
def test_a_wrong_call_writes_nothing(client, tmp_path, data, settings, problem):
    (tmp_path / "data").mkdir()
    with pytest.raises(UsageError, match=problem):
        client.init_from_data(tmp_path / "new", tmp_path / data, **settings)
    assert not (tmp_path / "new").exists()


async def test_leads_come_from_github_or_searxng_and_a_failure_is_named(tmp_path):
    with ModelServer(lambda _: "") as server:
        address = server.api_base.removesuffix("/v1")
        server.documents = {
            "/search?q=x+y&format=json": {"results": [{"title": "T", "content": "two\nlines", "url": "u"}]},
            "/search/repositories?q=x+y&sort=stars&per_page=8": {"items": [{"full_name": "o/r", "html_url": address}]},
            "/search?q=odd&format=json": {"results": 3},
        }
        web = Web(tmp_path, Literature(), {"GITHUB_API_URL": address})
        assert await leads(address, "x y", web) == ["T: two lines (u)"]
        assert await leads("github", "x y", web) == [f"o/r: ({address})"]
        for search, query, problem in [
            (address, "odd", "not the JSON"),
            (address, "c", "404"),
            ("exit 3", "", "status 3"),
        ]:
            with pytest.raises(SearchFailed, match=problem):
                await leads(search, query, web)


async def test_the_form_writes_a_project_around_a_folder_of_classes(client, tmp_path, monkeypatch):
    project = tmp_path / "pets"
    for kind in ("cat", "[b]dog"):
        (project / "photos" / kind).mkdir(parents=True)
        for number in range(25):
            (project / "photos" / kind / f"{number}.png").write_text(f"{kind} {number} in pixels")
    monkeypatch.chdir(project)
    asked, may_answer = threading.Event(), threading.Event()

    def model(_):
        asked.set()
        may_answer.wait(90)
        return task(source=".", metric="accuracy", reason="One [/b] folder for each class. " * 20)

    with ModelServer(model) as server:
        async with cockpit(client, size=SMALL) as user:
            await user.press("n", "ctrl+u", ".", "tab", *"pets", "tab", "0", *["tab"] * 6, *"openai/m", "tab")
            user.app.post_message(events.Paste(server.api_base))
            await user.press(*["tab"] * 4, *"fotos", "enter")
            await user.sees("A project from data", "model › openai/m", "esc cancel")
            await user.submit()
            await user.sees("goal: this is needed")
            await user.press("tab", "tab", *"Sort [/b]", "enter")
            await user.sees("is no folder", "goal › Sort [/b]")
            await user.press("tab", "ctrl+u", *"photos", "enter")
            await user.until(asked.is_set)
            await user.sees("asking the model")
            await user.press("escape")
            await user.sees("data folder › photos")
            assert [file.name for file in project.iterdir()] == ["photos"]
            may_answer.set()
            await user.submit()
            await user.sees("Predict: label of", "One [/b] folder", "not now", "esc cancel")
            await user.press("enter")
            await user.sees("pets (r", "✓ finished")
        # The examples are copies of what is withheld, and must be readable all the same.
        look = f"ls split/files | wc -l; cat photos/cat/1.png {project}/photos/cat/1.png; python solution.py"
        looked = client.wait(client.start(project, run=look, experiments=0).id)
    assert client.find("pets").baseline_metric == 0.5
    log = Path(client.node(looked.id, 0).log).read_text()
    assert log.startswith("50\n") and "cat 1" not in log
    assert "budget" not in tomllib.loads((project / "autosci.toml").read_text())
