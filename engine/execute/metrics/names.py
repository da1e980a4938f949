"""Decides what a phrase in a log names, and how well that fits the metric that was asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from autosci.engine.execute.metrics import vocabulary

MOST_NAMES = 50
LONGEST_NAME = 80
RECORD_HEADING = "best"
_MOST_WORDS = 4
_PART = re.compile(r"[^\W_]++\+*+")
_FILE_NAME = re.compile(r".\.(?:py|pyx|c|cc|cpp|cu|h|hpp|rs|go|sh|log|txt|pt|pth|ckpt|json|ya?ml)$")
_DIGIT_GAP = re.compile(r"(?<=\d) (?=\d)")
_ASIDE_FILLERS = vocabulary.COUNTERS | vocabulary.PREPOSITIONS | vocabulary.UNITS
_HARMLESS = vocabulary.SPLITS | vocabulary.AVERAGES | vocabulary.COUNTERS | vocabulary.CONTAINERS
_OF_TRAINING = (_HARMLESS - vocabulary.VALIDATION - vocabulary.TEST) | {"lm", "losses"}


class Fit(IntEnum):
    """How well a name fits the target. The best fit in a log is the one that is read."""

    NONE = 0
    RECORD = 1  # `best loss`
    TRAINING = 2  # `train loss`
    QUALIFIED = 3  # `policy loss`
    AVERAGE = 4  # `mean loss`, or `metrics.loss`
    TEST = 5
    VALIDATION = 6
    EXACT = 7


@dataclass(frozen=True, slots=True)
class Name:
    label: str
    key: str
    """Equal for two spellings of one name, if they fit the target equally well."""
    fit: Fit
    is_training_loss: bool
    split: str
    """The word with which this name heads the rest of its line, as `val` in `val loss 0.4 acc 0.9`."""


def parts_of(text: str) -> list[str]:
    return _PART.findall(text.lower())


def key_of(text: str) -> str:
    """The name without its case and separators. `layer_1_0` stays apart from `layer_10`."""
    return _DIGIT_GAP.sub("_", " ".join(parts_of(text))).replace(" ", "") or text


class Namer:
    def __init__(self, target: str) -> None:
        self.target_key = key_of(target)
        self._target_parts = frozenset(parts_of(target))
        self._prose = vocabulary.PROSE - self._target_parts
        self._qualifiers = vocabulary.QUALIFIERS | self._target_parts

    def could_end_target(self, text: str) -> bool:
        """A quick test that spares most names the full one."""
        return self.target_key.endswith(key_of(text))

    def nested(self, path: Sequence[str]) -> Name:
        """The name of a value in nested objects, from the keys that lead to it."""
        label = ".".join(path)
        return self._name(label, self._fit(path))

    def phrase(self, phrase: str, note: str, heading: str) -> Name | None:
        """The name in the words before a value, given a note in brackets and the line's heading."""
        words, aside = self._without_aside(phrase.split(" "))
        words = self._name_words(words)
        if not words or len(words[-1]) > LONGEST_NAME or _FILE_NAME.search(words[-1]):
            return None
        if words[-1].lower() in vocabulary.NUMBERED and key_of(words[-1]) != self.target_key:
            return None
        if not _says_something(note) and key_of(phrase + note) != self.target_key:
            note = ""
        label = " ".join(filter(None, [*words, aside, note]))
        fit = self._fit(words, f"{aside} {note}")
        if heading != RECORD_HEADING and vocabulary.SPLITS.intersection(parts_of(label)):
            split = words[0] if len(words) > 1 and words[0].lower() in vocabulary.SPLITS else ""
            return self._name(label, fit, split)
        if not heading or not self._is_measure(words[-1]):
            return self._name(label, fit)
        return self._name(f"{heading} {label}", self._fit([heading, *words], f"{aside} {note}"))

    def _name(self, label: str, fit: Fit, split: str = "") -> Name:
        others = set(parts_of(label)) - _OF_TRAINING
        key = self.target_key if fit == Fit.EXACT else f"{key_of(label)} {fit:d}"
        return Name(label[-LONGEST_NAME:], key, fit, others == {"loss"}, split)

    def _is_measure(self, word: str) -> bool:
        """Whether the word is something that differs between splits, unlike `lr`."""
        parts = parts_of(word)
        return bool(parts) and (parts[-1] in vocabulary.QUALITIES or parts[-1] in self._target_parts)

    def _without_aside(self, words: list[str]) -> tuple[list[str], str]:
        """Splits `accuracy on the test set` after `accuracy`, and drops an aside like `at step`."""
        last = words[-1].lower()
        if len(words) > 1 and last in vocabulary.LINKS | vocabulary.FILLERS and last not in self._target_parts:
            words = words[:-1]
        if not self._is_measure(words[-1]) or words[-1].lower() in vocabulary.SPLITS:
            for index, word in enumerate(words[1:-1], start=1):
                if word.lower() in vocabulary.PREPOSITIONS and self._is_measure(words[index - 1]):
                    aside = " ".join(words[index:])
                    return words[:index], aside if _says_something(aside) else ""
        return words, ""

    def _name_words(self, words: list[str]) -> list[str]:
        """The last few words, back to where prose, a unit or a logger's prefix ends."""
        if words[-1].lower() in self._prose:
            return [] if len(words) > 1 or words[-1].lower() not in ("result", "results") else words
        is_identifier = "_" in words[-1] or "/" in words[-1]
        kept = [words[-1]]
        for word in reversed(words[-max(_MOST_WORDS, len(self._target_parts) + 1) : -1]):
            lowered = word.lower()
            qualifies = lowered in self._qualifiers or word.endswith("'s") or "-" in word
            if lowered in ("final", "current") and lowered in self._prose:
                continue  # `best final loss` is still a record
            if not qualifies and (
                is_identifier or lowered in self._prose or lowered in vocabulary.UNITS or "." in word
            ):
                break
            kept.insert(0, word)
        return kept

    def _fit(self, words: Sequence[str], trailing: str = "") -> Fit:
        """An identifier is never taken apart: `val_loss` is no kind of `loss`, but `val loss` is."""
        if key_of(" ".join([*words, trailing])) == self.target_key:
            return Fit.EXACT
        for start in range(len(words)):
            if key_of(" ".join(words[start:])) == self.target_key:
                return _qualified_fit(parts_of(" ".join([*words[:start], trailing])))
        # `loss (val)` and `loss on the val set` are both `val loss`.
        splits = [part for part in parts_of(trailing) if part in vocabulary.SPLITS]
        return Fit.EXACT if splits and key_of(" ".join([*splits, *words])) == self.target_key else Fit.NONE


def heading_in(phrase: str) -> str:
    """The split that a phrase without a value announces, as `Test` in `Test set:`."""
    words = [word for word in phrase.split(" ") if word.lower() not in vocabulary.PREPOSITIONS]
    splits = [word for word in words if word.lower() in vocabulary.SPLITS]
    return splits[0] if len(splits) == 1 and all(word.lower() in _HARMLESS for word in words) else ""


def _says_something(aside: str) -> bool:
    """False for a unit or a position in the run, such as `(ms)` or `after epoch`."""
    return any(not part.isdigit() and part not in _ASIDE_FILLERS for part in parts_of(aside))


def _qualified_fit(qualifiers: list[str]) -> Fit:
    for words, fit in (
        (vocabulary.REFERENCES, Fit.NONE),
        (vocabulary.RECORDS, Fit.RECORD),
        (vocabulary.VALIDATION, Fit.VALIDATION),
        (vocabulary.TEST, Fit.TEST),
        (vocabulary.TRAINING, Fit.TRAINING),
    ):
        if words.intersection(qualifiers):
            return fit
    return Fit.AVERAGE if _HARMLESS.issuperset(qualifiers) else Fit.QUALIFIED
