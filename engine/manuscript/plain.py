"""The technical report that code writes where there is no model. It has the same placeholders as a model's draft."""

from collections.abc import Iterator

from autosci.engine.manuscript.markup import literal
from autosci.engine.text import one_line
from autosci.store.records.evidence import Dossier, Exhibit, RunOutline
from autosci.store.records.manuscript import Claim, DraftSection, PaperDraft, WritingBrief

_METHOD = (
    "The unchanged project is the baseline. Each candidate is a change to the baseline or to an earlier candidate, "
    "and is first run once, on a seed that all share. A result counts only if it passes the checks on how it was "
    "obtained; one that does not is *suspect*, and none of its numbers appear here.\n\n"
    "The best of many single results flatters. A candidate that leads is therefore run again on fresh seeds, in pairs "
    "with the best so far, and replaces it only if a sequential test confirms the difference. The seed that got it "
    "selected is left out of its mean and its gain."
)
_PLANNED_METHOD = (
    "The unchanged project is the baseline. The arms and their seeds were fixed beforehand, and all arms ran on the "
    "same seeds. A result counts only if it passes the checks on how it was obtained."
)


def plain_draft(brief: WritingBrief, dossier: Dossier) -> PaperDraft:
    exhibits, runs = {one.id: one for one in dossier.exhibits}, dossier.runs
    main = next((run for run in runs if run.purpose == "main"), runs[0])
    claims = [_outcome(f"c{n}", run, exhibits, len(runs) > 1) for n, run in enumerate(runs, start=1)]
    asked = (("Question", brief.question), ("Idea", brief.idea), ("Hypothesis", brief.hypothesis))
    aims = [f"**{name}.** {literal(text)}" for name, text in asked if text.strip()]
    results = [text for run, claim in zip(runs, claims, strict=True) for text in _results(run, claim, dossier)]
    results += [
        f"{{{{table:{table.id}}}}} has the {table.id}."
        for table in dossier.tables
        if table.id in ("arms", "criteria", "contrasts")
    ]
    method = _PLANNED_METHOD if main.is_planned else _METHOD
    sections = {
        "Aim": "\n\n".join([*aims, *map(_aim, runs)]),
        "Method": "\n\n".join([method, " ".join(f"In run {run.id}, {literal(run.method)}" for run in runs)]),
        "Results": "\n\n".join(results),
    }
    if papers := [one.id for one in dossier.exhibits if one.kind == "paper"]:
        cited = f"{{{{cite:{','.join(papers)}}}}}"
        sections["Related work"] = (
            f"These retrieved works match the topic {cited}. They were not compared with this work."
        )
    what = "A planned experiment" if main.is_planned else "An automated search"
    subject = one_line(brief.question or main.goal, 140).rstrip(".") or f"A search to {main.direction} {main.metric}"
    return PaperDraft(
        title=f"Technical report: {literal(subject)}",
        abstract=" ".join([f"{what} sought to {main.direction} {literal(main.metric)}.", *(c.text for c in claims)]),
        sections=[DraftSection(title=title, text=text) for title, text in sections.items()],
        claims=claims,
    )


def _aim(run: RunOutline) -> str:
    goal = f" Its goal was given as: “{literal(run.goal).rstrip('.')}”." if run.goal else ""
    return (
        f"Run {run.id} ({literal(run.label)}) changed a project's code to {run.direction} {literal(run.metric)}.{goal}"
    )


def _outcome(name: str, run: RunOutline, exhibits: dict[str, Exhibit], names_run: bool) -> Claim:
    if f"{run.id}.n0" not in exhibits:
        return Claim(id=name, text=f"Run {run.id} measured variations of an earlier run's code.", evidence=[run.id])
    base, best, metric = exhibits[f"{run.id}.n0"], exhibits[f"{run.id}.n{run.best}"], literal(run.metric)
    claim = Claim(id=name, text="", evidence=list(dict.fromkeys([run.id, base.id, best.id])))
    lead, known = f"In {literal(run.label)}, the" if names_run else "The", {one.name for one in best.quantities}
    if base.doubt:
        return claim.but(kind="limitation", text=f"{lead} baseline has no trusted result, so there is none to report.")
    opening = f"{lead} baseline's {metric} is {{{{{base.id}.mean}}}}"
    tried = f"{{{{{run.id}.experiments}}}} candidate{'' if run.experiments == 1 else 's'}"
    if best is base or best.doubt:
        rest = f"Of {tried}, none was confirmed to beat it" if run.experiments else "No candidate has run"
        return claim.but(kind="negative" if run.experiments else "finding", text=f"{opening}. {rest}.")
    text = f"{opening}. Of {tried}, the best is node {run.best}, with {{{{{best.id}.mean}}}}."
    if f"{best.id}.gain" in known:
        details = "; ".join(
            f"{{{{{best.id}.{key}}}}}" for key in ("percent", "interval") if f"{best.id}.{key}" in known
        )
        text += f" Its gain is {{{{{best.id}.gain}}}}" + (f" ({details})" if details else "")
        text += ", which repeats confirmed." if best.is_win else ", which is not confirmed."
    return claim.but(kind="win" if best.is_win else "finding", text=text)


def _results(run: RunOutline, outcome: Claim, dossier: Dossier) -> Iterator[str]:
    known, figures = dossier.quantities, {figure.id for figure in dossier.figures}
    text = outcome.text + (f" The run ended with: “{literal(run.failure)}”." if run.failure else "")
    if any(table.id == f"{run.id}.results" for table in dossier.tables):
        text += f" {{{{table:{run.id}.results}}}} lists the results."
    yield text
    if run.steps:
        yield f"These changes led from the baseline to node {run.best}:\n" + "\n".join(
            f"- {literal(s)}" for s in run.steps
        )
    sentences = {
        f"{run.id}.n0.sd": "From seed to seed, the baseline has a standard deviation of {}.",
        f"{run.id}.holdout.n0": "On the holdout, which never fed the search, the baseline scored {}.",
        **({f"{run.id}.holdout.n{run.best}": f"There, node {run.best} scored {{}}."} if run.best else {}),
    }
    said = [text.format(f"{{{{{name}}}}}") for name, text in sentences.items() if name in known]
    shown = {"gains": "the gains of the repeated candidates", f"{run.id}.search": "the course of the search"}
    shown |= {f"{run.id}.curves": "the training curves"}
    if run is not dossier.runs[0]:
        del shown["gains"]
    said += [f"{{{{figure:{name}}}}} shows {what}." for name, what in shown.items() if name in figures]
    yield " ".join(said)
