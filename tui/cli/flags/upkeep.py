"""The subcommands that look after the machine, the disk and the engine."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_yes
from autosci.tui.cli.flags.settings import add_settings


def doctor(command: Command) -> None:
    """Check this machine for what would spoil a run.

    It says how to mend what it finds.
    """
    command.add_argument("path", metavar="PATH", nargs="?", help="a project (default: this folder, if it is one)")
    names = "model", "api-base", "backend", "scratch"
    add_settings(command, "settings to check", *names, model="it gets one tiny request")


def delete(command: Command) -> None:
    """Remove a run and its logs for good."""
    command.add_named("RUN")
    add_yes(command)


def gc(command: Command) -> None:
    """Free disk space, keeping records, diffs, curves and logs."""
    command.add_named("RUN", "only this run")
    command.add_argument("--dry-run", action="store_true", help="list what would go, and remove nothing")
    fate = "ended runs this old lose their copy of the project, and can no longer be resumed (default: 30d)"
    command.add_argument("--older-than", default="30d", metavar="DURATION", help=fate)


def engine(command: Command) -> None:
    """Look at the background engine, stop it, or restart it."""
    command.add_verbs(status, start, stop, restart)


def status(command: Command) -> None:
    """Say whether it runs, with its pid and its live runs."""


def start(command: Command) -> None:
    """Start it, as any command that needs it would."""


def stop(command: Command) -> None:
    """Stop it, and interrupt its runs.

    Their experiments in flight go on, and `resume` collects them.
    """


def restart(command: Command) -> None:
    """Switch to the installed version, after an upgrade.

    Live runs go on.
    """
    command.add_argument("--downgrade", action="store_true", help="even if the engine is the newer one")
