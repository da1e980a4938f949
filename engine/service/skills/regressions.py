"""Raises a patch that proposes a rollback, where a version does significantly worse than the one before it."""

import asyncio
from contextlib import suppress

from autosci.engine.errors import UsageError
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.service.skills.reports import Uses
from autosci.engine.skills.record import PROPOSING, use_of
from autosci.store import skill_use
from autosci.store.records import Evidence, Proposed, Run, Target
from autosci.store.skill_use import Proposals


async def propose_rollbacks(engine: Engine, run: Run) -> None:
    """It reads nothing where every skill is at its first version."""
    library = engine.library
    if not any(library.previous(name, run.project) for name in PROPOSING):
        return
    uses = await read_aside(engine, lambda reader, _: Uses(skill_use.proposals(reader)))
    for name in PROPOSING:
        new, old = library.current(name, run.project), library.previous(name, run.project)
        target = Target(name=name, project=library.place_in_force(name, run.project).project)
        if not old or not (worse := await asyncio.to_thread(uses.worse, name, new.version, old.version)):
            continue
        pattern, evidence = f"{name} {new.version} does worse", _evidence(uses.proposals[name, new.version])
        refused = [one for one in engine.patches.all.values() if one.pattern == pattern and one.status == "rejected"]
        if any(len(evidence) < 2 * len(patch.evidence) for patch in refused):
            continue  # or every further run would ask again
        proposed = Proposed(
            target=target,
            base_version=new.version,
            text=old.text,
            title=f"Roll {name} back to {old.version}",
            rationale=f"Version {new.version} does worse in use than {old.version}: {worse}.",
            evidence=evidence,
            pattern=pattern,
            origin="rollback",
            run=run.id,
            restores=old.version,
        )
        with suppress(UsageError):  # the user has been asked already, or the skill has moved on
            await engine.patches.submit(proposed)


def _evidence(rows: list[Proposals]) -> list[Evidence]:
    runs = sorted({row.run for row in rows}, key=lambda run: (len(run), run))
    uses = {run: use_of([row for row in rows if row.run == run], []) for run in runs}
    return [
        Evidence(
            run=run,
            text=f"{use.valid} of {use.proposals} proposals were valid; of {use.ended} experiments, "
            f"{use.failed} failed and {use.wins} won",
        )
        for run, use in uses.items()
    ]
