"""Which node is worth repeats. A poor choice costs executions or a missed gain, and never a false win."""

from collections.abc import Sequence
from itertools import islice

from autosci.engine.stats.samples import deviation, mean, tolerance, varies
from autosci.engine.stats.standings import SCREEN, Rules, Standings, usable

SHORTLIST = 4
_FINALISTS = 2
_STANDS_OUT = 1.5  # deviations of the best


def top_screens(standings: Standings, count: int) -> list[tuple[int, float]]:
    """The leading nodes other than the best, each with its screen."""
    best = standings.best
    rivals = islice((node for node in standings.leaders() if node != best), count)
    return [(node, screen) for node in rivals if (screen := standings.scores(node).get(SCREEN)) is not None]


def next_challenger(standings: Standings, rules: Rules, shortlist: Sequence[tuple[int, float]]) -> int | None:
    """While the run goes on, a leader that stands out from the best's noise. At its end, the finalists as well."""
    theirs = usable(standings.scores(standings.best))
    if not theirs:
        return None
    values = theirs.values()
    usual, least = mean(values), rules.min_gain + tolerance(values)
    bar = usual + least + (_STANDS_OUT * deviation(values) if varies(values) else 0.0)
    # A seed can be unlucky for every node, and then only the screens compare.
    final_bar = min(usual, theirs.get(SCREEN, usual)) + least
    for place, (node, screen) in enumerate(shortlist):
        promising = screen > (final_bar if standings.closing and place < _FINALISTS else bar)
        if promising and not _has_lost(standings, node):
            return node
    return None


def _has_lost(standings: Standings, node: int) -> bool:
    best = standings.best
    for record in reversed(standings.challenges):
        if record.node == node and record.against == best and record.outcome != "open":
            return True
    # Repeats from a challenge against an earlier best say more than the screen does.
    ours, theirs = usable(standings.scores(node)), usable(standings.scores(best))
    differences = [ours[draw] - theirs[draw] for draw in ours if draw != SCREEN and draw in theirs]
    return bool(differences) and mean(differences) <= 0
