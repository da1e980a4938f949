"""Which files in a workspace hold metrics, and the glob that would find them again. All of it blocks."""

import glob
import re
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from autosci.engine.execute.metrics import vocabulary
from autosci.engine.execute.metrics.files.finding import Place, find
from autosci.engine.execute.metrics.files.formats import Format, format_by_name
from autosci.engine.execute.metrics.files.one_file import FollowedFile
from autosci.engine.execute.metrics.files.staleness import Staleness
from autosci.engine.execute.metrics.names import Fit, parts_of
from autosci.engine.text import storable
from autosci.store.records import Curves, Metric

_MOST_FILES, _PATIENCE, _PATIENCE_FOR_ONE = 60, 10.0, 2.0
_NO_TARGET = "\0"
_TELLING_NAME = re.compile(r"metric|result|score|history|trainer_state|progress|log|eval|stats|tfevents|\.wandb$")
_NOT_METRICS = re.compile(
    r"(?:^|/)(?:\.hydra/|offline-run-[^/]*/(?:files|logs|tmp)/)"
    r"|(?:config|args|hparams|params|vocab|tokenizer|tokens|metadata|index)[^/]*\.json$"
)
_CHANGING = re.compile(
    r"(?<=tfevents).+"
    r"|(?<=^offline-run-).+|(?<=^run-).+(?=\.wandb$)"
    r"|^[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d.*"  # TensorBoard's default, which ends in the host's name
    r"|(?<![^\W_])(?=[a-z]*\d)(?=\d*[a-z])(?:[a-z\d]{8}|[a-f\d]{6,})(?![^\W_])"  # a random id
    r"|(?:(?<=[=_-])|^)\d[\d.:_T-]*(?<=\d)(?:e-?\d+)?(?![^\W_])"  # a date, a step, a version or a setting
    r"|(?<=[a-z])\d[\d.:_-]*(?<=\d)(?:e-?\d+)?(?![^\W_])"
)
# Where a glob finds the same name, the file that is followed best comes first.
_ORDER: list[Format] = ["CSV", "JSON Lines", "JSON", "TensorBoard", "wandb"]


@dataclass(frozen=True)
class MetricFile:
    path: str
    """Relative to the workspace. Of several that share a glob, the newest."""
    glob: str
    """For `[metric] file`."""
    format: Format
    values: dict[str, float]
    """The last of each name, which can be used as `[metric] name`."""
    curves: Curves
    fit: Fit = Fit.NONE
    """How well one of the names fits the metric that was asked about."""


def metrics_in_files(folder: Path, base: Path | None = None, name: str | None = None) -> list[MetricFile]:
    """The likeliest first. What is unchanged from `base` (the folder that this one was made from) is left out.

    With a `name`, only files that hold such a metric are given. Time and memory are bounded.
    """
    staleness, deadline = Staleness(Place(folder, base), None), time.monotonic() + _PATIENCE
    files = {
        path: status.st_mtime_ns
        for path, status in find(folder, "**").files.items()
        if _may_hold_metrics(path) and not staleness.is_stale(path, status)
    }
    metric = Metric(name=name or _NO_TARGET, direction="minimize")
    by_glob: dict[str, MetricFile] = {}
    likeliest = sorted(files, key=lambda path: (not _TELLING_NAME.search(path.lower()), -files[path]))
    for path in likeliest[:_MOST_FILES]:
        if time.monotonic() > deadline:
            break
        found = _examine(FollowedFile(folder, path, metric, staleness.earlier(path)), name)
        if found and (newer := by_glob.setdefault(found.glob, found)) is not found:
            values, curves = found.values | newer.values, found.curves | newer.curves
            by_glob[found.glob] = MetricFile(
                newer.path, newer.glob, newer.format, values, curves, max(found.fit, newer.fit)
            )
    return sorted(by_glob.values(), key=lambda one: (-one.fit, not _has_a_measure(one), _ORDER.index(one.format)))


def glob_for(path: str) -> str:
    """With `*` for all that may differ in the next execution."""
    pieces = [[glob.escape(piece) for piece in _CHANGING.split(part)] for part in path.split("/")]
    parts = [re.sub(r"\*(?:[-_.]*\*)+", "*", "*".join(part)) for part in pieces]
    if "tfevents" in parts[-1] and len(parts) > 1 and vocabulary.SPLITS.intersection(parts_of(parts[-2])[-1:]):
        parts[-2] = "*"  # the other splits lie beside it
    return "/".join(parts)


def _may_hold_metrics(path: str) -> bool:
    name = PurePosixPath(path.lower())
    is_text_log = name.suffix in (".txt", ".log") and _TELLING_NAME.search(name.stem)
    return bool(format_by_name(path) or is_text_log) and not _NOT_METRICS.search(path) and storable(path) == path


def _examine(file: FollowedFile, name: str | None) -> MetricFile | None:
    deadline = time.monotonic() + _PATIENCE_FOR_ONE
    while file.read() and time.monotonic() < deadline:
        pass
    file.finish()  # a short trial may have cut it off, so its problem does not count
    tally = file.tally
    if not file.format or not tally.metrics or (name and not tally.count):
        return None
    if file.format == "CSV" and not format_by_name(file.path):
        return None  # any log with a comma in it
    return MetricFile(file.path, glob_for(file.path), file.format, tally.metrics, tally.curves, tally.best_fit)


def _has_a_measure(file: MetricFile) -> bool:
    return any(not vocabulary.QUALITIES.isdisjoint(parts_of(name)) for name in file.values)
