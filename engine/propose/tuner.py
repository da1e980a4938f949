"""The proposer that needs no model: it searches the values of the project's knobs."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import get_args

from autosci.engine.propose.avoiding import narrowed_by
from autosci.engine.propose.knobs.editor import Editor
from autosci.engine.propose.seam import Brief, NothingLeft, Proposal, ProposalFailed
from autosci.engine.skills import load_skill
from autosci.engine.text import counted
from autosci.store.records import Knob, KnobGroup, KnobValue


class Tuner:
    """Keeps nothing between calls: the same brief gives the same proposal, also after a restart."""

    def __init__(self, knobs: Sequence[Knob]) -> None:
        self._knobs = tuple(knobs)

    @property
    def focuses(self) -> Sequence[str]:
        present = {knob.group for knob in self._knobs}
        return [group for group in get_args(KnobGroup) if group in present]

    async def propose(self, brief: Brief) -> Proposal:
        skill = load_skill("tune")
        proposals = self._proposals(replace(brief, narrowed=narrowed_by(skill, self._knobs, brief.narrowed)))
        objection = "the values had been tried"
        while proposal := await asyncio.to_thread(next, proposals, None):
            if (latest := await brief.objection(proposal.changes)) is None:
                return replace(proposal, skill_version=skill.version)
            objection = latest
        raise ProposalFailed(f"the tuner found no new values for the knobs: {objection}")

    async def state(self, brief: Brief) -> str:
        """Of its search, in a few lines for a model."""

        def describe() -> str:
            from autosci.engine.propose.knobs.tuning.describe import describe_search

            return describe_search(self._knobs, brief)

        return await asyncio.to_thread(describe)

    def _proposals(self, brief: Brief) -> Iterator[Proposal]:
        """Runs in a thread, a step at a time: loading NumPy, parsing and fitting would all block."""
        from autosci.engine.propose.knobs.tuning.search import Search

        editor = Editor(self._knobs, brief.files)
        if not editor.knobs:
            raise ProposalFailed(f"none of the knobs is in the files of node {brief.parent.node}")
        search = Search(editor.knobs, editor.values, brief)
        for values in search.candidates():
            after = editor.after(values)
            if after == values or not brief.has_tried(after):
                yield Proposal(_hypothesis(editor.values, after), editor.changes(values), after)
        if brief.operation in ("ablate", "combine"):
            return
        # Where this parent lacks a knob, other parents may still have values left.
        if search.combinations is not None and len(editor.knobs) == len(self._knobs):
            names = ", ".join(knob.name for knob in self._knobs)
            raise NothingLeft(f"the tuner has tried all {counted(search.combinations, 'setting')} of {names}")


def _hypothesis(before: Mapping[str, KnobValue], after: Mapping[str, KnobValue]) -> str:
    changed = (name for name in before if before[name] != after.get(name, before[name]))
    return ", ".join(f"{name} {_shown(before[name])} -> {_shown(after[name])}" for name in changed)


def _shown(value: KnobValue) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
