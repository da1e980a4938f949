"""A paper and its reviews as pages of memory."""

from collections.abc import Sequence

from autosci.engine.manuscript import Filler
from autosci.engine.memory.schema import id_for
from autosci.engine.research.paper.tools import PaperTools
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records.memory import Entity, Relation
from autosci.store.records.study_paper import PaperReview, Rebuttal, ReviewPoint, StudyPaper
from autosci.store.records.survey import Survey


async def of_paper(
    work: Work, tools: PaperTools, paper: StudyPaper, reported: Sequence[str], previous: StudyPaper | None
) -> str | None:
    draft, filler, survey = paper.manuscript.draft, Filler(paper.manuscript.dossier), work.latest(Survey)
    claims = "\n".join(f"- {claim.kind}: {filler.plain(claim.text)}" for claim in draft.claims)
    page = Entity(
        id=id_for("manuscript", f"{work.study.name} {work.study.id} v{paper.version}"),
        title=f"{one_line(paper.title, 400)} ({work.study.id}, version {paper.version})",
        summary=filler.plain(draft.abstract),
        sections={"Claims": claims},
        fields={"path": paper.folder, "authors": [paper.manuscript.writer or "autosci-tui"]},
        state="submitted",
        tier="project",
    )
    for section in draft.sections:
        filler.plain(section.text)
    cited = [paper.manuscript.papers[key] for key in filler.cited]
    targets = [(each, "reports", "The paper reports it.") for each in reported]
    sources = [each.entity for each in (survey.sources if survey else ()) if each.publication in cited]
    targets += [(each, "draws_on", "The paper cites it.") for each in sources if each]
    targets += [(previous.entity, "derived_from", "The version before.")] if previous and previous.entity else []
    links = [Relation(source=page.id, type=type, target=target, evidence=why) for target, type, why in targets]
    return await tools.remember(page, links, paper.text, {})


async def of_review(
    work: Work, tools: PaperTools, paper: StudyPaper, review: PaperReview, rebuttal: Rebuttal | None
) -> str | None:
    """It is shared with other projects only where it holds nothing of a real review, which may be confidential."""
    points = [*review.open, *review.resolved, *(answer.concern for answer in (rebuttal.answers if rebuttal else ()))]
    lessons = "\n".join(f"- {lesson}" for lesson in rebuttal.lessons) if rebuttal else ""
    sections = {"Open concerns": _listed(review.open), "Resolved": _listed(review.resolved)}
    summary = f"For the next paper:\n{lessons}" if lessons else sections.pop("Open concerns") or review.reason
    is_real = review.received or any(point.source for point in points)
    page = Entity(
        id=id_for("review", f"{work.study.name} {work.study.id} review {review.number}"),
        title=f"Review {review.number} of {one_line(paper.title, 400)} ({work.study.id})",
        summary=summary,
        sections={heading: text for heading, text in sections.items() if text},
        fields={"decision": review.decision, "conditions": one_line(work.study.question, 400)}
        | ({"reviewer": review.reviewer, "score": review.score} if review.reviewer else {}),
        state="revision" if review.decision == "sent_back" else "decided",
        tier="project" if is_real else "shared",
    )
    links = [Relation(source=page.id, type="reviews", target=paper.entity or "", evidence=review.reason)]
    state = {"accepted": "final", "sent_back": "revised"}.get(review.decision)
    moves = {paper.entity: state} if paper.entity and state else {}
    source = "\n\n".join([paper.title, review.as_text(), rebuttal.as_text() if rebuttal else "", lessons])
    return await tools.remember(page, links, source, moves)


def _listed(points: Sequence[ReviewPoint]) -> str:
    return "\n".join(f"- {one.text}" + f" The remedy asked for: {one.remedy}" * bool(one.remedy) for one in points)
