"""The writer's brief, from the deliverables of a study."""

import re
from collections.abc import Sequence

from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import Deliverable, ReviewConcern
from autosci.store.records.evidence import Dossier, Exhibit
from autosci.store.records.idea import Idea, Selection
from autosci.store.records.manuscript import PaperDraft, WritingBrief
from autosci.store.records.study_protocol import Results
from autosci.store.records.survey import DataProfile, Survey

_NUMBERED = re.compile(r"\b(?:contrast|criterion)\d+\b")


def brief_of(work: Work, results: Results, history: Sequence[Deliverable]) -> WritingBrief:
    survey, data = work.latest(Survey), work.latest(DataProfile)
    idea = next((each for each in work.every(Idea) if each.id == results.idea), None)
    ideas = {each.key: each.read(Idea) for each in history if each.kind == Idea.kind}
    titles = {key: each.title for key, each in ideas.items()}
    piloted = sum(each.pilot is not None and each.pilot.gain is not None for each in ideas.values())
    choice = (
        f"The idea was chosen after pilots of {piloted} ideas, on the protocol's evaluation data but on other seeds."
    )
    tested = [each.read(Results) for each in history if each.kind == Results.kind]
    others = {(each.idea, *each.protocols[:1]): each for each in tested}  # a follow-up replaces what it adds to
    others.pop((results.idea, *results.protocols[:1]), None)
    earlier = [
        (
            "An earlier protocol tested the same idea"
            if each.idea == results.idea
            else f'The study also tested the idea "{one_line(titles.get(each.idea, each.idea), 160)}"'
        )
        + f", with a result that was {in_a_word(each)}. {one_line(each.reason, 600)}"
        for each in others.values()
    ]
    return WritingBrief(
        runs=results.runs,
        question=work.study.question,
        project=results.project,
        selection=[_fate(each, each.id == results.idea) for each in ideas.values()],
        verdict=f"{results.verdict}. {results.reason}",
        idea=f"{idea.title}\n\n{idea.outline}\n\nPrior work: {idea.prior_work}" if idea else "",
        hypothesis=results.hypothesis or (idea.hypothesis if idea else ""),
        survey="\n\n".join(filter(None, [survey.text, survey.earlier_results])) if survey else "",
        gaps=survey.gaps if survey else [],
        papers=survey.papers if survey else [],
        data_report=data.summary if data else "",
        criteria=results.criteria,
        contrasts=results.contrasts,
        analysis=results.analysis,
        observed=results.observed,
        earlier=earlier,
        ideas=len(titles) or None,
        attempts=work.study.experiments,
        caveats=[*results.caveats, *([choice] if piloted > 1 else [])],
    )


def _fate(idea: Idea, is_reported: bool) -> str:
    """Without a pilot's numbers, which are no results."""
    pilot = "no pilot"
    if idea.pilot and (gain := idea.pilot.gain) is not None:
        pilot = f"a pilot that came out {'ahead of' if gain > 0 else 'behind'} the baseline {idea.pilot.on_seeds}"
    elif idea.pilot:
        pilot = "a pilot that did not run"
    return f'"{one_line(idea.title, 160)}": {"the one reported here" if is_reported else idea.status}, with {pilot}.'


def in_a_word(results: Results) -> str:
    return {"validated": "positive", "failed": "negative"}.get(results.verdict, results.verdict)


def with_what_was_done(work: Work, concerns: Sequence[ReviewConcern]) -> list[str]:
    """A line for each, with what the earlier stages report of it."""
    reports = [work.latest(Survey), work.latest(Selection), work.latest(Results)]
    done = {id: answer for report in reports if report for id, answer in report.answers.items()}
    return [
        " ".join(
            [
                f"{each.id} ({'major' if each.major else 'minor'}, {each.stage}): {each.text}",
                *([f"Remedy: {each.remedy}"] if each.remedy else []),
                *([f"What was done: {done[each.id]}"] if each.id in done else []),
            ]
        )
        for each in concerns
    ]


def renumbered(draft: PaperDraft, old: Dossier, new: Dossier) -> PaperDraft:
    """New experiments shift the ids of contrasts and criteria, and an old id would then fill in another's number."""

    def identity(exhibit: Exhibit) -> tuple[object, ...]:
        return exhibit.kind, exhibit.quoted, exhibit.summary.partition(". ")[0]

    now = {identity(one): one.id for one in new.exhibits}
    names = {one.id: now.get(identity(one), f"withdrawn_{one.id}") for one in old.exhibits}
    return PaperDraft.model_validate_json(_NUMBERED.sub(lambda id: names.get(id[0], id[0]), draft.model_dump_json()))
