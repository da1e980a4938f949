"""The verbs of `memory` that change it."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_limit, add_project
from autosci.tui.cli.flags.settings import add_model_settings

KINDS = ("topic", "paper", "foundation", "concept", "method", "people", "idea", "experiment", "manuscript", "review")


def add(command: Command) -> None:
    """Add an entity, or add to the one with that title."""
    command.add_argument("kind", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    command.add_argument("title", metavar="TITLE", help="its title")
    _add_wording(command)


def edit(command: Command) -> None:
    """Change an entity: in $EDITOR, or by flags."""
    add_id(command)
    command.add_argument("--title", metavar="TEXT", help="a new title")
    _add_wording(command)


def link(command: Command) -> None:
    """Relate two entities, or remove a relation."""
    command.add_argument("source", metavar="FROM", help="an entity's id")
    command.add_argument("relation", metavar="RELATION", help="the relation's type")
    command.add_argument("target", metavar="TO", help="an entity's id")
    command.add_argument("--evidence", default="", metavar="TEXT", help="why it holds")
    command.add_argument("--remove", action="store_true", help="remove the relation")
    _add_asking(command)


def state(command: Command) -> None:
    """Move an idea, experiment, manuscript or review along."""
    add_id(command)
    command.add_argument("state", metavar="STATE", help="the next one in its lifecycle")


def archive(command: Command) -> None:
    """Take an entity out of retrieval."""
    add_id(command)


def history(command: Command) -> None:
    """List an entity's versions, or print one."""
    add_id(command)
    command.add_argument("version", nargs="?", type=int, metavar="VERSION", help="the one to print")


def restore(command: Command) -> None:
    """Bring back an entity or a version, or undo a write or a patch."""
    command.add_argument("what", metavar="WHAT", help="an entity's id, a write (w3) or a patch (p2)")
    command.add_argument("version", nargs="?", type=int, metavar="VERSION", help="of the entity")


def quarantine(command: Command) -> None:
    """List the blocked writes, or show, release or discard one."""
    command.add_argument("write", nargs="?", metavar="WRITE", help="such as w3")
    command.add_argument("choice", nargs="?", choices=("release", "discard"), help="without one, the write is shown")


def review(command: Command) -> None:
    """Have the reviewer see the writes that none has."""
    add_limit(command, 50, "writes")
    _add_asking(command)


def dream(command: Command) -> None:
    """Propose patches that age, merge, shorten and link entities."""
    _add_asking(command)


def add_id(command: Command) -> None:
    command.add_argument("id", metavar="ID", help="an entity's id, such as papers/some-title")


def _add_wording(command: Command) -> None:
    text = command.add_mutually_exclusive_group()
    text.add_argument("--text", metavar="MARKDOWN", help="with `## ` before each section's heading")
    text.add_argument("--file", metavar="FILE", help="the same from a file, or - for standard input")
    command.add_argument("--field", action="append", default=[], metavar="NAME=VALUE", help="`NAME=` removes one")
    command.add_argument("--alias", action="append", default=[], metavar="NAME", help="another name for it")
    command.add_argument("--tier", choices=("project", "shared"), help="whether other projects see it")
    command.add_argument("--evidence", metavar="FILE", help="text that supports it, for the reviewer")
    _add_asking(command)


def _add_asking(command: Command) -> None:
    add_project(command)
    add_model_settings(command)
