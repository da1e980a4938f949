"""A run's screen, as it was after each of its events."""

import asyncio
from dataclasses import replace

from autosci.engine.api import Client, commands
from autosci.tui.actions import Action, Situation
from autosci.tui.screens.runs.run import TreeScreen
from autosci.tui.state.replay import Replay
from autosci.tui.state.run_model import RunModel
from autosci.tui.views import run
from autosci.tui.views.header import header
from autosci.tui.views.lines import Line, bar, fit

_PACE = 0.25


class ReplayScreen(TreeScreen):
    SCOPE = "replay"

    def __init__(self, client: Client, model: RunModel) -> None:
        run_id = model.run.id
        self._replay = Replay(model, lambda after: client.send(commands.GetEvents(run=run_id, after=after)).events)
        self._turn = asyncio.Lock()
        self._playing = False
        super().__init__(self._replay.model)
        self.tree_view.following = True

    def on_mount(self) -> None:
        self._player = self.set_interval(_PACE, self._play_on, pause=True)
        self.action_do("step")

    def crumbs(self) -> list[str]:
        return [*super().crumbs(), "replay"]

    def situation(self) -> Situation:
        return replace(super().situation(), replaying=True)

    def label_of(self, action: Action) -> str:
        return "halt" if action.name == "play" and self._playing else super().label_of(action)

    def header_lines(self, width: int) -> list[Line]:
        model, total = self.model, self._replay.total
        position: Line = [*bar(model.event / total, width // 6, "info"), (f" {model.event:,}/{total:,}  ", "info")]
        latest = run.activity_row(model.activity[-1], width) if model.activity else []
        lines = header(model, width)
        return [*lines[:2], fit([*position, *latest], width), *lines[3:]]

    def tick(self) -> None:
        """The clocks of a replay stand still."""

    def do_play(self) -> None:
        self._playing = not self._playing
        (self._player.resume if self._playing else self._player.pause)()
        self.footer.redraw()

    def _play_on(self) -> None:
        if self._playing and self.model.event >= self._replay.total:
            self.do_play()
        elif self.is_current and not self._turn.locked():
            self.action_do("step")

    async def do_step(self) -> None:
        await self._go(1)

    async def do_step_back(self) -> None:
        await self._go(-1)

    async def do_leap(self) -> None:
        await self._go(1, leaps=True)

    async def do_leap_back(self) -> None:
        await self._go(-1, leaps=True)

    async def _go(self, direction: int, leaps: bool = False) -> None:
        replay = self._replay

        def destination() -> int | None:
            leap = direction * max(1, round(replay.total / 10))
            number = min(replay.total, max(1, replay.model.event + leap)) if leaps else replay.neighbour(direction)
            return number if replay.load(number) else None

        async with self._turn:
            if (number := await self.ask(destination)) and self.is_attached:
                changed = replay.go_to(number)
                if self.model is not replay.model:
                    self.model = replay.model
                    self.tree_view.show(self.model)
                self.changed(changed)
