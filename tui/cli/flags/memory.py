"""`memory`, and its verbs that read it or carry it elsewhere."""

from autosci.tui.cli.flags import literature
from autosci.tui.cli.flags import memory_writes as writes
from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_limit, add_project
from autosci.tui.cli.flags.memory_writes import KINDS, add_id
from autosci.tui.cli.flags.settings import add_model_settings, add_settings


def memory(command: Command) -> None:
    """Search, read, add to or export what has been read and learned."""
    changing = writes.add, writes.edit, writes.link, writes.state, writes.archive, writes.history, writes.restore
    guarding = writes.quarantine, writes.review, writes.dream
    command.add_verbs(
        search, show, literature.discover, literature.ingest, *changing, *guarding, embed, export, import_
    )


def search(command: Command) -> None:
    """Find pages by keywords, links and meaning."""
    command.add_argument("text", metavar="TEXT", nargs="*", help="with none, it lists the latest")
    kinds = f"only these; may be repeated: {', '.join(KINDS)}"
    command.add_argument("--kind", action="append", default=[], choices=KINDS, metavar="KIND", help=kinds)
    add_limit(command, 10, "hits")
    command.add_argument("--archived", action="store_true", help="archived pages too")
    embed(command)


def show(command: Command) -> None:
    """Print a page, with its links and versions."""
    add_id(command)
    command.add_argument("version", nargs="?", type=int, metavar="VERSION", help="an earlier one")


def embed(command: Command) -> None:
    """Embed the pages that have no vectors yet."""
    add_project(command)
    command.add_argument("--all", action="store_true", help="also what other projects keep to themselves")
    add_settings(command, "embeddings", "embedding-model", "embedding-api-base")


def export(command: Command) -> None:
    """Write a Markdown wiki, which Obsidian opens."""
    command.add_argument("folder", metavar="DIR", help="the wiki's folder")
    add_project(command)
    command.add_argument("--all", action="store_true", help="also archived pages, and what projects keep to themselves")


def import_(command: Command) -> None:
    """Read an exported wiki, or one of AutoSci."""
    command.add_argument("folder", metavar="DIR", help="the wiki's folder")
    add_project(command)
    add_model_settings(command)
