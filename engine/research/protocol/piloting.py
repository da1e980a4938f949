"""A pilot: the idea is built and run on one seed, to learn whether a protocol could test it."""

from autosci.engine.llm import ReplyError, Section
from autosci.engine.research.protocol.building import build, idea_section
from autosci.engine.research.protocol.rig import Order, Ran, Rig, Seen, Texts, Version
from autosci.engine.research.protocol.room import NoRoom, kept_from_a_pilot, room_for
from autosci.engine.research.work import Work
from autosci.engine.stats.samples import mean
from autosci.engine.stats.seeds import derived_seed
from autosci.engine.text import counted, duration, one_line
from autosci.store.records import BASELINE
from autosci.store.records.idea import Idea, Pilot


async def baseline_section(work: Work, rig: Rig) -> Section:
    """For whoever thinks up ideas. A baseline that fails also does so here, before any idea is paid for."""
    order = Order("baseline", "baseline", [], {}, _seed(work, rig), kept_from_a_pilot(work.left))
    ran, facts = await rig.known_baseline() or await rig.run(order), ""
    if isinstance(ran, Ran) and (baseline := ran.nodes[BASELINE]).screen is not None:
        facts = f"On one seed, {rig.settings.metric.name} is {baseline.screen:.5g}, after {duration(baseline.seconds)}."
        sizes = work.study.settings.research
        if not isinstance(room := room_for(work.left, sizes, rig.settings, [baseline]), NoRoom):
            arms, ablations = counted(room.arms, "variation"), counted(min(room.arms, sizes.ablations), "ablation")
            facts += f" At that pace a protocol has {room.seeds} seeds, and room for {arms}, with at most {ablations}"
            facts += f" and {counted(min(room.arms, sizes.controls), 'control')}."
    return Section("The project's baseline", facts, 89)


async def pilot(work: Work, rig: Rig, idea: Idea) -> Pilot:
    found: Pilot = await work.step(f"pilot {idea.id}", Pilot, lambda: _pilot(work, rig, idea), f"piloting {idea.id}")
    return found


async def _pilot(work: Work, rig: Rig, idea: Idea) -> Pilot:
    files: Texts = {}
    ran, found = None, Pilot(feasible=False, reason="")
    for attempt in range(1, work.study.settings.research.builds + 1):
        # One is left for the protocol. A try that has begun has been counted already.
        left = await work.step(f"room {attempt}", int | None, lambda: _experiments(work))
        if left is not None and left < 2:
            return found.but(reason=f"{found.reason} The budget has too few experiments left to try it.".strip())
        try:
            files = await build(work, rig, idea_section(idea), files, ran.nodes[1] if ran else None)
        except ReplyError as error:
            return found.but(reason=f"{found.reason} It could not be built. {error}".strip())
        tried = await try_once(work, rig, idea, files, f"pilot {idea.id} {attempt}")
        if isinstance(tried, str):
            return found.but(reason=f"It could not be tried: {tried}.")
        ran, node = tried, tried.nodes[1]
        if node.status == "trusted":
            return _judged(work, rig, ran)
        is_mendable = node.status in ("failed", "suspect")
        cause = one_line(f"{node.status}: {node.reason}" if is_mendable else ran.ending, 400)
        reason = f"It gave no trusted result in {counted(attempt, 'build')} ({cause})."
        found = Pilot(feasible=False, reason=reason, run=ran.run, node=1)
        if not is_mendable:
            break
    return found


async def _experiments(work: Work) -> int | None:
    return work.left.experiments


async def try_once(work: Work, rig: Rig, idea: Idea, files: Texts, key: str) -> Ran | str:
    """Or why the budget does not allow it."""
    versions = [Version(claim_of(idea), files)]
    order = Order(key, f"pilot of {idea.id}", versions, {}, _seed(work, rig), kept_from_a_pilot(work.left))
    tried: Ran | str = await work.step(key, Ran | str, lambda: rig.run(order))
    return tried


def _seed(work: Work, rig: Rig) -> int:
    return derived_seed(rig.settings.seed, f"{work.study.id} pilot", 0)


def claim_of(idea: Idea) -> str:
    """The run's judge holds the diff against this."""
    return f"{idea.title.rstrip('.')}. {idea.outline}"


def _judged(work: Work, rig: Rig, ran: Ran) -> Pilot:
    (baseline, node), score = ran.nodes, rig.settings.metric.score
    ours, theirs = _all_values(node), _all_values(baseline)
    gain = score(mean(ours)) - score(mean(theirs)) if ours and theirs else None
    room = room_for(work.left, work.study.settings.research, rig.settings, ran.nodes)
    ending = f"but {room.reason}" if isinstance(room, NoRoom) else f"and a protocol with {room.seeds} seeds fits"
    reason, is_feasible = f"It runs in {duration(node.seconds)}, {ending}.", not isinstance(room, NoRoom)
    measured = {"seconds": node.seconds, "gain": gain, "seeds": len(ours)}
    return Pilot(feasible=is_feasible, reason=reason, run=ran.run, node=1).but(**measured)


def _all_values(node: Seen) -> list[float]:
    """A lucky screen is what gets repeated, so it must not stand alone."""
    return [value for value in (node.screen, *node.values.values()) if value is not None]
