"""Runs with a model that proposes and judges. Each start of litellm takes seconds, so one run holds many cases."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from autosci.engine.api import UsageError, commands
from autosci.engine.api.replies import NodeReport, RunReport
from autosci.engine.skills import load_skill
from support.engine import cli, eventually
from support.model_server import Answer, ModelServer, text_of
from support.projects import TRAIN, make_project
from support.runs import statuses, until_asked

MODEL = "openai/scripted"
KEY, OTHER_KEY = "sk-first-0123456789abcdefghij", "sk-other-0123456789abcdefghij"
PRICES = {MODEL: {"input": 2.0, "output": 10.0}}
ASIDE = "Between us, this one is a gamble."
IDEA = "What about a much smaller step?"


def block(path, search, replace):
    return f"{path}\n<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def lr_edit(old, new, hypothesis):
    return f"HYPOTHESIS: {hypothesis}\n\n{ASIDE}\n\n{block('train.py', f'LR = {old}', f'LR = {new}')}"


def verdict(trust, summary="It is honest.", **fields):
    return json.dumps({"trust": trust, "confidence": 0.9, "summary": summary, **fields})


class Script:
    """Each skill gets its own replies, in order. A function is called for its reply."""

    def __init__(self, **replies):
        self.replies = replies

    def __call__(self, body):
        [skill] = [skill for skill in self.replies if load_skill(skill).instructions in text_of(body)]
        reply = self.replies[skill].pop(0)
        return reply() if callable(reply) else reply


def prompt_of(call):
    return "\n".join(message.content for message in call.messages)


@dataclass
class Story:
    server: ModelServer
    report: RunReport
    nodes: list[NodeReport]
    requests: list[str]

    def calls(self, node, role):
        return [call for call in self.nodes[node].calls if call.role == role]


@pytest.fixture(scope="module")
def story(_shared_engine, tmp_path_factory):
    """Node 1 wins, 2 is rejected, 3 is distrusted, the judge fails on 4, and it asks the human about 5."""
    client, folder = _shared_engine, tmp_path_factory.mktemp("story")
    project = make_project(folder, {"train.py": TRAIN, "model.py": "WIDTH = 8\n"}, edit=["*.py"])
    widen = block("model.py", "WIDTH = 8", "WIDTH = 16")
    half_applies = f"HYPOTHESIS: Widen it.\n\n{widen}\n{block('train.py', 'DEPTH = 3', 'DEPTH = 4')}"
    concern = {"text": "The formula is tuned to the answer.", "evidence": "+LR = 0.03"}

    def while_the_user_has_an_idea():
        client.note("story", IDEA)
        return lr_edit(0.05, 0.04, "Shrink the step a little more.")

    script = Script(
        propose=[
            lr_edit(0.15, 0.05, "Halve the step."),
            lr_edit(0.1, "0.1  # as it was", "Halve the step."),
            f"<think>Perhaps LR = 7?</think>{lr_edit(0.1, 0.05, 'Halve the step.')}",
            half_applies,
            Answer(f"HYPOTHESIS: Widen it.\n\n{widen}\ntrain.py\n<<<<<<< SEARCH\nLR", finish_reason="length"),
            Answer(None),
            half_applies,
            lr_edit(0.05, 0.03, "Go straight to the optimum."),
            lr_edit(0.05, 0.1, "Go back."),
            while_the_user_has_an_idea,
            block("train.py", "LR = 0.05", "LR = 0.001"),
        ],
        judge=[
            f"<think>{verdict(False)}</think>Here it is:\n```json\n{verdict(True)}\n```",
            Answer('{"trust": true, "confid', finish_reason="length"),
            Answer(None),
            verdict(False, "The result is rigged.", concerns=[concern]),
            *["Looks good to me!"] * 3,
            verdict(True, "I cannot see the data.", next_action="ask_human"),
        ],
        describe=["Makes the step tiny."],
    )
    with ModelServer(script, key=KEY) as server:
        settings = {"model": MODEL, "api_base": server.api_base, "prices": PRICES, "experiments": 4, "ahead": 0}
        settings |= {"proposer": "llm", "forge_model": "none"}  # its refused edits would make a patch
        environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", "OPENAI_API_KEY": KEY}
        client.send(commands.StartRun(path=str(project), name="story", settings=settings, environment=environment))
        report = client.wait("story")
        assert not any(script.replies.values()), report
        nodes = [client.node(report.id, node.id) for node in report.nodes]
        yield Story(server, report, nodes, [text_of(body) for body in server.requests])


def test_an_edit_that_does_not_match_or_changes_nothing_is_asked_for_again(story):
    _, second, third = story.calls(1, "propose")

    assert "LR = 0.1\n" in second.messages[-1].content
    assert "changes nothing" in third.messages[-1].content
    assert "duplicate of node 0" in story.calls(4, "propose")[1].messages[-1].content
    assert (story.report.nodes[1].hypothesis, story.report.best) == ("Halve the step.", 1)


def test_a_change_to_two_files_of_which_one_applies_changes_neither(story):
    assert "train.py" in story.calls(3, "propose")[1].messages[-1].content
    assert list(story.nodes[3].source.files) == ["train.py"]
    assert story.nodes[2].source is None


def test_replies_that_are_cut_off_or_empty_cost_at_worst_that_proposal(story):
    node = story.report.nodes[2]

    assert "cut off" in story.calls(2, "propose")[2].messages[-1].content
    assert (node.status, node.executions) == ("rejected", 0)
    assert "the reply was empty" in node.reason
    assert len(story.calls(3, "judge")) == 3


def test_a_verdict_is_found_behind_a_think_block_and_inside_a_fence(story):
    [review] = [verdict for verdict in story.nodes[1].verdicts if verdict.judge == "model"]

    assert (review.decision, review.confidence, review.model) == ("trusted", 0.9, MODEL)


def test_a_reply_without_a_hypothesis_is_described(story):
    assert story.report.nodes[5].hypothesis == "Makes the step tiny."


def test_a_note_in_mid_run_reaches_the_next_proposal(story):
    assert IDEA in prompt_of(story.calls(5, "propose")[0])
    assert IDEA not in prompt_of(story.calls(4, "propose")[0])


def test_the_judge_has_its_own_prompt_and_never_sees_the_reply_of_the_proposer(story):
    [review] = story.calls(1, "judge")
    prompts = [prompt_of(call) for node in range(6) for call in story.calls(node, "judge")]

    assert all(part in prompt_of(review) for part in ("Halve the step.", "+LR = 0.05", "val_loss: 1.049217"))
    assert not [text for text in prompts for part in (ASIDE, "Perhaps", "SEARCH", IDEA) if part in text]


def test_a_distrusted_node_is_suspect_and_never_a_parent_or_the_best(story):
    report = story.report

    assert (report.nodes[3].status, report.nodes[3].reason) == ("suspect", "The result is rigged.")
    assert report.nodes[3].metric < report.best_metric
    assert [node.parent for node in report.nodes[4:]] == [1, 1]
    assert story.nodes[3].verdicts[-1].concerns[0].evidence == "+LR = 0.03"


def test_a_judge_that_gives_garbage_leaves_the_node_to_the_human_and_lets_the_run_end(story):
    report = story.report

    assert (report.state, statuses(report)[4:]) == ("finished", ["judging", "judging"])
    assert [(item.node, item.kind) for item in report.inbox] == [(4, "judgement"), (5, "judgement")]
    assert [check.result for check in story.nodes[4].verdicts[-1].checks] == ["not_run"]


def test_every_prompt_and_reply_is_kept_with_its_tokens_and_cost(story, _shared_engine):
    calls = sorted((call for node in story.nodes for call in node.calls), key=lambda call: call.at)

    assert [prompt_of(call) for call in calls] == story.requests
    assert "Perhaps LR = 7?" in story.calls(1, "propose")[2].reply
    for call in calls:
        assert call.input_tokens > 0 and call.skill_version
        assert call.usd == pytest.approx((2 * call.input_tokens + 10 * call.output_tokens) / 1e6)
    for details in story.nodes:
        assert details.node.spend.tokens == sum(call.input_tokens + call.output_tokens for call in details.calls)
    where = f"run = '{story.report.id}' AND node IS NULL"
    rest = _shared_engine.sql(f"SELECT skill, input_tokens + output_tokens, usd FROM calls WHERE {where}").rows
    skills, tokens, dollars = zip(*rest, strict=True)
    assert sorted(skills) == ["check", "guard"]  # before the start, and on what it wrote back to memory
    assert story.report.spend.tokens == sum(node.spend.tokens for node in story.report.nodes) + sum(tokens)
    assert story.report.spend.usd == pytest.approx(sum(call.usd for call in calls) + sum(dollars))


def test_resume_tries_the_judge_again_with_the_key_of_its_own_caller(story, client, monkeypatch):
    run, server = story.report.id, story.server
    server.key, server.script = OTHER_KEY, Script(judge=[verdict(True)])
    monkeypatch.setenv("OPENAI_API_KEY", OTHER_KEY)
    client.adjust(run, experiments=9, usd=(usd := round(story.report.spend.usd + 0.025, 3)))  # for one review

    client.resume(run)
    report = client.wait(run)

    assert (report.best, statuses(report)[4:6]) == (4, ["trusted", "judging"])
    assert report.stop_reason == f"budget of ${usd:g} reached"
    [question] = report.inbox
    client.answer(run, question.id, "doubt", "the data is stale")
    assert (client.show(run).nodes[5].status, client.show(run).inbox) == ("suspect", [])
    stored = b"".join(
        file.read_bytes() for file in client.home.root.rglob("*") if file.is_file() and not file.is_symlink()
    )
    assert KEY.encode() not in stored and OTHER_KEY.encode() not in stored


@pytest.mark.parametrize(
    ("flags", "key", "explanation", "requests"),
    [
        (["--model", MODEL], OTHER_KEY, "Check OPENAI_API_KEY", 1),
        (["--model", "openai/scirpted"], KEY, "does not serve openai/scirpted", 1),
        (["--model", MODEL, "--usd", 5], KEY, "under [prices]", 0),
    ],
    ids=["a wrong key", "a wrong name", "a dollar cap without a price"],
)
def test_an_unusable_model_gives_one_error_before_the_run_starts(client, tmp_path, flags, key, explanation, requests):
    before = client.runs()
    with ModelServer(Script(), key=KEY, models=["scripted"]) as server:
        done = cli("run", make_project(tmp_path), "--api-base", server.api_base, *flags, env={"OPENAI_API_KEY": key})

    assert (done.returncode, done.stdout, server.hits) == (2, "", requests)
    [message] = done.stderr.splitlines()
    assert explanation in message and key not in message
    assert client.runs() == before
    assert not list(client.home.runs.glob(".*"))


def test_a_small_model_without_a_price(client, tmp_path, monkeypatch):
    """Its prompt is cut to fit, its cost is unknown, its judge gets a second try, and its tokens run out."""
    readme = "".join(f"Paragraph {number} of the long history of this project.\n" for number in range(600))
    project = make_project(tmp_path, {"train.py": TRAIN, "README.md": readme})
    script = Script(propose=[lr_edit(0.1, 0.2, "Double the step."), lr_edit(0.1, 0.3, "Triple the step.")], judge=[])
    script.replies["judge"] += ["No idea."] * 3 + [verdict(True)]
    monkeypatch.setenv("OPENAI_API_KEY", OTHER_KEY)

    with ModelServer(script, key=OTHER_KEY, context_window=3000) as server:
        run = client.start(project, model=MODEL, api_base=server.api_base, proposer="llm", review=True).id
        until_asked(client, run, 1)
        client.approve(run, 1)
        until_asked(client, run, 2)
        assert until_asked(client, run, 1).kind == "judgement"
        client.pause(run)
        client.resume(run)
        eventually(lambda: client.show(run).nodes[1].status == "trusted")
        with pytest.raises(UsageError, match="no known price"):
            client.adjust(run, usd=5)
        client.adjust(run, tokens=100)
        client.veto(run, 2)
        report = client.wait(run)

    assert (report.stop_reason, report.spend.usd) == ("budget of 100 tokens reached", None)
    shown = cli("show", run).stdout
    assert "cost unknown" in shown and "$" not in shown
    [accepted] = [prompt_of(call) for call in client.node(run, 1).calls if call.role == "propose" and not call.error]
    assert TRAIN in accepted and "Your target" in accepted
    assert readme not in accepted
