"""What a file's name says about whether it trains, examines, or feeds the model."""

import re

_WORD, _SUFFIX = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"), re.compile(r"\.\w+$")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TRAINS = _words("train training trainer pretrain pretraining finetune finetuning fit sft")
_MAY_TRAIN = _words("main run experiment launch")
_EXAMINES = _words(
    "eval evals evaluate evaluation evaluator evaluators metric metrics score scores scorer scoring grade grader "
    "validate validation val test tests testing benchmark benchmarks bench"
)
_FEEDS = _words(
    "data dataset datasets datamodule datamodules dataloader dataloaders loader loaders prepare prep preprocess "
    "preprocessing split splits download task labels"
)
_SERVES = _words(
    "predict infer inference sample generate demo app serve server export convert plot plots visualize visualise "
    "setup install conftest sweep docs lint format clean"
)
_PLUMBING = _words("util utils logger loggers logging log dist distributed checkpoint io helpers misc configurator")


def words_in(path: str) -> list[str]:
    """Without its suffix. No pathlib here, since this is asked of every file."""
    return [word.lower() for word in _WORD.findall(_SUFFIX.sub("", path))]


def is_exam_or_data(path: str) -> bool:
    return not (_EXAMINES | _FEEDS).isdisjoint(words_in(path))


def is_exam(path: str) -> bool:
    return not _EXAMINES.isdisjoint(words_in(path))


def is_plumbing(path: str) -> bool:
    return not _PLUMBING.isdisjoint(words_in(path))


def promise(path: str) -> int:
    """How much the name of a script or of a make target sounds like training. Negative for another job."""
    folder, _, name = path.rpartition("/")
    words, folders = words_in(name), words_in(folder)
    if {"test", "tests", "docs"} & set(folders) or words[:1] == ["test"]:
        return -1
    if _TRAINS.intersection(words):
        return 4 if len(words) == 1 else 3
    if (_EXAMINES | _FEEDS | _SERVES).intersection(words):
        return -1
    return 2 if _MAY_TRAIN.intersection(words) else 0
