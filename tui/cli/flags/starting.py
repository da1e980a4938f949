"""The subcommands that set up a project or start a run."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_launch
from autosci.tui.cli.flags.settings import add_project_settings, add_run_settings


def demo(command: Command) -> None:
    """Run a bundled sample, in a copy of it."""
    command.add_argument("sample", metavar="SAMPLE", nargs="?", default="digits", help="its name (default: digits)")
    command.add_argument("--list", action="store_true", help="list the samples and what they need, and run none")
    add_launch(command, "run")
    add_run_settings(command)


def init(command: Command) -> None:
    """Look at a project, try its command, and write its autosci.toml."""
    command.add_argument(
        "path", metavar="PATH", nargs="?", default=".", help="the project's folder (default: this one)"
    )
    command.add_argument("--yes", "-y", action="store_true", help="take the proposals, and ask nothing")
    command.add_argument("--force", action="store_true", help="replace an autosci.toml that exists")
    smoke = command.add_mutually_exclusive_group()
    smoke.add_argument("--no-smoke", action="store_true", help="run nothing")
    smoke.add_argument("--smoke-limit", metavar="DURATION", help="stop the smoke run after this long (default: 45s)")
    add_project_settings(command)
    add_run_settings(command)
    _add_data(command)


def run(command: Command) -> None:
    """Start a run on a project, and open the UI on it.

    The flags of settings win over autosci.toml.
    """
    what = "the project's folder (default: this one), or a KernelBench file or folder"
    command.add_argument("path", metavar="PATH", nargs="?", default=".", help=what)
    add_launch(command, "run")
    add_project_settings(command)
    add_run_settings(command)
    group = command.add_argument_group("building on an earlier run")
    group.add_argument("--from", dest="origin", metavar="RUN[:NODE]", help="its best, or that node, is the baseline")
    group.add_argument("--lessons-from", metavar="RUN", help="default: that of --from, or the project's latest run")
    _add_data(command)


def _add_data(command: Command) -> None:
    group = command.add_argument_group("a new project in PATH, from --goal, --model and a data folder")
    group.add_argument("--data", metavar="DIR", help="a folder with a labelled table, or a subfolder for each class")
    group.add_argument("--search", metavar="HOW", help="seed the drafts from `github`, a SearXNG address or a command")
    group.add_argument("--show-rows", action="store_true", help="let the model see three rows of each table")
