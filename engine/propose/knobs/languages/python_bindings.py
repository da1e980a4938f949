"""Decides which of a Python file's assignments still hold when the script uses them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from autosci.engine.propose.knobs.span import KeyPath, Span

RETURNED = "return"
"""The last name in the scope of what a function returns, which keeps it apart from the variables."""


class Place(NamedTuple):
    """A variable, or a part of one such as `config["lr"]`."""

    scope: tuple[str, ...]
    path: KeyPath

    def part(self, key: str | int) -> "Place":
        return Place(self.scope, (*self.path, key))

    @property
    def key_path(self) -> KeyPath:
        return (*(name for name in self.scope if name not in ("__init__", RETURNED)), *self.path)


Effect = Literal["sets", "scales", "changes"]
"""After `scales` the first value still matters, as a decayed rate's does; `changes` suggests a counter."""


@dataclass(frozen=True)
class Binding:
    place: Place
    line: int
    certain: bool
    """It is in no branch or loop."""
    effect: Effect = "sets"
    span: Span | None = None


def surviving_spans(bindings: Sequence[Binding]) -> Iterator[Span]:
    """The literals among the bindings, which are in source order, each with its caveat if it has one."""
    at_place: dict[Place, list[int]] = defaultdict(list)
    for index, binding in enumerate(bindings):
        at_place[binding.place].append(index)
    last_literal = {
        binding.place: index
        for index, binding in enumerate(bindings)
        if binding.certain and binding.span and binding.effect != "scales"
    }

    for index, binding in enumerate(bindings):
        if binding.span is None:
            continue
        scope, path = binding.place
        if last_literal.get(binding.place, index) > index:
            continue  # the later literal is the constant
        later = [bindings[i] for i in at_place[binding.place] if i > index and bindings[i].effect != "scales"]
        for length in range(1, len(path)):
            wholes = (bindings[i] for i in at_place[Place(scope, path[:length])] if i > index)
            later += [whole for whole in wholes if whole.effect == "sets"]
        first = at_place[binding.place][0]
        if later:
            yield replace(binding.span, caveat=f"is assigned again on line {later[0].line}")
        elif first < index and not binding.certain:
            yield replace(binding.span, caveat=f"is also assigned on line {bindings[first].line}")
        else:
            yield binding.span
