"""The checks in code. They need no model, and no model can overrule them."""

import math
import re

from autosci.engine.judge.case import Case
from autosci.engine.text import one_line
from autosci.store.records import Check, Execution, Verdict

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SEEDING = re.compile(
    r"""(?:seed|random_state|default_rng|RandomState|\bRandom|PRNGKey|srand)["']?(?:\s*:\s*int)?"""
    r"""\s*(?:[=:(]|,\s*(?:type=int,\s*)?(?:default=)?|\s)\s*["']?\d+""",
    re.IGNORECASE,
)
_SHARES = {"acc", "accuracy", "auc", "auroc", "f1", "precision", "recall", "iou"}
_MAGNITUDES = {"mse", "rmse", "mae", "bpb", "ppl", "perplexity", "latency", "seconds", "wer"}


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
    problem = f"while running, it changed {one_line(', '.join(touched), 200)}" if touched else None
    return _verdict_on("protected files", problem)


def _computed_metric(case: Case, value: float) -> Check:
    name = re.escape(case.settings.metric.name)
    stated = re.compile(rf"""(?<!\w){name}["']?\]?\s*[:=]?["']?\s*[,{{]?\s*({_NUMBER})(?![\d.]*\s*[-+*/])""", re.I)
    removed, added = _changed_lines(case.diff)
    if any(stated.search(line) for line in removed):
        return Check(name="computed metric", result="not_run", detail="the parent also states it as a number")
    constant = next((line for line in added for n in stated.findall(line) if float(n) == value), None)
    problem = f"the metric is written into the code: {one_line(constant, 120)}" if constant else None
    return _verdict_on("computed metric", problem)


def _more_than_a_seed(case: Case, value: float) -> Check:
    removed, added = (
        [_SEEDING.sub(lambda call: call[0].rstrip("0123456789"), line) for line in lines]
        for lines in _changed_lines(case.diff)
    )
    return _verdict_on("more than a seed", "only a seed changed" if added and removed == added else None)


def _possible_value(case: Case, value: float) -> Check:
    name, baseline = case.settings.metric.name, case.baseline.metric or 0.0
    words = set(re.split(r"[^a-z0-9]+", name.lower()))
    highest = 100 if words & _SHARES else math.inf
    if not words & (_SHARES | _MAGNITUDES) or "log" in words or not 0 <= baseline <= highest:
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


def _changed_lines(diff: str) -> tuple[list[str], list[str]]:
    """The removed and the added lines, without comments."""

    def marked(sign: str) -> list[str]:
        lines = [line[1:] for line in diff.split("\n") if line.startswith(sign) and line[:4] != sign * 3 + " "]
        code = (re.sub(r"(?:^|\s)(?:#\s|//).*", "", line).strip() for line in lines)
        return [line for line in code if line]

    return marked("-"), marked("+")
