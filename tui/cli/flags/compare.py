"""`compare` and its verbs."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_launch, add_report, add_yes
from autosci.tui.cli.flags.settings import add_run_settings


def compare(command: Command) -> None:
    """Test whether a model, prompt or policy does better, by A/B runs."""
    command.add_verbs(start, list_, show, attach, wait, stop, resume, report, delete)


def start(command: Command) -> None:
    """Start a comparison of replicated runs.

    Budgets and settings are for each run of every arm.
    """
    command.epilog = "Example: autosci-tui compare --arm policy=ucb --arm policy=greedy --runs 10 --experiments 30"
    command.add_argument(
        "path", metavar="PATH", nargs="?", default=".", help="the project's folder (default: this one)"
    )
    add_launch(command, "comparison")
    plan = command.add_argument_group("the plan")
    arm = "an arm's settings, with name=TEXT or skills=DIR, or `default`. The first arm is the control"
    plan.add_argument("--arm", action="append", default=[], metavar="KEY=VALUE,...", help=arm)
    plan.add_argument("--plan", metavar="FILE", help="the same in TOML; flags win over it")
    plan.add_argument("--runs", type=int, metavar="N", help="replicates of each arm (default: 10)")
    plan.add_argument("--measure", choices=["final", "area", "hitting_time"], help="for the verdict (default: final)")
    plan.add_argument("--min-effect", type=float, metavar="X", help="the smallest difference that matters")
    plan.add_argument("--solved-at", type=float, metavar="X", help="a run is solved once the metric reaches this")
    plan.add_argument("--confidence", type=float, metavar="X", help="of the verdict and intervals (default: 0.95)")
    plan.add_argument("--parallel", type=int, default=1, metavar="N", help="replicates at once (default: 1)")
    plan.add_argument("--dry-run", action="store_true", help="print the plan and its cost, and start nothing")
    add_run_settings(command)


def list_(command: Command) -> None:
    """List the comparisons."""


def show(command: Command) -> None:
    """Print a comparison, with its analysis."""
    command.add_named("COMPARISON")


def attach(command: Command) -> None:
    """Open the UI on a comparison."""
    command.add_named("COMPARISON")


def wait(command: Command) -> None:
    """Wait for a comparison to end, and print it."""
    command.add_named("COMPARISON")


def stop(command: Command) -> None:
    """Stop a comparison and its runs."""
    command.add_named("COMPARISON")


def resume(command: Command) -> None:
    """Continue a comparison that is stopped or interrupted."""
    command.add_named("COMPARISON")


def report(command: Command) -> None:
    """Write a comparison's report, in Markdown or HTML."""
    command.add_named("COMPARISON")
    add_report(command)


def delete(command: Command) -> None:
    """Remove a comparison and its runs for good."""
    command.add_named("COMPARISON")
    add_yes(command)
