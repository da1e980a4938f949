"""The literals in Python calls: defaults of command-line options, and arguments with known names."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from autosci.engine.propose.knobs.languages.python_source import (
    Source,
    keyword,
    last_name,
    literal_value,
    literal_values,
)
from autosci.engine.propose.knobs.span import LONGEST_LIST, KeyPath, Span
from autosci.engine.propose.knobs.vocabulary import Role, recognise

_POSITIONAL = {
    **dict.fromkeys(("Dropout", "Dropout1d", "Dropout2d", "Dropout3d", "DropPath"), (0, "p")),
    **dict.fromkeys(("seed", "manual_seed", "set_seed", "seed_everything"), (0, "seed")),
    **dict.fromkeys(("default_rng", "RandomState", "Random", "PRNGKey"), (0, "seed")),
    "clip_grad_norm_": (1, "max_norm"),
}


def option_flags(call: ast.Call) -> tuple[str, ...]:
    """The flags of an argparse, optparse or click option, longest first; none for any other call."""
    if last_name(call.func) not in ("add_argument", "add_option", "option"):
        return ()
    flags = [flag for flag in map(literal_value, call.args) if isinstance(flag, str) and flag.startswith("-")]
    return tuple(sorted(flags, key=lambda flag: not flag.startswith("--")))


def option_attribute(call: ast.Call) -> str:
    return str(literal_value(keyword(call, "dest")) or option_flags(call)[0].lstrip("-").replace("-", "_"))


def option_defaults(call: ast.Call, source: Source) -> Iterator[Span]:
    default, flags = keyword(call, "default"), option_flags(call)
    if default is None:
        return
    type_name = last_name(keyword(call, "type"))
    for node, path in _items(default, (flags[0],)):
        if span := source.span(node, path, type_name):
            yield replace(
                span,
                # Without a type, click takes the default's, and argparse converts nothing.
                typed=span.typed or last_name(call.func) == "option",
                choices=literal_values(keyword(call, "choices")),
                aliases=(*span.aliases, *flags, option_attribute(call)),
                caveat="is a required option" if literal_value(keyword(call, "required")) else None,
            )


def known_arguments(
    call: ast.Call, scope: KeyPath, target: str, source: Source, surroundings: ast.AST
) -> Iterator[Span]:
    """The literal arguments whose names we know. `target` is what the call's result is assigned to."""
    context = (target, *map(last_name, call.args[:1]))
    for name, argument in _named_arguments(call):
        for node, path in _items(argument, (*scope, last_name(call.func), name)):
            span = source.span(node, path)
            if span is None or (role := recognise(span := replace(span, inline=True))) is Role.UNKNOWN:
                continue
            twin = _twin(call, span, surroundings) if role is Role.WIDTH else None
            caveat = f"may have to match the same number on line {twin}" if twin else None
            yield replace(span, context=context, caveat=caveat)


class Uses:
    """Where each variable is handed on, which can say more than its name does."""

    def __init__(self) -> None:
        self._passed_as: dict[str, list[KeyPath]] = defaultdict(list)
        self._flags: dict[str, list[str]] = defaultdict(list)

    def note(self, call: ast.Call) -> None:
        for name, argument in _named_arguments(call):
            if isinstance(argument, ast.Name):
                self._passed_as[argument.id].append((last_name(call.func), name))
                if name == "default":
                    self._flags[argument.id] += option_flags(call)

    def added_to(self, span: Span) -> Span:
        if span.inline or span.name not in self._passed_as:
            return span
        aliases = (*span.aliases, *self._flags[span.name])
        return replace(span, passed_as=tuple(self._passed_as[span.name]), aliases=aliases)


def _named_arguments(call: ast.Call) -> Iterator[tuple[str, ast.expr]]:
    position, name = _POSITIONAL.get(last_name(call.func), (len(call.args), ""))
    if position < len(call.args):
        yield name, call.args[position]
    yield from ((argument.arg, argument.value) for argument in call.keywords if argument.arg)


def _items(node: ast.expr, path: KeyPath) -> list[tuple[ast.expr, KeyPath]]:
    if isinstance(node, ast.Tuple | ast.List) and len(node.elts) <= LONGEST_LIST:
        return [(item, (*path, index)) for index, item in enumerate(node.elts)]
    return [(node, path)]


def _twin(call: ast.Call, span: Span, surroundings: ast.AST) -> int | None:
    """The line of a layer that repeats a size, as in `LSTM(hidden_size=64)` and `Linear(64, 10)`."""
    for other in ast.walk(surroundings):
        if isinstance(other, ast.Call) and other is not call and last_name(other.func)[:1].isupper():
            sizes = [*other.args, *(named.value for named in other.keywords if named.arg != "batch_size")]
            if span.value in map(literal_value, sizes):
                return other.lineno
    return None
