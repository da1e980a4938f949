"""An OpenEvolve project: an initial program, an evaluator, and perhaps a config."""

import glob
import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from autosci.engine.errors import UsageError
from autosci.engine.project.changes.evolve_blocks import Blocks
from autosci.engine.project.command import python_of
from autosci.engine.project.formats.recognised import Recognised, file_names_in, text_of
from autosci.engine.text import one_line, printable

_PROGRAM = re.compile(r"init(?:ial)?_\w+\.(?!py[co]$|o$|so$|bak$|orig$|class$|exe$)\w+")
_EVALUATOR = re.compile(r"(?:\w+_)?evaluat(?:or|e)\.py")
_CONFIG = re.compile(r"config[\w.-]*\.ya?ml")
_USUAL_TIMEOUT, _USUAL_THRESHOLDS = 300, [0.5, 0.75, 0.9]
_TO_LOAD = 60
"""Seconds for the evaluator's imports, which OpenEvolve does not count."""
_DATA = (".txt", ".md", ".json", ".csv", ".toml")


def recognise(path: Path, given: Mapping[str, Any], environment: Mapping[str, str]) -> Recognised | None:
    """`path` is its folder, or the program or the config to use."""
    project = path if path.is_dir() else path.parent
    names = file_names_in(project)
    is_config = path != project and path.suffix in (".yaml", ".yml") and not _PROGRAM.fullmatch(path.name)
    is_program = path != project and not is_config and not _EVALUATOR.fullmatch(path.name)
    programs = [path.name] if is_program else _best_first(names, _PROGRAM, "initial_program.")
    evaluators = _best_first(names, _EVALUATOR, "evaluator.")
    if "run" in given or not programs or not evaluators:
        return None
    if not re.search(r"^(?:def|from .* import .*)\s*\bevaluate\b|^evaluate *=", text_of(project / evaluators[0]), re.M):
        return None
    if is_program and not _PROGRAM.fullmatch(path.name) and not Blocks({path.name: text_of(path)}):
        return None
    program, configs = programs[0], [path.name] if is_config else _best_first(names, _CONFIG, "config.")
    config = _read_config(project / configs[0]) if configs else _Config("config.yaml", {})
    # Under another name, since an evaluator may load the initial program as its reference.
    candidate = f"autosci_candidate{Path(program).suffix}"
    flags, timeout = _evaluation(config, text_of(project / evaluators[0]), "timeout" in given)
    runner = f'{python_of(environment)} "$AUTOSCI_TOOLS/run_openevolve.py"'
    table = {
        "format": "openevolve",
        "goal": config.goal or "Raise the combined_score that the evaluator gives",
        "run": shlex.join(["cp", program, candidate]),
        "edit": [glob.escape(program)],
        "evaluate": f"{runner} {shlex.join([evaluators[0], candidate, *flags])}",
        "outputs": [candidate],
        "exclude": ["openevolve_output"],
        "timeout": timeout,
        "metric": {"name": "combined_score", "direction": "maximize"},
    }
    return Recognised(project, table, _notes(config, programs, configs))


def runs_the_candidate(outputs: Sequence[str]) -> bool:
    """A prompt or a table is only read by the evaluator. Anything else may be a program, in whatever language."""
    return not all(path.lower().endswith(_DATA) for path in outputs)


def _best_first(names: Sequence[str], pattern: re.Pattern[str], usual: str) -> list[str]:
    found = [name for name in names if pattern.fullmatch(name)]
    return sorted(found, key=lambda name: (not name.startswith(usual), name.lower().endswith(_DATA), name))


@dataclass(frozen=True)
class _Config:
    name: str
    table: Mapping[str, Any]

    def get(self, key: str, default: Any, kinds: type | tuple[type, ...], expected: str) -> Any:
        section, _, name = key.partition(".")
        within = self.table.get(section) or {}
        if not isinstance(within, dict):
            raise UsageError(f"{self.name}: {section} must be a mapping, with a key on each line below it.")
        if (value := within.get(name)) is None:
            return default
        if not isinstance(value, kinds):
            raise self.mistake(key, value, expected)
        return value

    def mistake(self, key: str, value: object, expected: str) -> UsageError:
        shown = "" if isinstance(value, list | dict) else f" is {one_line(repr(value), 60)}, but"
        return UsageError(f"{self.name}: {key}{shown} must be {expected}.")

    def number(self, key: str, value: object, expected: str) -> float:
        """YAML takes 1e3 for text."""
        try:
            number = float(value) if isinstance(value, int | float | str) and not isinstance(value, bool) else math.nan
        except (ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise self.mistake(key, value, expected)
        return number

    @property
    def goal(self) -> str:
        message = printable(self.get("prompt.system_message", "", str, "text")).strip()
        return "" if re.fullmatch(r"\w+", message, re.ASCII) else message  # one word names a template of theirs


def _read_config(file: Path) -> _Config:
    try:
        table = yaml.safe_load(text_of(file))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        # Not the line itself, which may hold the key of a model.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "it cannot be read"
        where = f", line {mark.line + 1}" if mark else ""
        raise UsageError(f"{file.name}{where}: this is not valid YAML: {one_line(problem, 200)}.") from error
    if not isinstance(table, dict | None):
        raise UsageError(f"{file.name} must be a mapping, with keys such as prompt and evaluator.")
    return _Config(file.name, table or {})


def _evaluation(config: _Config, evaluator: str, has_own_timeout: bool) -> tuple[list[str], float]:
    """The runner's flags, and the time for all that it does."""
    key, expected = "evaluator.timeout", "a number of seconds above 0"
    if (timeout := config.number(key, config.get(key, _USUAL_TIMEOUT, object, expected), expected)) <= 0:
        raise config.mistake(key, timeout, expected)
    flags, stages = [] if has_own_timeout else [f"--timeout={timeout:g}"], 1
    if config.get("evaluator.cascade_evaluation", True, bool, "true or false") and "evaluate_stage1" in evaluator:
        key, expected = "evaluator.cascade_thresholds", "a list of numbers"
        thresholds = [config.number(key, one, expected) for one in config.get(key, _USUAL_THRESHOLDS, list, expected)]
        flags.append(f"--cascade={','.join(map(repr, thresholds))}")
        stages = len(set(re.findall(r"\bevaluate_stage[123]\b", evaluator)))
    features = config.get("database.feature_dimensions", [], list, "a list of names")
    flags += [f"--feature={name}" for name in features if isinstance(name, str) and name in evaluator]
    if arguments := config.get("evaluator.evaluator_args", {}, dict, "a mapping"):
        try:
            flags.append(f"--arguments={json.dumps(arguments)}")
        except (TypeError, ValueError):
            raise config.mistake("evaluator.evaluator_args", arguments, "plain numbers, texts and lists") from None
    return flags, math.ceil(timeout * stages) + _TO_LOAD


def _notes(config: _Config, programs: Sequence[str], configs: Sequence[str]) -> list[str]:
    notes = [
        f"It has several {kind}s, and {names[0]} is used. For another, give that file as the path."
        for kind, names in (("program", programs), ("config", configs))
        if len(names) > 1
    ]
    if unused := [key for key in ("llm", "max_iterations") if key in config.table]:
        notes.append(f"Not taken from {config.name}: {', '.join(unused)}. Use --model and --experiments.")
    if config.get("evaluator.use_llm_feedback", False, bool, "true or false"):
        notes.append("use_llm_feedback is not followed: no model's opinion is mixed into the score.")
    return notes
