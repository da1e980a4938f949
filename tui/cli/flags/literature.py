"""The verbs of `memory` that find and read literature."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_limit, add_project
from autosci.tui.cli.flags.settings import add_model_settings

_SOURCES = ["arxiv", "semantic_scholar", "pubmed", "github", "hugging_face"]


def discover(command: Command) -> None:
    """Search for papers, repositories and data sets."""
    command.add_argument("query", nargs="+", metavar="QUERY", help="a few words, or a question")
    add_limit(command, 20, "papers")
    command.add_argument("--source", action="append", choices=_SOURCES, help="only this one; may be repeated")
    command.add_argument("--no-expand", action="store_true", help="search for the query alone")
    command.add_argument("--follow", type=int, default=3, metavar="N", help="follow N papers' citations (default: 3)")
    _add_asking(command)


def ingest(command: Command) -> None:
    """Read papers into memory."""
    kinds = "an arXiv id, a DOI, pmid:NUMBER, a URL, a folder, or a PDF, LaTeX, Markdown, text or BibTeX file"
    command.add_argument("sources", nargs="+", metavar="SOURCE", help=kinds)
    command.add_argument("--private", action="store_true", help="keep them within the project")
    _add_asking(command)


def _add_asking(command: Command) -> None:
    command.add_argument("--offline", action="store_true", help="ask no service, and use the replies that are cached")
    add_project(command)
    add_model_settings(command)
