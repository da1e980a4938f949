"""Finds the pairs of a name and a value in one line.

Every repetition in these patterns is possessive or bounded, and a phrase is consumed whether or not a value
follows it, so the time is linear in the length of the line.
"""

import math
import re
from dataclasses import replace

from autosci.engine.execute.metrics import vocabulary
from autosci.engine.execute.metrics.names import RECORD_HEADING, Name, Namer, heading_in
from autosci.engine.execute.metrics.numerals import NON_FINITE, NUMBER, to_float

Reading = tuple[Name, float, str]
"""A name, its value, and how that was spelt."""

_ANY_WORD = r"[^\W\d]\w*+(?>(?:[-./@^]\w++|'s\b)*)"
WORD = rf"(?!{NON_FINITE}){_ANY_WORD}"
_PHRASE = rf"{_ANY_WORD}(?>(?:\ {WORD})*)"  # it may start like `NaN losses`, but in `loss nan` it ends early
_QUOTE = r"""\\?["'`]"""
_WRAPPER = r"(?:[A-Za-z][\w.]{0,24}+\(|<tf\.Tensor:[^>]{0,60}?numpy=)"  # tensor(, np.float64(
_PAIR = re.compile(
    rf"""
    (?=[^\W\d])(?<![\w/@])(?<![\w-]-)(?<!\w\.)(?P<phrase>{_PHRASE})
    (?:
        (?:
            (?>(?P<note>\ ?[(\[][^()\[\]:=]{{1,24}}+[)\]])?) (?>(?:{_QUOTE}|\*\*|\])?)
            \s*+(?P<sign>:=?+|=>?+|->|[：→≈]|\.{{3,}}+:?+|(?<=["']),|(?:,|-\ )(?=-?\d*+\.\d))\s*+
          | \s*+(?P<bar>[|│┃║])\s*+
          | \]?+\s++
        )
        (?:
            (?P<opens>\{{)
          | (?>{_WRAPPER}?) (?>(?P<list>\[{{1,3}}+\ *+)?) (?>(?:{_QUOTE}|\*\*)?)
            (?P<number>{NUMBER}) (?>(?:%?\ *+(?:-++>|→)\ *+(?P<newer>{NUMBER}))?)
            (?(list)\ *+\])
            (?(bar)(?=\ ?[%a-z]{{0,3}}\s*+[|│┃║]))
            (?!%\||[.:-]\d|\.[^\W\d]|[^\W\d]*+\d|_|(?:st|nd|rd|th)\b|\ \*\ )  # a bar, date, file, hash or sum
            (?P<total>\ ?/\ ?\d[\d,]*+(?:\ \(\ *+(?P<percent>\d++(?:\.\d++)?)\ ?%\))?)?
            (?:[^\W\d]\w*+(?:/\w++)?)?  # a unit
        )
    )?
    | (?P<brace>[{{}}])
    """,
    re.VERBOSE,
)
# The count in `loss after 200 steps: 0.4`, which would otherwise pass for the value.
_COUNT_IN_ASIDE = re.compile(
    r"( (?:at|after|on|for|in|of|over)(?>(?: [A-Za-z]++){0,5})) \d[\d,/]*+"
    r"(?=(?>(?: [a-z]++){0,3}) ?[:=] *+[-.\dni])"
)
_NEXT_WORD = re.compile(r" ([^\W\d][\w/]*+)")
_NEXT_PAIR = re.compile(rf"(?>(?: {WORD}){{1,4}})(?:\s*+[:=]|\s++{NUMBER})")
_PLAIN_NAME = re.compile(_PHRASE)
_STAND_IN = "autosci_target"
_DEEPEST_PATH = 6
_LONGEST_PHRASE = 200
_LONGEST_HEADING = 40
_CACHE_SIZE = 2048
_POSITIONS = vocabulary.COUNTERS | vocabulary.SPLITS | {"fold", "trial", "progress"}


class PairScanner:
    def __init__(self, target: str, namer: Namer) -> None:
        self._namer = namer
        self._names: dict[tuple[str, str | None, str, str], Name | None] = {}
        self._headings: dict[str, str] = {}
        # A target like `top 1 error` or `chrF++` is no phrase, so it is swapped for a word that is one.
        self._target = target
        self._odd_target = None
        self._stand_in_namer = Namer(_STAND_IN)
        if not _PLAIN_NAME.fullmatch(target):
            self._odd_target = re.compile(rf"(?<![\w/.-]){re.escape(target)}(?!\w)", re.IGNORECASE)

    def scan(self, line: str) -> list[Reading]:
        if self._odd_target:
            line = self._odd_target.sub(_STAND_IN, line)
        if _COUNT_IN_ASIDE.search(line):
            line = _COUNT_IN_ASIDE.sub(r"\1", line)
        readings: list[Reading] = []
        path: list[str] = []
        parents = heading = ""
        for match in _PAIR.finditer(line):
            phrase, note, sign, bar, opens, _, number, newer, total, percent, brace = match.groups()
            if not readings and phrase and phrase[0] in "bB" and _heads_a_record(match):
                heading = RECORD_HEADING
            if number is None:
                if opens or brace == "{":
                    path.append(phrase if sign and len(path) < _DEEPEST_PATH else "")
                elif brace:
                    del path[-1:]
                else:
                    if heading != RECORD_HEADING:
                        heading = self._heading(phrase) or heading
                    continue
                parents = "\n".join(filter(None, path[:_DEEPEST_PATH]))
                continue
            name = self._name(phrase, note, heading, parents)
            if name is None:
                continue
            if name.split:
                heading = name.split
            elif heading and any(name.key == earlier.key for earlier, *_ in readings[-8:]):
                name = self._name(phrase, note, "", parents) or name  # `val loss 0.9 loss 0.3`
            if total and not percent and (not sign or phrase.rpartition(" ")[2].lower() in _POSITIONS):
                continue
            spelt = percent or newer or number
            value = to_float(spelt)
            if sign or bar or "." in number or not _is_prose(phrase, value, line, match.end()):
                readings.append((name, value, spelt))
        return readings

    def _name(self, phrase: str, note: str | None, heading: str, parents: str) -> Name | None:
        spelling = (phrase, note, heading, parents)
        try:
            return self._names[spelling]
        except KeyError:
            pass
        phrase = phrase[-_LONGEST_PHRASE:].lstrip()
        namer = self._stand_in_namer if self._odd_target and _STAND_IN in phrase else self._namer
        if parents:
            name: Name | None = namer.nested([*parents.split("\n"), phrase])
        else:
            name = namer.phrase(phrase, (note or "").strip(), heading)
        if name and namer is not self._namer:
            name = replace(name, label=name.label.replace(_STAND_IN, self._target))
        if len(self._names) >= _CACHE_SIZE:
            self._names.clear()
        if len(spelling[0]) + len(parents) <= _LONGEST_PHRASE:
            self._names[spelling] = name
        return name

    def _heading(self, phrase: str) -> str:
        if len(phrase) > _LONGEST_HEADING:
            return ""
        if phrase not in self._headings:
            if len(self._headings) >= _CACHE_SIZE:
                self._headings.clear()
            self._headings[phrase] = heading_in(phrase)
        return self._headings[phrase]


def _heads_a_record(match: re.Match[str]) -> bool:
    """Whether the line recalls an earlier result, after `Best so far:` or `best epoch 7`."""
    words = match["phrase"].lower().split(" ")
    if words[0] != RECORD_HEADING:
        return False
    return words[-1] in vocabulary.COUNTERS or (not match["number"] and match.string.startswith(":", match.end()))


def _is_prose(phrase: str, value: float, line: str, end: int) -> bool:
    """Whether a whole number or NaN after a mere space is part of a sentence, as in `loss 3 times`."""
    if not math.isfinite(value) and phrase.rpartition(" ")[2].lower() in vocabulary.LINKS:
        return True  # `loss is nan, skipping the batch`: the script has dealt with it
    word = _NEXT_WORD.match(line, end)
    if word is None or word[1].lower() in vocabulary.UNITS:
        return False
    return _NEXT_PAIR.match(line, end) is None
