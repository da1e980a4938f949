"""Code decides each criterion, and the idea's fate, from what was measured."""

from dataclasses import dataclass
from typing import Literal

from autosci.engine.research.protocol.measuring import Measurements
from autosci.engine.stats.evidence import interval
from autosci.engine.stats.samples import mean, varies
from autosci.store.records import Metric
from autosci.store.records.manuscript import Criterion, NodeContrast
from autosci.store.records.study_protocol import BASELINE_ARM, IDEA_ARM, ProtocolCriterion, Results, StudyProtocol

Verdict = Literal["validated", "failed", "inconclusive"]
_KNOWN = {BASELINE_ARM: "the baseline", IDEA_ARM: "the idea"}


@dataclass(frozen=True)
class Decider:
    protocol: StudyProtocol
    found: Measurements
    metric: Metric
    varies_seed: bool
    """Or the project is declared deterministic. Otherwise equal results show only that one seed was kept."""

    def contrast(self, arm: str, against: str) -> NodeContrast | None:
        ours, theirs = self.found.arms.get(arm), self.found.arms.get(against)
        if not (ours and ours.node and ours.values and theirs and theirs.node and theirs.values):
            return None
        score = self.metric.score
        pairs = [(score(value), score(theirs.values[draw])) for draw, value in ours.values.items()]
        gain = interval(pairs, self.protocol.confidence)
        is_one_seed = not (self.varies_seed or varies(ours.values.values()) or varies(theirs.values.values()))
        first, second = "The idea" if arm == IDEA_ARM else ours.label, _KNOWN.get(against, f"“{theirs.label}”")
        return NodeContrast(
            label=f"{self.protocol.prefix}{first} against {second}",
            node=ours.node,
            against=theirs.node,
            value=gain.value,
            low=gain.low,
            high=gain.high,
            n=1 if is_one_seed else len(pairs),
            confidence=self.protocol.confidence,
        )

    def criterion(self, frozen: ProtocolCriterion) -> Criterion:
        contrast, margin, is_met = None, frozen.margin, None
        if frozen.test == "reproduces":
            is_met = self._reproduces(frozen)
        elif contrast := self.contrast(frozen.arm, frozen.against):
            is_met = {
                "better": contrast.low > margin,
                "worse": contrast.high < -margin,
                "no_worse": contrast.low > -margin,
                "equivalent": -margin < contrast.low and contrast.high < margin,
            }[frozen.test]
        text = f"{self.protocol.prefix}{frozen}"
        if is_met is None:
            return Criterion(text=text, outcome="not_measured")
        return Criterion(text=text, outcome="met" if is_met else "not_met", contrast=contrast)

    def other_contrasts(self) -> list[NodeContrast]:
        """Each arm against its base, and the idea against each control, where no criterion has that already."""
        arms = [arm for arm in self.protocol.arms if arm.id != BASELINE_ARM]
        pairs = [(arm.id, arm.base) for arm in arms]
        pairs += [(IDEA_ARM, arm.id) for arm in arms if arm.base == BASELINE_ARM and arm.id != IDEA_ARM]
        taken = {(each.arm, each.against) for each in self.protocol.criteria if each.test != "reproduces"}
        return [contrast for pair in pairs if pair not in taken and (contrast := self.contrast(*pair))]

    def _reproduces(self, frozen: ProtocolCriterion) -> bool | None:
        arm = (frozen.arm == BASELINE_ARM and self.found.reproduction) or self.found.arms.get(frozen.arm)
        if not arm or not arm.values:
            return None
        return frozen.expected is None or abs(mean(arm.values.values()) - frozen.expected) <= frozen.margin


def with_verdict(results: Results) -> Results:
    """Every essential criterion counts, so a follow-up can overturn a win and cannot undo a miss."""
    essential = [results.criteria[index] for index in results.essential]
    # With one seed the interval has no width, and would call any luck a result.
    lone = [each for each in essential if each.contrast and each.contrast.n < 2]
    rules: list[tuple[str, Verdict]] = [("not_met", "failed"), ("not_measured", "inconclusive")]
    for outcome, verdict in rules:
        if first := next((each for each in essential if each.outcome == outcome and each not in lone), None):
            reason = f"An essential criterion was {outcome.replace('_', ' ')}: {told(first)}"
            return results.but(verdict=verdict, reason=reason)
    if lone:
        advice = "Let the project read AUTOSCI_SEED, or declare it deterministic."
        return results.but(verdict="inconclusive", reason=f"It rests on a single seed: {told(lone[0])} {advice}")
    return results.but(verdict="validated", reason=f"Every essential criterion was met: {told(essential[0])}")


def told(criterion: Criterion) -> str:
    gain = criterion.contrast
    measured = f" The gain is {gain.value:+.4g} [{gain.low:+.4g}, {gain.high:+.4g}]." if gain else ""
    return f"{criterion.text.removesuffix(' Essential.')}{measured}"
