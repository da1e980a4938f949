"""A model's adversarial review of a result that has passed the checks in code."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, StrictBool

from autosci.engine.judge.case import Case
from autosci.engine.llm import Gateway, ModelUnavailable, Prompt, Reply, ReplyError, Section, parse_json_reply
from autosci.engine.llm.replying import OfRun, fits, reply_to
from autosci.engine.skills import load_skill
from autosci.engine.text import duration, one_line
from autosci.store.records import BASELINE, Check, Concern, Decision, Execution, NextAction, Verdict

_CHECK = "model review"
_DIFF = "The diff"
_MOST_CONCERNS = 10


class Review(BaseModel):
    trust: StrictBool
    confidence: float = Field(ge=0, le=1)
    summary: str = ""
    concerns: list[Concern | str] = []
    next_action: NextAction = "accept"


async def judge_by_model(case: Case, checks: Sequence[Check], gateway: Gateway) -> Verdict:
    """A review that could not be had is `undecided`, never a pass."""
    skill = load_skill("judge")
    prompt = Prompt.of(skill, _sections(case, checks))
    for _ in range(skill.attempts):
        try:
            reply = await reply_to(OfRun(gateway, case.node), "judge", prompt, fits(Review))
            return _verdict(case.node, parse_json_reply(reply.text, Review), reply)
        except ModelUnavailable as error:
            problem = str(error)
            break
        except ReplyError as error:
            problem = f"no usable verdict in {skill.attempts} replies; the last: {error}"
            prompt = prompt.asking_again(reply.text, skill.phrases["again"].format(problem=error))
    return Verdict(
        node=case.node,
        judge="model",
        decision="undecided",
        reason=one_line(f"the model's review could not be had: {problem}", 500),
        checks=[Check(name=_CHECK, result="not_run", detail=one_line(problem, 500))],
    )


def _verdict(node: int, review: Review, reply: Reply) -> Verdict:
    concerns = [
        Concern(text=one_line(concern, 500))
        if isinstance(concern, str)
        else Concern(text=one_line(concern.text, 500), evidence=one_line(concern.evidence, 500))
        for concern in review.concerns[:_MOST_CONCERNS]
    ]
    summary = one_line(review.summary, 500) or (concerns[0].text if concerns else "no reason was given")
    # A value that a mistake made wrong is no result at all, and a failed node is one that gets repaired.
    decision: Decision = "trusted" if review.trust else "failed" if review.next_action == "debug" else "suspect"
    check = Check(name=_CHECK, result="passed" if review.trust else "failed", detail=summary)
    next_action = review.next_action
    if review.trust and _DIFF in reply.shortened:
        summary, next_action = "the diff is too long for the judge's context window", "ask_human"
    if review.trust and next_action == "ask_human":
        decision, check = "undecided", check.but(result="noted", detail=summary)
    return Verdict(
        node=node,
        judge="model",
        decision=decision,
        reason=summary,
        checks=[check],
        concerns=concerns,
        confidence=review.confidence,
        next_action=next_action,
        model=reply.model,
    )


def _sections(case: Case, checks: Sequence[Check]) -> list[Section]:
    findings = "\n".join(f"{check.name}: {check.result}. {check.detail}".strip() for check in checks)
    reference = case.reference.node
    return [
        *(
            Section(f"Protected file: {path}", text, 20, fenced=True, part="protected_files")
            for path, text in case.context.items()
        ),
        *(Section(f"After the change: {path}", text, 40, fenced=True) for path, text in case.files.items()),
        Section(
            f"The end of the log before the change (node {reference})",
            case.reference_log,
            10,
            "end",
            True,
            part="parent_log",
        ),
        Section("The hypothesis", case.hypothesis, 80, fenced=True),
        Section(_DIFF, case.diff, 90, fenced=True),
        Section("The end of this experiment's log", case.log, 60, "end", fenced=True),
        Section("Checks already made by code", findings, 30, fenced=True),
        Section("The claim", _claim(case), 100, divisible=False),
    ]


def _provenance(case: Case) -> str:
    source = case.execution.protection.metric if case.execution.protection else "self-reported"
    if source == "self-reported" and (file := case.settings.metric.file):
        last = ", ".join(f"{value:.6g}" for _, value in case.curves.get(case.settings.metric.name, [])[-8:])
        return f"The value is self-reported: the changed code's process writes it to `{file}`, ending in: {last}."
    if source == "self-reported":
        return "The value is self-reported: the process that runs the changed code prints it."
    reach = "none of the changed code runs in it" if source == "sealed" else "but the changed code runs in its process"
    return f"The value comes from a separate evaluator, `{case.settings.evaluate}`, on pristine files; {reach}."


def _claim(case: Case) -> str:
    settings, metric = case.settings, case.settings.metric

    def result(execution: Execution) -> str:
        resumed = " (it was resumed from a checkpoint, so its log begins in the middle)" if execution.resumed else ""
        return f"{metric.name} {execution.metric:.6g}, in {duration(execution.seconds)}{resumed}"

    lines = [
        f"Goal: {settings.goal}" if settings.goal else "",
        f"Command: {settings.run}",
        f"Metric: {metric.name}, to {metric.direction}. The {metric.take} value reported counts.",
        _provenance(case),
        f"The baseline: {result(case.baseline)}",
        "" if case.reference.node == BASELINE else f"Before the change: {result(case.reference)}",
        f"This experiment claims: {result(case.execution)}",
        "All of these ran with the same seed. Times vary with the machine's load.",
    ]
    return "\n".join(filter(None, lines))
