"""The flags of `signals`, and of the verbs `forge` and `try` of `patches`."""

import argparse

_JSON = "print one JSON document"


def add_signal_flags(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=None)
    verbs = parser.add_subparsers(dest="verb", metavar="VERB")
    listing = verbs.add_parser("list", help="list the signals, and the patterns among them")
    listing.add_argument("run", metavar="RUN", nargs="?", help="only those of this run")
    add = verbs.add_parser("add", help="store the point of a paper or a review")
    add.add_argument("words", metavar="TEXT", nargs="*", help="the point")
    add.add_argument("--file", help="read it from a text file, or with - from standard input")
    add.add_argument("--kind", choices=["paper", "review"], default="review", help="default: review")
    add.add_argument("--skill", default="propose", help="the skill that it bears on (default: propose)")
    add.add_argument("--project", metavar="DIR", help="default: every project")
    add.add_argument("--weight", choices=["low", "medium", "high"], default="medium", help="default: medium")
    add.add_argument("--origin", default="", help="where it is from")
    for verb in (listing, add):
        verb.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=_JSON)


def add_forge_flags(forge: argparse.ArgumentParser, trial: argparse.ArgumentParser) -> None:
    forge.add_argument("run", metavar="RUN", nargs="?", help="only for this run's project, and with its model")
    trial.add_argument("--compare", action="store_true", help="try it in real runs, with each version as an arm")
    trial.add_argument("--runs", type=int, metavar="N", help="under each version (default: 5)")
    trial.add_argument("--experiments", type=int, metavar="N", help="in each run (default: 10)")
    trial.add_argument("--detach", action="store_true", help="do not wait for the comparison")
