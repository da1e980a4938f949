"""The forms with which a user builds on a run: more budget, another run from a node, a rerun, and a node's files."""

from typing import Any

from autosci.engine.api.replies import Receipt, RerunReport, RunReport
from autosci.engine.api.text import duration, one_line
from autosci.store.records import Node, Run
from autosci.tui import wording
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.screens.fields import increase_fields, increases_in, is_yes, number_in


async def more_budget(screen: BaseScreen, run: Run) -> None:
    """Asks only about the limits that the run has."""
    limits = run.settings.budget.model_dump(exclude_none=True)
    fields = increase_fields(limits)
    fields += [Field("holdout again", placeholder="yes or no: score it for a new best")] if run.holdout else []

    def submit(values: list[str]) -> Receipt:
        more = increases_in(limits, values)
        again = bool(run.holdout) and is_yes("holdout again", values[-1] or "no")
        return screen.client.resume(run.id, holdout_again=again, **more)

    why = f"It is {run.state}: {run.stop_reason}." if run.stop_reason else ""
    hint = f"{one_line(why, 200)} What you give is added, and the run goes on.".strip()
    await screen.fill_in(f"More budget for {run.name}", fields, submit, hint)


async def start_from(screen: BaseScreen, run: Run, node: Node) -> None:
    budget = run.settings.budget
    shown = {"experiments": "" if budget.experiments is None else str(budget.experiments)}
    shown["time"] = duration(budget.time) if budget.time else ""
    fields = [Field("name", placeholder="optional"), *(Field(key, text, "no limit") for key, text in shown.items())]

    def submit(values: list[str]) -> RunReport:
        name, experiments, time = values
        settings: dict[str, Any] = {"experiments": number_in("experiments", experiments, int)}
        settings |= {} if time == shown["time"] else {"time": time or None}
        return screen.client.start_from(run.id, node.id, name=name or None, **settings)

    doubt = "" if node.status == "trusted" else f" The node is {node.status}."
    hint = f"Its baseline has this node's files. It takes this run's other settings, and its lessons.{doubt}"
    if started := await screen.fill_in(f"A new run from node {node.id}", fields, submit, hint):
        await screen.cockpit.open_run(started.id)


async def rerun(screen: BaseScreen, run: Run, node: Node) -> None:
    if node.id in run.rerunning:
        await _steer_rerun(screen, run, node)
        return
    declared = " ".join(run.settings.artifacts)
    fields = [
        Field("seed", placeholder="that of its first result"),
        Field("artifacts", placeholder=declared or "globs of the files to keep, such as out/*.pt"),
    ]

    def submit(values: list[str]) -> RerunReport:
        seed = number_in("seed", values[0], int)
        return screen.client.rerun(run.id, node.id, seed=seed, artifacts=values[1].split(), wait=False)

    hint = "Its result is compared with the node's, and changes nothing in the search."
    _tell(screen, await screen.fill_in(f"Run node {node.id} again", fields, submit, hint))


async def _steer_rerun(screen: BaseScreen, run: Run, node: Node) -> None:
    last = node.reruns[-1]
    options = [Option("let it be" if last.is_under_way else "take it up"), Option("cancel it")]
    choice = await screen.cockpit.dialog(Menu(f"The rerun of node {node.id}", options, hint=last.summary))
    if choice == "cancel it":
        _tell(screen, await screen.ask(lambda: screen.client.cancel_rerun(run.id, node.id)))
    elif choice == "take it up":
        _tell(screen, await screen.ask(lambda: screen.client.rerun(run.id, node.id, wait=False)))


def _tell(screen: BaseScreen, report: RerunReport | None) -> None:
    if report and report.is_under_way:
        news = f"Node {report.node} is run again, with seed {report.seed}. Its details show how that goes."
        screen.cockpit.say(" ".join([news, *report.differences]), "warning" if report.differences else "information")
    elif report:
        screen.cockpit.say(f"Rerun of node {report.node}: {report.summary}.")


async def checkout(screen: BaseScreen, run: Run, node: Node) -> None:
    name = f"{run.id}-node-{node.id}"
    beside = name if run.imported else f"{run.project}-{name}"
    hint = "The project as this node had it. No file that is there already is replaced."
    if done := await screen.fill_in(
        f"Write node {node.id} into a folder",
        [Field("folder", beside)],
        lambda values: screen.client.checkout(run.id, node.id, values[0]),
        hint,
    ):
        screen.cockpit.say(done.message)


async def keep(screen: BaseScreen, run: Run, node: Node) -> None:
    own = [each for each in run.artifacts if each.node == node.id]
    if node.id not in run.kept:
        await screen.ask(lambda: screen.client.keep(run.id, node.id))
        return
    options = [Option("keep them"), Option("let them go", "they are removed, unless the search still needs them")]
    menu = Menu(f"The artifacts of node {node.id}", options, hint="\n".join(map(wording.artifacts, own)))
    if await screen.cockpit.dialog(menu) == "let them go":
        await screen.ask(lambda: screen.client.keep(run.id, node.id, keep=False))
