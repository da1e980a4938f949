"""The flags that stand in for `autosci.toml`, on `init` and on `run`."""

import argparse
from typing import Any


class _Globs(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        namespace.settings = {**namespace.settings, self.dest: [*namespace.settings.get(self.dest, []), *values]}


def add_project_flags(parser: argparse.ArgumentParser, setting: type[argparse.Action]) -> None:
    group = parser.add_argument_group("the project (each is also a setting; with these, `run` needs no autosci.toml)")
    group.add_argument("--run", action=setting, metavar="CMD", help="the shell command of one experiment")
    group.add_argument("--edit", action=_Globs, nargs="+", metavar="GLOB", help="the files that a proposal may change")
    group.add_argument("--metric", action=setting, metavar="NAME", help="the number to optimise")
    group.add_argument("--direction", action=setting, choices=["minimize", "maximize"], help="default: from its name")
    group.add_argument("--metric-file", action=setting, metavar="GLOB", help="read it from a file, not from the log")
    group.add_argument("--goal", action=setting, metavar="TEXT", help="what you want, in words")
    group.add_argument("--gpus", action=setting, type=int, metavar="N", help="cards for one experiment")
    group.add_argument("--timeout", action=setting, metavar="4h", help="for one experiment")
    group.add_argument("--pass-env", action=_Globs, nargs="+", metavar="NAME", help="keys that experiments get")


def add_init_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", default=".", help="the project's folder")
    parser.add_argument("--yes", "-y", action="store_true", help="take the proposals, and ask nothing")
    parser.add_argument("--force", action="store_true", help="replace an autosci.toml that exists")
    smoke = parser.add_mutually_exclusive_group()
    smoke.add_argument("--no-smoke", action="store_true", help="run nothing")
    smoke.add_argument("--smoke-limit", metavar="2m", help="stop the smoke run after this long (default: 45s)")
