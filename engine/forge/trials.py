"""From the results of stored cases under both versions to a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from autosci.engine.forge import ranges
from autosci.engine.forge.cases import Case
from autosci.engine.forge.ranges import Tried
from autosci.engine.text import counted, one_line
from autosci.store.records import Spend, Trial
from autosci.store.records.analysis import Finding
from autosci.store.records.lesson import Region

REPLAY = "replay"
LEVEL = 0.05
TROUBLED_PAIRS = 6
"""Five that all go one way are the fewest that a sign test can tell from chance."""


@dataclass(frozen=True)
class Pair:
    """One case under both versions. A fault is None where the reply passed."""

    case: Case
    before: str | None
    after: str | None


def not_tried(why: str) -> Trial:
    return Trial(method=REPLAY, verdict="not_tried", summary=why)


def schedule(cases: Sequence[Case]) -> list[Case]:
    """Few cases are asked more than once. The stored reply never counts: it was picked for being bad."""
    troubled = [case for case in cases if case.signal]
    return [*(case for case in cases if not case.signal), *islice(cycle(troubled), TROUBLED_PAIRS)]


def sign_test(wins: int, losses: int) -> float:
    """The chance of so many wins or more, if the two versions were alike."""
    return sum(math.comb(wins + losses, k) for k in range(wins, wins + losses + 1)) / (1 << (wins + losses))


def of_replies(pairs: Sequence[Pair], requests: int, spend: Spend, notes: Sequence[str]) -> Trial:
    wins = sum(pair.before is not None and pair.after is None for pair in pairs)
    losses = sum(pair.before is None and pair.after is not None for pair in pairs)
    p = sign_test(max(wins, losses), min(wins, losses))
    verdict: Finding = "cannot_tell" if p > LEVEL else "better" if wins > losses else "worse"
    before, after = sum(pair.before is None for pair in pairs), sum(pair.after is None for pair in pairs)
    summary = (
        f"{after} of {len(pairs)} replies pass with the patch, and {before} without: it won {wins} and lost {losses} "
        f"(one-sided sign test, p = {p:.2g}). It took {counted(requests, 'request')} and {spend_in_words(spend)}."
    )
    details = [
        f"{pair.case.run.id} node {pair.case.node} ({pair.case.signal.kind if pair.case.signal else 'went well'}). "
        f"Without: {pair.before or 'passes'}. With: {pair.after or 'passes'}."
        for pair in pairs
    ]
    return Trial(method=REPLAY, verdict=verdict, summary=summary, details=[*details, *notes], cases=len(pairs))


def of_regions(tried: Sequence[Tried], regions: Sequence[Region], noun: str) -> Trial:
    """`noun` is what the bad proposals did, such as `failed`."""
    (avoided, size), bad = ranges.counts(tried, regions), sum(one.fate == "bad" for one in tried)
    if not regions or not tried:
        return not_tried("No stored proposal of the tuner bears on this change.")
    good = [one for one in tried if one.fate == "good" or one.is_best]
    lost = [one for one in good if one.is_in(regions)]
    # The regions were picked on these same proposals, and could have begun at any value that was tried.
    picks = max(1, math.comb(len({value for one in tried for value in one.knobs.items()}), len(regions)))
    p = min(1.0, picks * ranges.chance(tried, regions))
    best = [one for one in lost if one.is_best]
    is_worse = best or len(lost) > avoided
    verdict: Finding = "worse" if is_worse else "better" if p <= LEVEL and len(lost) < avoided / 4 else "cannot_tell"
    summary = (
        f"Of {counted(len(tried), 'stored proposal')}, it would have avoided {avoided} of the {bad} that {noun}, and "
        f"lost {len(lost)} of the {len(good)} that beat their parent (Fisher's exact test, p = {p:.2g} after allowing "
        "for the choice of range). It cost nothing."
    )
    details = [f"{region}: {'{} of {}'.format(*ranges.counts(tried, [region]))} {noun}." for region in regions]
    details += [f"It would have lost node {one.node}, the best of {one.run}." for one in best]
    details += [f"{size - avoided - len(lost)} more lie there, which ran and gained nothing."] * (
        size > avoided + len(lost)
    )
    details.append("The rule was drawn from these same proposals. A comparison tries it on new ones.")
    return Trial(method=REPLAY, verdict=verdict, summary=summary, details=[*map(one_line, details)], cases=len(tried))


def spend_in_words(spend: Spend) -> str:
    return counted(spend.tokens, "token") + (" at an unknown price" if spend.usd is None else f" (${spend.usd:.2f})")
