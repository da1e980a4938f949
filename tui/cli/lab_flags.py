"""The flags of `compare`, beside those that it shares with `run`."""

import argparse

VERBS = ("list", "show", "attach", "wait", "stop", "resume", "report", "delete")


def add_compare_flags(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: autosci-tui compare --arm policy=ucb --arm policy=greedy --runs 10 --experiments 30"
    parser.add_argument("path", metavar="PATH|VERB", nargs="?", help=f"a project, or one of: {', '.join(VERBS)}")
    parser.add_argument("comparison", metavar="ID", nargs="?", help="after a verb: a comparison's id or name")
    plan = parser.add_argument_group("the plan (budgets and settings below are for each run of every arm)")
    plan.add_argument(
        "--arm",
        action="append",
        default=[],
        metavar="KEY=VALUE,...",
        help="an arm's settings, with name=TEXT or skills=DIR, or `default`. The first arm is the control",
    )
    plan.add_argument("--plan", metavar="FILE", help="the same in TOML; flags win over it")
    plan.add_argument("--runs", type=int, metavar="N", help="replicates of each arm (default 10)")
    plan.add_argument("--measure", choices=["final", "area", "hitting_time"], help="for the verdict (default: final)")
    plan.add_argument("--min-effect", type=float, metavar="X", help="the smallest difference that matters")
    plan.add_argument("--target", type=float, metavar="X", help="a run is solved once the metric reaches this")
    plan.add_argument("--confidence", type=float, metavar="X", help="of the verdict and intervals (default 0.95)")
    plan.add_argument("--parallel", type=int, default=1, metavar="N", help="replicates at once (default 1)")
    plan.add_argument("--dry-run", action="store_true", help="print the plan and its cost, and start nothing")
    verbs = parser.add_argument_group("after a verb")
    verbs.add_argument("--html", action="store_true", help="report: one page; so does an --out that ends in .html")
    verbs.add_argument("--out", metavar="FILE", help="report: default is standard output")
    verbs.add_argument("--force", action="store_true", help="report: replace the file if it exists")
    verbs.add_argument("--yes", action="store_true", help="delete: do not ask")
