"""The first step of a node: code picks its target, a proposer writes the change, and preflight checks it."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.propose.briefing import Briefing
from autosci.engine.cycle.propose.proposers import Proposers, TurnPassed
from autosci.engine.cycle.propose.trying import Trying
from autosci.engine.cycle.state.sources import Candidate, check_is_new, checked, source_of
from autosci.engine.llm import ModelUnavailable
from autosci.engine.project.changes.preflight import Objection, Preflight
from autosci.engine.project.source_text import Files
from autosci.engine.propose.seam import Changes, NothingLeft, Proposal, ProposalFailed, ProposerBroke
from autosci.engine.skills import skills_held
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Node, Verdict

MOST_REJECTED_IN_A_ROW = 10


class Proposing:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._preflight = Preflight(context.settings, context.folder.base, context.secrets)
        self._rejected_in_a_row = 0
        self._tuning, self._trying = asyncio.Lock(), Trying(context, self._preflight)
        self._briefing, self._proposers = Briefing(context), Proposers(context)
        self.given_up: str | None = None
        """Why no more nodes should be proposed."""

    def new_node(self) -> None:
        node = self._proposers.next_node()
        self._context.ledger.commit("node_targeted", node=node.id, nodes=[node], run={"pinned": None}, in_passing=True)

    async def propose(self, node: Node) -> None:
        try:
            await self._take_turn(node)
        except TurnPassed as passed:
            await self._take_turn(passed.node)

    async def _take_turn(self, node: Node) -> None:
        # The tuner is bound by the CPU. In turn, the first proposal is ready sooner, and each knows of those before it.
        async with self._tuning if self._proposers.name_for(node) == "tuner" else nullcontext():
            with skills_held() as used:
                await self._propose(node, used)

    async def _propose(self, node: Node, used: Mapping[str, str]) -> None:
        assert node.parent is not None
        baseline, parent = await self._context.files(BASELINE), await self._context.files(node.parent)
        proposal = None
        passed: list[tuple[Changes, Candidate]] = []

        async def objection(changes: Changes) -> str | None:
            try:
                passed[:] = [(dict(changes), await self._candidate(node, parent, changes))]
            except Objection as error:
                return str(error)
            return None

        try:
            brief = await self._briefing.brief(node, baseline, parent, objection)
            brief = replace(brief, test=partial(self._trying.test, node.id, parent))
            proposal, author = await self._proposers.propose(node, brief)
            known = (candidate for changes, candidate in passed if changes == proposal.changes)
            candidate = next(known, None) or await self._candidate(node, parent, proposal.changes)
            proposal = replace(proposal, knobs=proposal.knobs or await self._proposers.values_in(candidate))
            check_is_new(self._tree, candidate, None)  # another proposal may have got there meanwhile
        except (ProposalFailed, Objection, NothingLeft) as error:
            is_blameless = isinstance(error, NothingLeft | ProposerBroke) or isinstance(
                error.__cause__, ModelUnavailable
            )
            await self._reject(node.but(skills={} if is_blameless else _credited(used)), error, proposal)
        else:
            self._accept(node.but(skills=_credited(used)), proposal, author, candidate, baseline)

    async def _candidate(self, node: Node, parent: Files, changes: Changes) -> Candidate:
        candidate = await checked(self._tree, self._preflight, parent, changes)
        is_an_idea = self._proposers.name_for(node) != "tuner" and node.operation in ("draft", "improve")
        if is_an_idea and (dead_end := self._proposers.dead_ends.of_change(candidate.gist)):
            raise Objection(dead_end)
        return candidate

    def _accept(self, target: Node, proposal: Proposal, author: str, candidate: Candidate, baseline: Files) -> None:
        node, hypothesis = target.id, self._clean(proposal.hypothesis) or "(no hypothesis was given)"
        source, attachments = source_of(node, candidate, baseline, author)
        source = source.but(recalled=proposal.recalled)
        self._rejected_in_a_row = 0
        self._context.ledger.commit(
            "node_proposed",
            f"node {node} proposed: {hypothesis}",
            node=node,
            nodes=[self._aimed(target, hypothesis)],
            sources=[
                source.but(model=proposal.model, skill_version=proposal.skill_version, knobs=dict(proposal.knobs))
            ],
            attachments=attachments,
            in_passing=True,
        )
        self._context.cache.keep_files(node, candidate.files)

    async def _reject(self, target: Node, error: Exception, proposal: Proposal | None) -> None:
        node, reason = target.id, self._clean(str(error))
        self._rejected_in_a_row += 1
        if isinstance(error, NothingLeft):
            self.given_up = reason
        elif self._rejected_in_a_row >= MOST_REJECTED_IN_A_ROW:
            self.given_up = f"{MOST_REJECTED_IN_A_ROW} proposals in a row were rejected; the last: {reason}"
        await self._context.ledger.commit(
            "node_rejected",
            f"node {node} rejected: {reason}",
            node=node,
            nodes=[self._aimed(target, self._clean(proposal.hypothesis if proposal else ""))],
            verdicts=[Verdict(node=node, judge="preflight", decision="rejected", reason=reason)],
        )

    def _aimed(self, target: Node, hypothesis: str) -> Node:
        """The tree's record may have changed meanwhile, and so may the target, if the turn has passed."""
        aim = {"focus": target.focus, "proposer": target.proposer, "why": target.why, "skills": target.skills}
        return self._tree.nodes[target.id].but(hypothesis=hypothesis, **aim)

    def _clean(self, text: str) -> str:
        return one_line(self._context.secrets.redact(text), 600)


def _credited(used: Mapping[str, str]) -> dict[str, str]:
    """Not the probe of an outage."""
    return {name: version for name, version in used.items() if name != "check"}
