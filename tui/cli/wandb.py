"""The subcommand `wandb`."""

from autosci.engine.api.text import counted, size
from autosci.tui.cli.plain import table
from autosci.tui.cli.subcommands import Invocation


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
