"""What the finders return, and what a name says about a seed."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SEEDS = {"seed", "randomseed", "rngseed", "randseed", "rseed", "manualseed", "randomstate"}
_AFTER_SEED = {"value", "val", "base", "default", "number", "num", "id"}
_SWITCHES_AND_COUNTS = {"n", "num", "number", "max", "min", "use", "has", "is", "no", "per", "fix", "set", "log"}
_HELD_OUT = {"val", "valid", "validation", "test", "tests", "eval", "evaluation", "holdout", "heldout", "dev"}
_EXAM = _HELD_OUT | {
    *("split", "splits", "splitter", "fold", "folds", "kfold", "cv", "partition", "subset", "evaluate", "evaluator"),
    *("data", "dataset", "datasets", "synthetic", "task", "problem", "exam", "teacher", "prepare", "corpus"),
}
_TRAINING = {"loader", "dataloader", "batch", "batches", "augment", "augmentation", "sampler", "order", "fit"}


@dataclass(frozen=True)
class Site:
    """The digits of a seed's literal."""

    start: int
    end: int
    value: int
    name: str = ""
    """What it is bound to. Empty in a seeding call."""
    fixes_exam: bool = False
    hexadecimal: bool = False


@dataclass(frozen=True)
class ExamUse:
    """A place where a split or a dataset takes its seed from a name."""

    start: int
    end: int
    name: str
    is_constant: bool = True
    """False for a parameter or a loop's variable, whose value the text does not give."""


@dataclass(frozen=True)
class Findings:
    sites: list[Site] = field(default_factory=list)
    exam_uses: list[ExamUse] = field(default_factory=list)
    multiplies: bool = False
    references: list[ExamUse] = field(default_factory=list)
    """Other places that take a seed by its name. They belong to the exam if their file does."""


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def plain(name: str) -> str:
    """Equal for `--random-seed`, `RANDOM_SEED` and `train.random_seed`."""
    return name.rpartition(".")[2].lstrip("-+").replace("-", "_").lower()


def is_seed(name: str) -> bool:
    words = words_of(name.rpartition(".")[2])
    if not words or not _SWITCHES_AND_COUNTS.isdisjoint(words[:-1]):
        return False
    if words[-2:] == ("random", "state") or words[-1] in _SEEDS:
        return True
    return len(words) > 1 and words[-2] == "seed" and words[-1] in _AFTER_SEED | _EXAM | {"train", "init", "model"}


def is_held_out(name: str) -> bool:
    return not _HELD_OUT.isdisjoint(words_of(name))


def is_exam(name: str) -> bool:
    """Whether a variable, function, key or file is about the data, its split or the evaluation."""
    words = words_of(name)
    if words[-2:] == ("seed", "val"):  # short for value
        words = words[:-1]
    if "train" in words and {"split", "data", "dataset"}.isdisjoint(words):
        return False  # train_and_evaluate
    return not _EXAM.isdisjoint(words) and (_TRAINING.isdisjoint(words) or is_held_out(name))
