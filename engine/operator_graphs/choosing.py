"""Which template a skill runs as: by the settings, then by stage and by the templates' records."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from autosci.engine.errors import UsageError
from autosci.engine.operator_graphs.template import AUTO, PLAIN, choices
from autosci.engine.skills.skill import built_in_skills
from autosci.engine.text import counted, one_line
from autosci.store.records import GraphStage, TemplateRecord, TemplateVersion, Trace

SKILLS_OF: dict[GraphStage, tuple[str, ...]] = {
    "ideation": ("ideas",),
    "experiment": ("protocol",),
    "writing": ("manuscript",),
    "proposals": ("propose",),
}
DEFAULTS: Mapping[str, str] = {"experiment": AUTO}
"""Of a study."""

AT = "@"
"""In a setting, between a template's name and one version of it."""

_NO_CALL = ("tune", "target", "check")
_PRIOR, _PRIOR_USES = 0.8, 2
"""Hopeful, so that an untried version gets its turn once the others have done only fairly."""
_UNSCORED, _COST_OF_A_CALL = 0.7, 0.01


def stage_of(skill: str) -> GraphStage:
    """A stage's own name gives that stage."""
    return next((stage for stage, skills in SKILLS_OF.items() if skill in (stage, *skills)), "other")


def setting_for(skill: str, table: Mapping[str, str]) -> str:
    return table.get(skill) or table.get(stage_of(skill)) or PLAIN


def check_table(table: Mapping[str, str], templates: Collection[str]) -> None:
    for key, value in table.items():
        skills = [name for name in built_in_skills() if name not in _NO_CALL and not name.startswith("op_")]
        if key not in (keys := [*SKILLS_OF, *skills]):
            raise UsageError(
                f'graphs: "{one_line(key, 40)}" is no stage, and no skill that asks a model. {choices(key, keys)}.'
            )
        if AT not in value and value not in (values := [AUTO, PLAIN, *templates]):
            raise UsageError(f'graphs.{key}: there is no template "{one_line(value, 40)}". {choices(value, values)}.')


def record_of(traces: Sequence[Trace]) -> TemplateRecord:
    done = [trace for trace in traces if trace.state == "finished"]
    scores = [trace.score for trace in done if trace.score is not None]
    worth = sum(_worth(trace) - _COST_OF_A_CALL * trace.calls for trace in done)
    return TemplateRecord(
        uses=len(done),
        valid=sum(trace.result is not None for trace in done),
        failed=sum(trace.has_failed for trace in done),
        score=round(fmean(scores), 1) if scores else None,
        calls=round(fmean(trace.calls for trace in done), 1) if done else 0.0,
        merit=round((worth + _PRIOR * _PRIOR_USES) / (len(done) + _PRIOR_USES), 3),
    )


def best_of(versions: Sequence[TemplateVersion]) -> tuple[TemplateVersion, str]:
    """Among those of one stage, with the reason. A tie goes to the cheaper."""
    best = max(versions, key=lambda each: (each.record.merit, -each.template.max_calls))
    if len(versions) == 1:
        return best, "auto: the only template of its stage"
    record = (
        f"merit {best.record.merit:.2f} after {counted(best.record.uses, 'use')}" if best.record.uses else "untried"
    )
    return best, f"auto: the best of {len(versions)} for its stage ({record})"


def _worth(trace: Trace) -> float:
    if trace.result is None or trace.has_failed:
        return 0.0
    if trace.outcome == "ran":
        return 1.0
    return _UNSCORED if trace.score is None else trace.score / 10
