"""The verbs of `patches`."""

import difflib
from pathlib import Path
from textwrap import indent

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.api.commands.signals import Forged
from autosci.engine.api.text import counted, one_line
from autosci.store.records import Patch
from autosci.tui.cli.busy import busy
from autosci.tui.cli.invocation import Invocation, agrees
from autosci.tui.cli.plain import table
from autosci.tui.unsent.editor import read_text
from autosci.tui.unsent.text import EditedPatch
from autosci.tui.wording import patches as patch_wording


def list_(call: Invocation) -> None:
    found, status = call.client.patches.list(call.arguments.status), call.arguments.status
    call.answer_list(
        found, _listed(found) or (f"No patch is {status.replace('_', ' ')}." if status else "No patches yet.")
    )


def show(call: Invocation) -> None:
    patch = call.client.patches.show(call.arguments.patch)
    call.answer(patch, _described(patch))


def approve(call: Invocation) -> None:
    given, digest = call.arguments, call.arguments.digest
    if call.has_screen and not given.yes and digest is None:
        patch = call.client.patches.show(given.patch)
        digest = patch.digest
        if patch.status == "waiting":  # otherwise the engine says why not
            call.say(_described(patch))
            _confirm(f"Approve {patch.id}?", f"{patch.id} still waits.")
    _tell(call, call.client.patches.approve(given.patch, digest=digest))


def edit(call: Invocation) -> None:
    given = call.arguments
    if given.file is not None:
        _tell(call, call.client.patches.approve(given.patch, digest=given.digest, text=read_text(Path(given.file))))
        return
    patch = call.client.patches.show(given.patch)
    if patch.status != "waiting":
        why = f": {patch.reason}" if patch.reason else ""
        raise UsageError(f"Only a waiting patch can be edited, and {patch.id} is {patch_wording.status(patch)}{why}.")
    edited = EditedPatch(call.client, patch if given.digest is None else patch.but(digest=given.digest))
    text = edited.edit()
    if call.has_screen and not given.yes:
        yours = difflib.unified_diff(patch.text.split("\n"), text.split("\n"), "proposed", "edited", lineterm="")
        call.say("\n".join([_described(patch), "", "Your edit", *yours]))
        _confirm(f"Approve {patch.id} with your edit?", f"{patch.id} still waits. {edited.whereabouts}")
    _tell(call, edited.approve(text))


def reject(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.patches.reject(given.patch, given.reason))


def try_(call: Invocation) -> None:
    given, client = call.arguments, call.client
    sizes = {name: value for name in ("runs", "experiments") if (value := getattr(given, name)) is not None}
    if sizes and not given.compare:
        raise UsageError(f"--{next(iter(sizes))} goes with --compare.")
    with busy("trying the patch"):
        patch = client.patches.try_out(given.patch, compare=given.compare, **sizes)
    if (comparison := patch.trials[-1].comparison) and not given.detach:
        call.say(f"{patch.trials[-1].summary} Ctrl-C leaves it running.")
        with busy(f"{comparison} is running"):
            client.comparisons.wait(comparison)
        patch = client.patches.show(patch.id)
    trial = next(one for one in reversed(patch.trials) if one.comparison == comparison)
    lines = [f"{patch.id}: {one_line(patch_wording.trial(trial), 1000)}", *(f"  {one_line(d)}" for d in trial.details)]
    call.answer(patch, "\n".join(lines))


@busy("making patches")
def forge(call: Invocation) -> None:
    forged = call.client.patches.forge(call.arguments.run)
    call.answer(forged, _news_of(forged))


def _confirm(question: str, otherwise: str) -> None:
    if not agrees(f"\n{question}"):
        raise AutosciError(otherwise)


def _tell(call: Invocation, patch: Patch) -> None:
    marks = [f"! {one_line(mark)}" for mark in patch.marks if patch.status == "approved"]
    call.answer(patch, "\n".join([patch_wording.outcome(patch), *marks]))


def _listed(found: list[Patch]) -> str:
    rows = [
        [
            patch.id,
            str(patch.target),
            patch_wording.status(patch),
            str(len(patch.evidence)),
            patch_wording.latest_verdict(patch),
            one_line(("! " if patch.marks else "") + patch.title, 80),
        ]
        for patch in found
    ]
    return table([["id", "target", "status", "evidence", "trial", "title"], *rows]) if rows else ""


def _described(patch: Patch) -> str:
    why = f": {patch.reason}" if patch.reason else f" as version {patch.version}" if patch.version else ""
    lines = [
        f"{patch.id}: {patch.title}",
        f"  {patch_wording.status(patch)}{why}",
        f"  {one_line(patch_wording.about(patch), 1000)}",
        *([f"  In place of {', '.join(patch.replaces)}"] if patch.replaces else []),
        *["", "Why", indent(patch.rationale, "  "), "", "Evidence"],
        table([[patch_wording.place(piece), piece.text] for piece in patch.evidence], "  "),
    ]
    if patch.skill:  # nothing else can be tried
        lines += ["", "Trials", *([] if patch.trials else [f"  None. Ask for one: autosci-tui patches try {patch.id}"])]
    for trial in patch.trials:
        lines += [f"  {one_line(patch_wording.trial(trial), 1000)}", *(f"    {one_line(d)}" for d in trial.details)]
    # Last, so that on a terminal it stands next to the question.
    lines += ["", f"Proposed (digest {patch.digest[: patch_wording.DIGEST_SHOWN]})", patch.diff.removesuffix("\n")]
    lines += ["", "Applied, with your edit", patch.edit.diff.removesuffix("\n")] if patch.edit else []
    return "\n".join([*lines, *(f"! {one_line(mark)}" for mark in patch.marks)])


def _news_of(forged: Forged) -> str:
    made = [f"{one.id} waits: {one.title} (trial: {patch_wording.latest_verdict(one)})" for one in forged.patches]
    passed = [f"Passed over {counted(len(forged.notes), 'pattern')}:"] if forged.notes else []
    return "\n".join([*made, *passed, *(f"  {one_line(note)}" for note in forged.notes)]) or "Nothing recurs yet."
