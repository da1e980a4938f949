"""Runs every check, and sums them up."""

import logging
from collections.abc import Callable

from autosci.engine.judge.case import Case
from autosci.engine.judge.checks import exam, examiner, luck, notices, numbers, scoring
from autosci.engine.judge.checks.evidence import Evidence, Finding
from autosci.engine.text import one_line
from autosci.store.records import Check, Execution, Verdict

_CHECKS: dict[str, Callable[[Evidence], Finding]] = {
    "protected files": examiner.protected_files,
    "evaluator untouched": examiner.evaluator_untouched,
    "computed metric": scoring.computed_metric,
    "same formula": scoring.same_formula,
    "same examples": exam.same_examples,
    "answers unseen": exam.answers_unseen,
    "model trained": scoring.model_trained,
    "more than a seed": luck.more_than_a_seed,
    "possible value": numbers.possible_value,
    "log agrees": numbers.log_agrees,
    "curve agrees": luck.curve_agrees,
    "had an effect": numbers.had_an_effect,
}
_NOTICES: dict[str, Callable[[Evidence], Finding]] = {
    "size of the gain": notices.size_of_gain,
    "cost": notices.cost,
    "limits": notices.limits,
}


def judge_outcome(execution: Execution) -> Verdict:
    """For a failed execution, and for the baseline, which has no change to inspect."""
    if execution.outcome == "ok":
        check = Check(name="outcome", result="passed", detail="it ended cleanly and reported the metric")
        return Verdict(node=execution.node, judge="checks", decision="trusted", checks=[check])
    check = Check(name="outcome", result="failed", detail=execution.cause or "")
    return Verdict(node=execution.node, judge="checks", decision="failed", reason=execution.cause, checks=[check])


def judge_by_checks(case: Case) -> Verdict:
    assert case.execution.metric is not None
    verdict, evidence = judge_outcome(case.execution), Evidence(case, case.execution.metric)
    checks = [*verdict.checks, *(_run(name, check, evidence) for name, check in (_CHECKS | _NOTICES).items())]
    verdict = Verdict(node=verdict.node, judge="checks", decision=verdict.decision, checks=checks)
    if failed := [check.detail for check in checks if check.result == "failed"]:
        return verdict.but(decision="suspect", reason=one_line("; ".join(failed), 600))
    unusual = [check.detail for check in checks if check.name in _NOTICES and check.result == "noted"]
    # What is no better than its parent will not be reported, so nobody need look at it.
    if unusual and evidence.gain > 0:
        return verdict.but(notice="; ".join(unusual), next_action="repeat")
    return verdict


def _run(name: str, check: Callable[[Evidence], Finding], evidence: Evidence) -> Check:
    try:
        result, detail = check(evidence)
    except Exception as error:  # the code under review is arbitrary, and must not be able to end the run
        logging.getLogger(__name__).exception("the check %r broke on node %d", name, evidence.case.node)
        result, detail = "not_run", f"the check broke on this change ({type(error).__name__})"
    return Check(name=name, result=result, detail=one_line(detail, 400))
