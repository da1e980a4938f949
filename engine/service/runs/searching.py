"""The command that searches all runs for words."""

import re

from autosci.engine.api import commands
from autosci.engine.api.replies import Hits
from autosci.engine.errors import UsageError
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.text import one_line, printable
from autosci.store.records import Hit

_MOST_HITS, _MOST_WORDS = 200, 12
_FILLER = frozenset(re.findall(r"\w+", "a an any the did do have has we i ever try tried use used of to with"))
"""So that a search can be a question."""


async def search(engine: Engine, command: commands.Search) -> Hits:
    typed = [word for word in (_plain(word).strip("?!,.\"'") for word in printable(command.text).split()) if word]
    words = ([word for word in typed if word not in _FILLER] or typed)[:_MOST_WORDS]
    if not words:
        raise UsageError("Give one or more words to search for.")
    found = await read_aside(engine, lambda store, _: store.search(words, _MOST_HITS))
    return Hits(hits=[Hit(run=run, node=node, line=_best_line(lines, words)) for run, node, lines in found])


def _plain(text: str) -> str:
    """warm-up, warm_up and WARMUP are one word."""
    return text.lower().replace("-", "").replace("_", "")


def _best_line(lines: str, words: list[str]) -> str:
    scored = [(sum(word in _plain(line) for word in words), line[:1] == "+", line) for line in lines.split("\n")]
    matches, _, line = max(scored)
    return one_line(line, 160) if matches else ""
