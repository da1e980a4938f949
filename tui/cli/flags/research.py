"""`research` and its verbs."""

from autosci.tui.cli.flags.command import Command
from autosci.tui.cli.flags.common import add_launch, add_reason, add_yes
from autosci.tui.cli.flags.settings import Setting, add_run_settings

_STAGES = ("literature", "ideation", "experiment", "writing", "rebuttal")


def research(command: Command) -> None:
    """Carry a question from the literature to a reviewed paper."""
    command.add_verbs(*VERBS)


def start(command: Command) -> None:
    """Start a study, or a programme of studies.

    The budget covers all of it.
    """
    command.epilog = 'Example: autosci-tui research . --question "Does augmentation help?" --paper 1710.09412 --usd 5'
    what = "a project's folder (default: this one), or a programme's TOML file"
    command.add_argument("path", metavar="PATH", nargs="?", default=".", help=what)
    add_launch(command, "study")
    command.add_argument("--out", metavar="DIR", help="a folder for a copy of the paper")
    _add_first_stage(command)
    _add_settings(command)


def list_(command: Command) -> None:
    """List the studies."""


def show(command: Command) -> None:
    """Print a study, or one of its deliverables."""
    command.add_named("STUDY")
    command.add_argument(
        "deliverable", metavar="DELIVERABLE", nargs="?", help="its number, or a kind for the latest of that kind"
    )


def attach(command: Command) -> None:
    """Open the UI on a study."""
    command.add_named("STUDY")


def wait(command: Command) -> None:
    """Wait for a study to end, and print it."""
    command.add_named("STUDY")


def pause(command: Command) -> None:
    """Start no more work until resumed."""
    command.add_named("STUDY")
    command.add_argument("--now", action="store_true", help="also stop the running experiments, to redo on resume")


def resume(command: Command) -> None:
    """Continue a study where it was.

    To give it more budget, write it like --usd +5.
    """
    _add_going_on(command)
    _add_settings(command)


def stop(command: Command) -> None:
    """Stop a study and its runs."""
    command.add_named("STUDY")


def restart(command: Command) -> None:
    """Do a stage again, and those after it."""
    _add_going_on(command)
    _add_first_stage(command)
    _add_settings(command)


def answer(command: Command) -> None:
    """Answer the gate at which a study waits."""
    _add_going_on(command)
    command.add_argument("choice", metavar="CHOICE", nargs="+", help="one of the gate's choices")
    add_reason(command, "why, or what to do differently")


def note(command: Command) -> None:
    """Leave a note for every stage that begins from now on."""
    command.add_named("STUDY")
    command.add_argument("text", metavar="TEXT", nargs="+", help="the note")


def review(command: Command) -> None:
    """Have a study answer real reviews of its paper."""
    _add_going_on(command)
    command.add_argument("files", metavar="FILE", nargs="+", help="one review in each, or - to paste one")
    _add_settings(command)


def calls(command: Command) -> None:
    """Print a study's prompts and replies."""
    command.add_named("STUDY")


def delete(command: Command) -> None:
    """Remove a study, its deliverables and its paper for good."""
    command.add_named("STUDY")
    add_yes(command)


def _add_going_on(command: Command) -> None:
    command.add_named("STUDY")
    command.add_argument("--headless", action="store_true", help="then print progress and, at the end, the study")


def _add_first_stage(command: Command) -> None:
    first = command.add_mutually_exclusive_group()
    first.add_argument("--from", dest="first", choices=_STAGES, metavar="STAGE", help=f"one of: {', '.join(_STAGES)}")
    first.add_argument("--only", choices=_STAGES, metavar="STAGE", help="the same as --from STAGE --to STAGE")


def _add_settings(command: Command) -> None:
    command.add_argument("--to", dest="last", choices=_STAGES, metavar="STAGE", help="stop after this stage")
    add = command.add_argument_group("the study").add_argument
    add("--question", action=Setting, metavar="TEXT", help="the question (default: the project's goal)")
    add("--paper", action="append", default=[], metavar="SOURCE", help="an arXiv id, DOI, URL or file to start from")
    add("--data", action=Setting, metavar="PATH", help="data to profile, and to experiment on")
    add("--no-gates", dest="gates", action=Setting, nargs=0, const=False, help="never wait for you")
    add("--rounds", action=Setting, type=int, metavar="N", help="how often a review may send work back")
    add("--discover", action=Setting, type=int, metavar="N", help="papers to search for; 0 stays offline")
    add("--ideas", action=Setting, type=int, metavar="N", help="ideas in a round")
    add("--pilots", action=Setting, type=int, metavar="N", help="how many of them get a pilot")
    add_run_settings(command)


VERBS = (start, list_, show, attach, wait, pause, resume, stop, restart, answer, note, review, calls, delete)
