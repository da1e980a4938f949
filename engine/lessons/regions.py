"""The ways to cut a knob's values in two."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from autosci.store.records import KnobValue
from autosci.store.records.lesson import Region, Side

_MOST_EDGES = 10


def is_ordered(values: Iterable[KnobValue]) -> bool:
    return not any(isinstance(value, bool | str) for value in values)


def regions_of(knob: str, values: Iterable[KnobValue], sparing: Sequence[KnobValue]) -> list[Region]:
    """Each holds some of these values, and none of `sparing`, which are among them."""
    distinct = list(dict.fromkeys(values))
    if not is_ordered(distinct):
        return [Region(knob=knob, side="is", value=value) for value in distinct if value not in sparing]
    numbers = sorted(value for value in distinct if not isinstance(value, str))
    spared = [index for index, number in enumerate(numbers) if number in sparing]
    outwards: dict[Side, list[float]] = {"over": numbers[spared[-1] :], "under": numbers[spared[0] :: -1]}
    return [
        Region(knob=knob, side=side, value=edge(*pair))
        for side, row in outwards.items()
        for pair in list(pairwise(row))[:: 1 + len(row) // _MOST_EDGES]
    ]


def edge(outside: float, inside: float) -> float:
    """The roundest number from a value outside a region up to, but not at, the nearest one inside."""
    low, high = sorted((outside, inside))
    middle = math.sqrt(low) * math.sqrt(high) if low > 0 else low / 2 + high / 2
    first = -math.floor(math.log10(max(abs(low), abs(high))))
    is_whole = isinstance(outside, int) and isinstance(inside, int)
    for decimals in range(first, 1 if is_whole else first + 12):
        if low <= (number := round(middle, decimals)) <= high and number != inside:
            return int(number) if is_whole else number + 0.0
    return outside
