"""The subcommands that check a result or take it away."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_output, add_report
from autosci.tui.cli.flags.settings import add_model_settings


def apply(command: Command) -> None:
    """Put a node's change, by default the best, into your checkout."""
    command.add_named("RUN")
    command.add_named("NODE", "default: the best")
    how = command.add_mutually_exclusive_group()
    how.add_argument("--branch", metavar="NAME", help="commit it to a new git branch, and leave your files alone")
    how.add_argument("--patch", action="store_true", help="print it as a patch, and write nothing")
    how.add_argument("--merge", action="store_true", help="combine it with your newer edits, if they do not overlap")
    command.add_argument("--force", action="store_true", help="allow a node that is not trusted")


def report(command: Command) -> None:
    """Write a run's morning report, in Markdown or HTML."""
    command.add_named("RUN")
    add_report(command)


def paper(command: Command) -> None:
    """Write a run up as a paper, in PDF, Markdown and LaTeX."""
    command.add_named("RUN")
    command.add_argument("--out", metavar="DIR", help="the folder to write into (default: RUN-paper)")
    command.add_argument("--force", action="store_true", help="replace a paper that is there")
    add_model_settings(command)


def rerun(command: Command) -> None:
    """Run a node again, and say whether the result matches.

    Its artifacts are kept.
    """
    command.add_named("RUN")
    command.add_named("NODE")
    command.add_argument(
        "--seed", type=int, metavar="N", help="for the script (default: that of the node's first result)"
    )
    command.add_argument("--artifacts", nargs="+", default=[], metavar="GLOB", help="what to keep (default: the run's)")
    mode = command.add_mutually_exclusive_group()
    mode.add_argument("--detach", action="store_true", help="do not wait for it")
    mode.add_argument("--cancel", action="store_true", help="end the node's rerun")


def checkout(command: Command) -> None:
    """Write the project, as a node had it, into a folder."""
    command.add_named("RUN")
    command.add_named("NODE")
    command.add_argument("folder", metavar="DIR", help="it is made if need be")
    command.add_argument("--force", action="store_true", help="replace files that are there")
    command.add_argument("--with-hidden", action="store_true", help="add the files that only the evaluator may read")


def export(command: Command) -> None:
    """Write a whole run as one file, or its nodes as CSV."""
    command.add_named("RUN")
    command.add_argument("--csv", action="store_true", help="one row for each node; so does an --out that ends in .csv")
    add_output(command, "NAME.autosci, or standard output for CSV")


def import_(command: Command) -> None:
    """Add an exported run or an autoresearch results.tsv, to browse it."""
    command.add_argument("file", metavar="FILE", help="what `export` wrote, or a results.tsv")
    command.add_argument("--name", metavar="NAME", help="default: the name that it had, with a number if that is taken")


def sql(command: Command) -> None:
    """Run a read-only query over all runs."""
    command.add_argument(
        "query", metavar="QUERY", nargs="?", help="DuckDB's SQL, or - to read it; none lists the views"
    )
    command.add_argument("--csv", action="store_true", help="print CSV that is safe to open in a spreadsheet")
    command.add_argument("--timeout", type=float, metavar="SECONDS", help="a slower query is an error (default: 30)")
    command.add_argument("--max-rows", type=int, metavar="N", help="a longer result is an error (default: 100000)")


def wandb(command: Command) -> None:
    """List a run's offline wandb runs, or sync them."""
    command.add_named("RUN")
    command.add_named("NODE", "only this node's")
    command.add_argument("--sync", action="store_true", help="send them with your own `wandb sync`")
