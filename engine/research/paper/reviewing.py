"""Where concerns come from: the judge's own review, and real reviews that are split up."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from autosci.engine.llm import Section
from autosci.engine.llm.models import ask_for
from autosci.engine.manuscript import evidence_sections
from autosci.engine.research.briefing import bullets
from autosci.engine.research.paper.brief import with_what_was_done
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import Record, Stage
from autosci.store.records.study_paper import PaperReview, ReceivedReview, ReviewPoint, StudyPaper

_LONGEST = 1200
_SHORTEST_QUOTE = 8
_LOWEST_PASS = 5
_Words = Annotated[str, Field(min_length=1)]
_Working = Literal["literature", "ideation", "experiment", "writing"]


class _Raised(Record):
    text: _Words
    stage: _Working
    major: bool
    remedy: str = ""


class _Ruling(Record):
    id: str
    resolved: bool
    reason: _Words
    stage: _Working | None = None


class _Verdict(Record):
    summary: _Words
    earlier: list[_Ruling] = []
    concerns: Annotated[list[_Raised], Field(max_length=12)]
    score: Annotated[int, Field(ge=1, le=10)]


class _Quoted(Record):
    quote: str
    text: _Words
    stage: Stage
    major: bool
    remedy: str = ""


class _Split(Record):
    concerns: Annotated[list[_Quoted], Field(max_length=40)]


def paper_sections(work: Work, paper: StudyPaper) -> list[Section]:
    return [
        *evidence_sections(paper.manuscript.dossier),
        Section("The paper", paper.text, 98, fenced=True),
        Section("The researcher's notes", bullets(work.visit.notes), 80, fenced=True),
    ]


async def judged(work: Work, paper: StudyPaper, review: PaperReview) -> PaperReview:
    """`review`, with rulings on its standing concerns, and with the judge's own."""
    earlier = {point.id: point for point in review.standing}

    def objection(verdict: _Verdict) -> str | None:
        rulings = {ruling.id: ruling for ruling in verdict.earlier}
        if missing := earlier.keys() - rulings.keys():
            return f'"earlier" has no ruling on {", ".join(sorted(missing))}'
        is_major = [each.major for each in verdict.concerns]
        is_major += [point.major for id, point in earlier.items() if not rulings[id].resolved]
        if verdict.score < _LOWEST_PASS and not any(is_major):
            return f"a score under {_LOWEST_PASS} needs a major concern that says what is wrong"
        return None

    standing = bullets(with_what_was_done(work, review.standing))
    sections = [*paper_sections(work, paper), Section("Earlier concerns", standing, 99, fenced=True)]
    verdict = await ask_for(work, "judge", "peer_review", sections, _Verdict, objection)
    rulings = {ruling.id: ruling for ruling in verdict.earlier}
    ruled = [
        point.but(ruling=one_line(rulings[id].reason, _LONGEST), stage=rulings[id].stage or point.stage)
        for id, point in earlier.items()
    ]
    return review.but(
        reviewer=work.study.settings.model_for("judge"),
        summary=one_line(verdict.summary, 2 * _LONGEST),
        score=verdict.score,
        standing=[point for point in ruled if not rulings[point.id].resolved],
        resolved=[point for point in ruled if rulings[point.id].resolved],
        raised=_with_points(review, verdict.concerns),
    )


async def split(work: Work, paper: StudyPaper, review: PaperReview, received: ReceivedReview) -> PaperReview:
    """`review`, with the concerns of a real one."""
    said = _bare(received.text)

    def objection(found: _Split) -> str | None:
        quotes = [each.quote for each in found.concerns]
        wrong = [q for q in quotes if _bare(q) not in said or len(_bare(q)) < min(_SHORTEST_QUOTE, len(said))]
        listed = "; ".join(f'"{one_line(quote, 120)}"' for quote in wrong)
        return f"each quote must be a passage of the review, word for word, and these are not: {listed}" * bool(wrong)

    sections = [*paper_sections(work, paper), Section("The review", received.text, 100, fenced=True, divisible=False)]
    found = await ask_for(work, "research", "split_review", sections, _Split, objection)
    return review.but(
        received=[*review.received, received.key], raised=_with_points(review, found.concerns, received.name)
    )


def _with_points(review: PaperReview, found: Sequence[_Raised | _Quoted], source: str = "") -> list[ReviewPoint]:
    """An id like `R2.3` is the third concern of the second review."""
    points = [
        ReviewPoint(
            id=f"R{review.number}.{number}",
            text=one_line(each.text, _LONGEST),
            stage=each.stage,
            major=each.major,
            remedy=one_line(each.remedy, _LONGEST),
            source=source,
            quote=one_line(each.quote, _LONGEST) if isinstance(each, _Quoted) else "",
        )
        for number, each in enumerate(found, len(review.raised) + 1)
    ]
    return [*review.raised, *points]


def _bare(text: str) -> str:
    """Without what copying changes: case, line breaks, ligatures, and the shapes of quotes and dashes."""
    return re.sub(r"[\s'\"‘’“”`*_>\-‐–—]+", "", unicodedata.normalize("NFKC", text).casefold())
