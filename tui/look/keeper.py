"""Puts a theme on the app, and again whenever the user saves their own."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from autosci import themes
from autosci.tui.look.palette import Palette
from autosci.tui.look.preferences import save_theme, themes_folder
from autosci.tui.screens.dialogs import Menu, Option

if TYPE_CHECKING:
    from autosci.tui.app import Cockpit


def first_theme(name: str) -> tuple[themes.Theme, str | None]:
    """The theme, or else a bundled one and why."""
    try:
        return themes.load_theme(name, themes_folder()), None
    except themes.ThemeError as error:
        return themes.load_theme(themes.DEFAULT, themes.BUNDLED), str(error)


class ThemeKeeper:
    def __init__(self, app: "Cockpit", name: str) -> None:
        self._app, self._name = app, name
        self._versions = count()
        self._stop_watching = asyncio.Event()

    def put_on(self, theme: themes.Theme) -> None:
        # Textual restyles only when the theme's name changes.
        app, old, name = self._app, self._app.theme, f"autosci{next(self._versions)}"
        app.palette = Palette(theme)
        app.register_theme(app.palette.for_textual(name))
        app.theme = name
        if old.startswith("autosci"):
            app.unregister_theme(old)
        for screen in app.screen_stack:
            for widget in screen.walk_children():
                widget.refresh()

    def watch(self) -> None:
        self.close()
        if themes_folder().is_dir():
            self._stop_watching = asyncio.Event()
            self._app.run_worker(self._reload_on_save(self._stop_watching))

    def close(self) -> None:
        self._stop_watching.set()

    async def choose_theme(self) -> None:
        options = [Option(name) for name in themes.theme_files(themes_folder())]
        if (choice := await self._app.dialog(Menu("Theme", options, self._name))) and self._load(choice):
            self._name = choice
            self.watch()
            try:
                save_theme(choice)
            except (OSError, ValueError) as error:
                self._app.say(f"The choice could not be saved: {error}", "warning")

    def _load(self, name: str) -> bool:
        try:
            self.put_on(themes.load_theme(name, themes_folder()))
        except themes.ThemeError as error:
            self._app.say(str(error), "warning")
            return False
        return True

    async def _reload_on_save(self, stop: asyncio.Event) -> None:
        from watchfiles import awatch

        with suppress(OSError, RuntimeError):  # the folder was removed, or inotify has no watch left
            async for changes in awatch(themes_folder(), stop_event=stop, step=150):
                if any(path.endswith(f"/{self._name}.toml") for _, path in changes) and self._load(self._name):
                    self._app.clear_notifications()  # about a half-saved version
