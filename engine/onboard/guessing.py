"""Guesses from a metric's name whether it is the one to optimise, and which way."""

import re
from collections.abc import Collection, Iterable, Mapping

from autosci.engine.api.commands.onboarding import Direction, SeenMetric
from autosci.engine.execute.metrics import vocabulary
from autosci.engine.execute.metrics.names import key_of, parts_of
from autosci.engine.text import one_line, printable

_LOWER = vocabulary.LOSSES | {"losses", "wer", "cer", "fid", "mape", "smape", "ece", "kl", "regret", "brier"}
_HIGHER = (vocabulary.QUALITIES - vocabulary.LOSSES) | vocabulary.REWARDS
_HIGHER |= {"psnr", "ssim", "r2", "rouge", "rougel", "ndcg", "mrr", "ap", "em", "match", "mcc", "success", "top5"}
_COSTS = {"latency", "time", "seconds", "ms", "runtime", "memory"}
_SPEEDS = {"throughput", "speedup", "flops", "tflops", "gflops", "mfu", "fps"}
_SETTINGS = {"interval", "every", "freq", "size", "weight", "scale", "coef", "patience", "threshold", "smoothing"}
_SETTINGS |= {"lr", "seed", "decay", "dropout", "momentum", "warmup", "num", "workers", "port", "mixed", "fn"}
_HELD_OUT = vocabulary.VALIDATION | vocabulary.TEST
_MOST_IN_SOURCE = 5

_NAME = r"[A-Za-z][\w/@.-]{1,60}"
_MONITORED = re.compile(rf"""(?:monitor|optimized_metric|metric_for_best_model)["']? *[=:] *["']?({_NAME})""")
_LOGGED = re.compile(rf"""(?:\blog|add_scalar|log_metric)\(\s*["']({_NAME})["']|["']({_NAME})["'] *:""")
_PRINTED = re.compile(
    r"(?<![\w{])((?:(?:val|valid|validation|test|eval|dev) )?[A-Za-z][\w/@]{1,40}) ?[=: ] *(?:\{|%[.\d])"
)


def _parts(name: str) -> set[str]:
    """`rouge1` and `acc5` count as `rouge` and `acc` too."""
    parts = set(parts_of(name))
    return parts | {part.rstrip("0123456789") for part in parts}


def direction_of(name: str) -> Direction | None:
    parts = _parts(name)
    if parts & _LOWER:
        return "maximize" if parts & {"neg", "negative"} and "likelihood" not in parts else "minimize"
    if parts & (_HIGHER | _SPEEDS) or {"per", "second"} <= parts:
        return "maximize"
    return "minimize" if parts & _COSTS else None


def is_quality(name: str) -> bool:
    parts = _parts(name)
    return bool(parts & (_LOWER | _HIGHER)) and not parts & (_SETTINGS | vocabulary.REFERENCES)


def is_held_out(name: str) -> bool:
    """Whether it measures quality on data that was not trained on."""
    return is_quality(name) and bool(_parts(name) & _HELD_OUT)


def ranked(metrics: Iterable[SeenMetric], monitored: Collection[str] = ()) -> list[SeenMetric]:
    """`monitored` are the names by which the project itself picks its best checkpoint."""
    keys = {key_of(prefix + name) for name in monitored for prefix in ("", "eval_")}

    def merit(metric: SeenMetric) -> tuple[bool, ...]:
        parts, quality = _parts(metric.name), is_quality(metric.name)
        return (
            quality,
            metric.value is not None,
            is_held_out(metric.name),
            key_of(metric.name) in keys,
            not parts & vocabulary.RECORDS,
            quality and bool(parts & vocabulary.VALIDATION),
            not parts & (vocabulary.TRAINING | vocabulary.COUNTERS | _SETTINGS),
            metric.direction is not None,
            metric.file is None,
            "loss" in parts,
        )

    return sorted(metrics, key=merit, reverse=True)


def sighting(name: str, line: str, value: float | None = None, file: str | None = None) -> SeenMetric:
    return SeenMetric(
        name=printable(name), direction=direction_of(name), value=value, line=one_line(line, 200), file=file
    )


def monitored_in(files: Mapping[str, str]) -> list[str]:
    return [name for text in files.values() for name in _MONITORED.findall(text) if is_quality(name)]


def metrics_in_source(files: Mapping[str, str]) -> list[SeenMetric]:
    """The validation metrics that the code seems to report, for when a smoke run ends before the first."""
    found: dict[str, SeenMetric] = {}
    for path, text in files.items():
        for number, line in enumerate(text.split("\n"), start=1):
            if len(line) > 400 or line.lstrip().startswith("#"):
                continue
            names = [*_MONITORED.findall(line), *_PRINTED.findall(line)]
            names += [first or second for first, second in _LOGGED.findall(line)] if path.endswith(".py") else []
            names += ["eval_loss"] if "eval_dataset" in line else []  # the Hugging Face Trainer's
            for name in filter(is_held_out, names):
                found.setdefault(key_of(name), sighting(name, f"{path}:{number} {line.strip()}"))
    return ranked(found.values(), monitored_in(files))[:_MOST_IN_SOURCE]


def goal_for(name: str, direction: Direction) -> str:
    return f"{'Lower' if direction == 'minimize' else 'Raise'} {name}"
