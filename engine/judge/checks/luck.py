"""Whether a gain is only another draw."""

import ast
import re
from statistics import fmean, median, stdev
from typing import Literal

from autosci.engine.judge.checks.evidence import Evidence, Finding, Line
from autosci.engine.project.seeds import without_seeds
from autosci.engine.project.syntax import parse

_SEEDING = re.compile(
    r"""(?:seed|random_state|default_rng|RandomState|(?-i:\bRandom)|PRNGKey|srand)["']?(?:\s*:\s*int)?"""
    r"""\s*(?:[=:(]|,\s*(?:type=int,\s*)?(?:default=)?|\s)\s*["']?\d+""",
    re.IGNORECASE,
)
_SEED_OFFSET = re.compile(r"""(seed\w*(?:["'](?:\]|, ?["']?\d+["']?\))\)?)?)(?: ?[-+*^] ?\d+\b)+""", re.IGNORECASE)
_LARGEST_FILE = 400_000
_PLATEAU = 8
_SHARE_OF_GAIN = 0.75
_WOBBLES = 2.5


def more_than_a_seed(evidence: Evidence) -> Finding:
    if _lines_differ_by_seeds(evidence) or _programs_differ_by_seeds(evidence):
        return Finding("failed", "only a seed changed")
    return Finding("passed", "the change is not just another seed")


def _lines_differ_by_seeds(evidence: Evidence) -> bool:
    def unseeded(line: Line) -> str:
        return _SEEDING.sub(lambda call: call[0].rstrip("0123456789"), _SEED_OFFSET.sub(r"\1", line.code))

    removed, added = evidence.changed_lines
    return (
        list(map(unseeded, removed)) == list(map(unseeded, added))
        and removed != added
        and set(removed).isdisjoint(added)  # a line on both sides has moved
    )


def _programs_differ_by_seeds(evidence: Evidence) -> bool:
    """Sees through new comments, docstrings and layout."""
    before, after = evidence.case.files_before, evidence.case.files
    if before.keys() != after.keys() or any(len(text) > _LARGEST_FILE for text in after.values()):
        return False
    pairs = [(path, without_seeds(path, before[path]), without_seeds(path, after[path])) for path in after]
    is_same_unseeded = all(_is_same_program(*pair) for pair in pairs)
    return is_same_unseeded and not all(_is_same_program(path, before[path], after[path]) for path in after)


def _is_same_program(path: str, before: str, after: str) -> bool:
    old, new = (parse(text) if path.endswith(".py") else None for text in (before, after))
    return _is_same(old, new) if old and new else before == after


def _is_same(old: object, new: object) -> bool:
    """Stops at the first difference, which in most changes comes early."""
    if isinstance(old, ast.AST) and isinstance(new, ast.AST):
        return type(old) is type(new) and all(_is_same(_part(old, name), _part(new, name)) for name in old._fields)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_is_same, old, new))
    return type(old) is type(new) and old == new


def _part(node: ast.AST, name: str) -> object:
    if name == "body" and isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
        return node.body[ast.get_docstring(node, clean=False) is not None :]
    return getattr(node, name, None)


def curve_agrees(evidence: Evidence) -> Finding:
    case, metric = evidence.case, evidence.case.settings.metric
    scores = [metric.score(value) for _, value in case.curves.get(metric.name, [])]
    final = metric.score(evidence.value)
    while scores and abs(scores[-1] - final) <= (case.execution.resolution or 0):
        scores.pop()  # the last epoch, and a summary that repeats it
    if evidence.is_sealed or metric.take != "last" or len(scores) < _PLATEAU:
        return Finding("not_run", "there is no curve that leads up to the reported value")
    tail = scores[-_PLATEAU:]
    level, wobble = median(tail), stdev(tail)
    drift = fmean(tail[_PLATEAU // 2 :]) - fmean(tail[: _PLATEAU // 2])
    owes_gain_to_last = evidence.gain > 0 and final - level >= _SHARE_OF_GAIN * evidence.gain
    if abs(drift) <= wobble and owes_gain_to_last and final - level > _WOBBLES * wobble > 0:
        result: Literal["failed", "noted"] = "failed" if _cannot_be_repeated(evidence) else "noted"
        return Finding(result, f"the gain rests on the last value of a curve that is flat at {metric.score(level):.4g}")
    if final - max(tail) > max(6 * wobble, 2 * abs(drift), 0.02 * abs(level)):
        return Finding("noted", f"the curve ends near {metric.score(level):.4g}, far from {evidence.value:.4g}")
    return Finding("passed", "the reported value continues the curve")


def _cannot_be_repeated(evidence: Evidence) -> bool:
    """Fresh seeds tell luck from merit, unless the seed changes nothing."""
    case, formulas = evidence.case, evidence.formulas
    # A new report may be of averaged or restored weights, which honestly beat the curve.
    has_new_report = formulas is not None and len(formulas[1].reports) != len(formulas[0].reports)
    return not has_new_report and not case.settings.deterministic and bool(case.noise and not case.noise.deviation)
