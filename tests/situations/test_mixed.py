"""A model and the tuner in one run, with a third party that states the hypotheses."""

import re

import pytest

from autosci.engine.skills import load_skill
from autosci.tui.cli.plain import node_report
from support.model_server import ModelServer, text_of
from support.projects import TRAIN, make_project

SPICE = "SPICE = 0.5  # tune: 0.1 to 0.9"
ADD_SPICE = ("LR = 0.1", f"LR = 0.1\n{SPICE}"), ("loss = 1 +", "loss = 0.2 + (SPICE - 0.8) ** 2 +")
PRINT = TRAIN.splitlines()[-1]
WORSE = "Penalise the loss with a constant offset"


def edits(*pairs):
    return "".join(f"train.py\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n" for old, new in pairs)


class Lab:
    """The first idea adds a constant. Every later one is the same bad idea, until it is told so."""

    def __init__(self):
        self.ideas = 0

    def __call__(self, body):
        text, was_objected = text_of(body), body["messages"][-2]["role"] == "assistant"
        if load_skill("research").instructions in text:
            self.ideas += 1
            idea = "Add some spice" if self.ideas == 1 else f"Novelty {self.ideas}" if was_objected else WORSE
            return f"**HYPOTHESIS:** {idea}\n\n**PLAN:** Keep the [rest] as it is."
        if load_skill("propose").instructions not in text:
            return "{}"
        if "Add some spice\n" in text:
            line = next(line for line in TRAIN.splitlines() if line.startswith("loss"))
            return edits(ADD_SPICE[0], (line, line.replace(*ADD_SPICE[1])))
        offset = f"0.{len(text)}" if was_objected else "1"
        return "HYPOTHESIS: Not mine to say.\n" + edits((PRINT, f"loss += {offset}\n{PRINT}"))


@pytest.fixture(scope="module")
def run(_shared_engine, tmp_path_factory):
    client, project = _shared_engine, make_project(tmp_path_factory.mktemp("mixed"), settings="deterministic = true")
    with ModelServer(Lab()) as server:
        models = {"model": "openai/developer", "research_model": "openai/researcher", "judge_model": "none"}
        report = client.wait(client.start(project, api_base=server.api_base, experiments=14, ahead=0, **models).id)
    assert report.state == "finished", report.stop_reason
    return report, [client.node(report.id, node.id) for node in report.nodes]


def asked(node, role):
    return [call for call in node.calls if call.role == role]


def test_with_a_model_the_tuner_takes_turns_and_tunes_the_constant_that_the_model_brought_in(run):
    report, nodes = run
    assert report.settings.proposer_name == "mixed"
    assert {node.proposer for node in report.nodes[1:]} == {"llm", "tuner"}
    assert "the model's turn, with a share of 50%" in report.nodes[1].why
    assert all(
        f"the {'model' if node.proposer == 'llm' else 'tuner'}'s turn" in node.why
        for node in report.nodes[1:]
        if "passed" not in node.why
    )
    assert any("SPICE 0.5 ->" in node.hypothesis for node in report.nodes)
    assert report.best_metric < report.nodes[1].metric < report.baseline_metric
    assert not any(node.calls for node in nodes if node.node.proposer == "tuner")


def test_the_model_is_shown_the_state_of_the_search(run):
    prompts = [call.messages[1].content for node in run[1] for call in asked(node, "propose")]
    assert any(re.search(r"The tuner's search[^#]*SPICE", prompt) for prompt in prompts)
    assert "# tune:" in prompts[0]


def test_one_model_states_the_hypothesis_and_another_writes_the_code(run):
    first = run[1][1]
    [research], [development] = asked(first, "research"), asked(first, "propose")
    assert (research.model, development.model) == ("openai/researcher", "openai/developer")
    assert "Add some spice\nKeep the [rest] as it is.\n" in development.messages[1].content
    assert first.node.hypothesis == "Add some spice"


def test_a_dead_end_is_recognised_in_words_and_in_code_and_runs_only_once(run):
    report, nodes = run
    [dead_end] = [node.id for node in report.nodes if node.hypothesis == WORSE]
    assert sum("+loss += 1\n" in node.diff for node in nodes) == 1
    objections = {call.role: call.messages[-1].content for node in nodes for call in node.calls if call.messages[2:]}
    assert f"a repeat of node {dead_end} " in objections["research"]
    assert f"it repeats the change of node {dead_end}, which did not help: val_loss went" in objections["propose"]


def test_a_turn_that_the_tuner_passes_on_is_the_models_in_every_way(client, tmp_path):
    """The tuner has one setting to try, and the model always begins with the same change."""
    files = {"train.py": "import helper\n" + TRAIN, "helper.py": "KNOWN_TO_THE_MODEL = True\n"}
    tables = "[knobs]\nLR = { choices = [0.1, 0.03] }\n[search]\ndrafts = 0"
    project = make_project(tmp_path, files, settings="deterministic = true", tables=tables)

    def script(body):
        offset = f"0.{len(text_of(body))}" if body["messages"][-2]["role"] == "assistant" else "1"
        return f"HYPOTHESIS: {WORSE}\n" + edits((PRINT, f"loss += {offset}\n{PRINT}"))

    with ModelServer(script) as server:
        models = {"model": "openai/developer", "judge_model": "none", "api_base": server.api_base}
        report = client.wait(client.start(project, experiments=4, ahead=0, policy="chain", **models).id)
    nodes = [client.node(report.id, node.id) for node in report.nodes]
    passed = [node for node in nodes if "the turn passed to the model" in node.node.why]

    assert passed and all(node.node.proposer == "llm" and "tune" not in node.node.skills for node in passed)
    assert all("KNOWN_TO_THE_MODEL" in text_of(body) for body in server.requests)
    assert all("it repeats the change of node 1" in node.calls[-1].messages[-1].content for node in passed)
    assert "written by: llm, openai/developer" in node_report(passed[0])
