"""Reads and rewrites the knobs in one version of the project's files."""

from collections.abc import Mapping, Sequence

from autosci.engine.propose.knobs.constants import Constant, constants_in, matching
from autosci.engine.propose.knobs.hydra import Composed
from autosci.engine.propose.knobs.span import is_number, rewrite
from autosci.store.records import VALUES_FILE, Knob, KnobValue


class Editor:
    """A knob that these files no longer have, or that their Hydra config does not select, is left out."""

    def __init__(self, knobs: Sequence[Knob], files: Mapping[str, str]) -> None:
        self._all, self._files = knobs, files
        plain = {knob.file for knob in knobs if not knob.hydra}
        constants = {file: constants_in(file, files.get(file, "")) for file in plain}
        app = next((knob.hydra.app for knob in knobs if knob.hydra), None)
        composed = Composed(app, files).constants if app else []
        self._constants: dict[str, Constant] = {}
        self.knobs: list[Knob] = []
        self.values: dict[str, KnobValue] = {}
        for knob in knobs:
            found = _in_config(knob, composed) if knob.hydra else matching(knob.name, constants[knob.file])
            if len(found) != 1 or (knob.hydra and any(found[0] is taken for taken in self._constants.values())):
                continue
            value = found[0].span.value
            if knob.choices is None and not is_number(value):
                continue
            is_real = is_number(value) and isinstance(knob.value, float)
            self._constants[knob.name] = found[0]
            self.knobs.append(knob)
            self.values[knob.name] = float(value) if is_real else value

    def changes(self, values: Mapping[str, KnobValue]) -> dict[str, str]:
        """The new text of each file that changes. A value goes where it wins once the groups have been chosen."""
        editor, waiting = self, dict(values)
        while switch := next((knob.name for knob in editor._switches() if knob.name in waiting), None):
            if edited := editor._rewritten({switch: waiting.pop(switch)}):
                editor = Editor(self._all, {**editor._files, **edited})
        files = {**editor._files, **editor._rewritten(waiting)}
        return {file: files[file] for file in sorted(files) if files[file] != self._files[file]}

    def after(self, values: Mapping[str, KnobValue]) -> dict[str, KnobValue]:
        """What `changes` makes of them: another option of a group takes some knobs away, and brings others."""
        if all(values.get(knob.name, self.values[knob.name]) == self.values[knob.name] for knob in self._switches()):
            return dict(values)
        return Editor(self._all, {**self._files, **self.changes(values)}).values

    def _switches(self) -> list[Knob]:
        """Those that can change which configs are selected, outermost first."""
        if not any(knob.hydra for knob in self._all):
            return []
        groups = [knob for knob in self.knobs if knob.hydra and knob.hydra.is_group]
        in_command = [knob for knob in self.knobs if knob.file == VALUES_FILE and knob.choices]
        return [*in_command, *sorted(groups, key=lambda knob: self._constants[knob.name].depth)]

    def _rewritten(self, values: Mapping[str, KnobValue]) -> dict[str, str]:
        changed = [
            (self._constants[name], value) for name, value in values.items() if value != self.values.get(name, value)
        ]
        return {
            file: rewrite(self._files[file], [(c.span, value) for c, value in changed if c.file == file])
            for file in {constant.file for constant, _ in changed}
        }


def _in_config(knob: Knob, constants: Sequence[Constant]) -> list[Constant]:
    assert knob.hydra
    key, kind, only_in_file = knob.hydra.key, "group" if knob.hydra.is_group else "value", knob.hydra.only_in_file
    return [
        constant
        for constant in constants
        if constant.hydra == kind and key in constant.keys and (constant.file == knob.file or not only_in_file)
    ]
