"""Drives the real app without a terminal, by its keys, and reads what it has drawn."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual._context import visible_screen_stack
from textual.keys import _character_to_key, key_to_character

from autosci.engine.api import commands
from autosci.tui.app import Cockpit
from autosci.tui.look.preferences import Preferences
from autosci.tui.state.run_model import RunModel

SMALL, LARGE = (80, 24), (140, 40)


@asynccontextmanager
async def cockpit(client, run=None, size=LARGE, **preferences):
    """Opens on a run, or at home."""
    overview = client.send(commands.GetOverview())
    app = Cockpit(client, Preferences(**preferences), overview, RunModel(client.snapshot(run)) if run else None)
    said = []
    app.notify = lambda text, **_: said.append(text)  # a toast might be gone before a slow machine looks
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot, said)
        await user.sees("autosci")
        yield user


class User:
    def __init__(self, app, pilot, said):
        self.app, self.pilot, self.said = app, pilot, said

    async def press(self, *keys):
        """All at once, as a slow link delivers them. A key is a character or one of Textual's names."""
        # A command's effect can show before its form has closed.
        await self.until(lambda: not getattr(self.app.screen, "_busy", False))
        with self.app._context():
            for key in keys:
                name = _character_to_key(key) if len(key) == 1 else key
                self.app.post_message(events.Key(name, key if len(key) == 1 else key_to_character(key)))
            handled = []
            self.app.call_later(handled.append, True)
        await self.until(lambda: handled)

    async def submit(self, text=""):
        """Types into the open form, and sends it."""
        await self.press(*text, "enter")

    async def go_to(self, node):
        await self.press("/", *f"#{node}", "enter")
        await self.until(lambda: self.scope == "run" and self.node == node)

    async def click(self, text, times=1):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)

    @property
    def scope(self):
        """None in a dialog."""
        return getattr(self.app.screen, "SCOPE", None)

    @property
    def node(self):
        """The number of the node that the keys would act on."""
        with self.app._context():
            node = self.app.screen.situation().node
        return node and node.id

    @property
    def strips(self):
        with self.app._context():
            visible_screen_stack.set(list(self.app._background_screens))  # what a dialog lies on
            return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.text.__contains__, texts)), f"never saw {texts}")

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.text, f"still sees {text!r}")

    async def is_told(self, text):
        await self.until(lambda: any(text in message for message in self.said), f"was never told {text!r}")
        self.said.clear()

    async def until(self, condition, otherwise="the condition never held", patience=90):
        """Returns the first true value of `condition()`. The patience only bounds a hang."""
        deadline, pause = time.monotonic() + patience, 0.005
        while not (value := condition()):
            assert not self.app.crash, f"the app crashed: {self.app.crash!r}"
            assert time.monotonic() < deadline, f"{otherwise}\n{self.text}\n{self.said}"
            await asyncio.sleep(pause)
            pause = min(0.2, pause * 1.5)
        return value
