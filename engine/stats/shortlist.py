"""Which node is worth repeats. A poor choice costs executions or a missed gain, and never a false win."""

from collections.abc import Iterator
from itertools import islice

from autosci.engine.stats.samples import deviation, mean, tolerance, varies
from autosci.engine.stats.standings import BASELINE, SCREEN, Rules, Standings, usable

_SHORTLIST = 4
LONGLIST = 24
_FINALISTS = 2
# How far a screen must stand above the best's mean, in the best's deviations.
_SHORTLIST_MARGIN = 2.0
_LONGLIST_MARGIN = 4.0


def top_screens(standings: Standings) -> Iterator[tuple[int, float]]:
    """The leading nodes other than the best, each with its screen."""
    best = standings.best
    for node in islice(standings.leaders(), LONGLIST):
        if node != best and (screen := standings.scores(node).get(SCREEN)) is not None:
            yield node, screen


def next_challenger(standings: Standings, rules: Rules) -> int | None:
    """The first leader that stands out from the best's noise. The lower its place, the further it must."""
    theirs = usable(standings.scores(standings.best))
    if not theirs:
        return None
    values = [*theirs.values(), *(rules.earlier if standings.best == BASELINE else ())]
    usual, least = mean(values), rules.min_gain + tolerance(values)
    noise = deviation(values) if varies(values) else 0.0
    settled = set[int]()
    for place, (node, screen) in enumerate(top_screens(standings)):
        if standings.closing and place < _FINALISTS:
            # A seed can be unlucky for every node, and then only the screens compare.
            bar = min(usual, theirs.get(SCREEN, usual))
        else:
            bar = usual + noise * (_SHORTLIST_MARGIN if place < _SHORTLIST else _LONGLIST_MARGIN)
        if not screen > bar + least:
            return None
        settled = settled or _settled(standings)
        if node not in settled and not has_trailed(usable(standings.scores(node)), theirs):
            return node
    return None


def _settled(standings: Standings) -> set[int]:
    best = standings.best
    return {record.node for record in standings.challenges if record.against == best and record.outcome != "open"}


def has_trailed(ours: dict[int, float], theirs: dict[int, float]) -> bool:
    """Repeats from a challenge against an earlier best say more than the screen does."""
    differences = [ours[draw] - theirs[draw] for draw in ours if draw != SCREEN and draw in theirs]
    return bool(differences) and mean(differences) <= 0
