"""Shares a run's experiments between the model and the tuner, by what has been paying. A pure function."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Side = Literal["llm", "tuner"]

WINDOW = 40
LEAST_SHARE = 0.2
"""So that a side which has stopped paying can show that it pays again."""

_RECENT = 10
_REJECTED_IN_A_ROW = 3
_DECAY = 0.95
_NAMES = {"llm": "model", "tuner": "tuner"}


@dataclass(frozen=True)
class Turn:
    side: Side
    gain: float | None
    """By how much it raised the best result so far, beyond the noise. None while it has no result."""
    seconds: float = 0.0
    was_rejected: bool = False


def whose_turn(turns: Sequence[Turn]) -> tuple[Side, str]:
    """From the latest turns, oldest first: the side that is furthest below its share, and the reason."""
    share, basis = _models_share(turns)
    recent = turns[-_RECENT + 1 :]
    side: Side = "llm" if sum(turn.side == "llm" for turn in recent) + 0.5 <= share * (len(recent) + 1) else "tuner"
    return side, f"the {_NAMES[side]}'s turn, with a share of {share if side == 'llm' else 1 - share:.0%} {basis}"


def _models_share(turns: Sequence[Turn]) -> tuple[float, str]:
    for side, share in (("llm", LEAST_SHARE), ("tuner", 1 - LEAST_SHARE)):
        rejected = [turn.was_rejected for turn in turns if turn.side == side and turn.gain is not None]
        if sum(rejected[-_REJECTED_IN_A_ROW:]) == _REJECTED_IN_A_ROW:
            return share, f"while the {_NAMES[side]}'s proposals are being rejected"
    gained, spent = dict.fromkeys(_NAMES, 0.0), dict.fromkeys(_NAMES, 0.0)
    for age, turn in enumerate(reversed(turns)):
        if turn.gain is not None:
            gained[turn.side] += turn.gain * _DECAY**age
            spent[turn.side] += turn.seconds * _DECAY**age
    if not (all(spent.values()) and any(gained.values())):
        return 0.5, "while neither has shown that it pays more"
    model, tuner = (gained[side] / spent[side] for side in ("llm", "tuner"))
    share = min(1 - LEAST_SHARE, max(LEAST_SHARE, model / (model + tuner)))
    totals = [sum(turn.gain or 0 for turn in turns if turn.side == side) for side in ("llm", "tuner")]
    return share, f"(of late the model has gained {totals[0]:.2g}, and the tuner {totals[1]:.2g})"
