"""The form that starts a comparison."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from autosci.engine.api import Client, UsageError
from autosci.engine.api.wording.comparisons import cost_in_words, plan_in_words
from autosci.store.records import ComparisonReport, Run
from autosci.tui.screens.dialogs import Field
from autosci.tui.screens.fields import number_in

HINT = "An arm is settings like policy=greedy,workers=2, or skills=DIR for other prompts. The cost is shown next."


class Quoted(NamedTuple):
    cost: str
    start: Callable[[], ComparisonReport]


def fields(runs: Sequence[Run]) -> list[Field]:
    project = next((run.project for run in reversed(runs) if not run.imported), ".")
    return [
        Field("project", project),
        Field("control", placeholder="default: the project as it is"),
        Field("other arm", placeholder="policy=greedy"),
        Field("runs", placeholder="of each arm; default 10"),
        Field("experiments", placeholder="of each run; default: the project's budget"),
        Field("min effect", placeholder="optional: the smallest difference that matters"),
    ]


def quote(client: Client, values: list[str]) -> Quoted:
    project, control, other, *figures = values
    if not control and not other:
        raise UsageError("Say how the other arm differs, like policy=greedy.")
    kinds = {"runs": int, "experiments": int, "min_effect": float}
    options: dict[str, Any] = {
        key: number_in(key, text, kind) for (key, kind), text in zip(kinds.items(), figures, strict=True) if text
    }
    given = (project or ".", [control, other])
    quoted = client.comparisons.quote(*given, **options)
    recognised = [f"{line.removesuffix(':')}." for line in quoted.recognised[:1]]
    cost = " ".join([*recognised, plan_in_words(quoted.plan), cost_in_words(quoted), *quoted.cautions])
    return Quoted(cost, partial(client.comparisons.start, *given, **options))
