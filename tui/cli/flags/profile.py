"""`profile`."""

import argparse

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.settings import add_model_settings


def profile(command: Command) -> None:
    """Report on a data file or folder.

    The report has its structure, quality, meaning and links.
    """
    command.add_argument("path", metavar="PATH", help="a file or a folder, which is never changed")
    command.add_argument("--target", metavar="COLUMN", help="the label, for imbalance and leaks (default: a guess)")
    command.add_argument("--clean", metavar="DIR", help="write a cleaned copy of each table into a new folder")
    command.add_argument(
        "--drop-duplicates", action="store_true", help="keep only the first of equal rows in that copy"
    )
    command.add_argument("--all", action="store_true", help="print every table, column and finding")
    command.add_argument(
        "--show-rows", action="store_true", help="let a model see values, and three rows of each table"
    )
    group = command.add_argument_group("for a file that was misread (default: worked out, and said in the report)")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251, cp932 or gb18030")
    group.add_argument("--delimiter", metavar="SIGN", type=_sign, help="one character, or `tab`")
    group.add_argument("--header-row", type=int, metavar="N", help="from 1; 0 if there is no header")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark, where 1,234 could be either")
    group.add_argument("--dates", choices=["day-first", "month-first"], help="how to read 01/02/2024")
    group.add_argument("--missing", action="append", default=[], metavar="WORD", help="also means missing, as -999")
    group.add_argument("--not-missing", action="append", default=[], metavar="WORD", help="is a value, as NA or None")
    add_model_settings(command)


def _sign(text: str) -> str:
    if len(sign := "\t" if text in ("tab", "\\t") else text) != 1 or sign in '"\r\n':
        raise argparse.ArgumentTypeError("give one character other than a quote, or `tab`")
    return sign
