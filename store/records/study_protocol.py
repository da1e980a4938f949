"""The plan of a study's experiments, which is frozen before they run, and what they came to."""

from typing import ClassVar, Literal

from autosci.store.records.base import Record
from autosci.store.records.evidence import NodeRef
from autosci.store.records.manuscript import Criterion, NodeContrast, Observed, ReportedRun
from autosci.store.records.study_deliverable import Body, titled_list

BASELINE_ARM, IDEA_ARM = "baseline", "idea"

Part = Literal["baseline", "main", "sensitivity", "ablation"]
CriterionTest = Literal["better", "worse", "no_worse", "equivalent", "reproduces"]


def kind_of(arm: str, part: Part) -> str:
    return "idea" if arm == IDEA_ARM else "control" if part == "main" else part


class ProtocolArm(Record):
    """One version of the project's code."""

    id: str
    part: Part
    label: str
    purpose: str = ""
    base: str = BASELINE_ARM
    """The arm that it is a change of, and is contrasted with."""
    files: dict[str, str] = {}
    """The text of each file that differs from the project's."""
    diff: str = ""
    """From `base`."""


class ProtocolCriterion(Record):
    text: str
    """What it would show."""
    arm: str
    test: CriterionTest
    against: str = BASELINE_ARM
    margin: float = 0.0
    """In the metric's units."""
    expected: float | None = None
    """For `reproduces`: a value that is known from elsewhere."""
    essential: bool = False
    """The idea fails without it."""

    @property
    def rule(self) -> str:
        gain, margin = f'the interval of the gain of "{self.arm}" over "{self.against}" lies', f"{self.margin:g}"
        near = "" if self.expected is None else f", with a mean within {margin} of {self.expected:g}"
        return {
            "better": f"{gain} above {margin}",
            "worse": f"{gain} below {'-' * bool(self.margin)}{margin}",
            "no_worse": f"{gain} above -{margin}",
            "equivalent": f"{gain} within ±{margin}",
            "reproduces": f'"{self.arm}" gives a trusted result on every seed{near}',
        }[self.test]

    def __str__(self) -> str:
        return f"{self.text.rstrip('.')}. Met if {self.rule}.{' Essential.' * self.essential}"


class StudyProtocol(Body):
    """Published under `key` before any of it runs. A follow-up that answers a review is a protocol of its own."""

    kind: ClassVar[str] = "protocol"

    key: str
    idea: str
    """Its id."""
    rationale: str
    arms: list[ProtocolArm]
    criteria: list[ProtocolCriterion]
    seeds: int
    seed: int
    """From which they are derived. No pilot or other protocol has it."""
    confidence: float = 0.95
    follows_up: bool = False
    answers: dict[str, str] = {}
    """After a review: how it answers each concern, or why no experiment here can, by the concern's id."""

    @property
    def prefix(self) -> str:
        """For what is told of it beside the first protocol's results."""
        return "Follow-up: " * self.follows_up

    def heading(self) -> str:
        return f"{'Follow-up' if self.follows_up else 'Protocol'} for {self.idea}, on {self.seeds} seeds"

    def as_text(self) -> str:
        method = f"Every arm runs on the same {self.seeds} fresh seeds. Intervals are paired, at {self.confidence:.0%}."
        parts = [self.rationale, method, titled_list("Criteria", [str(each) for each in self.criteria])]
        parts.append(titled_list("Concerns", [f"{id}: {answer}" for id, answer in self.answers.items()]))
        for arm in self.arms:
            diff = "\n".join(f"    {line}" for line in arm.diff.splitlines())
            parts += [
                f"## {arm.id} ({kind_of(arm.id, arm.part)}): {arm.label}",
                arm.purpose,
                diff and f"From {arm.base}:\n\n{diff}",
            ]
        return "\n\n".join(filter(None, parts))


class ArmResult(Record):
    protocol: str
    arm: str
    part: Part
    label: str
    node: NodeRef | None = None
    values: dict[int, float] = {}
    """The metric, by the index of the fresh seed. Empty unless the node is trusted."""
    metrics: dict[str, float] = {}
    """The mean of all else that it logged."""
    seconds: float | None = None
    """Of one execution."""
    cards: int = 0
    problem: str = ""
    """Why it was not measured."""


class Results(Body):
    """All that was measured for one idea. `runs`, `criteria` and `contrasts` go into a `WritingBrief` as they are."""

    kind: ClassVar[str] = "results"

    idea: str
    """Its id. The idea has been published again, with a status that follows from `verdict`."""
    hypothesis: str = ""
    verdict: Literal["validated", "failed", "inconclusive"]
    """`inconclusive` where an essential criterion was not measured or rests on one seed, and none was missed."""
    reason: str
    metric: str
    project: str = ""
    """What was experimented on, for whoever writes it up: its commands, and its notes and evaluator."""
    protocols: list[str] = []
    """Their keys: the first, and then its follow-ups."""
    runs: list[ReportedRun] = []
    criteria: list[Criterion] = []
    essential: list[int] = []
    """The indices of the criteria that the verdict rests on."""
    contrasts: list[NodeContrast] = []
    """Those that belong to no criterion."""
    arms: list[ArmResult] = []
    analysis: list[str] = []
    """Of the intermediate steps, in code's words."""
    observed: list[Observed] = []
    """The numbers of the analysis, for a paper."""
    caveats: list[str] = []
    """What a paper must disclose: how the arms were tuned, repairs, and what could not run."""
    answers: dict[str, str] = {}
    """What was done about each concern of a review, and what came of it, by the concern's id."""
    entity: str | None = None
    """Its Experiment page in memory."""

    def heading(self) -> str:
        return f"Results for {self.idea}: {self.verdict}"

    def as_text(self) -> str:
        criteria = [
            f"{each.outcome.replace('_', ' ')}: {each.text}" + (f" {_gain(each.contrast)}" if each.contrast else "")
            for each in self.criteria
        ]
        parts = [
            f"{self.reason} Gains are in {self.metric}, and positive when better.",
            titled_list("Criteria", criteria),
            titled_list("Other contrasts", [f"{each.label}. {_gain(each)}" for each in self.contrasts]),
            titled_list("Arms", [f"{_named(each)}: {_measured(each)}" for each in self.arms]),
            titled_list("Analysis", self.analysis),
            titled_list("Caveats", self.caveats),
            titled_list("Concerns", [f"{id}: {answer}" for id, answer in self.answers.items()]),
        ]
        return "\n\n".join(filter(None, parts))


def _gain(contrast: NodeContrast) -> str:
    return f"Gain {contrast.value:+.4g} [{contrast.low:+.4g}, {contrast.high:+.4g}] on {contrast.n} seeds."


def _named(arm: ArmResult) -> str:
    return f"{arm.label} ({kind_of(arm.arm, arm.part)}, in protocol {arm.protocol})"


def _measured(arm: ArmResult) -> str:
    if arm.problem or not arm.node or not arm.values:
        return f"not measured: {arm.problem}"
    mean = sum(arm.values.values()) / len(arm.values)
    return f"mean {mean:.5g} on {len(arm.values)} seeds, node {arm.node.node} of {arm.node.run}"
