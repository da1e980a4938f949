"""One graph at a time, with a scripted model and the caller's real parser."""

import asyncio
import json
import os
import random
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from autosci.engine.errors import UsageError
from autosci.engine.llm import ModelUnavailable, OverBudget, Reply, ReplyError, Section, render_sections
from autosci.engine.llm.models import ask_for
from autosci.engine.llm.replying import graphs_of
from autosci.engine.operator_graphs import choosing
from autosci.engine.operator_graphs.morph import changes_for
from autosci.engine.operator_graphs.running import GraphRun, Place
from autosci.engine.operator_graphs.sandboxed import Scripts
from autosci.engine.operator_graphs.template import built_in_templates, parse_template
from autosci.engine.research.work import Work
from autosci.engine.service.operator_graphs.graphs import Graphs
from autosci.store.database import Store
from autosci.store.records import Budget, Sandbox, Settings, Study, Trace, Visit
from autosci.store.threaded import ThreadedStore
from autosci.tui.views.boxes import Box, drawn
from autosci.tui.views.lines import length, plain

BUILT_IN = built_in_templates()


class Answer(BaseModel):
    word: str


def toml(*steps, **head):
    """A step is like "rate review a b", or a pair of that and more keys."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in head.items()]
    for words, more in (step if isinstance(step, tuple) else (step, {}) for step in steps):
        id, operator, *after = words.split()
        keys = {"id": id, "operator": operator, "after": after, **more}
        lines += ["[[step]]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    return "\n".join(lines) + "\n"


class Model:
    """Replies by skill. A reply may be a function of the prompt's text, or an error."""

    def __init__(self, seed=0, **replies):
        usual = {
            name: {"word": name} for name in ("op_generate", "op_variation", "op_ensemble", "op_refine", "op_polish")
        }
        self.replies = (
            {"ideas": {"word": "first"}, "op_review": {"score": 5, "issues": ["Too dull."]}} | usual | replies
        )
        self.asked, self.at_once, self._busy, self._random = [], 0, 0, random.Random(seed)

    def has(self, role):
        return True

    async def ask(self, role, prompt, node=None, on_reply=lambda _: None):
        text = "\n".join([render_sections(prompt.sections), *(turn.content for turn in prompt.followups)])
        self._busy += 1
        self.at_once = max(self.at_once, self._busy)
        for _ in range(self._random.randint(1, 9)):
            await asyncio.sleep(0)
        self._busy -= 1
        reply = reply(text) if callable(reply := self.replies[prompt.skill]) else reply
        if isinstance(reply, BaseException):
            raise reply
        self.asked.append((prompt.skill, text))
        on_reply(reply := Reply(json.dumps(reply), False, "scripted", frozenset()))
        return reply


async def asked_as(text, model, state=None, objection=None, sandbox=None):
    kept = []

    async def keep(trace, outputs):
        kept.append(trace)

    async def graph(request):
        place = Place(Scripts(state, sandbox or Sandbox(), os.environ), keep)
        trace = Trace(id=f"t{random.getrandbits(40)}", skill="ideas", template="mine", version="1")
        return await GraphRun(parse_template("mine", text), request, trace, place).run()

    with graphs_of(graph):
        answer = await ask_for(model, "research", "ideas", [Section("Task", "A word.", 1)], Answer, objection)
    return answer.word, kept[-1], {step.id: step for step in kept[-1].steps}


def debate(text):
    return {"word": "debated"} if "Objections to it" in text else {"objections": ["It is known."]}


async def test_branches_run_at_once_and_the_caller_checks_the_result_last():
    model, seen = Model(op_debate=debate, op_ensemble={"word": "op_generate too"}), []

    word, trace, steps = await asked_as(BUILT_IN["ideation"].text, model, objection=lambda a: seen.append(a.word))

    assert (word, model.at_once, trace.calls) == ("debated", 2, 7)
    assert seen == ["first", "op_generate", "op_generate too", "debated"]
    assert [id for id, step in steps.items() if step.in_result] == ["bold", "merge", "argue"]
    assert steps["argue"].routing == ["branch"] and model.asked[-1][1].count("It is known.") == 2


async def test_a_good_or_a_converged_candidate_stops_the_graph():
    word, trace, steps = await asked_as(BUILT_IN["writing"].text, Model(op_review={"score": 9}))
    assert (word, trace.calls, steps["enough"].routing, steps["edit"].state) == ("first", 2, ["stop"], "skipped")

    text = toml("a generate", "b variation a", "halt early-stop b", "c polish halt", converged=0.7)
    _, trace, _ = await asked_as(text, Model())
    assert (trace.calls, trace.ending) == (2, "b and a have converged")


async def test_a_poor_branch_is_pruned_and_a_worse_revision_is_not_kept():
    def review(text):
        return {"score": 6 if '"first"' in text else 2, "issues": ["Dull."]}

    branches = ["a generate", ("b generate", {"angle": "Odd."}), "ra review a", "rb review b"]
    rest = ["sa early-stop ra", "sb early-stop rb", "pa polish sa", "pb polish sb", "again review pa pb"]
    seen = []

    word, trace, steps = await asked_as(
        toml(*branches, *rest), Model(op_review=review), objection=lambda a: seen.append(a.word)
    )

    assert (word, trace.score, seen[-1]) == ("first", 6, "first")
    assert (steps["sb"].state, steps["pb"].state, steps["pb"].calls, steps["again"].score) == ("pruned", "pruned", 0, 2)


async def test_an_invalid_reply_is_asked_for_again_and_is_never_the_result():
    model = Model(ideas=lambda text: {"word": "mended"} if "cannot be used" in text else {}, op_polish={"words": 1})
    word, _, steps = await asked_as(BUILT_IN["second-look"].text, model)
    assert (word, steps["first"].routing, steps["improve"].state) == ("mended", ["continue", "retry"], "failed")

    with pytest.raises(ReplyError, match="no usable reply"):
        await asked_as(BUILT_IN["second-look"].text, Model(ideas={}))


async def test_running_out_gives_the_best_so_far():
    word, trace, _ = await asked_as(BUILT_IN["ideation"].text, Model(op_generate=OverBudget("budget of $1 reached")))
    assert (word, trace.calls, trace.ending) == ("first", 1, "budget of $1 reached")

    for limit in ({"max_calls": 1}, {"max_tokens": 10}):
        word, trace, steps = await asked_as(toml("a generate", "b polish a", **limit), Model())
        assert (word, trace.calls) == ("first", 1) and "limit" in steps["b"].reason

    with pytest.raises(OverBudget):
        await asked_as(BUILT_IN["writing"].text, Model(ideas=OverBudget("budget of $1 reached")))


async def test_a_check_really_runs_and_only_its_assertions_count(tmp_path):
    text, script = (
        toml("a generate", "t test a", "m refine t", "u test m"),
        "import json\nword = json.load(open('reply.json'))",
    )
    run = partial(asked_as, text, state=tmp_path)

    model = Model(op_test={"code": f"{script}['word']\nassert len(word) > 5, f'{{word}} is short'"})
    word, _, steps = await run(model)
    assert (word, steps["t"].test, steps["u"].test) == ("op_refine", "failed", "passed")
    assert "AssertionError: first is short" in model.asked[2][1]

    word, _, steps = await run(Model(op_test={"code": f"{script}['other']"}))
    assert (word, steps["t"].test, steps["m"].state) == ("first", "not_run", "skipped")

    _, _, steps = await run(Model(ideas={"word": "w", "code": "1 / 0"}, op_refine={"word": "w", "code": "1 / 1"}))
    assert (steps["t"].test, steps["t"].calls, steps["u"].test) == ("failed", 0, "passed")

    _, trace, _ = await run(Model(), sandbox=Sandbox(mechanism="none"))
    assert (trace.test, trace.calls, list((tmp_path / "graph-tests").iterdir())) == ("not_run", 1, [])


class Killed(BaseException):
    pass


@pytest.mark.parametrize("last_saved", [2, 5, 7, 10])
async def test_a_study_replays_a_graph_and_pays_for_nothing_twice(tmp_path, last_saved):
    """Between the tries, the template changes, the branches change their pace, and a failing call recovers."""
    table = {"run": "true", "edit": ["a"], "metric": {"name": "loss", "direction": "minimize"}, "model": "m"}
    chosen = Settings.model_validate(table | {"graphs": {"ideation": "mine"}})
    study, steps, store = (
        Study(id="s1", name="s", project="", settings=chosen),
        {},
        ThreadedStore(Store(tmp_path / "s")),
    )
    graphs = Graphs(store, tmp_path, lambda: None)
    await graphs.templates.add("mine", BUILT_IN["ideation"].text)

    async def attempt(model, most_steps):
        def keep(step):
            if len(steps) >= most_steps:
                raise Killed
            steps[step.key] = step

        async def save(step):
            keep(step)

        keeper = SimpleNamespace(study=study, budget=Budget(), steps=steps, save=save, add_to_next_save=keep)
        work = Work(keeper, model, Visit(number=1, stage="ideation"))
        with graphs.using(chosen, {}, work=work):
            return await ask_for(work, "research", "ideas", [Section("Task", "A word.", 1)], Answer)

    with pytest.raises(Killed):
        await attempt(Model(1, op_debate=debate, op_review=ModelUnavailable("down")), last_saved)
    stored, has_failed = sum("/reply " in key for key in steps), any(key.endswith("round 3") for key in steps)
    await graphs.templates.add("mine", toml("other generate"))
    model = Model(2, op_debate=debate)

    assert (await attempt(model, 99)).word == "debated"
    assert stored + len(model.asked) == 7 - has_failed
    await graphs.close()
    await store.close()


async def test_auto_tries_the_cheaper_first_and_then_goes_by_the_record():
    _, weak, _ = await asked_as(BUILT_IN["ideation-vary"].text, Model())
    pair = [BUILT_IN[name].but(record=choosing.record_of([])) for name in ("ideation", "ideation-vary")]

    assert choosing.best_of(pair)[0].name == "ideation-vary"
    assert choosing.best_of([pair[0], pair[1].but(record=choosing.record_of([weak]))])[0].name == "ideation"
    assert choosing.setting_for("propose", choosing.DEFAULTS) == "plain"
    assert choosing.setting_for("ideas", {"ideation": "auto", "ideas": "plain"}) == "plain"
    choosing.check_table({skill: "auto" for skills in choosing.SKILLS_OF.values() for skill in skills}, [])


async def test_morph_prunes_a_branch_only_once_it_has_lost_often():
    version, model = BUILT_IN["ideation"], Model(op_ensemble={"word": "first one"}, op_review={"score": 9})
    traces = [(await asked_as(version.text, model))[1] for _ in range(12)]

    [change] = changes_for(version, traces)

    assert (change.pattern, len(change.evidence), changes_for(version, traces[1:])) == ("prune bold", 12, [])
    left = parse_template("ideation", change.text).step
    assert [(step.id, step.after) for step in left] == [("usual", []), ("rate", ["usual"]), ("argue", ["rate"])]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (toml("a generate", "b review a c", "c polish b"), "cycle: b after c after b"),
        (toml("a generate", "b reveiw a"), 'step b: there is no operator "reveiw". The nearest is "review"'),
        (toml("a generate", "b review x"), '"x", which is no step'),
        (toml("a generate", "a review a"), "two steps have this id"),
        (toml("a generate", "b ensemble a"), "two steps or more"),
        (toml(*(f"s{n} generate" for n in range(17))), "17 steps"),
        (toml(*(f"s{n} generate" for n in range(5))), "at most 4"),
        (toml("a generate", max_call=3), 'The nearest is "max_calls"'),
        (toml("a generate", retries=9), "retries must be less than or equal to 2"),
        ("step = [1]", "table of its own"),
        ("[[step]\n", "not valid TOML"),
        ("", "0 steps"),
    ],
)
def test_a_template_that_is_wrong_says_why(text, problem):
    with pytest.raises(UsageError) as refusal:
        parse_template("mine", text)
    assert problem in str(refusal.value)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.data())
def test_any_template_is_refused_or_runs_within_its_limit_and_can_be_drawn(data):
    steps, operators = (
        ["s0 generate"],
        ["generate", "variation", "debate", "ensemble", "test", "refine", "review", "polish", "early-stop"],
    )
    for n in range(1, data.draw(st.integers(2, 8))):
        operator = data.draw(st.sampled_from(operators))
        after = [] if operator == "generate" else data.draw(st.sets(st.integers(0, n - 1), min_size=1, max_size=2))
        steps.append(" ".join([f"s{n}", operator, *(f"s{each}" for each in after)]))
    most = data.draw(st.integers(1, 9))
    try:
        template = parse_template("mine", text := toml(*steps, max_calls=most))
    except UsageError:
        return
    model = Model(op_debate=debate, op_variation={})

    _, trace, _ = asyncio.run(asked_as(text, model, sandbox=Sandbox(mechanism="none")))

    assert trace.result and trace.calls == len(model.asked) <= most and all(s.state != "waiting" for s in trace.steps)
    lines = drawn([Box(step.id, step.after, [(step.operator, "")]) for step in template.step], 76)
    assert max(map(length, lines)) <= 77 and "".join(map(plain, lines)).count("▼") == sum(
        bool(s.after) for s in template.step
    )
