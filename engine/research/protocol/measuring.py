"""Carries out a frozen protocol, as one run for each of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autosci.engine.llm import OverBudget, ReplyError, Section
from autosci.engine.research.protocol.building import build, diff_between
from autosci.engine.research.protocol.piloting import claim_of
from autosci.engine.research.protocol.rig import Order, Ran, Reserve, Rig, Seen, Version
from autosci.engine.research.protocol.room import REPRODUCTION_SEEDS
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Holdout
from autosci.store.records.evidence import NodeRef
from autosci.store.records.idea import Idea
from autosci.store.records.manuscript import ReportedArm, ReportedRun
from autosci.store.records.study_protocol import BASELINE_ARM, IDEA_ARM, ArmResult, Part, ProtocolArm, StudyProtocol

_LABELS: dict[Part, str] = {
    "baseline": "Baseline reproduction",
    "main": "Main experiment",
    "sensitivity": "Sensitivity",
    "ablation": "Ablations",
}


@dataclass
class Measurements:
    runs: list[ReportedRun] = field(default_factory=list)
    arms: dict[str, ArmResult] = field(default_factory=dict)
    seen: dict[str, Seen] = field(default_factory=dict)
    """Of the arms that were measured."""
    reproduction: ArmResult | None = None
    """The baseline, in a run of its own."""
    holdout: Holdout | None = None
    repairs: list[str] = field(default_factory=list)


class Measuring:
    def __init__(self, work: Work, rig: Rig, idea: Idea, protocol: StudyProtocol, reserve: Reserve) -> None:
        self._work, self._rig, self._idea, self._protocol, self._reserve = work, rig, idea, protocol, reserve
        self._found = Measurements()

    async def all(self) -> Measurements:
        """The main experiment comes before its variations, so that a budget which runs out costs those."""
        protocol, found = self._protocol, self._found
        baseline, arms = protocol.arms[0], _needed(protocol)
        if not protocol.follows_up:
            await self._part("baseline", [baseline], min(protocol.seeds, REPRODUCTION_SEEDS))
            found.reproduction = found.arms.pop(BASELINE_ARM)
            found.seen.clear()
        await self._part("main", [arm for arm in arms if arm.part in ("baseline", "main")], protocol.seeds)
        for part in ("sensitivity", "ablation"):
            await self._part(part, [arm for arm in arms if arm.part == part], protocol.seeds)
        return found

    async def _part(self, part: Part, arms: Sequence[ProtocolArm], seeds: int, is_repair: bool = False) -> None:
        if not arms:
            return
        changed = [arm for arm in arms if arm.id != BASELINE_ARM]
        nodes = {BASELINE_ARM: BASELINE} | {arm.id: number for number, arm in enumerate(changed, start=1)}
        key = f"{part}{' repaired' * is_repair}"
        label = _LABELS[part] + ", follow-up" * self._protocol.follows_up + ", repaired" * is_repair
        versions, repeats = [self._version(arm) for arm in changed], {nodes[arm.id]: seeds for arm in arms}
        scores_holdout = key == "main" and not self._protocol.follows_up
        order = Order(key, label, versions, repeats, self._protocol.seed, self._reserve, scores_holdout)
        ran: Ran | str = await self._work.step(key, Ran | str, lambda: self._rig.run(order))
        if isinstance(ran, str):
            self._found.arms |= {arm.id: self._result(arm).but(problem=ran) for arm in arms}
            return
        self._found.holdout = ran.holdout or self._found.holdout
        for arm in arms:
            self._take(arm, ran, nodes[arm.id], seeds)
        reported = [self._reported(arm, nodes[arm.id]) for arm in arms]
        self._found.runs.append(ReportedRun(run=ran.run, label=label, purpose=part, arms=reported))
        # A variation that diverges or times out is a finding. One that crashes is a slip in its code.
        crashed = [arm for arm in changed if arm.id != IDEA_ARM and ran.nodes[nodes[arm.id]].outcome == "crashed"]
        if not is_repair:
            repaired = [await self._repaired(arm, ran.nodes[nodes[arm.id]]) for arm in crashed]
            await self._part(part, [arm for arm in repaired if arm], seeds, is_repair=True)

    def _version(self, arm: ProtocolArm) -> Version:
        if arm.id == IDEA_ARM:
            return Version(claim_of(self._idea), arm.files)
        what = "A control" if arm.part == "main" else f'"{one_line(self._idea.title, 150)}", with one change'
        hypothesis = f"{what}: {arm.label}. {arm.purpose}"
        if arm.base == IDEA_ARM:  # the judge sees only the diff from the baseline
            hypothesis += f" It differs from the idea's code by: {_in_a_line(arm.diff)}"
        return Version(hypothesis, arm.files, "ablate" if arm.part == "ablation" else "improve")

    def _reported(self, arm: ProtocolArm, node: int) -> ReportedArm:
        base = self._found.arms.get(arm.base) if arm.id != BASELINE_ARM else None
        return ReportedArm(node=node, name=arm.id, label=arm.label, base=base.node if base else None)

    def _result(self, arm: ProtocolArm) -> ArmResult:
        return ArmResult(protocol=self._protocol.key, arm=arm.id, part=arm.part, label=arm.label)

    def _take(self, arm: ProtocolArm, ran: Ran, number: int, seeds: int) -> None:
        seen, result = ran.nodes[number], self._result(arm).but(node=NodeRef(run=ran.run, node=number))
        if seen.status != "trusted":
            result = result.but(problem=one_line(f"it is {seen.status}: {seen.reason or ran.ending}", 400))
        elif (count := sum(draw in seen.values for draw in range(1, seeds + 1))) < seeds:
            # The seeds on which it happened to finish would flatter it.
            result = result.but(problem=f"it has a result on only {count} of {seeds} seeds ({ran.ending})")
        else:
            values = {draw: seen.values[draw] for draw in range(1, seeds + 1)}
            result = result.but(values=values, metrics=seen.metrics, seconds=seen.seconds, cards=seen.cards)
            self._found.seen[arm.id] = seen
        self._found.arms[arm.id] = result

    async def _repaired(self, arm: ProtocolArm, failed: Seen) -> ProtocolArm | None:
        async def repair() -> dict[str, str] | None:
            what = Section("What these files must do", self._version(arm).hypothesis, 98, fenced=True)
            try:
                return await build(self._work, self._rig, what, arm.files, failed)
            except (ReplyError, OverBudget):
                return None

        files = await self._work.step(f"repair {arm.id}", dict[str, str] | None, repair, f"repairing {arm.label}")
        if files is None:
            return None
        change = _in_a_line(diff_between(self._rig, arm.files, files))
        self._found.repairs.append(f'"{arm.label}" crashed as planned, and was repaired once: {change}')
        return arm.but(files=files)


def _in_a_line(diff: str) -> str:
    changed = (line for line in diff.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---"))
    return one_line(" ".join(changed), 300)


def _needed(protocol: StudyProtocol) -> list[ProtocolArm]:
    """A follow-up runs the idea again only if something is compared with it."""
    own = [arm for arm in protocol.arms if arm.id not in (BASELINE_ARM, IDEA_ARM)]
    named = {name for arm in own for name in (arm.id, arm.base)} | {each.arm for each in protocol.criteria}
    named |= {each.against for each in protocol.criteria if each.test != "reproduces"}
    if IDEA_ARM in named:  # whether the main result holds on these seeds too is the first thing that a reader asks
        named.add(BASELINE_ARM)
    return [arm for arm in protocol.arms if arm.id in named]
