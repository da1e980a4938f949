"""`lessons` and its verbs."""

from autosci.tui.cli.flags.command import Command


def lessons(command: Command) -> None:
    """List what a run has learned, or have your say on a lesson."""
    command.add_verbs(list_, show, add, edit, pin, unpin, reject)


def list_(command: Command) -> None:
    """List the run's lessons."""
    command.add_named("RUN")


def show(command: Command) -> None:
    """Print a lesson, with its evidence and versions."""
    _add_lesson(command)


def add(command: Command) -> None:
    """Add a lesson of your own, which is pinned."""
    command.add_named("RUN")
    command.add_argument("text", metavar="TEXT", nargs="+", help="its words")
    command.add_argument(
        "--evidence", type=int, nargs="+", default=[], metavar="NODE", help="the nodes that support it"
    )


def edit(command: Command) -> None:
    """Replace a lesson's words."""
    _add_lesson(command)
    command.add_argument("text", metavar="TEXT", nargs="+", help="its new words")


def pin(command: Command) -> None:
    """Count a lesson as established, whatever the evidence."""
    _add_lesson(command)


def unpin(command: Command) -> None:
    """Leave a lesson to the evidence again."""
    _add_lesson(command)


def reject(command: Command) -> None:
    """Strike a lesson, for this run and later ones."""
    _add_lesson(command)


def _add_lesson(command: Command) -> None:
    command.add_named("RUN")
    command.add_argument("lesson", metavar="LESSON", type=int, help="a lesson's number")
