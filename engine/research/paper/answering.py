"""The rebuttal: an answer to each concern, checked and filled in as the paper is."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from autosci.engine.errors import AutosciError
from autosci.engine.llm import ReplyError, Section
from autosci.engine.llm.models import ask_for
from autosci.engine.manuscript import check_text
from autosci.engine.manuscript.layout import filler_after
from autosci.engine.manuscript.publishing import blocks_in_words
from autosci.engine.manuscript.references import entry
from autosci.engine.research.critic import criticise, feedback_on, warn_of
from autosci.engine.research.paper.brief import with_what_was_done
from autosci.engine.research.paper.reviewing import paper_sections
from autosci.engine.research.paper.tries import anew_on_resume
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import Record
from autosci.store.records.evidence import Dossier, Exhibit
from autosci.store.records.manuscript import Blocker
from autosci.store.records.study_paper import Answer, PaperReview, Rebuttal, ReviewPoint, Stance, StudyPaper

_AT_ONCE = 15
_MOST_LESSONS = 6


class _Answer(Record):
    id: str
    stance: Stance
    evidence: list[str] = []
    text: str


class _Reply(Record):
    answers: list[_Answer]
    lessons: Annotated[list[str], Field(max_length=_MOST_LESSONS)] = []


def to_answer(reviews: Sequence[PaperReview], answered: int) -> list[ReviewPoint]:
    """Those raised since the last rebuttal and those still open, each as it was last ruled on."""
    latest = {point.id: point for review in reviews for point in (*review.open, *review.resolved)}
    ids = {point.id for review in reviews if review.number > answered for point in (*review.open, *review.resolved)}
    return [point for id, point in latest.items() if id in ids]


async def rebut(work: Work, paper: StudyPaper, reviews: Sequence[PaperReview], points: list[ReviewPoint]) -> Rebuttal:
    """Raises an error, once it has been published with its blocks, if it stays blocked."""
    writer, key = _Writer(work, paper, reviews, points), str(reviews[-1].number)
    rebuttal = await anew_on_resume(
        work, "the rebuttal", Rebuttal, lambda: writer.write([]), "writing the rebuttal", lambda it: not it.blocks
    )
    if rebuttal.blocks:
        await work.publish(rebuttal, key)
        raise AutosciError(f"No rebuttal was written. It is still blocked:\n{blocks_in_words(rebuttal.blocks)}")
    sources = [*paper_sections(work, paper), writer.concerns(points)]
    critique = await criticise(work, f"the rebuttal of review {key}", rebuttal, sources)
    if serious := critique.standing:
        feedback = feedback_on("Your earlier version, with its numbers filled in", rebuttal, serious)
        revised: Rebuttal = await work.step("the rebuttal, revised", Rebuttal, lambda: writer.write(feedback))
        if not revised.blocks:  # else the first stands, with the objections
            rebuttal, critique = revised, await criticise(work, critique.subject, revised, sources, mended=serious)
    await warn_of(work, critique)
    await work.publish(rebuttal, key, runs=[run.id for run in paper.manuscript.dossier.runs])
    return rebuttal


class _Writer:
    def __init__(self, work: Work, paper: StudyPaper, reviews: Sequence[PaperReview], points: list[ReviewPoint]):
        self._work, self._paper, self._points = work, paper, points
        self._resolved = {point.id for review in reviews for point in review.resolved}
        self._revised_for = {
            point.id for review in reviews if review.version < paper.version for point in review.raised
        }
        self._empty = Rebuttal(version=paper.version, reviews=reviews[-1].number)
        self._blocks: list[Blocker] = []

    def concerns(self, points: Sequence[ReviewPoint]) -> Section:
        lines = []
        for point, line in zip(points, with_what_was_done(self._work, points), strict=True):
            revised = "has been" if point.id in self._revised_for else "has not been"
            lines.append(
                f"- {line}"
                + f" The reviewer's words: {point.quote}" * bool(point.quote)
                + f" The paper {revised} revised since."
                + f" Found {'resolved' if point.id in self._resolved else 'open'}: {point.ruling}" * bool(point.ruling)
            )
        return Section("The concerns", "\n".join(lines), 100, fenced=True, divisible=False)

    async def write(self, feedback: Sequence[Section]) -> Rebuttal:
        replies = []
        for start in range(0, len(self._points), _AT_ONCE):
            try:
                replies.append(await self._asked(self._points[start : start + _AT_ONCE], feedback))
            except ReplyError as error:
                unusable = Blocker(kind="form", where="the reply", reason=str(error))
                return self._empty.but(blocks=self._blocks or [unusable])
        return await asyncio.to_thread(self._filled, replies)

    async def _asked(self, points: Sequence[ReviewPoint], feedback: Sequence[Section]) -> _Reply:
        async def objection(reply: _Reply) -> str | None:
            dossier = self._paper.manuscript.dossier
            self._blocks = await asyncio.to_thread(_blocks, reply, points, dossier, self._revised_for)
            return f"\n{blocks_in_words(self._blocks)}" if self._blocks else None

        sections = [*paper_sections(self._work, self._paper), self.concerns(points), *feedback]
        return await ask_for(self._work, "research", "rebuttal", sections, _Reply, objection)

    def _filled(self, replies: Sequence[_Reply]) -> Rebuttal:
        manuscript = self._paper.manuscript
        filler, exhibits = filler_after(manuscript), {one.id: one for one in manuscript.dossier.exhibits}
        given, in_the_paper = {each.id: each for reply in replies for each in reply.answers}, len(filler.cited)
        answers = [
            Answer(
                concern=point,
                stance=given[point.id].stance,
                evidence=[f"{id}: {_in_brief(exhibits[id])}" for id in dict.fromkeys(given[point.id].evidence)],
                text=filler.plain(given[point.id].text),
            )
            for point in self._points
        ]
        cited = [f"[{number}] {entry(manuscript.papers[key])}" for number, key in enumerate(filler.cited, 1)]
        lessons = dict.fromkeys(one_line(lesson, 400) for reply in replies for lesson in reply.lessons)
        return self._empty.but(answers=answers, references=cited[in_the_paper:], lessons=[*filter(None, lessons)])


def _blocks(reply: _Reply, points: Sequence[ReviewPoint], dossier: Dossier, revised_for: set[str]) -> list[Blocker]:
    known, found = {one.id for one in dossier.exhibits}, list[Blocker]()
    if sorted(each.id for each in reply.answers) != sorted(point.id for point in points):
        reason = f"it must have exactly one answer for each of {', '.join(point.id for point in points)}"
        found.append(Blocker(kind="form", where="the rebuttal", reason=reason))
    for answer in reply.answers:
        where = f"the answer to {one_line(answer.id, 20)}"
        found += check_text(answer.text, dossier, where)
        if unknown := one_line(", ".join(id for id in answer.evidence if id not in known), 120):
            found.append(Blocker(kind="no_evidence", where=where, reason=f"no exhibit has the id {unknown}"))
        if answer.stance == "answered" and not answer.evidence:
            reason = "it names no evidence. Give the ids of its exhibits, or concede the point"
            found.append(Blocker(kind="no_evidence", where=where, reason=reason))
        if answer.stance == "changed" and answer.id not in revised_for:
            reason = "the paper has not been revised since this concern, so nothing was changed for it"
            found.append(Blocker(kind="unsupported", where=where, reason=reason))
    return found


def _in_brief(exhibit: Exhibit) -> str:
    """For the referee, who needs neither its code nor what its summary tells the writer."""
    if exhibit.kind in ("contrast", "criterion", "paper"):
        return one_line(exhibit.quoted.partition("\n")[0].partition(" Met if ")[0], 160)
    return exhibit.summary.partition(". ")[0].rstrip(".")
