"""The knobs of code that a model has changed: the project's own, and the constants that the change brought in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from pydantic import ValidationError

from autosci.engine.errors import UsageError
from autosci.engine.propose.knobs.editor import Editor
from autosci.engine.propose.knobs.selection import MOST_KNOBS, find_knobs
from autosci.store.records import HydraApp, Knob, KnobRange

_BOUND = r"(-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)"
_OFFER = re.compile(rf"(?:#|//).*\btune: *{_BOUND} +to +{_BOUND}([ ,(]*log)?")
"""As in `MIXUP = 0.2  # tune: 0.05 to 1, log`."""
_NAME = re.compile(r"\W*(\w+)[^#:=]*[:=]")
_LONGEST_LINE = 500  # a line of data would take the patterns minutes, and they hold up every thread


def knobs_after(
    own: Sequence[Knob],
    baseline: Mapping[str, str],
    files: Mapping[str, str],
    command: str,
    app: HydraApp | None = None,
) -> list[Knob]:
    """A constant of the baseline that is no knob stays so, since the user may have left it out on purpose."""
    editor = Editor(own, files)
    knobs = {knob.name: knob.but(value=editor.values[knob.name]) for knob in editor.knobs}
    if any(knob.hydra and knob.hydra.is_group for knob in editor.knobs):
        # Those of another option are only inactive.
        knobs |= {knob.name: knob for knob in own if knob.hydra and knob.name not in knobs}
    changed = {path: text for path, text in files.items() if text != baseline.get(path)}
    found = [*_offered(files, changed, command, app), *find_knobs(files, {}, command, app)[0]] if changed else []
    old = {knob.name for knob in Editor(found, baseline).knobs}
    for knob in found:
        if knob.name not in old and knob.file in changed and len(knobs) < MOST_KNOBS + len(own):
            knobs.setdefault(knob.name, knob)
    return list(knobs.values())


def _offered(
    files: Mapping[str, str], changed: Mapping[str, str], command: str, app: HydraApp | None
) -> Iterator[Knob]:
    for path, text in changed.items():
        for name, low, high, log in islice(_offers(text), MOST_KNOBS):
            with suppress(UsageError, ValidationError, ValueError):  # it is then an ordinary constant
                space = KnobRange(file=path, min=low, max=high, log=log)
                yield from find_knobs(files, {name: space}, command, app)[0]


def _offers(text: str) -> Iterator[tuple[str, int | float, int | float, bool]]:
    for line in text.split("\n"):
        if len(line) <= _LONGEST_LINE and (offer := _OFFER.search(line)) and (named := _NAME.match(line)):
            yield named[1], _number(offer[1]), _number(offer[2]), bool(offer[3])


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else float(text)
