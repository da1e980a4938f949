"""Each card's load, and who is on it. Here a card is given back, or added."""

from collections.abc import Iterable

from textual.widget import Widget

from autosci.store.records import Gpu, Run
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Menu, Option
from autosci.tui.views import machine
from autosci.tui.views.lines import plain
from autosci.tui.widgets.rows import Page


class MachineScreen(BaseScreen):
    SCOPE = "machine"

    def __init__(self) -> None:
        super().__init__()
        self._page = Page("machine", "Load, two seconds to a column")

    def body(self) -> Iterable[Widget]:
        return [self._page]

    def crumbs(self) -> list[str]:
        return ["GPUs"]

    @property
    def wants_machine(self) -> bool:
        return True

    def on_resize(self) -> None:
        self.call_after_refresh(self.machine_changed)

    def machine_changed(self) -> None:
        self._page.show(lambda width: machine.full(self.cockpit.machine, width, self._page.size.height))
        self.footer.redraw()

    def footer_actions(self) -> Iterable[str]:
        return [name for name in super().footer_actions() if name != "cards" or self._runs_on_cards()]

    async def do_cards(self) -> None:
        runs, report = self._runs_on_cards(), self.cockpit.machine
        if not runs or not report:
            self.cockpit.say("No live run uses a GPU of this machine.", "warning")
            return
        menu = Menu("Whose GPUs?", [Option(run.id, run.name) for run in runs])
        if not (run := runs[0].id if len(runs) == 1 else await self.cockpit.dialog(menu)):
            return
        cards = {f"{'give back' if run in gpu.runs else 'add'} GPU {gpu.index}": gpu for gpu in report.gpus}
        options = [Option(name, plain(machine.users(report, gpu, run))) for name, gpu in cards.items()]
        if not (choice := await self.cockpit.dialog(Menu(f"The GPUs of {run}", options))):
            return
        gpu = cards[choice]
        if run in gpu.runs:
            await self._give_back(run, gpu)
        else:
            await self.ask(lambda: self.client.cards(run, add=[gpu.uuid]))

    async def _give_back(self, run: str, gpu: Gpu) -> None:
        occupants = self.cockpit.machine.occupants if self.cockpit.machine else []
        node = next((other.node for other in occupants if other.run == run and gpu.uuid in other.gpus), None)
        options = [Option("afterwards", f"node {node} finishes first"), Option("now", f"node {node} is done again")]
        when = "afterwards" if node is None else await self.cockpit.dialog(Menu(f"Give back GPU {gpu.index}", options))
        if when:
            await self.ask(lambda: self.client.cards(run, give_back=[gpu.uuid], now=when == "now"))

    def _runs_on_cards(self) -> list[Run]:
        gpus = self.cockpit.machine.gpus if self.cockpit.machine else []
        concerned = {run for gpu in gpus for run in (*gpu.runs, *gpu.given_back_by)}
        return [run for run in self.cockpit.runs.values() if run.id in concerned]
