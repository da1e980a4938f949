"""An experiment's log, of any size, live."""

import asyncio
from pathlib import Path

from autosci.tui.state.log_file import LogFile
from autosci.tui.views.lines import Line, clean, highlighted
from autosci.tui.widgets.rows import FAR, Scroller, with_scrollbar

_POLL = 0.25
_SIDEWAYS = 20


class LogView(Scroller):
    def __init__(self, id: str, title: str) -> None:
        super().__init__(id, title)
        self._log: LogFile | None = None
        self._without_log = ""
        self.following = True
        self._offset = self._shift = self._drawn_size = self._searches = 0
        self._match: int | None = None

    def on_mount(self) -> None:
        self.set_interval(_POLL, self._poll)

    def on_unmount(self) -> None:
        self._searches += 1

    def open(self, path: str | None, without_log: str) -> None:
        self._without_log = without_log
        if path != (str(self._log.path) if self._log else None):
            self._log, self._match, self._shift = LogFile(Path(path)) if path else None, None, 0
            self._searches += 1
            self.follow(True)
        elif path is None:
            self.redraw()

    def follow(self, following: bool) -> None:
        self.following = following
        self.caption(self.label, "following" if following else "")
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        self._drawn_size = size = self._log.size if self._log else 0
        if self._log is None or not size:
            return [[("The log is empty." if self._log else self._without_log, "dim")]]
        if self.following:
            self._offset = self._log.before(size, height)
        found = self._log.lines(self._offset, height + 1)
        lines = [highlighted([(clean(text)[self._shift :], "")], self.needle) for _, text in found[:height]]
        end = found[height][0] if len(found) > height else size
        return with_scrollbar(lines, width, height, self._offset / size, (end - self._offset) / size)

    def move(self, rows: int) -> None:
        if self._log is None:
            return
        last_page, self._match = self._log.before(self._log.size, self.size.height), None
        if abs(rows) == FAR:
            self._offset = 0 if rows < 0 else last_page
        elif rows < 0:
            self._offset = self._log.before(self._offset, -rows)
        else:
            ahead = self._log.lines(self._offset, rows + 1)
            self._offset = min(last_page, ahead[-1][0] if ahead else 0)
        self.follow(rows > 0 and self._offset >= last_page)

    def move_sideways(self, direction: int) -> None:
        self._shift = max(0, self._shift + direction * _SIDEWAYS)
        self.redraw()

    async def find(self, needle: str, direction: int) -> bool:
        if (log := self._log) is None:
            return False
        self._searches += 1
        search, backwards, start = self._searches, direction < 0, self._offset
        if self._match is not None and needle == self.needle:
            after = log.lines(self._match, 2)[1:]
            start = self._match if backwards else after[0][0] if after else log.size
        self.needle = needle
        self.caption(self.label, "searching")
        for origin in (start, log.size if backwards else 0):  # then once more, from the other end
            found = await asyncio.to_thread(log.find, needle, origin, backwards, lambda: self._searches != search)
            if self._searches != search:  # a newer search, or another log
                return True
            if found is not None:
                self._match, self._offset = found, min(log.before(found, 2), log.before(log.size, self.size.height))
                self._bring_into_view(log.lines(found, 1), needle)
                break
        self.follow(self.following and found is None)
        return found is not None

    def _bring_into_view(self, lines: list[tuple[int, str]], needle: str) -> None:
        for _, text in lines:
            column = clean(text).lower().find(needle.lower())
            self._shift = 0 if column + len(needle) < self.size.width else max(0, column - _SIDEWAYS)

    def copyable(self) -> str:
        return (
            "\n".join(clean(text) for _, text in self._log.lines(self._offset, self.size.height)) if self._log else ""
        )

    def _poll(self) -> None:
        if self._log and self.size.area and self._log.size != self._drawn_size:
            self.redraw()
