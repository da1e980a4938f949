"""What Literature and Ideation do with a review's concerns and with sibling studies. The engine is a stand-in."""

import asyncio
import json

import pytest

from autosci.engine.api.commands.literature import Discovery, Found, Ingested, Ingestion
from autosci.engine.llm import Reply
from autosci.engine.memory.recall.views import View
from autosci.engine.memory.schema import id_for
from autosci.engine.research.ideation import stage as ideation
from autosci.engine.research.literature import stage as literature
from autosci.engine.research.work import Work
from autosci.store.records import Deliverable, Publication, ReviewConcern, Settings, Study, StudyStep, Visit, now
from autosci.store.records.idea import Idea, Pilot, Selection
from autosci.store.records.memory import Entity, Written
from autosci.store.records.study_protocol import Results
from autosci.store.records.survey import Survey
from support import study_ideas as script

RESULTS = Results(idea="i1", hypothesis="Momentum helps.", verdict="failed", reason="It did harm.", metric="loss")


class World:
    """The keeper, the gateway and the tools."""

    def __init__(self):
        research = {"question": "Lower", "gates": False, "ideas": 2}
        project = {"run": "true", "edit": ["train.py"], "metric": {"name": "loss", "direction": "minimize"}}
        settings = Settings(**project, model="openai/scripted", research=research)
        self.study = Study(id="s2", name="second", project="/project", settings=settings, after=["s1"])
        self.budget, self.steps, self.deliverables, self.siblings = settings.budget, {}, [], []
        self.replies = script.REPLIES | {"critic": lambda _: '{"objections": []}'}
        self.asked, self.pages = {}, {}

    def visit(self, name, run, *stages):
        concerns = [ReviewConcern(id=f"R1.{n}", text=f"Thin {each}.", stage=each) for n, each in enumerate(stages, 1)]
        visit = Visit(number=len(self.study.visits) + 1, stage=name, concerns=concerns)
        result = asyncio.run(run(Work(self, self, visit), self))
        self.study = self.study.but(visits=[*self.study.visits, visit.but(ended_at=now())])
        return result

    def latest(self, kind):
        return {each.key: each.read(kind) for each in self.deliverables if each.kind == kind.kind}

    async def save(self, *parts, **changes):
        self.study = self.study.but(**changes)
        self.steps |= {part.key: part for part in parts if isinstance(part, StudyStep)}
        self.deliverables += [part for part in parts if isinstance(part, Deliverable)]

    def add_to_next_save(self, step):
        self.steps[step.key] = step

    def show(self, **_):
        pass

    async def related(self):
        return self.siblings

    async def ask(self, role, prompt, _, on_reply):
        self.asked[prompt.skill] = text = "\n".join(f"## {each.title}\n{each.text}" for each in prompt.sections)
        on_reply(Reply(text=self.replies[prompt.skill](text), cut_off=False, model="scripted", shortened=frozenset()))

    async def search(self, query, limit, follow):
        found = Found(publication=Publication(title=f"About {query}", year=2020), score=1, via=[])
        return Discovery(found=[found], answered=["arxiv"])

    async def ingest(self, paper):
        self.pages[id] = Entity(id=(id := id_for("paper", paper.title)), title=paper.title)
        return Ingestion(items=[Ingested(source=paper.title, status="added", id=id, publication=paper)])

    async def view(self, *_):
        return View()

    async def page(self, id):
        return self.pages.get(id)

    async def write(self, write, reviewed=True):
        return Written(id="w1", verdict="pass")

    async def describe_project(self):
        return []

    async def pilot(self, idea):
        return Pilot(feasible=True, reason="It runs.")


@pytest.fixture
def world():
    world = World()
    world.visit("literature", literature.run)
    return world


@pytest.mark.parametrize(
    ("others", "onward"),
    [([], "writing"), (["rebuttal"], "writing"), (["writing", "experiment"], "experiment"), (["ideation"], "ideation")],
)
def test_a_survey_is_revised_for_its_concerns_and_goes_to_the_next_stage_that_has_any(world, others, onward):
    before = world.latest(Survey)[""]
    world.replies["survey_search"] = lambda _: '{"queries": ["lookahead"]}'
    route = world.visit("literature", literature.run, "literature", *others)

    survey = world.latest(Survey)[""]
    assert route.stage == onward and len(route.concerns) == 1 + len(others)
    assert "Thin literature." in world.asked["survey_search"] and before.text in world.asked["survey"]
    assert survey.sources[:1] == before.sources and survey.sources[1].publication.title == "About lookahead"
    assert survey.answers == {"R1.1": "This meets R1.1."} and survey.entity == before.entity


async def publish_results(work, _):
    await work.publish(RESULTS, "i1")


def test_the_results_of_an_awaited_study_reach_the_survey_and_the_ideas(world):
    (first := World()).visit("experiment", publish_results)
    world.siblings = [(first.study.but(id="s1"), first.deliverables)]
    world.visit("literature", literature.run)
    world.visit("ideation", ideation.run)

    assert "It did harm." in world.asked["survey"] and "It did harm." in world.asked["ideas"]


def test_a_review_gets_another_idea_which_the_critic_may_have_reworded(world):
    world.visit("ideation", ideation.run)
    objection = json.dumps({"objections": [{"aspect": "bias", "text": "It flatters itself.", "serious": True}]})
    world.replies["critic"] = lambda text: '{"objections": []}' if "Sharpened" in text else objection
    route = world.visit("ideation", ideation.run, "ideation", "writing")

    ideas = world.latest(Idea)
    assert [id for id, idea in ideas.items() if idea.status == "selected"] == ["i3"] and "review" in ideas["i1"].reason
    assert ideas["i3"].hypothesis.startswith("Sharpened") and ideas["i3"].outline == ideas["i4"].outline
    assert route.stage == "experiment" and "This meets R1.1." in world.latest(Selection)[""].answers["R1.1"]
    assert f"About {ideas['i3'].title}" in [paper.title for paper in world.latest(Survey)[""].papers]


def test_a_study_with_results_keeps_them_when_no_other_idea_survives(world):
    world.visit("experiment", publish_results)
    world.replies["novelty"] = lambda _: "No scores."
    route = world.visit("ideation", ideation.run, "ideation")

    assert (route.stage, route.outcome) == ("writing", None) and len(world.latest(Idea)) == 4
    assert all("could not be assessed" in idea.reason for idea in world.latest(Idea).values())


def test_an_idea_that_repeats_a_siblings_by_its_words_or_by_the_judges_is_warned_of(world):
    (first := World()).visit("literature", literature.run)
    first.visit("ideation", ideation.run)
    world.siblings = [(first.study.but(id="s1"), first.deliverables)]
    world.study = world.study.but(
        settings=world.study.settings.but(research=world.study.settings.research.but(ideas=4))
    )
    world.replies["novelty"] = lambda text: script.scores(repeats="s1/i2" if script.id_in(text) == "i3" else None)
    world.visit("ideation", ideation.run)

    ideas = world.latest(Idea)
    assert "s1/i1" in ideas["i1"].warnings[0] and "s1/i2" in ideas["i3"].warnings[0] and len(world.study.warnings) == 3
    assert (ideas["i4"].status, ideas["i4"].warnings) == ("selected", [])
