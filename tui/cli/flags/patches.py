"""`patches` and its verbs."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_reason, add_yes

_STATUSES = ["waiting", "approved", "rejected", "stale", "replaced", "rolled_back"]


def patches(command: Command) -> None:
    """Decide on the changes proposed to skills, templates and memory."""
    command.add_verbs(list_, show, approve, edit, reject, try_, forge)


def list_(command: Command) -> None:
    """List the patches."""
    command.add_argument("--status", choices=_STATUSES, help="only these")


def show(command: Command) -> None:
    """Print a patch's diff, rationale, trials and evidence."""
    command.add_named("PATCH")


def approve(command: Command) -> None:
    """Apply a patch; on a terminal, it shows the diff and asks first."""
    command.add_named("PATCH")
    command.add_argument("--digest", metavar="HEX", help="refuse unless its diff has this digest, which `show` prints")
    add_yes(command)


def edit(command: Command) -> None:
    """Change a patch in $EDITOR, and approve it."""
    approve(command)
    command.add_argument("--file", metavar="FILE", help="the whole new text, in place of the editor")


def reject(command: Command) -> None:
    """Reject a patch; it does not come back without new evidence."""
    command.add_named("PATCH")
    add_reason(command)


def try_(command: Command) -> None:
    """Replay stored cases under both versions, or compare real runs."""
    command.add_named("PATCH")
    command.add_argument("--compare", action="store_true", help="try it in real runs, with each version as an arm")
    command.add_argument("--runs", type=int, metavar="N", help="under each version (default: 5)")
    command.add_argument("--experiments", type=int, metavar="N", help="in each run (default: 10)")
    command.add_argument("--detach", action="store_true", help="do not wait for the comparison")


def forge(command: Command) -> None:
    """Make patches now, from the signals that recur."""
    command.add_named("RUN", "only for this run's project, and with its model")
