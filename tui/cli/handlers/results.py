"""The subcommands that check a result or take it away."""

import sys

from autosci.engine.api import UsageError
from autosci.engine.api.text import counted, printable, size
from autosci.tui.cli.busy import busy
from autosci.tui.cli.documents import STANDARD_OUTPUT, deliver, deliver_report, file_of, has_suffix
from autosci.tui.cli.handlers.rerun import rerun as rerun
from autosci.tui.cli.handlers.sql import sql as sql
from autosci.tui.cli.invocation import Invocation
from autosci.tui.cli.plain import table
from autosci.tui.wording.paper import how_written


def apply(call: Invocation) -> None:
    given = call.arguments
    applied = call.client.apply(
        given.run, given.node, branch=given.branch, patch=given.patch, merge=given.merge, force=given.force
    )
    if not given.patch or given.json:
        call.answer(applied, applied.message)
    elif not applied.patch:
        print(applied.message, file=sys.stderr)
    elif sys.stdout.isatty():
        call.say(applied.patch.removesuffix("\n"))
    else:
        sys.stdout.buffer.write(applied.patch.encode())


def report(call: Invocation) -> None:
    deliver_report(call, call.client.report, call.arguments.run)


def paper(call: Invocation) -> None:
    given = call.arguments
    written = call.client.paper(
        given.run,
        given.out or f"{call.client.show(given.run).id}-paper",
        overwrite=given.force,
        progress=lambda step: print(f"{printable(step)}...", file=sys.stderr, flush=True),
        **given.settings,
    )
    lines = [
        f"Wrote paper.pdf, paper.md, paper.tex, paper.bib and provenance.json in {written.folder}.",
        how_written(written) + ("" if written.writer or given.settings else " For a paper, give --model NAME."),
        *(["It discloses:", *(f"  {text}" for text in written.disclosures)] if written.disclosures else []),
    ]
    call.answer(written, "\n".join(lines))


@busy("writing the files")
def checkout(call: Invocation) -> None:
    given = call.arguments
    done = call.client.checkout(given.run, given.node, given.folder, overwrite=given.force, hidden=given.with_hidden)
    call.answer(done, done.message)


@busy("exporting")
def export(call: Invocation) -> int:
    given = call.arguments
    if given.csv or has_suffix(given.out, ".csv"):
        deliver(call, call.client.export_csv(given.run, file_of(given.out), overwrite=given.force))
        return 0
    if given.out in STANDARD_OUTPUT:
        raise UsageError("A whole run can only go to a file. Give --out FILE, or add --csv to print its nodes.")
    exported = call.client.export_run(given.run, given.out or ".", overwrite=given.force)
    call.answer(exported, f"Wrote {exported.path} ({size(exported.size)}). It holds the run's code, logs and prompts.")
    return 0


@busy("importing")
def import_(call: Invocation) -> None:
    receipt = call.client.import_run(call.arguments.file, name=call.arguments.name)
    call.answer(call.client.show(receipt.run.id) if call.arguments.json else receipt, receipt.message)


def wandb(call: Invocation) -> int:
    given = call.arguments
    found = call.client.wandb(given.run, given.node)
    if given.sync and (waiting := sum(not run.synced for run in found.runs)):
        call.say(f"Syncing {counted(waiting, 'wandb run')}...")
        found = call.client.wandb(given.run, given.node, sync=True)
    rows = [
        [f"node {run.node}", run.purpose, size(run.size).rjust(8), "synced" if run.synced else "offline", run.path]
        for run in found.runs
    ]
    error = next((run.error for run in found.runs if run.error), None)
    node = "" if given.node is None else f" {given.node}"
    if not rows:
        last = f"{found.run} has kept no wandb runs{node and f' of node{node}'}."
    elif error:
        last = f"`wandb sync` failed, and nothing is lost: {error}"
    elif left := sum(not run.synced for run in found.runs):
        last = f"To send {counted(left, 'run')} to wandb: autosci-tui wandb {found.run}{node} --sync"
    else:
        last = "All are synced. `autosci-tui gc` frees their room."
    call.answer(found, "\n\n".join([table(rows), last] if rows else [last]))
    return int(error is not None)
