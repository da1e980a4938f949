"""The subcommands that change a run or one of its nodes."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_reason
from autosci.tui.cli.flags.settings import LIMITS, add_budget_settings


def pause(command: Command) -> None:
    """Start no more work until resumed."""
    command.add_named("RUN")
    command.add_argument("--now", action="store_true", help="also stop the running experiments, to redo on resume")


def resume(command: Command) -> None:
    """Continue a run that is paused, interrupted or ended.

    To give it more budget, write it like --experiments +20 --time +4h.
    """
    command.add_named("RUN")
    command.add_argument("--holdout-again", action="store_true", help="score the holdout again, for a new best")
    add_budget_settings(command)


def stop(command: Command) -> None:
    """End a run and its running experiments."""
    command.add_named("RUN")


def adjust(command: Command) -> None:
    """Change a run's budget, workers or gate."""
    command.add_named("RUN")
    command.add_argument("--automatic", action="store_true", help="run proposals without asking or waiting")
    command.add_argument("--lift", action="append", default=[], choices=LIMITS, help="remove one limit of the budget")
    add_budget_settings(command)


def cards(command: Command) -> None:
    """List the GPUs that a run may use, give one back, or add one."""
    command.add_named("RUN")
    command.add_argument(
        "--give-back", nargs="+", default=[], metavar="GPU", help="no longer use these, by index or UUID"
    )
    command.add_argument("--add", nargs="+", default=[], metavar="GPU", help="also use these, by index or UUID")
    command.add_argument("--now", action="store_true", help="stop the experiment on it, to redo on another card")


def note(command: Command) -> None:
    """Leave a note for the proposer."""
    command.add_named("RUN")
    command.add_argument("text", metavar="TEXT", nargs="+", help="the note")


def answer(command: Command) -> None:
    """Close an inbox item."""
    command.add_named("RUN")
    command.add_argument("item", metavar="ITEM", type=int, help="its number, which `inbox` prints")
    command.add_argument("choice", metavar="CHOICE", help="one of its choices")
    add_reason(command)


def label(command: Command) -> None:
    """Give a run a name, tags or a comment."""
    command.add_named("RUN")
    command.add_argument("--name", metavar="NAME", help="to use in place of the run's id")
    command.add_argument("--tags", metavar="A,B", help="replaces the run's tags")
    command.add_argument("--comment", metavar="TEXT", help="for you; no proposer sees it")


def archive(command: Command) -> None:
    """Hide a run from the lists."""
    command.add_named("RUN")
    command.add_argument("--undo", action="store_true", help="show it again")


def approve(command: Command) -> None:
    """Let a proposal run, under --review."""
    _add_node(command)


def veto(command: Command) -> None:
    """Stop a waiting or running node, or strike a finished one."""
    _add_node(command)
    add_reason(command, "why; the proposer sees it")


def prune(command: Command) -> None:
    """Take a node and its descendants out of the search."""
    _add_node(command)


def restore(command: Command) -> None:
    """Undo a veto or a prune, or run a dropped node at full length."""
    _add_node(command)


def overrule(command: Command) -> None:
    """Replace the judge's verdict with yours."""
    _add_node(command)
    command.add_argument("verdict", choices=["trusted", "suspect"], help="whether its metric is to be believed")
    add_reason(command)


def pin(command: Command) -> None:
    """Make a node the next parent."""
    command.add_named("RUN")
    command.add_named("NODE", "without one, the pin is removed")


def keep(command: Command) -> None:
    """Keep a node's artifacts until you say otherwise."""
    _add_node(command)
    command.add_argument("--undo", action="store_true", help="let them go")


def edit(command: Command) -> None:
    """Change a proposal before it runs, in $EDITOR."""
    _add_writing(command)


def write(command: Command) -> None:
    """Add a child of a node by hand, in $EDITOR."""
    _add_writing(command)


def _add_node(command: Command) -> None:
    command.add_named("RUN")
    command.add_named("NODE")


def _add_writing(command: Command) -> None:
    _add_node(command)
    command.add_argument("--hypothesis", default="", metavar="TEXT", help="what the change is meant to show")
    command.add_argument("--files", metavar="DIR", help="take the editable files from a folder instead")
