"""The flags with which a user builds on a run: more budget, another run from it, a rerun, and its files."""

import argparse
from collections.abc import Callable


def amount(kind: type[int] | type[float]) -> Callable[[str], int | float | str]:
    """Python would read +20 as 20, and so lower a limit that was meant to rise."""

    def read(text: str) -> int | float | str:
        return text if text.lstrip().startswith("+") else kind(text)

    read.__name__ = kind.__name__  # for argparse's error
    return read


def add_origin_flags(run: argparse.ArgumentParser) -> None:
    group = run.add_argument_group("building on an earlier run")
    group.add_argument("--from", dest="origin", metavar="RUN[:NODE]", help="its best, or that node, is the baseline")
    group.add_argument("--lessons-from", metavar="RUN", help="default: that of --from, or the project's latest run")


def add_sequels(add: Callable[..., argparse.ArgumentParser]) -> None:
    rerun = add("rerun", "run a node again, say whether the result matches, and keep its artifacts", "run", "node")
    rerun.add_argument(
        "--seed", type=int, metavar="N", help="for the script (default: that of the node's first result)"
    )
    rerun.add_argument("--artifacts", nargs="+", default=[], metavar="GLOB", help="what to keep (default: the run's)")
    mode = rerun.add_mutually_exclusive_group()
    mode.add_argument("--detach", action="store_true", help="do not wait for it")
    mode.add_argument("--cancel", action="store_true", help="end the node's rerun")
    checkout = add("checkout", "write the project, as a node had it, into a folder", "run", "node")
    checkout.add_argument("folder", metavar="DIR", help="it is made if need be")
    checkout.add_argument("--force", action="store_true", help="replace files that are there")
    checkout.add_argument("--with-hidden", action="store_true", help="add the files that only the evaluator may read")
    keep = add("keep", "keep a node's artifacts until you say otherwise", "run", "node")
    keep.add_argument("--undo", action="store_true", help="let them go")
