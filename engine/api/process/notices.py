"""What a client tells its user unasked: of an upgrade, of a logout that would end the engine, of other hosts."""

import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from autosci.engine.api import commands
from autosci.engine.api.process.build import Build, recently_installed_build
from autosci.engine.api.process.connection import Replies
from autosci.engine.api.process.home import Home
from autosci.engine.api.process.owner import last_owner
from autosci.engine.api.replies import OtherHost
from autosci.engine.errors import AutosciError
from autosci.engine.text import storable

Topic = Literal["upgraded", "newer_engine", "old_client", "logout"]

_RESTART = "`autosci-tui engine restart` switches over safely: live runs go on."


class EngineWarning(UserWarning):
    """The engine works, but something about it needs the user's attention."""


class Notice(NamedTuple):
    """What the user should know of the engine: its `topic`, and a `text` to show."""

    topic: Topic
    text: str


def warn(notice: Notice) -> None:
    """At the line of the script that called us."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("autosci.engine.api"):
        level, frame = level + 1, frame.f_back
    warnings.warn(notice.text, EngineWarning, stacklevel=level)


class Notices:
    def __init__(self, home: Home, notify: Callable[[Notice], object]) -> None:
        self._home, self.notify = home, notify
        self.told: list[Notice] = []
        self._own_build: Build | None = None

    def check_upgrade(self) -> None:
        """For an engine that has just taken a connection."""
        running = running_build(self._home)
        if running is None and not self._home.socket.exists():
            return  # it has stopped since
        if notice := difference(self._home, running):
            self._tell(notice)
        elif running:
            self._own_build = self._own_build or running
            if not running.is_same_as(self._own_build):
                text = "The engine now runs other code than this client, which was opened before. Open it again."
                self._tell(Notice("old_client", text))

    def check_logout(self) -> None:
        from autosci.engine.api.process.logout import logout_risk

        with suppress(AutosciError):
            [status] = Replies(self._home, commands.GetStatus(), False)
            if status.pid and (risk := logout_risk(status.pid)):
                self._tell(Notice("logout", f"{risk.text} {risk.advice}"))

    def _tell(self, notice: Notice) -> None:
        if notice not in self.told:
            self.told.append(notice)
            self.notify(notice)


def running_build(home: Home) -> Build | None:
    with suppress(OSError):
        if (owner := last_owner(home.claims)) and not owner.is_released:
            return owner.build
    return None


def difference(home: Home, running: Build | None) -> Notice | None:
    """Between the running engine and the installed package."""
    if running is None:
        if home.claims.exists():  # the disk was too full for its record
            return None
        return Notice("upgraded", f"The engine runs an earlier autosci-tui than the one that is installed. {_RESTART}")
    installed = recently_installed_build(running)
    if installed.is_same_as(running):
        return None
    if installed.is_older_than(running):
        return Notice(
            "newer_engine",
            f"The engine runs autosci-tui {running.version}, which is newer than this client's {installed.version}. "
            "Upgrade this one, or use the installation that started the engine.",
        )
    if installed.version == running.version:
        return Notice("upgraded", f"The files of autosci-tui differ from those that the engine runs. {_RESTART}")
    return Notice(
        "upgraded", f"autosci-tui {installed.version} is installed, but the engine runs {running.version}. {_RESTART}"
    )


def other_hosts(home: Home) -> list[OtherHost]:
    found = []
    for other in home.siblings():
        with suppress(OSError):
            if runs := sum(1 for _ in other.runs.glob("r*")):
                owner = last_owner(other.claims)
                host = other.root.name if other.root.parent.name == "hosts" else owner.host.name if owner else ""
                running = bool(owner and owner.beats_now)
                found.append(
                    OtherHost(host=host or "another host", home=storable(str(other.root)), runs=runs, running=running)
                )
    return found
