"""The model designs a protocol: its arms as code, and criteria that code can decide."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from autosci.engine.llm import Section
from autosci.engine.llm.models import ask_for
from autosci.engine.project.changes.preflight import Objection
from autosci.engine.research.briefing import unanswered
from autosci.engine.research.critic import handed_off
from autosci.engine.research.protocol.building import CodeEdit, diff_between, edited, idea_section, notes_section
from autosci.engine.research.protocol.piloting import try_once
from autosci.engine.research.protocol.rig import Ran, Rig, Texts
from autosci.engine.research.protocol.room import Room
from autosci.engine.research.work import Work
from autosci.engine.stats.seeds import derived_seed
from autosci.engine.text import one_line
from autosci.store.records import Record
from autosci.store.records.idea import Idea
from autosci.store.records.study_protocol import (
    BASELINE_ARM,
    IDEA_ARM,
    Part,
    ProtocolArm,
    ProtocolCriterion,
    Results,
    StudyProtocol,
)

_PARTS: dict[str, Part] = {"control": "main", "sensitivity": "sensitivity", "ablation": "ablation"}


class _Arm(Record):
    id: Annotated[str, Field(pattern=r"^[\w.-]{1,40}$")]
    kind: Literal["control", "sensitivity", "ablation"]
    label: str
    purpose: str = ""
    start: Literal["baseline", "idea"] = "baseline"
    """Of a control. The other kinds start from the idea."""
    edits: list[CodeEdit]


class _Criterion(ProtocolCriterion):
    margin: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    expected: Annotated[float, Field(allow_inf_nan=False)] | None = None


class _Design(Record):
    rationale: str
    idea_edits: list[CodeEdit] = []
    arms: list[_Arm] = []
    criteria: list[_Criterion] = []
    answers: dict[str, str] = {}


@dataclass(frozen=True)
class Designer:
    work: Work
    rig: Rig
    idea: Idea
    files: Texts
    """The idea's."""
    room: Room
    piloted: Ran | None = None
    earlier: Results | None = None
    """For a follow-up."""

    async def protocol(self) -> StudyProtocol:
        sources = self._sources()

        async def produce(feedback: Sequence[Section]) -> StudyProtocol:
            design = await ask_for(self.work, "research", "protocol", [*sources, *feedback], _Design, self._objection)
            return await self._protocol(design)

        return await handed_off(self.work, "the plan of the experiments", StudyProtocol, produce, sources)

    @property
    def _limits(self) -> dict[str, int]:
        sizes = self.work.study.settings.research
        return {"control": sizes.controls, "sensitivity": sizes.sensitivity, "ablation": sizes.ablations}

    def _sources(self) -> list[Section]:
        rig, room = self.rig, self.room
        each = "" if self.earlier else "".join(f" At most {most} {kind}." for kind, most in self._limits.items())
        seeds = f"Every arm gets {room.seeds} seeds, and the intervals are at {rig.settings.confidence:.0%}."
        size = f"{seeds} At most {room.arms} arms besides baseline and idea.{each}"
        # Not the idea's value: the criteria are chosen without it.
        pilot = f"On one seed the baseline gave {self.piloted.nodes[0].screen}." if self.piloted else ""
        concerns = [f"{each.id}: {each.text} Remedy: {each.remedy or 'none named'}" for each in self.work.concerns]
        diff = diff_between(rig, {}, self.files)
        return [
            *rig.sections(self.files),
            idea_section(self.idea),
            Section("The editable files are the idea's. Their diff from the baseline", diff, 96, fenced=True),
            Section("The room", f"{size} {pilot}", 100),
            Section("Results so far", _without_holdout(self.earlier) if self.earlier else "", 80, fenced=True),
            Section("The review's concerns", "\n".join(concerns), 99, fenced=True),
            notes_section(self.work),
        ]

    async def _objection(self, design: _Design) -> str | None:
        try:
            files = (await self._protocol(design)).arms[1].files
        except Objection as error:
            return str(error)
        if files == self.files:
            return None
        digest = hashlib.sha256(repr(files).encode(errors="replace")).hexdigest()[:8]
        tried = await try_once(self.work, self.rig, self.idea, files, f"mended {digest}")
        if isinstance(tried, str):
            return f"idea_edits cannot be tried, since {tried}. Leave them out"
        node = tried.nodes[1]
        return None if node.status == "trusted" else f"with idea_edits it is {node.status}: {node.reason}\n{node.log}"

    async def _protocol(self, design: _Design) -> StudyProtocol:
        """Raises `Objection`."""
        self._check_size(design)
        work, rig = self.work, self.rig
        files = edited(rig, self.files, design.idea_edits)
        title, diff = one_line(self.idea.title, 80), diff_between(rig, {}, files)
        arms = [
            ProtocolArm(id=BASELINE_ARM, part="baseline", label="Baseline"),
            ProtocolArm(id=IDEA_ARM, part="main", label=title, files=files, diff=diff),
        ]
        arms += [self._arm(each, files) for each in design.arms]
        await self._check_distinct(arms)
        criteria = [ProtocolCriterion(**dict(each)) for each in design.criteria]
        self._check_criteria(criteria, [arm.id for arm in arms])
        if not self.earlier and all(each.test != "reproduces" for each in criteria):
            criteria.insert(0, ProtocolCriterion(text="The baseline reproduces", arm=BASELINE_ARM, test="reproduces"))
        if lacking := unanswered(work, design.answers):
            raise Objection(lacking)
        return StudyProtocol(
            key=f"{self.idea.id}-{work.visit.number}",
            idea=self.idea.id,
            rationale=design.rationale,
            arms=arms,
            criteria=criteria,
            seeds=self.room.seeds,
            seed=derived_seed(rig.settings.seed, f"{work.study.id} protocol", work.visit.number),
            confidence=rig.settings.confidence,
            answers={each.id: design.answers[each.id] for each in work.concerns},
            follows_up=self.earlier is not None,
        )

    def _arm(self, arm: _Arm, of_idea: Texts) -> ProtocolArm:
        base, name = ({}, BASELINE_ARM) if (arm.kind, arm.start) == ("control", "baseline") else (of_idea, IDEA_ARM)
        try:
            files = edited(self.rig, base, arm.edits)
        except Objection as error:
            raise Objection(f'in "{arm.id}", whose edits apply to the files of "{name}": {error}') from None
        label, diff, part = one_line(arm.label, 80), diff_between(self.rig, base, files), _PARTS[arm.kind]
        return ProtocolArm(id=arm.id, part=part, label=label, purpose=arm.purpose, base=name, files=files, diff=diff)

    def _check_size(self, design: _Design) -> None:
        if len(design.arms) > self.room.arms:
            raise Objection(f"there is room for {self.room.arms} arms, and it has {len(design.arms)}")
        if self.earlier and design.idea_edits:
            raise Objection("a follow-up may not change the idea. Make that change an arm")
        for kind, count in Counter(arm.kind for arm in design.arms).items():
            if count > self._limits[kind] and not self.earlier:
                raise Objection(f"at most {self._limits[kind]} arms may be of the kind {kind}")

    async def _check_distinct(self, arms: Sequence[ProtocolArm]) -> None:
        seen: dict[str, str] = {}
        for arm in arms:
            if arm.id in seen.values():
                raise Objection(f'the id "{arm.id}" is taken')
            try:
                fingerprint = await self.rig.fingerprint(arm.files)
            except Objection as error:
                raise Objection(f'in "{arm.id}": {error}') from None
            if (twin := seen.setdefault(fingerprint, arm.id)) != arm.id:
                raise Objection(f'"{arm.id}" has the same code as "{twin}", which runs anyway')

    def _check_criteria(self, criteria: Sequence[ProtocolCriterion], arms: Sequence[str]) -> None:
        for each in criteria:
            if unknown := {each.arm, each.against}.difference(arms):
                raise Objection(f'a criterion names "{min(unknown)}", and the arms are {", ".join(arms)}')
            if each.test != "reproduces" and each.arm == each.against:
                raise Objection(f'a criterion compares "{each.arm}" with itself')
            if not each.margin and (each.test in ("no_worse", "equivalent") or each.expected is not None):
                raise Objection(f"{each.test} needs a margin above 0 here")
        is_tested = any(
            (each.arm, each.against) == (IDEA_ARM, BASELINE_ARM) and each.essential and each.test != "reproduces"
            for each in criteria
        )
        if not self.earlier and not is_tested:
            raise Objection('an essential criterion must compare "idea" with "baseline"')


def _without_holdout(results: Results) -> str:
    """No experiment may be chosen by it."""
    analysis, caveats = ([one for one in part if "holdout" not in one] for part in (results.analysis, results.caveats))
    return results.but(analysis=analysis, caveats=caveats).as_text()
