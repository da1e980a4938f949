"""The state of the tuner's search in a few lines, for a model that shares the work."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from autosci.engine.propose.knobs.editor import Editor
from autosci.engine.propose.knobs.tuning.search import Search
from autosci.engine.propose.knobs.tuning.space import Values
from autosci.engine.propose.seam import Brief
from autosci.engine.text import counted, one_line
from autosci.store.records import Knob

_FEWEST_RESULTS = 6
_MOST_NAMED = 8
_SLIGHT = 0.1
"""Of the effect of the knob that matters most."""
_POSITIONS = 9


def describe_search(knobs: Sequence[Knob], brief: Brief) -> str:
    """Which knobs matter, where the tuner is looking, and what crashes. Blocks for as long as a proposal does."""
    editor = Editor(knobs, brief.files)
    if not editor.knobs:
        return "The tuner has no knobs in these files."
    search = Search(editor.knobs, editor.values, replace(brief, operation="improve", focus=""))
    return "\n".join(one_line(line, 600) for line in _lines(editor.knobs, editor.values, search, brief))


def _lines(knobs: Sequence[Knob], parent: Values, search: Search, brief: Brief) -> Iterator[str]:
    yield "It tunes " + "; ".join(f"{knob.name} ({knob.space})" for knob in knobs) + "."
    scored = [seen for seen in search.observations if seen.fate == "scored"]
    if len(scored) < _FEWEST_RESULTS:
        yield f"With {counted(len(scored), 'result')} for this code, it cannot yet tell which of them matter."
    else:
        best = max(scored, key=lambda seen: seen.score)
        yield f"Best of {len(scored)} results: {brief.metric.score(best.score):.5g}, at {_listed(best.values)}."
        yield from _effects(knobs, parent, search)
        if following := next(search.candidates(), None):
            moved = {name: value for name, value in following.items() if value != parent[name]}
            yield f"It is looking within {search.radius:.0%} of each range, and would next try {_listed(moved)}."
    yield from _crashes(knobs, search)


def _effects(knobs: Sequence[Knob], parent: Values, search: Search) -> Iterator[str]:
    """By how far the predicted score moves along each knob, with the others as in the parent."""
    centre, swings = np.array(search.space.row(parent)), {}
    for index, knob in enumerate(knobs):
        rows = np.tile(centre, (_POSITIONS, 1))
        rows[:, index] = search.space.snapped(np.linspace(np.zeros(len(knobs)), 1, _POSITIONS))[:, index]
        swings[knob.name] = float(np.ptp(search.landscape.expected(rows)))
    if (largest := max(swings.values())) <= search.landscape.noise:
        yield "No knob has shown an effect beyond the noise."
        return
    ranked = sorted(swings, key=lambda name: -swings[name])
    strong = [name for name in ranked if swings[name] > _SLIGHT * largest]
    shares = (f"{name} ({swings[name] / sum(swings.values()):.0%})" for name in strong[:_MOST_NAMED])
    yield f"What moves the metric, by its estimate: {', '.join(shares)}."
    if slight := ranked[len(strong) :]:
        yield f"Little or no effect so far: {', '.join(slight)}."


def _crashes(knobs: Sequence[Knob], search: Search) -> Iterator[str]:
    crashed = [seen.values for seen in search.observations if seen.fate == "crashed"]
    ran = [seen.values for seen in search.observations if seen.fate in ("scored", "poor")]
    if not crashed:
        return
    regions = [(0, "")]
    for knob, axis in zip(knobs, search.space.axes, strict=True):
        failed, worked = ([values[knob.name] for values in some] for some in (crashed, ran))
        if not axis.is_ordered:
            regions += [(failed.count(one), f"{knob.name} = {one}") for one in axis.values if one not in worked]
        elif worked and not any(isinstance(value, str) for value in (*failed, *worked)):
            low, high = min(map(float, worked)), max(map(float, worked))
            regions.append((sum(float(value) > high for value in failed), f"{knob.name} over {high:g}"))
            regions.append((sum(float(value) < low for value in failed), f"{knob.name} under {low:g}"))
    count, region = max(regions)
    where = f", {count} of them with {region}, where none has worked" if count else ", in no one region"
    yield f"{len(crashed)} of {counted(len(crashed) + len(ran), 'setting')} crashed{where}."


def _listed(values: Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
