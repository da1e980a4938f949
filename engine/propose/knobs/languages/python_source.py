"""A parsed Python file, and the literals in it."""

import ast
import re
from dataclasses import replace
from functools import partial

from autosci.engine.project.syntax import Offsets
from autosci.engine.propose.knobs.span import KeyPath, Span, is_knob_value, is_number, spell_number
from autosci.store.records import KnobValue


def last_name(node: ast.AST | None) -> str:
    """`Adam`, for `Adam` and for `torch.optim.Adam`. Unlike `syntax.last_name`, it takes no key for a name."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((argument.value for argument in call.keywords if argument.arg == name), None)


def literal_value(node: ast.AST | None) -> KnobValue | None:
    value: object = None
    match node:
        case ast.Constant():
            value = node.value
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, ast.Constant(number)) if is_number(number):
            value = -number if isinstance(sign, ast.USub) else number
        case ast.BinOp(ast.Constant(int(2)), ast.Pow(), ast.Constant(int(exponent))) if exponent < 64:
            value = 2**exponent
    return value if is_knob_value(value) else None


def literal_values(node: ast.AST | None) -> tuple[KnobValue, ...]:
    """The items of a list, tuple or set, if all of them are literals."""
    if not isinstance(node, ast.List | ast.Tuple | ast.Set):
        return ()
    values = [value for item in node.elts if (value := literal_value(item)) is not None]
    return tuple(values) if len(values) == len(node.elts) else ()


class Source:
    def __init__(self, text: str) -> None:
        self._text = text
        self._offsets = Offsets(text)

    def span(self, node: ast.expr, path: KeyPath, type_name: str = "") -> Span | None:
        """The literal that `node` is, or that it wraps. `type_name` is what the source converts it to."""
        if isinstance(node, ast.Call):
            return self._wrapped(node, path, type_name)
        if (value := literal_value(node)) is None:
            return None
        start, end = self._offsets.of(node)
        spell = partial(_spell, self._text[start:end])
        if type_name not in ("int", "float") or isinstance(value, bool):
            return Span(path, start, end, value, spell, typed=type_name in ("str", "bool"))
        if isinstance(value, str):
            spell = partial(_spell_in_quotes, self._text[start:end])
        try:
            number = float(value) if type_name == "float" else int(value)
        except ValueError:
            return None
        return Span(path, start, end, number, spell, typed=True) if is_knob_value(number) else None

    def annotated(self, node: ast.expr, path: KeyPath, annotation: ast.expr | None) -> Span | None:
        while isinstance(annotation, ast.Subscript) and last_name(annotation.value) in ("Final", "ClassVar"):
            annotation = annotation.slice
        span = self.span(node, path)
        if span is None:
            return None
        if isinstance(annotation, ast.Subscript) and last_name(annotation.value) == "Literal":
            return replace(span, choices=literal_values(annotation.slice))
        # An annotation converts nothing, so it counts only where the literal agrees with it.
        if last_name(annotation) == "float" and is_number(span.value):
            return replace(span, value=float(span.value), typed=True)
        return replace(span, typed=True) if last_name(annotation) == type(span.value).__name__ else span

    def _wrapped(self, call: ast.Call, path: KeyPath, type_name: str) -> Span | None:
        name = last_name(call.func)
        if name in ("int", "float") and len(call.args) == 1 and not call.keywords:
            return self.span(call.args[0], path, name)
        if name in ("field", "Field", "Option"):
            default = keyword(call, "default") or next(iter(call.args), None)
            return self.span(default, path, type_name) if default else None
        owner = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
        if (name == "getenv" or (owner, name) == ("environ", "get")) and len(call.args) == 2:
            span = self.span(call.args[1], path, type_name)
            return span and replace(span, aliases=(str(literal_value(call.args[0])),))
        return None


def _spell(like: str, value: KnobValue) -> str:
    if isinstance(value, str):
        plain = value.isprintable() and not set(value) & set("\\\"'")
        return f'"{value}"' if plain and not like.endswith("'") else repr(value)
    if isinstance(value, bool):
        return repr(value)
    if isinstance(value, int) and value > 0 and value.bit_count() == 1 and re.fullmatch(r"2 ?\*\* ?\d+", like):
        return like.rstrip("0123456789") + str(value.bit_length() - 1)
    return spell_number(value, like)


def _spell_in_quotes(like: str, value: KnobValue) -> str:
    return _spell(like, _spell(like.strip("\"'"), value))
