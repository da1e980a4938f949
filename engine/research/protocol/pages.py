"""The Experiment page in memory, and the idea's new state."""

from autosci.engine.memory.schema import id_for
from autosci.engine.research.library import warn_if_held, write_of
from autosci.engine.research.protocol.rig import Rig
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import Entity, Provenance, Relation
from autosci.store.records.idea import Idea
from autosci.store.records.study_protocol import Results

_BEARING = {"validated": "supports", "failed": "invalidates"}


async def remember(work: Work, rig: Rig, idea: Idea, results: Results) -> tuple[str | None, str | None]:
    """The ids of the idea's page and the experiment's. `idea` has its new status."""
    study, text = work.study, results.as_text()
    own = await rig.page(idea.entity) if idea.entity else None
    id = id_for("idea", f"{study.id} {idea.title}")
    own = own or Entity(id=id, title=idea.title, summary=idea.hypothesis, tier="project")
    fields = {**own.fields, "hypothesis": idea.hypothesis, "reason": idea.reason}
    # A follow-up that leaves a tested idea in doubt does not make it untested.
    state = own.state if idea.status == "deferred" and own.state in _BEARING else idea.status
    own = own.but(state=state, fields=fields)
    summary, *rest = text.split("\n\n## ")
    title = one_line(f"Protocol {results.protocols[0]} of {study.id}: {idea.title}", 300)
    page = Entity(
        id=results.entity or id_for("experiment", title),
        title=title,
        summary=summary,
        sections={heading: body for heading, _, body in (part.partition("\n") for part in rest)},
        fields={"hypothesis": idea.hypothesis, "metric": results.metric, "outcome": results.verdict},
        state="completed",
        tier=own.tier,
    )
    relations = [Relation(source=own.id, type="tested_by", target=page.id, evidence=one_line(results.reason, 1000))]
    if bearing := _BEARING.get(results.verdict):
        relations.append(relations[0].but(source=page.id, type=bearing, target=own.id))
    written = await rig.remember(
        write_of(
            work,
            "results",
            entities=[own, page],
            relations=relations,
            source=f"{own.text}\n\n# {idea.title}\n\n{idea.hypothesis}\n\n{idea.reason}\n\n# Results\n\n{text}",
            # As a run's findings do, it passes over the states in between.
            origin=Provenance(by="run", ref=", ".join(each.run for each in results.runs)),
            why=f"the protocol's verdict is {results.verdict}",
        )
    )
    await warn_if_held(work, "the results", written)
    if not written.is_stored:
        return idea.entity, results.entity
    return written.ids.get(own.id, own.id), written.ids.get(page.id, page.id)
