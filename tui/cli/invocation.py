"""What a handler is given, and the ways in which it speaks to the user."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from autosci.engine.api import Client, UsageError
from autosci.engine.api.text import printable
from autosci.store.records import Record
from autosci.tui.cli.busy import end_busy, print_above


@dataclass(frozen=True)
class Invocation:
    client: Client
    arguments: Namespace

    def say(self, text: str) -> None:
        """With --json, standard output is for the document alone."""
        end_busy()
        if text:
            print(printable(text), file=sys.stderr if self.arguments.json else sys.stdout, flush=True)

    def answer(self, document: Record, text: str) -> None:
        """With --json, an object."""
        self._print(document, text)

    def answer_list(self, items: Sequence[Record | Mapping[str, Any]], text: str) -> None:
        """With --json, a list. scripts/promises.py pins which of the two each handler calls."""
        self._print(items, text)

    def _print(self, document: object, text: str) -> None:
        end_busy()
        if self.arguments.json:
            print(json.dumps(to_jsonable_python(document)))
        else:
            self.say(text)

    @property
    def has_screen(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and not self.arguments.json

    def confirm_deletion(self, id: str, what: str, remark: str = "") -> None:
        """Returns only if the user wants it gone."""
        if not (self.arguments.yes or (self.has_screen and agrees(f"Delete {what} for good? {remark}".rstrip()))):
            raise UsageError(f"{id} was not deleted. To delete it without being asked, add --yes. {remark}".rstrip())


def agrees(question: str) -> bool:
    try:
        return input(f"{printable(question)} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def warn(text: str) -> None:
    print_above(f"warning: {printable(text)}")


def tell_of_failure(id: str, state: str, reason: str | None) -> None:
    print(f"autosci-tui: {id} {state}: {printable(reason or '')}", file=sys.stderr)


def tell_of_other_hosts(client: Client) -> None:
    for other in client.other_hosts():
        print(printable(other.advice), file=sys.stderr)
