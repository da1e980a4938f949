"""The `#define`, `const` and `constexpr` constants of a C, C++ or CUDA file."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from autosci.engine.propose.knobs.span import Span, is_knob_value, is_number, spell_number
from autosci.store.records import KnobValue

_LEXEME = re.compile(
    r"""(?P<comment> //(?>(?:\\\n|[^\n])*) | /\*.*?(?:\*/|\Z) )
      | R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
      | (?P<string> "(?>(?:[^"\\\n]|\\.)*)" )
      | (?P<number> \b\d[\w.']*+ )  # so that a digit separator opens no character literal
      | '(?>(?:[^'\\\n]|\\.)+)'""",
    re.VERBOSE | re.DOTALL,
)
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(if|ifdef|ifndef|elif|else|endif)\b(.*)", re.MULTILINE)
_LITERAL = r"""(?P<literal> "[ ]*" | true | false | [-+]?0[xX][\da-fA-F']++
                          | [-+]?(?:\d[\d']*+\.?[\d']*+|\.\d[\d']*+)(?:[eE][-+]?\d+)? )
               (?P<suffix> [fFuUlL]{0,3} )"""
_DEFINE = re.compile(
    rf"^[ \t]*\#[ \t]*define[ \t]+(?P<name>\w+)[ \t]+(?:\([ \t]*)?{_LITERAL}[ \t]*+\)?[ \t]*+$",
    re.VERBOSE | re.MULTILINE,
)
_DECLARATION = re.compile(
    r"(?:\b(?P<before>float|double|int|long|short|unsigned|bool|\w+_t)\s+)?"
    r"\b(?:const|constexpr)\b(?P<type>[\w\s:*&]{1,120}?)\b(?=\w+\s*[={])"
)
_DECLARATOR = re.compile(rf"\s*(?P<name>\w+)\s*(?:=\s*[({{]?|\{{)\s*{_LITERAL}\s*[)}}]?\s*(?P<end>[,;])", re.VERBOSE)
_REAL_TYPE = re.compile(r"float|double|half|real|scalar|\bfp?(?:16|32|64)\b", re.IGNORECASE)


def find(text: str) -> list[Span]:
    code = _without_dead_blocks(_LEXEME.sub(_blank, text))
    macros = [span for found in _DEFINE.finditer(code) if (span := _span(found, text, None))]
    definitions = Counter(re.findall(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", code, re.MULTILINE))
    macros = [
        replace(span, caveat="is defined more than once") if definitions[span.name] > 1 else span for span in macros
    ]
    return sorted([*macros, *_declared(code, text)], key=lambda span: span.start)


def _blank(lexeme: re.Match[str]) -> str:
    """Spaces in place of what is not code, so that offsets stay as they are."""
    if lexeme["number"]:
        return lexeme[0]
    if lexeme["string"]:
        return '"' + " " * (len(lexeme[0]) - 2) + '"'
    return (" " if lexeme["comment"] else "@") * len(lexeme[0])


def _without_dead_blocks(code: str) -> str:
    depth = start = 0  # depth counts conditions from the `#if 0` inwards
    for condition in _CONDITION.finditer(code):
        if not depth:
            if condition[1] == "if" and condition[2].strip() == "0":
                depth, start = 1, condition.start()
        elif condition[1].startswith("if"):
            depth += 1
        elif condition[1] == "endif" or depth == 1:
            depth -= 1
            if not depth:
                code = code[:start] + " " * (condition.start() - start) + code[condition.start() :]
    return code


def _declared(code: str, text: str) -> Iterator[Span]:
    for declaration in _DECLARATION.finditer(code):
        if code[max(0, declaration.start() - 200) : declaration.start()].rstrip().endswith(("(", ",", "<")):
            continue  # a parameter, whose default a caller can replace
        type_name = f"{declaration['before'] or ''} {declaration['type']}"
        at = declaration.end()
        while declarator := _DECLARATOR.match(code, at):
            if span := _span(declarator, text, type_name):
                yield span
            if declarator["end"] == ";":
                break
            at = declarator.end()


def _span(found: re.Match[str], text: str, type_name: str | None) -> Span | None:
    start, end = found.span("literal")
    literal = text[start:end]
    try:
        value = _value(literal)
    except ValueError:
        return None
    if not is_knob_value(value):
        return None
    if type_name and isinstance(value, int) and _REAL_TYPE.search(type_name) and not found["suffix"]:
        value = float(value)
    elif type_name and isinstance(value, float) and re.search(r"\b(?:u?int|size_t|long(?! double))", type_name):
        value = int(value)
    typed = bool(type_name or found["suffix"])
    spell = partial(_spell, literal, "f" in found["suffix"].lower())
    return Span((found["name"],), start, end, value, spell, typed=typed)


def _value(literal: str) -> object:
    if literal[0] in '"tf':
        return json.loads(literal)
    digits = literal.replace("'", "")
    if re.fullmatch(r"[-+]?0\d+", digits):
        return int(digits, 8)
    return int(digits, 0) if re.fullmatch(r"[-+]?(?:\d+|0[xX]\w+)", digits) else float(digits)


def _spell(like: str, needs_point: bool, value: KnobValue) -> str:
    if not is_number(value):
        return json.dumps(value, ensure_ascii=False)
    return spell_number(float(value) if needs_point else value, like, separator="'")
