"""The parser of one subcommand or verb, and how it is tied to its handler."""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any, NoReturn

Declaration = Callable[["Command"], None]
"""Its name, less a final underscore, is the command's. The first line of its docstring is the summary."""

NAMED = {
    "RUN": "a run's id or name",
    "NODE": "a node's number",
    "STUDY": "the id or name of a study or a programme",
    "COMPARISON": "a comparison's id or name",
    "SUITE": "a suite's id or name",
    "PATCH": "a patch's id, such as p1",
    "SKILL": "a skill, such as propose",
    "TEMPLATE": "a template's name",
    "SAMPLE": "one of those that --list prints",
}
"""What is named in the same way everywhere, and what the shell can complete."""

_MOST_LISTED = 20
_KNOWN_AS = {"status": "runs", "list": "runs", "ls": "runs", "start": "run", "kill": "stop", "logs": "show"}
"""What other tools call a subcommand."""


def name_of(declaration: Declaration) -> str:
    return declaration.__name__.removesuffix("_")


def summary_of(declaration: Declaration) -> str:
    line = (declaration.__doc__ or "").partition("\n")[0].removesuffix(".")
    return line[:1].lower() + line[1:]


def handler_of(declaration: Declaration) -> Callable[[Any], int | None]:
    """It may return an exit status."""
    module = import_module(declaration.__module__.replace(".flags.", ".handlers."))
    handler: Callable[[Any], int | None] = getattr(module, declaration.__name__)
    return handler


class Command(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation would stop working as soon as a similar flag is added.
        super().__init__(allow_abbrev=False, **options)
        self.below: dict[str, Command] = {}
        self.default_verb: str | None = None
        self.waits_for_verb = False
        """The shell is completing the verb, so none is assumed."""

    @property
    def arguments(self) -> list[argparse.Action]:
        return [action for action in self._actions if action.nargs != argparse.PARSER]

    def walk(self) -> Iterator["Command"]:
        yield self
        for command in self.below.values():
            yield from command.walk()

    def add_command(self, choices: "argparse._SubParsersAction[Command]", declaration: Declaration) -> "Command":
        name, description = name_of(declaration), " ".join((declaration.__doc__ or "").split())
        self.below[name] = command = choices.add_parser(name, help=summary_of(declaration), description=description)
        command.set_defaults(declaration=declaration, settings={})
        command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON document")
        return command

    def add_verbs(self, *declarations: Declaration) -> None:
        """The first may be left out."""
        self.default_verb = name_of(declarations[0])
        verbs = self.add_subparsers(title=f"verbs (default: {self.default_verb})", dest="verb", metavar="VERB")
        for declaration in declarations:
            declaration(self.add_command(verbs, declaration))

    def add_named(self, metavar: str, optional: str = "") -> None:
        """One of `NAMED`. `optional` is the help of one that may be left out."""
        kind, count = int if metavar == "NODE" else str, "?" if optional else None
        self.add_argument(metavar.lower(), metavar=metavar, type=kind, nargs=count, help=optional or NAMED[metavar])

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        return super().parse_known_args(self._with_verb(args) if self.default_verb else args, namespace)

    def _with_verb(self, words: Sequence[str]) -> Sequence[str]:
        verb = str(self.default_verb)
        place = next((place for place, word in enumerate(words) if word != "--json"), None)
        if place is None:
            return words if self.waits_for_verb else [*words, verb]
        return [*words[:place], verb, *words[place:]] if self._is_for(self.below[verb], *words[place:]) else words

    def _is_for(self, default: "Command", word: str, *rest: str) -> bool:
        """Whether a first word is an argument of the default verb, rather than a verb, even a misspelt one."""
        if word in (*self.below, "-h", "--help"):
            return False
        takes = next((action.metavar for action in default.arguments if not action.option_strings), None)
        if word.startswith("-") or (takes == "PATH" and os.path.lexists(word)):
            return True
        if takes == "RUN" and all(other.startswith("-") for other in rest):  # a verb would need a run after it
            return True
        return takes in ("PATH", "RUN") and not _nearest(word, list(self.below), 0.75)

    def format_help(self) -> str:
        start = self.below["start"].format_help() if self.default_verb == "start" else ""
        return "\n".join(filter(None, [super().format_help(), start]))

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        """A word too many is the fault of the innermost command, whose help then has the answer."""
        given, extra = self.parse_known_args(args, namespace)
        if extra:
            command = self.below.get(given.subcommand, self)
            command = command.below.get(getattr(given, "verb", ""), command)
            flags = [flag for action in command.arguments for flag in action.option_strings]
            meant = _nearest(extra[0].partition("=")[0], flags, 0.75) if extra[0].startswith("--") else None
            command.error(f"unrecognized arguments: {' '.join(extra)}" + (f". Did you mean {meant}?" if meant else ""))
        return given

    def error(self, message: str) -> NoReturn:
        choice = re.search(r"invalid choice: '(.*)' \(choose from (.*)\)", message)
        if choice:
            word, choices = choice[1], re.findall(r"[\w-]+", choice[2])
            if meant := _KNOWN_AS[word] if _KNOWN_AS.get(word) in choices else _nearest(word, choices, 0.6):
                message = f"there is no '{word}'. Did you mean '{meant}'?"
            elif len(choices) > _MOST_LISTED:
                message = f"there is no '{word}'."
        if re.search(r"are required: RUN\b", message):
            message += ". `autosci-tui runs` lists the runs."
        if "--json" in sys.argv:
            print(json.dumps({"error": message}))
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def _nearest(word: str, words: Sequence[str], likeness: float) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, words, n=1, cutoff=likeness)), None)
