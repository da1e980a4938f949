"""The third step of a node: the checks in code, and then a model's review."""

import asyncio
from collections.abc import Callable

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.propose.targeting import record_before
from autosci.engine.cycle.state.standing import open_review
from autosci.engine.execute.constraints import check_constraints
from autosci.engine.judge.case import Case
from autosci.engine.judge.checks import judge_by_checks, judge_outcome
from autosci.engine.judge.review import judge_by_model
from autosci.engine.llm import OverBudget
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.source_text import decode, differences
from autosci.store.records import BASELINE, Execution, Node, Verdict

_LOG_LINES, _REFERENCE_LOG_LINES = 80, 15


class Judging:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._reviewed: set[int] = set()
        self._unpaid: set[int] = set()
        self._latest_case: Case | None = None
        """Its review usually follows its checks at once."""

    def is_checked(self, node: int) -> bool:
        return any(verdict.judge == "checks" for verdict in self._tree.verdicts[node])

    def awaits_baseline(self, node: int) -> bool:
        """A result that came in first has nothing to be compared with yet. A failure needs nothing."""
        return node != BASELINE and not self._tree.is_eligible(BASELINE) and self._screen(node).outcome == "ok"

    def wants_review(self, node: int) -> bool:
        """A review that could not be had is tried again only after a resume."""
        doubt = open_review(self._tree.verdicts[node])
        return (
            node not in self._reviewed and node not in self._unpaid and not (doubt and doubt.next_action == "ask_human")
        )

    def try_again(self) -> None:
        self._reviewed.clear()

    def try_unpaid_again(self) -> None:
        self._unpaid.clear()

    async def check(self, node: Node) -> None:
        screen, case = self._screen(node.id), None
        if node.id == BASELINE or screen.outcome != "ok":
            verdict = judge_outcome(screen)
        else:
            case, verdict = await asyncio.to_thread(_checked, await self._assembler(node))
        bounds = check_constraints(self._context.settings, screen) if screen.outcome == "ok" else []
        verdict = verdict.but(checks=[*verdict.checks, *bounds])
        if verdict.decision == "trusted" and (broken := [bound.detail for bound in bounds if bound.result == "failed"]):
            verdict = verdict.but(decision="failed", reason="; ".join(broken))
        self._record(verdict)
        if case and self._tree.nodes[node.id].status == "judging":
            self._latest_case = case

    async def review(self, node: Node) -> None:
        checks = [
            check for verdict in self._tree.verdicts[node.id] if verdict.judge == "checks" for check in verdict.checks
        ]
        case, self._latest_case = self._latest_case, None
        if case is None or case.node != node.id:
            case = await asyncio.to_thread(await self._assembler(node))
        try:
            verdict = await judge_by_model(case, checks, self._context.gateway)
        except OverBudget:
            self._unpaid.add(node.id)
            raise
        # A human who has ruled meanwhile has the last word.
        if self._tree.nodes[node.id].status == "judging":
            self._reviewed |= {node.id} if verdict.decision == "undecided" else set()
            self._record(verdict)

    def _record(self, verdict: Verdict) -> None:
        settings, number = self._context.settings, verdict.node
        name = "the baseline" if number == BASELINE else f"node {number}"
        if verdict.decision != "trusted":
            news = f"{name} {verdict.decision}: {verdict.reason}"
        elif verdict.judge == "checks" and number != BASELINE and settings.model_for("judge"):
            news = ""  # the model has yet to speak
        else:
            news = f"{name} trusted: {settings.metric.name} {self._screen(number).metric:.5g}"
        self._context.ledger.commit("node_judged", news, node=number, verdicts=[verdict], in_passing=True)

    def _screen(self, node: int) -> Execution:
        screen = self._tree.screen(node)
        assert screen, "only a node with a result is judged"
        return screen

    async def _assembler(self, node: Node) -> Callable[[], Case]:
        """What it returns blocks."""
        context = self._context
        ancestor = self._tree.working_ancestor(node.id)
        before, after = await context.files(ancestor.id), await context.files(node.id)
        screen, baseline, reference = (self._screen(number) for number in (node.id, BASELINE, ancestor.id))
        run, record = self._tree.run, record_before(self._tree, node.id)
        curves = await context.cache.curves(screen.id)

        def assemble() -> Case:
            files = {path: decode(content) for path, content in differences(before, after).items() if content}
            return Case(
                node=node.id,
                settings=context.settings,
                hypothesis=self._hypothesis(node, ancestor),
                execution=screen,
                baseline=baseline,
                reference=reference,
                diff=readable_diff(before, after),
                files=files,
                files_before={path: decode(before[path]) for path in differences(before, after) if path in before},
                curves=curves,
                noise=run.noise,
                record=record,
                context=context.related_files(files),
                log=context.folder.log_end(screen, _LOG_LINES, with_evaluator=False),
                reference_log=context.folder.log_end(reference, _REFERENCE_LOG_LINES, with_evaluator=False),
            )

        return assemble

    def _hypothesis(self, node: Node, ancestor: Node) -> str:
        """The diff of a repair includes the change that it repairs, so the hypothesis does too."""
        steps = [node.hypothesis]
        for above in self._tree.ancestors(node.id):
            if above.id == ancestor.id:
                break
            steps.insert(0, above.hypothesis)
        return "\nThat failed, and was repaired: ".join(steps)


def _checked(assemble: Callable[[], Case]) -> tuple[Case, Verdict]:
    case = assemble()
    return case, judge_by_checks(case)
