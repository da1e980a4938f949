"""The first step of a node: code picks its target, a proposer writes the change, and preflight checks it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice, takewhile

from autosci.engine.cycle.confirm import derived_seed
from autosci.engine.cycle.context import Context
from autosci.engine.cycle.sources import Candidate, check_is_new, checked, source_of
from autosci.engine.cycle.tree import Tree
from autosci.engine.project.diffs import readable_diff
from autosci.engine.project.preflight import Objection, Preflight
from autosci.engine.project.source_text import Files, decode_all
from autosci.engine.propose.agent import AgentProposer
from autosci.engine.propose.llm import LlmProposer
from autosci.engine.propose.seam import (
    Attempt,
    Brief,
    Changes,
    NothingLeft,
    Proposal,
    ProposalFailed,
    Proposer,
)
from autosci.engine.propose.tuner import Tuner
from autosci.engine.search.policy import Arm, Failure, Frontier, Target, choose
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Node, Settings, Verdict

MOST_REJECTED_IN_A_ROW = 10

_ARMS = 32
_RECENT_FOR_REPAIR = 64
_LEADERS, _LATEST, _ANCESTORS, _NOTES = 60, 140, 10, 20
_LOG_LINES, _FAILED_LOG_LINES = 12, 50


class Proposing:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._preflight = Preflight(context.settings, context.folder.base, context.secrets)
        self._rejected_in_a_row = 0
        self._tuning = asyncio.Lock()
        self._attempts: dict[int, tuple[Node, Attempt]] = {}
        self.given_up: str | None = None
        """Why no more nodes should be proposed."""

    def new_node(self) -> None:
        settings = self._context.settings
        focuses = settings.focus or self._proposer().focuses
        target = choose(frontier_of(self._tree), focuses, settings.debug_depth)
        if (pinned := self._tree.run.pinned) is not None:
            failed, focus = self._tree.nodes[pinned].status == "failed", focuses[len(self._tree.nodes) % len(focuses)]
            target = Target(pinned, "debug" if failed else "improve", "" if failed else focus, "the user pinned it")
        node = Node(
            id=len(self._tree.nodes),
            parent=target.parent,
            operation=target.operation,
            focus=target.focus,
            why=target.why,
        )
        self._context.ledger.commit("node_targeted", node=node.id, nodes=[node], run={"pinned": None}, in_passing=True)

    async def propose(self, node: Node) -> None:
        # The tuner is bound by the CPU. In turn, the first proposal is ready sooner, and each knows of those before it.
        async with self._tuning if self._context.settings.proposer_name == "tuner" else nullcontext():
            await self._propose(node)

    async def _propose(self, node: Node) -> None:
        assert node.parent is not None
        if self._context.settings.proposer_name != "llm":
            await self._context.gateway.promise_review(node.id)
        baseline, parent = await self._context.files(BASELINE), await self._context.files(node.parent)
        proposal = None
        passed: list[tuple[Changes, Candidate]] = []

        async def objection(changes: Changes) -> str | None:
            try:
                passed[:] = [(dict(changes), await self._candidate(parent, changes))]
            except Objection as error:
                return str(error)
            return None

        try:
            brief = await self._brief(node, baseline, parent, objection)
            proposal = await self._proposer().propose(brief)
            known = (candidate for changes, candidate in passed if changes == proposal.changes)
            candidate = next(known, None) or await self._candidate(parent, proposal.changes)
            check_is_new(self._tree, candidate, None)  # another proposal may have got there meanwhile
        except (ProposalFailed, Objection, NothingLeft) as error:
            await self._reject(node.id, error, proposal)
        else:
            self._accept(node.id, proposal, candidate, baseline)

    def _proposer(self) -> Proposer:
        context, settings = self._context, self._context.settings
        if settings.proposer_name == "tuner":
            return Tuner(self._tree.setup.knobs)
        if settings.proposer_name == "llm":
            return LlmProposer(context.gateway)
        baseline = self._tree.screen(BASELINE)
        return AgentProposer(
            command=settings.agent_command or "",
            timeout=settings.agent_timeout,
            environment=context.caller.environment,
            project=context.project,
            base=context.folder.base,
            folder=context.folder.proposals,
            outputs=baseline.touched if baseline else [],
            confine=lambda scratch, brief: context.confinement(scratch, readable=[brief], agent=True),
        )

    async def _candidate(self, parent: Files, changes: Changes) -> Candidate:
        return await checked(self._tree, self._preflight, parent, changes)

    def _accept(self, node: int, proposal: Proposal, candidate: Candidate, baseline: Files) -> None:
        hypothesis = self._clean(proposal.hypothesis) or "(no hypothesis was given)"
        source, attachments = source_of(node, candidate, baseline, self._context.settings.proposer_name)
        self._rejected_in_a_row = 0
        self._context.ledger.commit(
            "node_proposed",
            f"node {node} proposed: {hypothesis}",
            node=node,
            nodes=[self._tree.nodes[node].but(hypothesis=hypothesis)],
            sources=[
                source.but(model=proposal.model, skill_version=proposal.skill_version, knobs=dict(proposal.knobs))
            ],
            attachments=attachments,
            in_passing=True,
        )
        self._context.at_hand.keep_files(node, candidate.files)

    async def _reject(self, node: int, error: Exception, proposal: Proposal | None) -> None:
        reason = self._clean(str(error))
        self._rejected_in_a_row += 1
        if isinstance(error, NothingLeft):
            self.given_up = reason
        elif self._rejected_in_a_row >= MOST_REJECTED_IN_A_ROW:
            self.given_up = f"{MOST_REJECTED_IN_A_ROW} proposals in a row were rejected; the last: {reason}"
        await self._context.ledger.commit(
            "node_rejected",
            f"node {node} rejected: {reason}",
            node=node,
            nodes=[self._tree.nodes[node].but(hypothesis=self._clean(proposal.hypothesis if proposal else ""))],
            verdicts=[Verdict(node=node, judge="preflight", decision="rejected", reason=reason)],
        )

    def _history(self, numbers: set[int]) -> list[Attempt]:
        """Few of them change from one brief to the next."""
        earlier, self._attempts = self._attempts, {}
        for number in sorted(numbers):
            node, known = self._tree.nodes[number], earlier.get(number)
            self._attempts[number] = known if known and known[0] is node else (node, _attempt(self._tree, number))
        return [attempt for _, attempt in self._attempts.values()]

    def _clean(self, text: str) -> str:
        return one_line(self._context.secrets.redact(text), 600)

    async def _brief(
        self, node: Node, baseline: Files, files: Files, objection: Callable[[Changes], Awaitable[str | None]]
    ) -> Brief:
        context, tree, settings = self._context, self._tree, self._context.settings
        ancestors = list(islice(tree.ancestors(node.id), _ANCESTORS))
        parent, texts, baseline_screen = ancestors[0], decode_all(files), tree.screen(BASELINE)
        working = next(above for above in tree.ancestors(node.id) if above.status != "failed")
        before = files if working is parent else await context.files(working.id)
        known = {leader for _, leader in tree.ranking[:_LEADERS]} | set(range(node.id + 1, len(tree.nodes)))
        known |= set(range(max(0, node.id - _LATEST), node.id))
        parent_screen = tree.screen(parent.id)
        protected, related, log, diff = await asyncio.to_thread(
            lambda: (
                context.protected,
                context.related_files(texts) if settings.proposer_name == "llm" else {},
                context.folder.log_end(
                    parent_screen, _FAILED_LOG_LINES if node.operation == "debug" else _LOG_LINES, with_evaluator=False
                ),
                readable_diff(before, files),
            )
        )
        return Brief(
            node=node.id,
            operation=node.operation,
            focus=node.focus,
            seed=derived_seed(settings.seed, "proposal", node.id),
            goal=settings.goal,
            command=settings.run,
            metric=settings.metric,
            editable=settings.edit,
            files=texts,
            lineage=[_attempt(tree, step) for step in sorted({BASELINE, *(above.id for above in ancestors)})],
            history=self._history(known),
            objection=objection,
            context=related,
            protected=protected,
            deleted=[path for path in baseline if path not in files],
            parent_log=log,
            parent_diff=diff,
            baseline_seconds=baseline_screen.seconds if baseline_screen else None,
            timeout=context.timeout,
            evaluate=settings.evaluate,
            requirements=_requirements(settings),
            noise=tree.run.noise.deviation if tree.run.noise else None,
            notes=_notes(tree),
            has_tried=tree.has_tried,
        )


def frontier_of(tree: Tree) -> Frontier:
    best, count = tree.run.best, len(tree.nodes)
    leaders = dict.fromkeys([best, *(node for _, node in tree.ranking[:_ARMS])])
    failed = (tree.nodes[node] for node in reversed(range(max(1, count - _RECENT_FOR_REPAIR), count)))
    return Frontier(
        next_node=count,
        arms=[Arm(node, len(tree.children[node])) for node in leaders],
        failures=[
            Failure(node.id, _repairs_before(tree, node))
            for node in failed
            if node.status == "failed" and tree.can_be_parent(node.id) and not tree.children[node.id]
        ],
        improvements=tree.operations["improve"],
    )


def _requirements(settings: Settings) -> list[str]:
    bounds = [
        f"{name} must be at {word} {bound:g}."
        for name, constraint in settings.constraints.items()
        for word, bound in (("least", constraint.min), ("most", constraint.max))
        if bound is not None
    ]
    outputs = [f"The command must write {', '.join(settings.outputs)}."] if settings.outputs else []
    return [*outputs, *(f"This check must pass: {check}" for check in settings.checks), *bounds]


def _notes(tree: Tree) -> list[str]:
    in_file = [note.text for note in tree.notes if note.from_file][-1:]
    return [text for text in [*in_file, *[note.text for note in tree.notes if not note.from_file][-_NOTES:]] if text]


def _repairs_before(tree: Tree, node: Node) -> int:
    return sum(1 for _ in takewhile(lambda above: above.status == "failed", tree.ancestors(node.id)))


def _attempt(tree: Tree, number: int) -> Attempt:
    node, source, screen = tree.nodes[number], tree.sources.get(number), tree.screen(number)
    attempt = Attempt(
        node.id, node.parent, node.hypothesis, node.status, None, node.reason, source.knobs if source else {}
    )
    # Screens share a seed, so they are comparable.
    return replace(attempt, metric=screen.metric, metrics=screen.metrics, seconds=screen.seconds) if screen else attempt
