"""Who writes a node's change: the tuner, a model, an agent, or a merge of changes that the tree already holds."""

from collections.abc import Sequence
from dataclasses import replace

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.propose.dead_ends import DeadEnds
from autosci.engine.cycle.propose.grafts import diff_of, graft_of, grafted, step_in_focus
from autosci.engine.cycle.propose.mixing import Structures, latest_turns
from autosci.engine.cycle.propose.recalling import view_for
from autosci.engine.cycle.propose.targeting import next_target
from autosci.engine.cycle.state.sources import Candidate
from autosci.engine.propose.agent import AgentProposer
from autosci.engine.propose.llm import LlmProposer
from autosci.engine.propose.research import research
from autosci.engine.propose.seam import Brief, NothingLeft, Proposal, ProposalFailed, Proposer
from autosci.engine.propose.sections import FOCUSES
from autosci.engine.propose.tuner import Tuner
from autosci.engine.search.turns import Side, whose_turn
from autosci.store.records import BASELINE, KnobValue, Node, ProposerName

MERGE = "merge"


class TurnPassed(Exception):
    """The tuner has nothing to offer, and `node` is now the model's. It needs a brief of its own."""

    def __init__(self, node: Node) -> None:
        self.node = node


class Proposers:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._structures = Structures(context)
        self.dead_ends = DeadEnds(context.tree)

    @property
    def _is_mixed(self) -> bool:
        return self._context.settings.proposer_name == "mixed"

    def name_for(self, node: Node) -> ProposerName:
        return node.proposer or ("llm" if self._is_mixed else self._context.settings.proposer_name)

    def next_node(self) -> Node:
        if not self._is_mixed:
            return self._targeted(self._context.settings.proposer_name)
        side, why = whose_turn(latest_turns(self._tree))
        node = self._targeted(side)
        is_aimed = node.operation == "improve" and node.focus not in self._focuses(side)
        if bound := self._only_side_for(node, is_aimed):
            only, why = bound
            node, side = node if only == side or is_aimed else self._refocused(node, only), only
        return node.but(proposer=side, why=f"{node.why}; {why}")

    async def propose(self, node: Node, brief: Brief) -> tuple[Proposal, str]:
        """The proposal, and who made it."""
        if self.name_for(node) == "tuner" and step_in_focus(self._tree, node) is None:
            try:
                return await self._tuned(brief), "tuner"
            except (NothingLeft, ProposalFailed) as error:
                if not self._is_mixed or node.operation == "ablate":
                    raise (ProposalFailed(str(error)) if self._is_mixed else error) from None
                why = f"{node.why}; but {error}, so the turn passed to the model"
                raise TurnPassed(self._refocused(node, "llm").but(proposer="llm", why=why)) from None
        return await self._coded(node, brief)

    async def values_in(self, candidate: Candidate) -> dict[str, KnobValue]:
        """Of the knobs in code that the tuner did not write."""
        if self._context.settings.proposer_name not in ("mixed", "tuner"):
            return {}
        knobs = await self._structures.knobs_in(candidate.files, candidate.fingerprint)
        return {knob.name: knob.value for knob in knobs}

    def _targeted(self, name: ProposerName) -> Node:
        target = next_target(self._tree, self._focuses(name))
        return Node(
            id=len(self._tree.nodes),
            parent=target.parent,
            operation=target.operation,
            focus=target.focus,
            donor=target.donor,
            why=target.why,
        )

    def _focuses(self, name: ProposerName) -> Sequence[str]:
        own = self._context.settings.focus
        if name != "tuner":
            return own or FOCUSES
        # Each structure has groups of knobs of its own, so the baseline's would leave new knobs out.
        return [""] if self._is_mixed else own or Tuner(self._tree.setup.knobs).focuses or [""]

    def _refocused(self, node: Node, name: ProposerName) -> Node:
        if node.operation != "improve" or step_in_focus(self._tree, node) is not None:
            return node
        focuses = self._focuses(name)
        return node.but(focus=focuses[node.id % len(focuses)])

    def _only_side_for(self, node: Node, is_aimed: bool) -> tuple[Side, str] | None:
        """Where the target leaves no choice. One that is aimed, and not at a change of code, is aimed at knobs."""
        parent, structures = node.parent or BASELINE, self._structures
        if step_in_focus(self._tree, node) is not None:
            return "llm", "the model's turn, as that part is code"
        if not structures.has_knobs(parent):
            return "llm", f"the model's turn, as node {parent} has no knobs"
        if node.donor is not None:
            if structures.root_of(node.donor) in (parent, *(above.id for above in self._tree.ancestors(parent))):
                return "tuner", f"the tuner's turn, as node {node.donor} brings only values"
            return "llm", "the model's turn, as they differ in code"
        if node.operation == "debug":
            if structures.root_of(parent) == parent:
                return "llm", "the model's turn, as a change of code failed"
            return "tuner", "the tuner's turn, as its values failed"
        return ("tuner", "the tuner's turn, as that part is knobs") if node.operation == "ablate" or is_aimed else None

    async def _tuned(self, brief: Brief) -> Proposal:
        await self._context.gateway.promise_review(brief.node)
        if not self._is_mixed:
            return await Tuner(self._tree.setup.knobs).propose(brief)
        knobs = await self._structures.knobs_of(brief.parent.node)
        tuner, brief = Tuner(knobs), self._structures.for_tuner(brief)
        if brief.operation == "improve" and not brief.focus:
            # A new structure has no results yet, so a step in all knobs at once would be a blind one.
            known = {knob.name for knob in self._tree.setup.knobs}
            new = ", ".join(knob.name for knob in knobs if knob.name not in known)
            focuses = [*filter(None, [new]), *tuner.focuses, ""]
            brief = replace(brief, focus=focuses[len(brief.history) % len(focuses)])
        return await tuner.propose(brief)

    async def _coded(self, node: Node, brief: Brief) -> tuple[Proposal, str]:
        context, name = self._context, self.name_for(node)
        graft = graft_of(self._tree, node)
        is_merge = graft is not None and node.operation != "improve"
        if is_merge or name != "llm":
            await context.gateway.promise_review(node.id)
        if graft and is_merge:
            if isinstance(merged := await grafted(context, graft, brief), Proposal):
                return merged, MERGE
            if merged.startswith("it changes nothing"):
                raise ProposalFailed(
                    f"there is nothing to {node.operation}: node {node.parent} has replaced that change"
                )
            if name == "tuner" or merged.startswith("it is a duplicate"):
                raise ProposalFailed(merged)
        if name == "tuner":  # it cannot refine a change that was written by hand, only the constants around it
            return await self._tuned(brief), name
        brief = replace(brief, earlier_change=await diff_of(context, graft) if graft else "")
        if self._is_mixed:
            brief = replace(brief, tuning=await self._state_of_tuning(brief))
        view = await view_for(context.memory, context.ledger, context.caller.environment, name, brief)
        brief = replace(brief, remembered=view.sections)
        if context.settings.model_for("research") and node.operation in ("draft", "improve"):
            brief = replace(brief, idea=await research(context.gateway, brief, self.dead_ends.of_idea))
        proposal = replace(await self._coder(name).propose(brief), recalled=view.recalled)
        return replace(proposal, hypothesis=graft.hypothesis) if graft and is_merge else proposal, name

    async def _state_of_tuning(self, brief: Brief) -> str:
        knobs = await self._structures.knobs_of(brief.parent.node)
        return await Tuner(knobs).state(self._structures.for_tuner(brief))

    def _coder(self, name: ProposerName) -> Proposer:
        context, settings = self._context, self._context.settings
        if name == "llm":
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
