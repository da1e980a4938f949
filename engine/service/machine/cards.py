"""The command that lists a run's cards, gives one back, or adds one."""

import asyncio
from collections.abc import Mapping, Sequence

from autosci.engine.api import commands
from autosci.engine.api.replies import Receipt
from autosci.engine.cycle.execute.leasing import Leasing
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.errors import UsageError
from autosci.engine.service.engine import Engine
from autosci.engine.text import counted, one_line
from autosci.store.records import CardChanges, Execution

_Names = Mapping[str, str]
"""By UUID."""


async def change_cards(engine: Engine, command: commands.ChangeCards) -> Receipt:
    gpus = await asyncio.to_thread(engine.machine.gpus)
    async with engine.ledger(command.run) as ledger:
        tree, live = ledger.tree, engine.live.get(ledger.tree.run.id)
        run, leasing = tree.run, live.cycle.executing.leasing if live else None
        if run.settings.backend != "local":
            raise UsageError(f"{run.id} runs on {run.settings.backend}, which hands out the GPUs itself.")
        known = [*(leasing.cards if leasing else []), *run.cards.given_back, *run.cards.added]
        names = {uuid: uuid for uuid in known} | {g.uuid: f"GPU {g.index}" if g.index >= 0 else g.uuid for g in gpus}
        if command.now and not command.give_back:
            raise UsageError("--now stops the experiment on a card that is given back. Name one with --give-back.")
        if not command.give_back and not command.add:
            return Receipt(run=run, message=_listing(engine, tree, leasing, names))
        if run.settings.gpus == 0 or (leasing and not leasing.cards_each):
            raise UsageError(f"{run.id} uses no GPU. Start a new run, with `gpus` set in autosci.toml.")
        returned, added = _find(command.give_back, names), _find(command.add, names)
        if both := [uuid for uuid in returned if uuid in added]:
            raise UsageError(f"{names[both[0]]} is both given back and added. Give one of the two.")
        if leasing and (foreign := [uuid for uuid in returned if uuid not in known]):
            raise UsageError(f"{run.id} does not use {names[foreign[0]]}. {_holdings(run.id, leasing, names)}")

        changes = CardChanges(
            given_back=[uuid for uuid in dict.fromkeys([*run.cards.given_back, *returned]) if uuid not in added],
            added=[uuid for uuid in dict.fromkeys([*run.cards.added, *added]) if uuid not in returned],
        )
        done = [(returned, "given back"), (added, "added")]
        news = ", ".join(f"{_joined(cards, names)} {verb}" for cards, verb in done if cards)
        await ledger.commit("cards_changed", news, by_human=True, run={"cards": changes})
        for uuid in added:
            engine.queue.card(uuid).residue = None
        engine.queue.reconsider()

        sentences = [f"{run.id}: {news}."]
        for execution in [execution for execution in tree.running.values() if set(execution.gpus) & set(returned)]:
            if command.now:
                await _stop(engine, tree, leasing, execution, f"{_joined(returned, names)} was given back")
            fate = "was stopped, and will be done again" if command.now else "finishes first"
            sentences.append(f"The experiment of node {execution.node} {fate}.")
        warnings = []
        if leasing and len(leasing.cards) < leasing.cards_each:
            warnings.append(f"An experiment needs {counted(leasing.cards_each, 'GPU')}, so the run waits for `--add`.")
        elif leasing and added and len(leasing.cards) // leasing.cards_each > run.settings.workers:
            enough = len(leasing.cards) // leasing.cards_each
            sentences.append(f"To use all of its cards at once: `autosci-tui adjust {run.id} --workers {enough}`.")
        return Receipt(run=tree.run, message=" ".join(sentences), warnings=warnings)


async def _stop(engine: Engine, tree: Tree, leasing: Leasing | None, execution: Execution, why: str) -> None:
    if leasing:
        await leasing.take_off(execution, why)
    else:
        await engine.backends.serving(tree.run.settings, {}).cancel(execution.handle)


def _find(given: Sequence[str], names: _Names) -> list[str]:
    found = []
    for text in (part.strip() for entry in given for part in entry.split(",")):
        is_uuid = text.upper().startswith(("GPU-", "MIG-"))
        matches = [
            uuid
            for uuid, name in names.items()
            if (uuid.lower().startswith(text.lower()) if is_uuid else name == f"GPU {text}")
        ]
        if len(matches) != 1:
            problem = "fits several GPUs" if matches else "is no GPU of this machine"
            choice = f"It has {_joined(list(names), names)}" if names else "It has none"
            raise UsageError(f'"{one_line(text, 60)}" {problem}. {choice}. Name a card by its index or its UUID.')
        found += matches
    return list(dict.fromkeys(found))


def _joined(cards: Sequence[str], names: _Names) -> str:
    return ", ".join(names[uuid] for uuid in cards)


def _holdings(run: str, leasing: Leasing | None, names: _Names) -> str:
    if leasing is None:
        return f"{run} is not running. On resume it takes the cards that CUDA_VISIBLE_DEVICES allows."
    return f"{run} may use {_joined(leasing.cards, names) or 'no GPU'}."


def _listing(engine: Engine, tree: Tree, leasing: Leasing | None, names: _Names) -> str:
    run, lines = tree.run, [_holdings(tree.run.id, leasing, names)]
    holders = {uuid: lease.claim for lease in engine.queue.leases for uuid in lease.cards}
    for uuid in [*(leasing.cards if leasing else run.cards.added), *run.cards.given_back]:
        holder = holders.get(uuid)
        states = [
            "given back" if uuid in run.cards.given_back else "added" if uuid in run.cards.added else None,
            f"{holder.run} node {holder.node}" if holder else None,
            leasing.obstacle(uuid) if leasing and uuid in leasing.cards else None,
        ]
        lines.append(f"{names[uuid]}  {uuid}  {', '.join(filter(None, states)) or 'free'}")
    return "\n".join(lines)
