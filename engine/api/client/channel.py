"""What all of the client's methods are built on."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from autosci.engine.api.commands import Command, R
from autosci.engine.api.process import notices
from autosci.engine.api.process.connection import EngineGone, Replies, await_restart
from autosci.engine.api.process.home import Home
from autosci.engine.api.process.notices import Notice, Notices
from autosci.store.records import Comparison, KernelSuite, Study

FilePath = str | os.PathLike[str]

_Followed = TypeVar("_Followed", KernelSuite, Comparison, Study)
_BETWEEN_LOOKS = 0.2


class Channel:
    """Sends commands to the engine of one state folder. These members serve the UI, and are not public."""

    def __init__(self, home: FilePath | None = None, *, notify: Callable[[Notice], object] = notices.warn) -> None:
        self.home = Home.find(home)
        self.notices = Notices(self.home, notify)

    def send(self, command: Command[R], *, start_engine: bool = True) -> R:
        [reply] = self.stream(command, start_engine=start_engine)
        return reply

    def stream(self, command: Command[R], *, start_engine: bool = True) -> Replies[R]:
        replies = Replies(self.home, command, start_engine)
        self.notices.check_upgrade()
        return replies


class Subject:
    """A group of methods, such as `client.skills`. One that is named `list` comes last, as it hides the type."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def _follow(
        self, names: Sequence[str], find: Callable[[str], Command[_Followed]], is_live: Callable[[_Followed], bool]
    ) -> Iterator[_Followed]:
        send = self._channel.send
        seen = {found.id: found for found in (send(find(name)) for name in names)}
        yield from list(seen.values())
        while any(map(is_live, seen.values())):
            time.sleep(_BETWEEN_LOOKS)
            for last in list(seen.values()):
                with suppress(EngineGone):  # the next engine reports the interruption
                    if (found := send(find(last.id))).state == "interrupted":
                        await_restart(self._channel.home)
                        found = send(find(last.id))
                    if found != last:
                        seen[last.id] = found
                        yield found
