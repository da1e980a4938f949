"""Gathers what a proposer is told about its target."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import islice

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.jobs import EVALUATE
from autosci.engine.cycle.propose.evaluator_feedback import artifact_feedback
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.execute.watch import RESULT_FILE
from autosci.engine.kernels.feedback import kernel_rules, profile_in
from autosci.engine.lessons.narrow import narrowed
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.changes.evolve_blocks import Blocks
from autosci.engine.project.environment import listed
from autosci.engine.project.placeholders import rules
from autosci.engine.project.source_text import Files, decode_all
from autosci.engine.propose.knobs.hydra import selection
from autosci.engine.propose.seam import Attempt, Brief, Changes
from autosci.engine.stats.seeds import derived_seed
from autosci.store.records import BASELINE, Node, Settings

_LEADERS, _LATEST, _ANCESTORS, _NOTES = 60, 140, 10, 20
_LOG_LINES, _FAILED_LOG_LINES = 12, 50


class Briefing:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._attempts: dict[int, tuple[Node, Attempt]] = {}
        self._installed = listed(context.tree.setup.environment)

    async def brief(
        self, node: Node, baseline: Files, files: Files, objection: Callable[[Changes], Awaitable[str | None]]
    ) -> Brief:
        context, tree, settings = self._context, self._tree, self._context.settings
        ancestors = list(islice(tree.ancestors(node.id), _ANCESTORS))
        parent, texts, baseline_screen = ancestors[0], decode_all(files), tree.screen(BASELINE)
        working = tree.working_ancestor(node.id)
        before = files if working is parent else await context.files(working.id)
        known = {leader for _, leader in tree.ranking[:_LEADERS]} | set(range(node.id + 1, len(tree.nodes)))
        known |= set(range(max(0, node.id - _LATEST), node.id))
        parent_screen = tree.screen(parent.id)
        is_for_model = node.proposer != "tuner" and (settings.model_writes or settings.model_for("research"))
        protected, related, log, diff = await asyncio.to_thread(
            lambda: (
                context.protected,
                context.related_files(texts) if is_for_model else {},
                context.folder.log_end(
                    parent_screen, _FAILED_LOG_LINES if node.operation == "debug" else _LOG_LINES, with_evaluator=False
                ),
                readable_diff(before, files),
            )
        )
        app = tree.setup.hydra if node.proposer != "tuner" else None
        selected, unselected = await asyncio.to_thread(selection, app, texts) if app else ([], [])
        lessons, seed = await context.learning.established(node.id), derived_seed(settings.seed, "proposal", node.id)
        return Brief(
            node=node.id,
            operation=node.operation,
            focus=node.focus,
            seed=seed,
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
            selected=selected,
            unselected=unselected,
            deleted=[path for path in baseline if path not in files],
            parent_log=log,
            parent_diff=diff,
            profile=await self._profile(working) if settings.kernel else "",
            baseline_seconds=baseline_screen.seconds if baseline_screen else None,
            timeout=context.timeout,
            evaluate=settings.evaluate,
            requirements=[*_requirements(settings), *rules(settings.knobs), *Blocks(texts).rules],
            data=await context.data_report.text(tree.run, tree.setup, protected) if node.proposer != "tuner" else "",
            installed=self._installed,
            feedback=await artifact_feedback(context, parent.id),
            noise=tree.run.noise.deviation if tree.run.noise else None,
            notes=_notes(tree),
            lessons=lessons,
            narrowed=narrowed(lessons, tree.setup.knobs, seed),
            donor=None if node.donor is None else _attempt(tree, node.donor),
            has_tried=tree.has_tried,
        )

    async def _profile(self, node: Node) -> str:
        if (screen := self._tree.screen(node.id)) is None:
            return ""
        result = self._context.folder.execution(screen.id) / EVALUATE / RESULT_FILE
        return await asyncio.to_thread(profile_in, result, self._context.settings)

    def _history(self, numbers: set[int]) -> list[Attempt]:
        """Few of them change from one brief to the next."""
        earlier, self._attempts = self._attempts, {}
        for number in sorted(numbers):
            node, known = self._tree.nodes[number], earlier.get(number)
            self._attempts[number] = known if known and known[0] is node else (node, _attempt(self._tree, number))
        return [attempt for _, attempt in self._attempts.values()]


def _requirements(settings: Settings) -> list[str]:
    bounds = [
        f"{name} must be at {word} {bound:g}."
        for name, constraint in settings.constraints.items()
        for word, bound in (("least", constraint.min), ("most", constraint.max))
        if bound is not None
    ]
    outputs = [f"The command must write {', '.join(settings.outputs)}."] if settings.outputs else []
    outputs = kernel_rules(settings) or outputs
    return [*outputs, *(f"This check must pass: {check}" for check in settings.checks), *bounds]


def _notes(tree: Tree) -> list[str]:
    in_file = [note.text for note in tree.notes if note.from_file][-1:]
    return [text for text in [*in_file, *[note.text for note in tree.notes if not note.from_file][-_NOTES:]] if text]


def _attempt(tree: Tree, number: int) -> Attempt:
    node, source, screen = tree.nodes[number], tree.sources.get(number), tree.screen(number)
    attempt = Attempt(
        node.id, node.parent, node.hypothesis, node.status, None, node.reason, source.knobs if source else {}
    )
    # Screens share a seed, so they are comparable.
    return replace(attempt, metric=screen.metric, metrics=screen.metrics, seconds=screen.seconds) if screen else attempt
