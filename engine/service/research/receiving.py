"""Takes in real reviews of a study's paper."""

import hashlib

from autosci.engine.api.commands.research import ReviewStudy
from autosci.engine.api.review_files import checked_review
from autosci.engine.errors import UsageError
from autosci.engine.secrets import Secrets
from autosci.engine.service.engine import Engine
from autosci.engine.service.research.steering import go_on, reroute, turn_on
from autosci.engine.text import counted, one_line
from autosci.store.records import Deliverable, Route, Study
from autosci.store.records.study_paper import ReceivedReview

_MOST = 10


async def receive_reviews(engine: Engine, command: ReviewStudy) -> Study:
    """They are stored first. A study that is at work is not disturbed, and takes them up when it reaches Rebuttal."""
    if not 1 <= len(command.reviews) <= _MOST:
        raise UsageError(f"Give from 1 to {_MOST} reviews at a time.")
    secrets, given = Secrets(command.environment), {}
    for name, text in command.reviews:
        text = secrets.redact(checked_review(name, text))
        key = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]
        given[key] = ReceivedReview(key=key, name=one_line(name, 80), text=text)
    async with turn_on(engine, command.study) as study:
        if study.live and (command.settings or command.last):
            raise UsageError(f"{study.id} is {study.state}. Change its settings with `research resume {study.id}`.")
        kept = await engine.studies.open(study.id)
        ended = kept.study.completed_visits
        paper = next((a for a in reversed(kept.deliverables) if a.kind == "manuscript" and a.visit in ended), None)
        if paper is None:
            raise UsageError(f"{study.id} has no paper yet, so there is nothing that a review could be of.")
        reviews = [each for each in kept.deliverables if each.kind == "review" and each.visit in ended]
        if given.keys() <= {key for review in reviews for key in review.body["received"]}:
            raise UsageError(f"{study.id} has taken that up already. `autosci-tui research show {study.id}` lists it.")
        stored = {each.key for each in kept.deliverables if each.kind == ReceivedReview.kind}
        new = [review for key, review in given.items() if key not in stored]
        parts = [_deliverable(review, paper, number) for number, review in enumerate(new, kept.study.deliverables + 1)]
        await kept.save(*parts, deliverables=kept.study.deliverables + len(parts), revision=kept.study.revision + 1)
        study = kept.study
        if study.next.stage is None:
            route = Route(stage="rebuttal", cause=f"{counted(len(given), 'review')} came in")
            return await reroute(engine, study, route, command.environment, command.settings, last_stage=command.last)
        if study.id not in engine.studies.live:
            await go_on(engine, study, command.environment, command.settings, last_stage=command.last)
        return engine.studies.all[study.id]


def _deliverable(review: ReceivedReview, paper: Deliverable, number: int) -> Deliverable:
    """It belongs to the visit that wrote the paper. That has ended, so every later stage sees it."""
    return Deliverable(
        study=paper.study,
        number=number,
        visit=paper.visit,
        stage=paper.stage,
        kind=review.kind,
        key=review.key,
        title=review.heading(),
        text=review.as_text(),
        body=review.model_dump(mode="json"),
    )
