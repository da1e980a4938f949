"""The Writing stage: the human's gate, the draft with its checks, the critic, and the files."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import replace

from autosci.engine.llm import Section
from autosci.engine.manuscript import evidence_sections, write_manuscript
from autosci.engine.manuscript.document import words_of
from autosci.engine.manuscript.layout import lay_out
from autosci.engine.manuscript.publishing import refuse_if_blocked
from autosci.engine.manuscript.render.markdown import as_markdown
from autosci.engine.research.critic import criticise, warn_of
from autosci.engine.research.paper import pages
from autosci.engine.research.paper.brief import brief_of, in_a_word, renumbered, with_what_was_done
from autosci.engine.research.paper.tools import Advice, PaperTools
from autosci.engine.research.paper.tries import anew_on_resume
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import Deliverable, GateAnswer, Record, ReviewConcern, Route, Stage
from autosci.store.records.evidence import Dossier
from autosci.store.records.idea import Idea
from autosci.store.records.manuscript import Blocker, Manuscript, WritingBrief
from autosci.store.records.study_paper import StudyPaper
from autosci.store.records.study_protocol import Results

WRITE, STOP = "write", "stop"
_MENDABLE = "Only the text. Code makes the tables, figures, references, disclosures and an appendix, not shown here."
_BACK: dict[str, tuple[Stage, str]] = {
    "more experiments": ("experiment", "The evidence is too thin to write up. Add the experiments that it most needs."),
    "another idea": ("ideation", "This result is not to be written up. Try another idea."),
}


class _Material(Record):
    brief: WritingBrief
    dossier: Dossier
    advice: Advice


async def run(work: Work, tools: PaperTools) -> Route:
    results, previous = work.needs(Results, "experiment"), work.latest(StudyPaper)
    digest = hashlib.sha256(results.model_dump_json(exclude={"answers", "entity"}).encode()).hexdigest()[:12]
    wishes, history = work.visit.notes, await tools.history()
    if previous is None or previous.results != digest:
        if (answer := await _gate(work, results, previous, history)).choice != WRITE:
            return _instead(work, answer, previous)
        wishes = [*wishes, *filter(None, [answer.reason])]
    brief = brief_of(work, results, history).but(notes=wishes)
    material: _Material = await work.step(
        "evidence", _Material, lambda: _gathered(work, tools, brief, results, previous), "reading the evidence"
    )
    version, runs = previous.version + 1 if previous else 1, [each.run for each in results.runs]
    manuscript = await _drafted(work, material.brief, material.dossier)
    paper = StudyPaper(version=version, idea=results.idea, results=digest, manuscript=manuscript)
    if manuscript.blocks:
        await work.publish(paper, str(version), runs=runs)
        refuse_if_blocked(manuscript)
    paper = await _criticised(work, await asyncio.to_thread(_with_text, paper), material)
    folder = await work.step("files", str, lambda: tools.put_out(version, paper.manuscript, {}), "typesetting")
    idea = next((each for each in work.every(Idea) if each.id == results.idea), None)
    reported = [page for page in (idea and idea.entity, results.entity) if page]
    paper = paper.but(folder=folder)
    entity = await work.step("page", str | None, lambda: pages.of_paper(work, tools, paper, reported, previous))
    drawn_on = [*reported, *material.advice.entities]
    await work.publish(paper.but(entity=entity), str(version), entity=entity, entities=drawn_on, runs=runs)
    return work.onward()


async def _gate(
    work: Work, results: Results, previous: StudyPaper | None, history: Sequence[Deliverable]
) -> GateAnswer:
    choices = [WRITE, *_BACK, STOP] if results.runs else [STOP, *_BACK]
    title = f"The result for {results.idea} is {in_a_word(results)}. {'Revise' if previous else 'Write'} the paper?"
    shown = max(each.number for each in history if each.kind == Results.kind)
    return await work.gate("writing", title, choices, results.as_text(), shown)


def _instead(work: Work, answer: GateAnswer, previous: StudyPaper | None) -> Route:
    because = f": {one_line(answer.reason, 300)}" if answer.reason else ""
    if answer.choice == STOP:
        cause = f"stopped by the user before writing{because}" if answer.by_human else "nothing was measured"
        return Route(stage=None, cause=cause, outcome="not_accepted" if previous else "no_paper")
    stage, usual = _BACK[answer.choice]
    concern = ReviewConcern(id=f"user{work.visit.number}", text=answer.reason or usual, stage=stage)
    # The user's earlier wishes have been dealt with. A review's concerns stay open until it says so.
    concerns = [*(each for each in work.visit.concerns if not each.id.startswith("user")), concern]
    return Route(stage=stage, cause=f"the user asked for {answer.choice}{because}", concerns=concerns)


async def _gathered(
    work: Work, tools: PaperTools, brief: WritingBrief, results: Results, previous: StudyPaper | None
) -> _Material:
    advice = await tools.advice(f"{brief.question}\n{brief.hypothesis}\n{results.metric}")
    brief = brief.but(advice=advice.text)
    dossier = await tools.dossier(brief)
    if previous:
        brief = brief.but(concerns=with_what_was_done(work, work.visit.concerns))
    if previous and previous.idea == results.idea:
        brief = brief.but(previous=renumbered(previous.manuscript.draft, previous.manuscript.dossier, dossier))
    return _Material(brief=brief, dossier=dossier, advice=advice)


async def _drafted(work: Work, brief: WritingBrief, dossier: Dossier) -> Manuscript:
    blocked: list[Blocker] = []

    async def write() -> Manuscript:
        warnings = [f"An earlier try was blocked: {block}" for block in blocked[:12]]
        return await write_manuscript(brief.but(concerns=[*brief.concerns, *warnings]), dossier, work, work.doing)

    def is_usable(manuscript: Manuscript) -> bool:
        blocked[:] = manuscript.blocks
        return not blocked

    return await anew_on_resume(work, "the draft", Manuscript, write, "writing the paper", is_usable)


async def _criticised(work: Work, paper: StudyPaper, material: _Material) -> StudyPaper:
    """The claim check looks for what is false. The critic also looks for what is missing or one-sided."""
    subject, sources = f"version {paper.version} of the paper", evidence_sections(material.dossier)
    sources.append(Section("What the author can mend", _MENDABLE, 99))
    critique = await criticise(work, subject, paper, sources)
    if serious := critique.standing:
        concerns = [*material.brief.concerns, *(f"A critic objects ({one.aspect}): {one.text}" for one in serious)]
        brief = material.brief.but(previous=paper.manuscript.draft, concerns=concerns)
        revised: Manuscript = await work.step(
            "the draft, revised", Manuscript, lambda: write_manuscript(brief, material.dossier, work, work.doing)
        )
        if not revised.blocks:  # else the first stands, with the objections
            revised = revised.but(drafts=paper.manuscript.drafts + revised.drafts)
            paper = await asyncio.to_thread(_with_text, paper.but(manuscript=revised))
            critique = await criticise(work, subject, paper, sources, mended=serious)
    await warn_of(work, critique)
    return paper


def _with_text(paper: StudyPaper) -> StudyPaper:
    document = lay_out(paper.manuscript)
    return paper.but(title=words_of(document.title), text=as_markdown(replace(document, appendix=[])))
