"""Delivers a report or a table to a file, a pipe or the terminal."""

import os
import stat
import sys
from collections.abc import Callable

from autosci.engine.api.replies import Document
from autosci.tui.cli.busy import busy, end_busy
from autosci.tui.cli.invocation import Invocation

STANDARD_OUTPUT = ("-", "/dev/stdout")


@busy("writing the report")
def deliver_report(call: Invocation, write: Callable[..., Document], about: str) -> None:
    given = call.arguments
    html = given.html or has_suffix(given.out, ".html", ".htm")
    deliver(call, write(about, html, out=file_of(given.out), overwrite=given.force))


def has_suffix(out: str | None, *suffixes: str) -> bool:
    return (out or "").lower().endswith(suffixes)


def file_of(out: str | None) -> str | None:
    return None if out in STANDARD_OUTPUT else out


def deliver(call: Invocation, document: Document) -> None:
    if document.path or call.arguments.json:
        call.answer(document, f"Wrote {document.path}.")
    else:
        end_busy()
        print_document(document.text, is_csv=document.format == "csv")


def print_document(text: str, is_csv: bool) -> None:
    """A file or a pipe gets UTF-8 in any locale. A new CSV file gets the BOM that Excel needs and scripts dislike."""
    if sys.stdout.isatty():
        sys.stdout.write(text)
        return
    target = os.fstat(sys.stdout.fileno())
    is_new_file = stat.S_ISREG(target.st_mode) and target.st_size == 0
    sys.stdout.buffer.write(text.encode("utf-8-sig" if is_csv and is_new_file else "utf-8"))
