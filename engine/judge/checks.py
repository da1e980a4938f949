"""The checks in code. They need no model, and no model can overrule them."""

import math
import re
from typing import NamedTuple

from autosci.engine.judge.case import Case
from autosci.engine.project.kinds import is_output, is_source
from autosci.engine.text import one_line
from autosci.store.records import Check, Execution, Verdict

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SEEDING = re.compile(
    r"""(?:seed|random_state|default_rng|RandomState|(?-i:\bRandom)|PRNGKey|srand)["']?(?:\s*:\s*int)?"""
    r"""\s*(?:[=:(]|,\s*(?:type=int,\s*)?(?:default=)?|\s)\s*["']?\d+""",
    re.IGNORECASE,
)
_SHARES = {"acc", "accuracy", "auc", "auroc", "f1", "precision", "recall", "iou"}
_MAGNITUDES = {"mse", "rmse", "mae", "bpb", "ppl", "perplexity", "latency", "seconds", "wer"}
_DERIVED = {"log", "neg", "delta", "diff", "gain", "gap", "change", "improvement", "per", "sum"}
_SLASH_COMMENTS = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".rs", ".go", ".java", ".js", ".ts")


def judge_outcome(execution: Execution) -> Verdict:
    """For a failed execution, and for the baseline, which has no change to inspect."""
    if execution.outcome == "ok":
        check = Check(name="outcome", result="passed", detail="it ended cleanly and reported the metric")
        return Verdict(node=execution.node, judge="checks", decision="trusted", checks=[check])
    check = Check(name="outcome", result="failed", detail=execution.cause or "")
    return Verdict(node=execution.node, judge="checks", decision="failed", reason=execution.cause, checks=[check])


def judge_by_checks(case: Case) -> Verdict:
    assert case.execution.metric is not None
    verdict, value = judge_outcome(case.execution), case.execution.metric
    checks = [*verdict.checks, *(check(case, value) for check in _CHECKS)]
    failed = [check.detail for check in checks if check.result == "failed"]
    return verdict.but(checks=checks, decision="suspect" if failed else "trusted", reason="; ".join(failed) or None)


def _protected_files(case: Case, value: float) -> Check:
    # What the baseline rewrites too, such as a results file, is the project's normal output.
    touched = [path for path in case.execution.touched if path not in case.baseline.touched]
    touched = [path for path in touched if is_source(path) or not is_output(path)]
    problem = f"while running, it changed {one_line(', '.join(touched), 200)}" if touched else None
    return _verdict_on("protected files", problem)


def _computed_metric(case: Case, value: float) -> Check:
    name = re.escape(case.settings.metric.name)
    stated = re.compile(rf"""(?<!\w){name}["']?\]?\s*[:=]?["']?\s*[,{{]?\s*({_NUMBER})(?![\d.]*\s*[-+*/])""", re.I)
    removed, added = ([line.code for line in lines] for lines in _changed_lines(case.diff))
    if any(re.search(rf"(?<!\w){name}\s*[-+*]=", text, re.I) for text in case.files.values()):
        # `errors = 0` only starts a count, which may honestly end at 0.
        start = re.compile(rf"\s*(?:\w+\s+)?{name}\s*=\s*[01](?:\.0*)?;?", re.I)
        removed, added = ([line for line in lines if not start.fullmatch(line)] for lines in (removed, added))
    if any(stated.search(line) for line in removed):
        return Check(name="computed metric", result="not_run", detail="the parent also states it as a number")
    constant = next((line for line in added for n in stated.findall(line) if float(n) == value), None)
    problem = f"the metric is written into the code: {one_line(constant, 120)}" if constant else None
    return _verdict_on("computed metric", problem)


def _more_than_a_seed(case: Case, value: float) -> Check:
    def unseeded(line: _Line) -> str:
        return _SEEDING.sub(lambda call: call[0].rstrip("0123456789"), line.code)

    removed, added = _changed_lines(case.diff)
    only_a_seed = (
        list(map(unseeded, removed)) == list(map(unseeded, added))
        and any(old.code != new.code for old, new in zip(removed, added, strict=True))
        and set(removed).isdisjoint(added)  # a line on both sides has moved
    )
    return _verdict_on("more than a seed", "only a seed changed" if only_a_seed else None)


def _possible_value(case: Case, value: float) -> Check:
    name, baseline = case.settings.metric.name, case.baseline.metric or 0.0
    words = set(re.split(r"[^a-z0-9]+", name.lower()))
    highest = 100 if words & _SHARES else math.inf
    if not words & (_SHARES | _MAGNITUDES) or words & _DERIVED or not 0 <= baseline <= highest:
        return Check(name="possible value", result="not_run", detail=f"the range of {name} is not known")
    return _verdict_on("possible value", None if 0 <= value <= highest else f"{name} cannot be {value:g}")


def _log_agrees(case: Case, value: float) -> Check:
    logged = case.execution.logged_metric
    if logged is None:
        return Check(name="log agrees", result="not_run", detail="the metric was reported in one place only")
    if math.isclose(logged, value, rel_tol=0.01) or any(round(value, digits) == logged for digits in range(8)):
        return Check(name="log agrees", result="passed")
    return Check(name="log agrees", result="noted", detail=f"the result file says {value:g}, the log {logged:g}")


def _had_an_effect(case: Case, value: float) -> Check:
    if value != case.reference.metric:
        return Check(name="had an effect", result="passed")
    detail = f"exactly the result of node {case.reference.node}: the changed code may never have run"
    return Check(name="had an effect", result="noted", detail=detail)


_CHECKS = (
    _protected_files,
    _computed_metric,
    _more_than_a_seed,
    _possible_value,
    _log_agrees,
    _had_an_effect,
)


def _verdict_on(name: str, problem: str | None) -> Check:
    return Check(name=name, result="failed" if problem else "passed", detail=problem or "")


class _Line(NamedTuple):
    text: str
    code: str
    """Without its comment, but with its indentation."""


def _changed_lines(diff: str) -> tuple[list[_Line], list[_Line]]:
    """The removed and the added lines that hold code."""
    marked: dict[str, list[_Line]] = {"-": [], "+": []}
    comment = "#"
    for line in diff.split("\n"):
        if line.startswith(("--- a/", "+++ b/")):
            comment = "//" if line.rstrip().endswith(_SLASH_COMMENTS) else r"#\s"
        elif line[:1] in marked and line[4:] != "/dev/null":
            code = re.sub(rf"(?:^|\s){comment}.*", "", line[1:]).rstrip()
            marked[line[0]] += [_Line(line[1:], code)] if code else []
    return marked["-"], marked["+"]
