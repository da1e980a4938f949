"""A model's answer, apart from its thinking."""

import re
from dataclasses import dataclass

_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)
_EDIT_MARKER = re.compile(r"^[ \t]*(?:(<{4,}) ?SEARCH|>{4,} ?REPLACE)", re.MULTILINE)


@dataclass(frozen=True)
class Reply:
    text: str
    """The content without think blocks; empty where there is none."""
    cut_off: bool
    """The model was stopped by a limit on its output."""
    model: str
    shortened: frozenset[str]
    """The titles of the prompt's sections that were cut or dropped."""


def without_thinking(content: str) -> str:
    """Removes think blocks: closed ones, one left open, and one that the chat template opened.

    Code that trains language models is full of these tags, so one in quotes, a fence or an edit stays.
    """
    answer, position, thinking, has_thought = "", 0, False, False
    for tag in _TAG.finditer(content):
        closes = bool(tag[1])
        before, after = content[position : tag.start()], content[tag.end() : tag.end() + 2]
        if _is_quoted(before, after):
            continue
        if thinking:
            if closes:
                position, thinking = tag.end(), False
        elif _is_in_code(answer + before):
            continue
        elif not closes and not before.rpartition("\n")[2].strip():
            answer, position, thinking, has_thought = answer + before, tag.end(), True, True
        elif closes and not has_thought and f"<{tag[0][2:]}" not in before:
            position, has_thought = tag.end(), True
    if not thinking:
        answer += content[position:]
    return answer.strip()


def _is_quoted(before: str, after: str) -> bool:
    line = before.rpartition("\n")[2]
    if not after or after[0] == "\n":
        return False
    quotes = line.count('"') - line.count('\\"')
    return bool(quotes % 2 or line.count("`") % 2 or (after[0] == "'" and "'" in line))


def _is_in_code(before: str) -> bool:
    markers = _EDIT_MARKER.findall(before)
    return bool((markers and markers[-1]) or len(_FENCE.findall(before)) % 2)
