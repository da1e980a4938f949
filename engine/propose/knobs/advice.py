"""What the user is told about constants that are not tuned."""

import json
from collections.abc import Sequence

from autosci.engine.project.toml_text import toml_key
from autosci.engine.propose.knobs.vocabulary import Role
from autosci.engine.text import one_line
from autosci.store.records import Suggestion

UNRECOGNISED = "is not a known setting of the optimiser, the regularisation or the model"
UNUSUAL_VALUE = "has a value that suggests no range"
NO_CHOICES = "does not state its choices"
NOT_DECLARED = "is not in [knobs]"
IS_A_GROUP = "chooses among Hydra's configs"
TOO_MANY = "is one too many to search at once"
REASONS = {
    Role.UNKNOWN: UNRECOGNISED,
    Role.HEADS: "must divide the model's width",
    Role.EVALUATION: "sets the evaluation, so a change could make the exam easier",
    Role.DATA: "sets the data or its split, so a change could make the exam easier",
    Role.DURATION: "sets the steps or the time, so a change could make the exam easier",
}

_MOST_EXAMPLES = 5


def nothing_to_tune(suggestions: Sequence[Suggestion]) -> str:
    """The message for a project without a knob, with a `[knobs]` table that can be pasted."""
    usable = [suggestion for suggestion in suggestions if not isinstance(suggestion.value, str)]
    harmless = [suggestion for suggestion in usable if suggestion.reason in (UNRECOGNISED, UNUSUAL_VALUE)]
    examples = [_example(suggestion) for suggestion in (harmless or usable)[:_MOST_EXAMPLES]]
    if examples:
        first_step = "Name the constants to search in autosci.toml, with ranges that suit them:"
    else:
        first_step = "Give a setting a name in an editable file (LR = 0.01), or list it in autosci.toml:"
        examples = ["LR = { min = 1e-4, max = 1.0, log = true }"]
    return "\n".join(
        [
            "The tuner has nothing to tune: it found no setting of the optimiser, the regularisation "
            "or the model that it can change.",
            first_step,
            "",
            "[knobs]",
            *examples,
            "",
            "Or configure a model (--model NAME) or a coding agent (--agent-command CMD) to change the code.",
        ]
    )


def _example(suggestion: Suggestion) -> str:
    value = suggestion.value
    if isinstance(value, bool | str):
        space = "choices = [true, false]"
    elif isinstance(value, int):
        low, high = sorted((value // 2, value * 2)) if value else (0, 4)
        space = f"min = {max(low, 1) if value > 0 else low}, max = {high}"
    else:
        # A value below 1 is often a share, which must stay one.
        largest = min(value * 2, 1.0) if 0 < value < 1 else value * 2
        least, most = sorted((value / 2, largest)) if value else (0.0, 1.0)
        space = f"min = {float(f'{least:.3g}')}, max = {float(f'{most:.3g}')}"
    note = f"{suggestion.file}:{suggestion.line}, now {json.dumps(value)}"
    if suggestion.reason != UNRECOGNISED:
        note += f"; it {suggestion.reason}"
    return f"{toml_key(suggestion.name)} = {{ {space} }}  # {one_line(note)}"
