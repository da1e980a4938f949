"""The actions that steer the selected run or node. Each ends in the same call as its subcommand."""

from collections.abc import Callable
from functools import partial
from typing import Any

from autosci.engine.api import UsageError
from autosci.engine.api.replies import Applied, Receipt
from autosci.engine.api.text import duration, one_line, size
from autosci.store.records import Node, Run
from autosci.tui import wording
from autosci.tui.actions import Action
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.screens.fields import number_in
from autosci.tui.screens.lab import suite
from autosci.tui.screens.runs import follow_ups, paper
from autosci.tui.unsent.node import UnsentFiles

Changes = dict[str, str | None]

_GATES = {
    "automatic": Option("automatic", "proposals run at once"),
    "window": Option("veto window", "each waits a while for your veto, then runs"),
    "approve": Option("approve each", "each waits until you approve it"),
}


def _setting(key: str, text: str) -> str | int | float | None:
    if key in ("time", "until", "disk") or text.startswith("+"):
        return text or None
    return number_in(key, text or ("1" if key == "workers" else ""), float if key in ("usd", "gpu_hours") else int)


class SteeringScreen(BaseScreen):
    """Each action reads its run and node before its first await, since the cursor may move meanwhile."""

    def _selected_run(self) -> Run:
        run = self.situation().run
        assert run, "the action table checks this"
        return run

    def _selected(self) -> tuple[str, Node]:
        node = self.situation().node
        assert node, "the action table checks this"
        return self._selected_run().id, node

    def label_of(self, action: Action) -> str:
        run = self.situation().run
        return "resume" if action.name == "pause" and run and run.state != "running" else action.label

    async def do_pause(self) -> None:
        run = self._selected_run()
        if not run.live and run.settings.model_for("judge"):
            self.cockpit.say("Checking the model…")
        await self.ask(lambda: self.client.pause(run.id) if run.state == "running" else self.client.resume(run.id))

    async def do_pause_now(self) -> None:
        run = self._selected_run()
        await self.ask(lambda: self.client.pause(run.id, now=True))

    async def do_stop(self) -> None:
        run = self._selected_run()
        options = [Option("stop", "ends its running experiments; it can be resumed"), Option("cancel")]
        if await self.cockpit.dialog(Menu(f"Stop {run.name}?", options)) == "stop":
            await self.ask(lambda: self.client.stop(run.id))

    async def do_note(self) -> None:
        run = self._selected_run()
        await self.fill_in("A note for the proposer", [Field("")], lambda values: self.client.note(run.id, values[0]))

    async def do_budget(self) -> None:
        run = self._selected_run()
        budget = run.settings.budget
        current: dict[str, Any] = {**budget.model_dump(), "time": budget.time and duration(budget.time)}
        current |= {"disk": budget.disk and size(budget.disk), "workers": run.settings.workers}
        shown = {key: "" if value is None else str(value).removesuffix(".0") for key, value in current.items()}

        def submit(values: list[str]) -> Receipt | None:
            changes = {key: _setting(key, text) for key, text in zip(shown, values, strict=True) if text != shown[key]}
            return self.client.adjust(run.id, **changes) if changes else None

        fields = [
            Field(key.replace("_", " "), text, "1" if key == "workers" else "no limit") for key, text in shown.items()
        ]
        hint = f"Write them like 8h, 08:30 and 50GB. An empty limit is lifted. {wording.forecast(run)}"
        await self.fill_in("Budget and workers", fields, submit, hint)

    async def do_more_budget(self) -> None:
        await follow_ups.more_budget(self, self._selected_run())

    async def do_start_from(self) -> None:
        await follow_ups.start_from(self, self._selected_run(), self._selected()[1])

    async def do_rerun(self) -> None:
        await follow_ups.rerun(self, self._selected_run(), self._selected()[1])

    async def do_keep(self) -> None:
        await follow_ups.keep(self, self._selected_run(), self._selected()[1])

    async def do_checkout(self) -> None:
        await follow_ups.checkout(self, self._selected_run(), self._selected()[1])

    async def do_gate(self) -> None:
        run = self._selected_run()
        choice = await self.cockpit.dialog(Menu("The gate", list(_GATES.values()), _GATES[run.settings.gate].name))
        if choice == _GATES["window"].name:
            fields = [Field("wait", duration(run.settings.veto_window or 30))]
            await self.fill_in(
                "Veto window", fields, lambda given: self.client.adjust(run.id, review=False, veto_window=given[0])
            )
        elif choice:
            await self.ask(
                lambda: self.client.adjust(run.id, review=choice == _GATES["approve"].name, veto_window=None)
            )

    async def do_report(self) -> None:
        run = self._selected_run()
        await self.write_report(run.id, lambda html, file: self.client.report(run.id, html=html, out=file))

    async def do_paper(self) -> None:
        await paper.write_paper(self, self._selected_run())

    async def do_suite(self) -> None:
        await suite.open_suite(self, self.situation().run)

    async def do_approve(self) -> None:
        run, node = self._selected()
        await self.ask(lambda: self.client.approve(run, node.id))

    async def do_veto(self) -> None:
        run, node = self._selected()
        fields = [Field("reason", placeholder="optional; the proposer sees it")]
        hint = one_line(node.hypothesis, 200)
        await self.fill_in(
            f"Veto node {node.id}", fields, lambda values: self.client.veto(run, node.id, values[0]), hint
        )

    async def do_prune(self) -> None:
        run, node = self._selected()
        await self.ask(lambda: self.client.prune(run, node.id))

    async def do_restore(self) -> None:
        run, node = self._selected()
        await self.ask(lambda: self.client.restore(run, node.id))

    async def do_overrule(self) -> None:
        run, node = self._selected()
        options = [Option("trust", "believe its result"), Option("doubt", "it will be neither a parent nor the best")]
        menu = Menu(
            f"Overrule the verdict on node {node.id}", options, "doubt" if node.status == "trusted" else "trust"
        )
        if choice := await self.cockpit.dialog(menu):
            await self.fill_in(
                f"{choice.capitalize()} node {node.id}",
                [Field("reason", placeholder="optional")],
                lambda values: self.client.overrule(run, node.id, trust=choice == "trust", reason=values[0]),
            )

    async def do_pin(self) -> None:
        (run, node), pinned = self._selected(), self._selected_run().pinned
        await self.ask(lambda: self.client.pin(run, None if pinned == node.id else node.id))

    async def do_edit(self) -> None:
        run, node = self._selected()
        field = Field("hypothesis", node.hypothesis)

        def send(changes: Changes, hypothesis: str) -> Receipt:
            return self.client.rewrite(run, node.id, changes, "" if hypothesis == node.hypothesis else hypothesis)

        await self._by_hand(run, node, f"Your edit of node {node.id}", field, send)

    async def do_write(self) -> None:
        run, node = self._selected()
        field = Field("hypothesis", placeholder="what the change is meant to show")
        await self._by_hand(run, node, f"Your child of node {node.id}", field, partial(self.client.write, run, node.id))

    async def _by_hand(
        self, run: str, node: Node, title: str, hypothesis: Field, send: Callable[[Changes, str], Receipt]
    ) -> None:
        unsent = await self.ask(lambda: UnsentFiles(self.client, run, node.id))
        if not unsent or not self.is_active or not (changes := self.in_editor(unsent.edit)):
            return
        if not await self.fill_in(title, [hypothesis], lambda values: unsent.submit(lambda: send(changes, values[0]))):
            self.cockpit.say(f"Nothing was sent. {unsent.whereabouts}")

    async def do_apply(self) -> None:
        (run, node), project = self._selected(), self._selected_run().project
        options = [
            Option("checkout", "write the files, unless you have edited them since"),
            Option("merge", "combine it with your newer edits"),
            Option("branch", "commit it to a new git branch"),
            Option("patch", "copy it to the clipboard"),
        ]
        choice = await self.cockpit.dialog(Menu(f"Apply node {node.id}", options, hint=project))
        applied: Applied | None = None
        if choice == "branch":
            fields = [Field("branch", f"autosci/{run}-node-{node.id}")]

            def commit(values: list[str]) -> Applied:
                if not values[0]:  # without one, the engine would write to the checkout
                    raise UsageError("Give a name for the branch.")
                return self.client.apply(run, node.id, branch=values[0])

            applied = await self.fill_in("A new branch", fields, commit)
        elif choice:
            applied = await self.ask(
                lambda: self.client.apply(run, node.id, merge=choice == "merge", patch=choice == "patch")
            )
        if applied and applied.patch:
            self.app.copy_to_clipboard(applied.patch)
        if applied:
            self.cockpit.say("The patch was copied." if applied.patch else applied.message or "It is the baseline.")
