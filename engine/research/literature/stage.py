"""From seeds and searches to a survey with its open gaps, and from a review's concerns to its revision."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from autosci.engine.llm import Section
from autosci.engine.llm.models import ask_for
from autosci.engine.memory.recall.views import View
from autosci.engine.memory.schema import id_for
from autosci.engine.research.briefing import bullets, question_section, unanswered, wishes_sections
from autosci.engine.research.citations import cited, false_citations
from autosci.engine.research.critic import handed_off
from autosci.engine.research.library import Library, warn_if_held, write_of
from autosci.engine.research.literature.gathering import gather
from autosci.engine.research.literature.sources import Material, material_for
from autosci.engine.research.work import Work
from autosci.engine.text import counted, one_line
from autosci.store.records import STAGES, Record, Route
from autosci.store.records.memory import Entity, Relation, Written
from autosci.store.records.study_protocol import Results
from autosci.store.records.survey import DataProfile, Survey, SurveySource

_MOST_GAPS = 8


class Tools(Library, Protocol):
    async def profile(self, path: str) -> DataProfile | None:
        """None, after a warning, for data that cannot be read."""


class _Draft(Record):
    title: str
    text: str
    gaps: list[str]
    answers: dict[str, str] = {}


async def run(work: Work, tools: Tools) -> Route:
    earlier = work.latest(Survey)
    gathered = await gather(work, tools, earlier)
    data = await _data(work, tools)
    results = await work.step("earlier results", str, partial(_awaited_results, work))
    about = " ".join([work.study.question, *(f"{each.text} {each.remedy}" for each in work.concerns)])
    known = [earlier.title] if earlier else []
    view: View = await work.step("memory", View, partial(tools.view, "survey", about, known))
    await work.warn(*view.warnings)
    recalled = [hit.id for hit in view.hits if hit.kind == "paper"]
    choose = partial(material_for, work, tools, gathered, recalled, earlier.sources if earlier else [], about)
    material: Material = await work.step("sources", Material, choose)
    if not material.sources:
        await work.warn("No paper was retrieved, so the survey cites nothing. Give seeds with --paper.")
    queries = list(dict.fromkeys([*(earlier.queries if earlier else []), *gathered.queries]))
    sources = [
        *wishes_sections(work),
        Section("The retrieved works", material.text or "None.", 80, fenced=True),
        Section("The searches that were made", bullets(queries) or "None.", 70, fenced=True),
        Section("Results of the studies that this one builds on", results, 90, fenced=True),
        Section("The data", data.summary if data else "", 60, fenced=True),
        *(section for section in view.sections if section.part != "papers"),
    ]

    async def write(feedback: Sequence[Section]) -> Survey:
        before = [Section("The survey so far, to revise", earlier.as_text(), 85, fenced=True)] if earlier else []
        sections = [question_section(work), *sources, *(feedback or before)]
        draft = await ask_for(work, "research", "survey", sections, _Draft, partial(_fault, work, material.sources))
        return Survey(
            title=one_line(draft.title, 200),
            text=re.sub(r"(?m)^##? ", "### ", draft.text.strip()),  # a higher heading would be a section of its page
            gaps=[one_line(gap, 1000) for gap in draft.gaps if gap.strip()][:_MOST_GAPS],
            sources=material.sources,
            queries=queries,
            earlier_results=results,
            answers={each.id: draft.answers[each.id] for each in work.concerns},
        )

    survey = await handed_off(work, "the survey", Survey, write, sources)
    support = "\n\n".join(f"{section.title}:\n{section.text}" for section in sources if section.text)
    remember = partial(_remember, work, tools, survey, earlier.entity if earlier else None, support)
    survey = survey.but(entity=await work.step("topic", str | None, remember, "writing the survey to memory"))
    drawn_on = [*(source.entity for source in survey.sources if source.entity), *(hit.id for hit in view.hits)]
    await work.publish(survey, entity=survey.entity, entities=dict.fromkeys(drawn_on))
    return _route(work, survey)


def _route(work: Work, survey: Survey) -> Route:
    if not (concerns := work.visit.concerns):
        return work.onward(
            f"the survey of {counted(len(survey.sources), 'work')} has {counted(len(survey.gaps), 'gap')}"
        )
    wanted = {"writing", *(concern.stage for concern in concerns)}
    stage = next(stage for stage in STAGES[1:] if stage in wanted)
    return Route(stage=stage, cause="the survey was revised for the review", concerns=concerns)


def _fault(work: Work, sources: Sequence[SurveySource], draft: _Draft) -> str | None:
    if not (draft.title.strip() and draft.text.strip() and any(gap.strip() for gap in draft.gaps)):
        return "it needs a title, a text and at least one gap"
    if wrong := false_citations("\n".join([draft.title, draft.text, *draft.gaps, *draft.answers.values()]), sources):
        return wrong
    if any(source.seed for source in sources) and not cited(draft.text):
        return "the text cites none of the retrieved works. Cite each that you draw on as [@key]"
    return unanswered(work, draft.answers)


async def _data(work: Work, tools: Tools) -> DataProfile | None:
    if not (path := work.study.settings.research.data):
        return None
    if work.concerns and (known := work.latest(DataProfile)) and known.path == path:
        return known
    profile = partial(tools.profile, path)
    data: DataProfile | None = await work.step(f"data {path}", DataProfile | None, profile, "profiling the data")
    if data:
        await work.publish(data)
    return data


async def _awaited_results(work: Work) -> str:
    return "\n\n".join(
        f"The study {study.name} ({study.id}) asked: {study.question}\n"
        f"Its hypothesis: {results.hypothesis}\nVerdict: {results.verdict}. {results.as_text()}"
        for study, results in await work.of_siblings(Results, only_awaited=True)
    )


async def _remember(work: Work, tools: Tools, survey: Survey, id: str | None, support: str) -> str | None:
    """The page is the project's own, since it may tell of its data and results."""
    id = id or id_for("topic", f"{one_line(survey.title, 60)} {work.study.id}")
    page = Entity(id=id, title=survey.title, summary=survey.text, sections=survey.parts(), tier="project")
    used = cited("\n".join([survey.text, *survey.gaps]))
    links = [
        Relation(source=source.entity, type="in_topic", target=id, evidence=f"The survey cites it as {source.key}.")
        for source in survey.sources
        if source.key in used and source.entity and await tools.page(source.entity)
    ]
    why = f"the survey of {work.study.id}"
    written: Written = await tools.write(
        write_of(work, "survey", entities=[page], relations=links, source=support, why=why)
    )
    await warn_if_held(work, "the survey", written)
    return written.ids.get(id, id) if written.is_stored else None
