"""The subcommands that change a run or one of its nodes."""

from collections.abc import Callable, Mapping
from pathlib import Path

from autosci.engine.api import UsageError
from autosci.engine.api.replies import Receipt
from autosci.tui.cli.busy import busy
from autosci.tui.cli.invocation import Invocation, warn


def pause(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.pause(given.run, now=given.now))


@busy("checking the project, and resuming")
def resume(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.resume(given.run, holdout_again=given.holdout_again, **given.settings))


@busy("ending its experiments")
def stop(call: Invocation) -> None:
    _tell(call, call.client.stop(call.arguments.run))


def adjust(call: Invocation) -> None:
    given = call.arguments
    if both := [limit for limit in given.lift if limit.replace("-", "_") in given.settings]:
        raise UsageError(f"--{both[0]} sets the limit that --lift removes. Give one of them.")
    if given.automatic + len({"review", "veto_window"} & set(given.settings)) > 1:
        raise UsageError("The gate has one mode. Give only one of --automatic, --veto-window and --review.")
    settings = {**given.settings, **dict.fromkeys(limit.replace("-", "_") for limit in given.lift)}
    if given.automatic:
        settings |= {"review": False, "veto_window": None}
    elif "veto_window" in settings:
        settings["review"] = False
    _tell(call, call.client.adjust(given.run, **settings))


def cards(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.cards(given.run, give_back=given.give_back, add=given.add, now=given.now))


def note(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.note(given.run, " ".join(given.text)))


def answer(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.answer(given.run, given.item, given.choice, given.reason))


def label(call: Invocation) -> None:
    given = call.arguments
    tags = None if given.tags is None else given.tags.split(",")
    _tell(call, call.client.label(given.run, name=given.name, tags=tags, comment=given.comment))


def archive(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.label(given.run, archived=not given.undo))


def approve(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.approve(given.run, given.node))


def veto(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.veto(given.run, given.node, given.reason))


def prune(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.prune(given.run, given.node))


def restore(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.restore(given.run, given.node))


def overrule(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.overrule(given.run, given.node, trust=given.verdict == "trusted", reason=given.reason))


def pin(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.pin(given.run, given.node))


def keep(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.keep(given.run, given.node, keep=not given.undo))


def edit(call: Invocation) -> None:
    _tell(call, _by_hand(call, call.client.rewrite))


def write(call: Invocation) -> None:
    if not call.arguments.hypothesis.strip():
        raise UsageError('Say what the change is meant to show: --hypothesis "TEXT".')
    _tell(call, _by_hand(call, call.client.write))


def _by_hand(call: Invocation, send: Callable[[str, int, Mapping[str, str | None], str], Receipt]) -> Receipt:
    from autosci.tui.unsent.node import UnsentFiles, changes_in

    client, given = call.client, call.arguments
    if given.files:
        changes = changes_in(Path(given.files), client.files(given.run, given.node).files)
        return send(given.run, given.node, changes, given.hypothesis)
    unsent = UnsentFiles(client, given.run, given.node)
    changes = unsent.edit()
    return unsent.submit(lambda: send(given.run, given.node, changes, given.hypothesis))


def _tell(call: Invocation, receipt: Receipt) -> None:
    for warning in receipt.warnings:
        warn(warning)
    call.answer(call.client.show(receipt.run.id) if call.arguments.json else receipt, receipt.message)
