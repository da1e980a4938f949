"""The arguments of `skills`."""

import argparse

VERSIONS_OF = {"list": 0, "show": 1, "history": 0, "diff": 2, "edit": 0, "rollback": 1, "reset": 0, "merge": 0}
"""The most versions that each verb takes."""


def add_skill_flags(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: autosci-tui skills edit propose --project ."
    parser.add_argument("verb", choices=list(VERSIONS_OF), nargs="?", default="list")
    parser.add_argument("skill", metavar="NAME", nargs="?", help="a skill, such as propose")
    parser.add_argument("versions", metavar="VERSION", nargs="*", help="one for show and rollback; up to two for diff")
    parser.add_argument(
        "--project", metavar="PATH|RUN", help="default: the current folder if it is a project, or else the latest run's"
    )
    parser.add_argument("--user", action="store_true", help="your version for all projects")
    parser.add_argument("--built-in", action="store_true", help="diff: what the built-in has changed since yours")
    parser.add_argument("--file", metavar="FILE", help="edit: take this file, in place of opening $EDITOR")
