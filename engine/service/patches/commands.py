"""The commands on patches."""

from collections.abc import Awaitable, Callable
from typing import Any

from autosci.engine.api.commands import Command
from autosci.engine.api.commands.patches import ApprovePatch, ListPatches, PatchList, RejectPatch, ShowPatch
from autosci.engine.service.engine import Engine
from autosci.store.records import Patch, Record


async def _list(engine: Engine, command: ListPatches) -> PatchList:
    await engine.forge.settled()
    await engine.patches.review()
    return PatchList(patches=[patch for patch in engine.patches.all.values() if command.status in (None, patch.status)])


async def _show(engine: Engine, command: ShowPatch) -> Patch:
    await engine.forge.settled()
    await engine.patches.review()
    return engine.patches.find(command.patch)


async def _approve(engine: Engine, command: ApprovePatch) -> Patch:
    return await engine.patches.approve(command.patch, command.digest, command.text)


async def _reject(engine: Engine, command: RejectPatch) -> Patch:
    return await engine.patches.reject(command.patch, command.reason)


PATCH_HANDLERS: dict[type[Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    ListPatches: _list,
    ShowPatch: _show,
    ApprovePatch: _approve,
    RejectPatch: _reject,
}
