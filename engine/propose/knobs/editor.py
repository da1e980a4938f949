"""Reads and rewrites the knobs in one version of the project's files."""

from collections.abc import Mapping, Sequence

from autosci.engine.propose.knobs.constants import Constant, constants_in, matching
from autosci.engine.propose.knobs.span import is_number, rewrite
from autosci.store.records import Knob, KnobValue


class Editor:
    """A knob that these files no longer have is left out of `knobs` and `values`."""

    def __init__(self, knobs: Sequence[Knob], files: Mapping[str, str]) -> None:
        self._files = files
        constants = {file: constants_in(file, files.get(file, "")) for file in {knob.file for knob in knobs}}
        self._constants: dict[str, Constant] = {}
        self.knobs: list[Knob] = []
        self.values: dict[str, KnobValue] = {}
        for knob in knobs:
            found = matching(knob.name, constants[knob.file])
            if len(found) != 1:
                continue
            value = found[0].span.value
            if knob.choices is None and not is_number(value):
                continue
            is_real = is_number(value) and isinstance(knob.value, float)
            self._constants[knob.name] = found[0]
            self.knobs.append(knob)
            self.values[knob.name] = float(value) if is_real else value

    def changes(self, values: Mapping[str, KnobValue]) -> dict[str, str]:
        """The new text of each file in which one of the values differs."""
        changed = [(self._constants[name], value) for name, value in values.items() if value != self.values[name]]
        return {
            file: rewrite(self._files[file], [(c.span, value) for c, value in changed if c.file == file])
            for file in sorted({constant.file for constant, _ in changed})
        }
