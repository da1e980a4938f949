"""Orders what the searches found: by the query's words, the services' own order, citations and age."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from autosci.engine.api.commands.literature import Found
from autosci.engine.literature.merging import grouped, merged
from autosci.engine.literature.words import stems
from autosci.store.records import Publication, now

_WORDS, _AGREEMENT, _CITATIONS, _RECENCY = 0.55, 0.25, 0.15, 0.05
_RETRACTED = 0.25
_RANK_OFFSET = 10
_TITLE_WEIGHT = 3
_VERY_CITED = 10_000
_HALF_LIFE = 5


@dataclass(frozen=True)
class Sighting:
    work: Publication
    via: str
    rank: int
    is_neighbour: bool = False
    """It cites a result or is cited by one, and need not be on the subject."""


def ranked(queries: Sequence[str], sightings: Sequence[Sighting]) -> list[Found]:
    """Best first, and each work once. The first query is the user's own."""
    groups = [[sightings[position] for position in group] for group in grouped([seen.work for seen in sightings])]
    works = [merged([seen.work for seen in group]) for group in groups]
    # A preprint and its journal's version may differ in their words, and either may match.
    documents = [reduce(or_, map(_counts, {seen.work for seen in group})) for group in groups]
    own, others = _matches(queries[0], documents), _matches(" ".join(queries), documents)
    agreement = [_agreement(group) for group in groups]
    most_agreed, this_year = max(agreement, default=1), now().year
    found = []
    for index, (work, group) in enumerate(zip(works, groups, strict=True)):
        match, via = (2 * own[index] + others[index]) / 3, list(dict.fromkeys(seen.via for seen in group))
        if not match and len(via) < 2 and group[0].is_neighbour:
            continue
        score = (
            _WORDS * match
            + _AGREEMENT * agreement[index] / most_agreed
            + _CITATIONS * min(1, math.log1p(max(work.citations or 0, 0)) / math.log1p(_VERY_CITED))
            + _RECENCY * (0.5 ** (max(this_year - work.year, 0) / _HALF_LIFE) if work.year else 0)
        )
        found.append(Found(publication=work, score=round(score * (_RETRACTED if work.retracted else 1), 4), via=via))
    return sorted(found, key=lambda one: -one.score)


def _agreement(group: Sequence[Sighting]) -> float:
    """Reciprocal rank fusion. A list of references has no order, so each entry counts as a late one."""
    ranks = {seen.via: 2 * _RANK_OFFSET if seen.is_neighbour else seen.rank for seen in reversed(group)}
    return sum(1 / (_RANK_OFFSET + rank) for rank in ranks.values())


def _counts(work: Publication) -> Counter[str]:
    return Counter(stems(work.title) * _TITLE_WEIGHT + stems(" ".join([work.abstract, *work.keywords])))


def _matches(query: str, documents: Sequence[Counter[str]]) -> list[float]:
    """BM25, as a share of the best. Even a word that all results have keeps some weight: they were chosen for it."""
    holding = {term: sum(term in document for document in documents) for term in set(stems(query))}
    weights = {term: math.log(2 + len(documents) / count) for term, count in holding.items() if count}
    usual = sum(document.total() for document in documents) / max(len(documents), 1) or 1
    scores = []
    for document in documents:
        damping = 1.2 * (0.75 + 0.25 * document.total() / usual)
        scores.append(sum(weight * document[term] / (document[term] + damping) for term, weight in weights.items()))
    best = max(scores, default=0) or 1
    return [score / best for score in scores]
