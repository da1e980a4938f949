"""Every decision on what is a win, as pure functions of standings. docs/verification/statistics.md has the method."""

from collections.abc import Sequence
from itertools import islice

from autosci.engine.stats.evidence import FEWEST_PAIRS, MOST_PAIRS, decide, error_allowed, interval, ties_needed
from autosci.engine.stats.noise import noise_floor
from autosci.engine.stats.samples import smallest_step, tolerance, varies
from autosci.engine.stats.shortlist import LONGLIST, next_challenger, top_screens
from autosci.engine.stats.standings import (
    BASELINE,
    SCREEN,
    Challenge,
    Interval,
    Outcome,
    Repeat,
    Rules,
    Standings,
    usable,
)

_BASELINE_REPEATS = 2
_NARROW = 0.05
_FAILURES_FORGIVEN = 2
_LOSERS_REMEMBERED = 8
_DRAWS = range(1, MOST_PAIRS + 11)  # with some to spare, for seeds on which the best fails


def next_move(standings: Standings, rules: Rules) -> Challenge | list[Repeat]:
    """A record to append to the challenges, or else the repeats that are wanted now, at most one for each node."""
    best = standings.best
    if not standings.is_eligible(best):
        return []
    # A challenge that a veto has overtaken is left without a closing record, and its error stays spent.
    last = standings.challenges[-1] if standings.challenges else None
    if last and last.outcome == "open" and last.against == best and standings.is_eligible(last.node):
        return _continue(standings, rules, last.node)
    if rules.waits_for_screens and not standings.closing:
        return []
    challenger = next_challenger(standings, rules)
    repeats = _measure_baseline(standings, rules)
    if repeats and (challenger is not None or _wants_noise(standings, rules)):
        return repeats
    return [] if challenger is None else Challenge(challenger, best, "open")


def later_repeats(standings: Standings, count: int) -> list[Repeat]:
    """The next repeats that the open challenge will want if it goes on, so that they can run side by side.

    Pairs are still taken in order. Several at once skip some of the test's looks, which spends no more error.
    """
    last = standings.challenges[-1] if standings.challenges else None
    if not last or last.outcome != "open" or last.against != standings.best or not standings.is_eligible(last.node):
        return []
    if not varies(usable(standings.scores(last.against)).values()):
        return []  # a tie or two may settle it
    tried = {node: standings.scores(node) for node in (last.node, last.against)}
    paired = len(_shared_draws(standings, list(tried))[0])
    draws = _DRAWS[: FEWEST_PAIRS if paired < FEWEST_PAIRS else min(MOST_PAIRS, 2 * paired)]
    return [Repeat(node, draw) for draw in draws for node, scores in tried.items() if draw not in scores][:count]


def gain(standings: Standings, rules: Rules) -> Interval | None:
    """The best against the baseline, without the draw that got it selected. None until there is one to report."""
    if standings.best == BASELINE:
        return None
    ours, theirs = usable(standings.scores(standings.best)), usable(standings.scores(BASELINE))
    if _is_constant(ours) and _is_constant(theirs):
        value = ours[max(ours)] - theirs[max(theirs)]
        return Interval(value, value, value, exact=True)
    pairs = [(ours[draw], theirs[draw]) for draw in ours if draw != SCREEN and draw in theirs]
    return interval(pairs, rules.confidence) if len(pairs) > 1 else None


def _wants_noise(standings: Standings, rules: Rules) -> bool:
    """Without a challenger. The baseline's one draw may have been lucky, if many trail it or one does narrowly."""
    screens, own = [screen for _, screen in top_screens(standings)], standings.scores(BASELINE).get(SCREEN)
    if len(screens) >= LONGLIST - 1:
        return True
    is_narrow = own is not None and any(abs(own - screen) < _NARROW * abs(own) for screen in screens)
    return (rules.measures_noise or (standings.closing and is_narrow)) and len(rules.earlier) < _BASELINE_REPEATS


def _measure_baseline(standings: Standings, rules: Rules) -> list[Repeat]:
    scores = standings.scores(BASELINE)
    if len(scores) > _BASELINE_REPEATS + _FAILURES_FORGIVEN:
        return []
    values = usable(scores).values()
    wanted = 1 if rules.deterministic and not varies(values) else _BASELINE_REPEATS
    if not values or len(values) > wanted:
        return []
    return [Repeat(BASELINE, draw) for draw in _DRAWS[: wanted + _FAILURES_FORGIVEN] if draw not in scores][:1]


def _continue(standings: Standings, rules: Rules, node: int) -> Challenge | list[Repeat]:
    best, error = standings.best, error_allowed(standings.challenges, rules.confidence)
    ours, theirs = usable(standings.scores(node)), usable(standings.scores(best))
    # A best that has never varied is not repeated until the challenger does vary.
    exact = _is_constant(theirs) and bool(ours) and not varies(ours.values())
    draws, wanted = _shared_draws(standings, [node] if exact else [node, best])
    if exact:
        outcome = _decide_by_ties(standings, rules, (ours[max(ours)], theirs[max(theirs)]), len(draws), error)
    else:
        pairs = [(ours[draw], theirs[draw]) for draw in draws]
        outcome = decide(pairs, rules.min_gain, error, lambda: _spread_of_losers(standings))
    best_never_repeats = len(theirs) < 2 and len(standings.scores(best)) > 2 * _FAILURES_FORGIVEN + 1
    if best_never_repeats or len(standings.scores(node)) - len(ours) > _FAILURES_FORGIVEN:
        outcome = "not_distinguished"
    if outcome == "open":
        return wanted or Challenge(node, best, "not_distinguished", len(draws))
    if outcome == "won" and not (exact and _is_constant(usable(standings.scores(BASELINE)))):
        # The gain is reported against the baseline, so that needs the same draws.
        missing = [Repeat(BASELINE, draw) for draw in draws if draw not in standings.scores(BASELINE)]
        if missing:
            return missing[:1]
    return Challenge(node, best, outcome, len(draws))


def _shared_draws(standings: Standings, nodes: Sequence[int]) -> tuple[list[int], list[Repeat]]:
    """The draws on which all of them succeeded, up to the first that is unfinished, and what that one lacks."""
    tried = [standings.scores(node) for node in nodes]
    succeeded = set.intersection(*[set(usable(scores)) for scores in tried])
    failed = {draw for scores in tried for draw in scores.keys() - usable(scores).keys()}
    draws = list[int]()
    for draw in _DRAWS:
        if len(draws) == MOST_PAIRS:
            break
        if draw in succeeded:
            draws.append(draw)
        elif draw not in failed:
            return draws, [Repeat(node, draw) for node, scores in zip(nodes, tried, strict=True) if draw not in scores]
    return draws, []


def _spread_of_losers(standings: Standings) -> float:
    """How much the latest challengers that lost varied against their rivals."""
    lost = (record for record in reversed(standings.challenges) if record.outcome == "not_distinguished")
    samples = []
    for record in islice(lost, _LOSERS_REMEMBERED):
        ours, theirs = usable(standings.scores(record.node)), usable(standings.scores(record.against))
        samples.append([ours[draw] - theirs[draw] for draw in ours if draw in theirs])
    pooled = noise_floor(samples)
    return pooled[0] if pooled else 0.0


def _decide_by_ties(standings: Standings, rules: Rules, pair: tuple[float, float], ties: int, error: float) -> Outcome:
    excess = pair[0] - pair[1] - rules.min_gain
    if not excess > tolerance(pair):
        return "not_distinguished"
    step = smallest_step([*pair, *(screen for _, screen in top_screens(standings))])
    # The ties of earlier winners count too, so that a project without noise pays for the proof only once.
    shown = sum(record.pairs for record in standings.challenges if record.outcome == "won")
    needed = 1 if rules.deterministic else max(1, ties_needed(excess, step, error) - shown)
    if varies(usable(standings.scores(BASELINE)).values()):
        needed = max(needed, FEWEST_PAIRS)
    return "won" if ties >= needed else "open"


def _is_constant(scores: dict[int, float]) -> bool:
    return len(scores) > 1 and not varies(scores.values())
