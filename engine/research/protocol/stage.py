"""The Experiment stage: freeze a protocol, run it, and let code say what became of the idea."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from autosci.engine.errors import UsageError
from autosci.engine.llm import OverBudget, Section
from autosci.engine.research.critic import criticise, warn_of
from autosci.engine.research.protocol import pages
from autosci.engine.research.protocol.analysis import analysis_of, caveats_of
from autosci.engine.research.protocol.deciding import Decider, told, with_verdict
from autosci.engine.research.protocol.design import Designer
from autosci.engine.research.protocol.measuring import Measuring
from autosci.engine.research.protocol.observed import observed_in
from autosci.engine.research.protocol.piloting import pilot
from autosci.engine.research.protocol.rig import Ran, Rig, Seen
from autosci.engine.research.protocol.room import NoRoom, Room, room_for
from autosci.engine.research.work import Work
from autosci.store.records import Route
from autosci.store.records.idea import Idea, Pilot
from autosci.store.records.study_protocol import IDEA_ARM, Results, StudyProtocol

_BY_CODE = (
    "Code wrote the results from the measurements, the holdout's among them, so no number in them is invented. Look "
    "for a criterion or an arm of the plan that they misreport, and for a verdict that does not follow. They "
    "are a record, and the paper will be written from all of it, so their order and emphasis do not matter."
)
_Built = tuple[dict[str, str], Ran]


async def run(work: Work, open_rig: Callable[[], Awaitable[Rig]]) -> Route:
    idea, earlier = _subject(work)
    if earlier and work.visit.concerns and not work.concerns:
        return work.onward("no concern needs an experiment")
    rig = await open_rig()
    if earlier and work.concerns:
        return await _hand_on(work, rig, idea, await _follow_up(work, rig, idea, earlier))
    built = await _built(work, rig, idea)
    if isinstance(built, Pilot):
        status = "eliminated" if built.run else "deferred"
        await work.publish(idea.but(status=status, reason=built.reason, pilot=built), idea.id)
        return Route(stage=None, cause=f"{idea.id} could not be made to run. {built.reason}", outcome="no_paper")
    files, piloted = built

    async def room() -> Room:
        if isinstance(found := room_for(work.left, work.study.settings.research, rig.settings, piloted.nodes), NoRoom):
            raise OverBudget(f"the protocol does not fit: {found.reason}")
        return found

    designer = Designer(work, rig, idea, files, await work.step("room", Room, room), piloted)
    metric = rig.settings.metric.name
    empty = Results(idea=idea.id, hypothesis=idea.hypothesis, verdict="inconclusive", reason="", metric=metric)
    return await _hand_on(work, rig, idea, await _carried_out(designer, empty))


def _subject(work: Work) -> tuple[Idea, Results | None]:
    """The selected idea, or else the one that was last tested, with its results if they are still its own."""
    ideas, results = work.every(Idea), work.latest(Results)
    selected = [idea for idea in ideas if idea.status == "selected"]
    if not (candidates := selected or [idea for idea in ideas if results and idea.id == results.idea]):
        study = work.study.id
        raise UsageError(
            f"The experiment stage needs a selected idea, and {study} has none. Run ideation first: "
            f"`autosci-tui research restart {study} --from ideation`."
        )
    idea = candidates[-1]
    return idea, results if results and (results.idea, results.hypothesis) == (idea.id, idea.hypothesis) else None


async def _built(work: Work, rig: Rig, idea: Idea) -> _Built | Pilot:
    """From its pilot, or else from a new one. A `Pilot` says why it does not run."""

    async def recalled(tried: Pilot | None) -> _Built | None:
        found = await rig.recall(tried.run, tried.node) if tried and tried.run and tried.node else None
        return (dict(found[0]), found[1]) if found and found[1].nodes[-1].status == "trusted" else None

    async def from_ideation() -> _Built | None:
        if not (found := await recalled(idea.pilot)) and (left := work.left.experiments) is not None and left < 2:
            raise OverBudget(f"a pilot and a protocol need 2 experiments, and the budget has {left} left")
        return found

    built: _Built | None = await work.step("code", _Built | None, from_ideation)
    if built:
        return built
    tried = await pilot(work, rig, idea)
    built = await work.step("piloted code", _Built | None, lambda: recalled(tried))
    return built or tried


async def _follow_up(work: Work, rig: Rig, idea: Idea, earlier: Results) -> Results:
    first = next(protocol for protocol in work.every(StudyProtocol) if protocol.key == earlier.protocols[0])

    async def room() -> Room | str:
        cards = max((arm.cards for arm in earlier.arms), default=0)
        slowest = Seen(
            status="trusted", seconds=max((arm.seconds or 0 for arm in earlier.arms), default=0), cards=cards
        )
        found = room_for(work.left, work.study.settings.research, rig.settings, [slowest])
        return found.reason if isinstance(found, NoRoom) else found

    if isinstance(found := await work.step("room", Room | str, room), str):
        await work.warn(f"The review's concerns got no new experiments: {found}.")
        return earlier.but(answers=earlier.answers | {each.id: f"Not measured: {found}." for each in work.concerns})
    files = next(arm.files for arm in first.arms if arm.id == IDEA_ARM)
    return await _carried_out(Designer(work, rig, idea, files, found, earlier=earlier), earlier)


async def _carried_out(designer: Designer, before: Results) -> Results:
    work, rig = designer.work, designer.rig
    protocol = await designer.protocol()
    await work.publish(protocol, protocol.key)
    found = await Measuring(work, rig, designer.idea, protocol, designer.room.reserve).all()
    decider = Decider(protocol, found, rig.settings.metric, rig.varies_seed)
    criteria = [decider.criterion(each) for each in protocol.criteria]
    essential = [len(before.criteria) + index for index, each in enumerate(protocol.criteria) if each.essential]
    outcomes = "".join(f" {each.outcome.replace('_', ' ').capitalize()}: {told(each)}" for each in criteria)
    results = before.but(
        project=rig.description,
        protocols=[*before.protocols, protocol.key],
        runs=[*before.runs, *found.runs],
        criteria=[*before.criteria, *criteria],
        essential=[*before.essential, *essential],
        contrasts=[*before.contrasts, *decider.other_contrasts()],
        arms=[*before.arms, *found.arms.values()],
        analysis=[*before.analysis, *(f"{protocol.prefix}{line}" for line in analysis_of(decider))],
        observed=[*before.observed, *observed_in(decider, len(before.protocols) + 1)],
        caveats=list(dict.fromkeys([*before.caveats, *caveats_of(decider)])),
        answers=before.answers | {id: f"{answer}{outcomes}" for id, answer in protocol.answers.items()},
    )
    results = with_verdict(results)
    plans = [*(each for each in work.every(StudyProtocol) if each.key in before.protocols), protocol]
    sources = [Section(f"A plan, frozen before it ran ({one.key})", one.as_text(), 90, fenced=True) for one in plans]
    with suppress(OverBudget):  # what was measured is kept all the same
        await warn_of(work, await criticise(work, "the results", results, [*sources, Section("A note", _BY_CODE, 99)]))
    return results


async def _hand_on(work: Work, rig: Rig, idea: Idea, results: Results) -> Route:
    status = "deferred" if results.verdict == "inconclusive" else results.verdict
    idea = idea.but(status=status, reason=results.reason)
    ids = tuple[str | None, str | None]
    own, page = await work.step("pages", ids, lambda: pages.remember(work, rig, idea, results), "writing to memory")
    runs = [each.run for each in results.runs]
    await work.publish(results.but(entity=page), entity=page, entities=filter(None, [own]), runs=runs)
    await work.publish(idea.but(entity=own), idea.id, entity=own, runs=runs)
    if not any(arm.values for arm in results.arms):
        return Route(stage=None, cause=f"nothing could be measured. {results.caveats[0]}", outcome="no_paper")
    return work.onward(f"{idea.id} is {results.verdict}" if status != "failed" else f"{idea.id} failed its criteria")
