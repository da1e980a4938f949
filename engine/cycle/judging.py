"""The third step of a node: the checks in code, and then a model's review."""

import asyncio

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.standing import open_review
from autosci.engine.execute.constraints import check_constraints
from autosci.engine.judge.case import Case
from autosci.engine.judge.checks import judge_by_checks, judge_outcome
from autosci.engine.judge.review import judge_by_model
from autosci.engine.llm import OverBudget
from autosci.engine.project.diffs import readable_diff
from autosci.engine.project.source_text import decode, differences
from autosci.store.records import BASELINE, Execution, Node, Verdict

_LOG_LINES, _REFERENCE_LOG_LINES = 80, 15


class Judging:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._reviewed: set[int] = set()
        self._unpaid: set[int] = set()

    def is_checked(self, node: int) -> bool:
        return any(verdict.judge == "checks" for verdict in self._tree.verdicts[node])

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
        screen = self._screen(node.id)
        if node.id == BASELINE or screen.outcome != "ok":
            verdict = judge_outcome(screen)
        else:
            verdict = await asyncio.to_thread(judge_by_checks, await self._case(node))
        bounds = check_constraints(self._context.settings, screen) if screen.outcome == "ok" else []
        verdict = verdict.but(checks=[*verdict.checks, *bounds])
        if verdict.decision == "trusted" and (broken := [bound.detail for bound in bounds if bound.result == "failed"]):
            verdict = verdict.but(decision="failed", reason="; ".join(broken))
        await self._record(verdict)

    async def review(self, node: Node) -> None:
        checks = [
            check for verdict in self._tree.verdicts[node.id] if verdict.judge == "checks" for check in verdict.checks
        ]
        try:
            verdict = await judge_by_model(await self._case(node), checks, self._context.gateway)
        except OverBudget:
            self._unpaid.add(node.id)
            raise
        # A human who has ruled meanwhile has the last word.
        if self._tree.nodes[node.id].status == "judging":
            self._reviewed |= {node.id} if verdict.decision == "undecided" else set()
            await self._record(verdict)

    async def _record(self, verdict: Verdict) -> None:
        settings, number = self._context.settings, verdict.node
        name = "the baseline" if number == BASELINE else f"node {number}"
        if verdict.decision != "trusted":
            news = f"{name} {verdict.decision}: {verdict.reason}"
        elif verdict.judge == "checks" and number != BASELINE and settings.model_for("judge"):
            news = ""  # the model has yet to speak
        else:
            news = f"{name} trusted: {settings.metric.name} {self._screen(number).metric:.5g}"
        await self._context.ledger.commit("node_judged", news, node=number, verdicts=[verdict])

    def _screen(self, node: int) -> Execution:
        screen = self._tree.screen(node)
        assert screen, "only a node with a result is judged"
        return screen

    async def _case(self, node: Node) -> Case:
        context = self._context
        ancestor = next(above for above in self._tree.ancestors(node.id) if above.status != "failed")
        before, after = await context.files(ancestor.id), await context.files(node.id)
        screen, baseline, reference = (self._screen(number) for number in (node.id, BASELINE, ancestor.id))
        run = self._tree.run
        curves = await context.ledger.store(lambda store: [store.curves(run.id, e.id) for e in (screen, reference)])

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
                curves=curves[0],
                reference_curves=curves[1],
                noise=run.noise,
                context=context.related_files(files),
                log=context.folder.log_end(screen, _LOG_LINES, with_evaluator=False),
                reference_log=context.folder.log_end(reference, _REFERENCE_LOG_LINES, with_evaluator=False),
            )

        return await asyncio.to_thread(assemble)

    def _hypothesis(self, node: Node, ancestor: Node) -> str:
        """The diff of a repair includes the change that it repairs, so the hypothesis does too."""
        steps = [node.hypothesis]
        for above in self._tree.ancestors(node.id):
            if above.id == ancestor.id:
                break
            steps.insert(0, above.hypothesis)
        return "\nThat failed, and was repaired: ".join(steps)
