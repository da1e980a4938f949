"""Warns when a live run's packages are no longer those that it began with."""

import asyncio

from autosci.engine.cycle.context import Context
from autosci.engine.project.environment import describe_environment, differences, packages_in, stamp_of

ABOUT = "environment"

_LOOK = 5.0


async def watch_packages(context: Context) -> None:
    """It goes by the clock and reads a few folders' times, so an experiment pays nothing for it."""
    setup, run = context.tree.setup, context.tree.run
    if (first := setup.environment) is None:
        return
    now, stamp = first, None
    if context.caller.interpreter != setup.interpreter:  # perhaps only by another path
        variables = context.caller.environment
        found = await asyncio.to_thread(describe_environment, run.settings.run, context.project, variables)
        now = found or first
    if now.python != first.python:
        _warn(context, f"The run began with {first.python}, and went on with {now.python}.")
        return
    while now.folders:
        before, stamp = stamp, await asyncio.to_thread(stamp_of, now.folders)
        if stamp != before:
            changes = differences(first.packages, await asyncio.to_thread(packages_in, now.folders))
            if changes:
                _warn(context, f"Packages changed while the run went on: {changes}.")
        await asyncio.sleep(_LOOK)


def _warn(context: Context, change: str) -> None:
    context.ledger.warn(ABOUT, f"{change} Results from before and after may not be comparable.")
