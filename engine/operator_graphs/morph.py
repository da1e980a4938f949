"""Morph: what a template's traces say should change in it. Code derives it, and a human decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import tomlkit

from autosci.engine.errors import UsageError
from autosci.engine.operator_graphs.template import parse_template
from autosci.store.records import Evidence, GraphStep, Template, TemplateVersion, Trace, TraceStep

_NEVER = 12
"""One of three equal branches loses so often in a row with a chance under 1%."""
_OFTEN, _SHARE = 3, 0.3
_MOST_EVIDENCE = 20
_MOST_CALLS = 40
"""That a template may allow."""

_Seen = Sequence[tuple[Trace, TraceStep]]


@dataclass(frozen=True)
class Change:
    pattern: str
    title: str
    rationale: str
    text: str
    evidence: list[Evidence]


def changes_for(version: TemplateVersion, traces: Sequence[Trace]) -> list[Change]:
    """From the traces of that version. It blocks."""
    done, changes = [trace for trace in traces if trace.state == "finished"], []
    for rule in (_check_results, _prune, _retry_more, _only_when_weak):
        for change in rule(version, done):
            try:
                parse_template(version.name, change.text)
            except UsageError:  # as where it would grow too large
                continue
            changes.append(change)
    return changes


def _check_results(version: TemplateVersion, traces: Sequence[Trace]) -> Iterator[Change]:
    template = version.template
    ends = [step for step in template.step if not any(step.id in other.after for other in template.step)]
    untested = [trace for trace in traces if trace.has_failed and trace.test is None]
    unmended = [trace for trace in traces if trace.has_failed and trace.test == "failed"]
    if _recurs(untested, traces):
        added, cited, why = ["test", "refine"], untested, "failed in their experiment, and had not been tested"
    elif _recurs(unmended, traces) and all(step.operator != "refine" for step in template.step):
        added, cited, why = ["refine", "test"], unmended, "failed their test, and no step mends them"
    else:
        return
    document, after = tomlkit.parse(version.text.rstrip("\n") + "\n"), [step.id for step in ends]
    taken = {step.id for step in template.step}
    for operator in added:
        id = next(filter(lambda id: id not in taken, (f"{operator}{n}" for n in count(1))))
        _steps_of(document).append({"id": id, "operator": operator, "after": after})
        after = [id]
    document["max_calls"] = min(_MOST_CALLS, template.max_calls + 2)
    yield Change(
        f"add {added[0]}",
        f"Add {' and '.join(added)} at the end of {version.name}",
        f"{len(cited)} of {len(traces)} results {why}.",
        tomlkit.dumps(document),
        [_evidence(trace, f"the result of {trace.result} failed") for trace in cited[-_MOST_EVIDENCE:]],
    )


def _prune(version: TemplateVersion, traces: Sequence[Trace]) -> Iterator[Change]:
    for step in version.template.step:
        paid = [(trace, one) for trace, one in _seen(step, traces) if one.calls and trace.result]
        if len(paid) < _NEVER or step.operator in ("review", "early-stop"):
            continue
        if step.operator == "test":
            is_useless, why = all(one.test == "not_run" for _, one in paid), "never had anything that it could run"
        else:
            is_useless, why = not any(one.in_result for _, one in paid), "never led to the result"
        if is_useless:
            yield Change(
                f"prune {step.id}",
                f"Prune {step.id} from {version.name}",
                f"In {len(paid)} traces, {step.id} ({step.operator}) {why}. "
                f"It cost {sum(one.calls for _, one in paid)} calls.",
                _without(version, step),
                [
                    _evidence(trace, f"{step.id} was paid for, and the result came from {trace.result}")
                    for trace, _ in paid[-_MOST_EVIDENCE:]
                ],
            )


def _retry_more(version: TemplateVersion, traces: Sequence[Trace]) -> Iterator[Change]:
    template, empty = version.template, [trace for trace in traces if trace.result is None]
    if _recurs(empty, traces):
        document = tomlkit.parse(version.text)
        document["retries"] = template.retries + 1
        document["max_calls"] = min(_MOST_CALLS, template.max_calls + len(template.levels()[0]))
        yield Change(
            "more retries",
            f"Ask once more for an invalid reply in {version.name}",
            f"{len(empty)} of {len(traces)} traces ended with no valid result.",
            tomlkit.dumps(document),
            [_evidence(trace, trace.steps[0].reason or trace.ending) for trace in empty[-_MOST_EVIDENCE:]],
        )


def _only_when_weak(version: TemplateVersion, traces: Sequence[Trace]) -> Iterator[Change]:
    good = version.template.good
    for position, step in enumerate(version.template.step):
        if step.operator not in ("variation", "debate", "ensemble") or step.when != "always":
            continue
        idle = []
        for trace, one in (seen := _seen(step, traces)):
            scores = [other.score or 0 for other in trace.steps if other.id in step.after]
            if one.calls and max(scores, default=0) >= good:
                idle.append((trace, (trace.score or 0) > max(scores)))
        if len(idle) >= _NEVER and not any(has_gained for _, has_gained in idle):
            document = tomlkit.parse(version.text)
            _steps_of(document)[position]["when"] = "weak"
            yield Change(
                f"gate {step.id}",
                f"Run {step.id} in {version.name} only for a weak candidate",
                f"In {len(idle)} of {len(seen)} traces its input scored {good} or more already, "
                "and the result scored no higher.",
                tomlkit.dumps(document),
                [_evidence(trace, f"{step.id} worked on a good candidate") for trace, _ in idle[-_MOST_EVIDENCE:]],
            )


def _without(version: TemplateVersion, removed: GraphStep) -> str:
    """A branch goes with all that only it feeds. Any other step hands its inputs on to those after it."""
    template = version.template
    stand_ins = {removed.id: [] if removed.operator in ("generate", "variation") else removed.after}
    afters: dict[str, list[str]] = {}
    for step in (step for level in template.levels() for step in level if step is not removed):
        after = list(dict.fromkeys(id for earlier in step.after for id in stand_ins.get(earlier, [earlier])))
        if step.after and not after and removed.operator == "variation" and len(_siblings(template, removed)) == 1:
            after = removed.after  # it was no side branch, but the only way on
        if step.after and len(after) < 1 + (step.operator == "ensemble"):
            stand_ins[step.id] = after
        else:
            afters[step.id] = after
    document = tomlkit.parse(version.text)
    for position, step in reversed(list(enumerate(template.step))):
        if step.id in stand_ins:
            del _steps_of(document)[position]
        elif afters[step.id] != step.after:
            _steps_of(document)[position]["after"] = afters[step.id]
    return tomlkit.dumps(document)


def _siblings(template: Template, step: GraphStep) -> list[GraphStep]:
    """Those that share an input with it, itself included."""
    return [other for other in template.step if set(other.after) & set(step.after)]


def _steps_of(document: tomlkit.TOMLDocument) -> Any:
    return document["step"]


def _seen(step: GraphStep, traces: Sequence[Trace]) -> _Seen:
    return [(trace, one) for trace in traces for one in trace.steps if one.id == step.id]


def _recurs(some: Sequence[Trace], traces: Sequence[Trace]) -> bool:
    return len(some) >= max(_OFTEN, _SHARE * len(traces))


def _evidence(trace: Trace, text: str) -> Evidence:
    return Evidence(text=f"trace {trace.id}: {text}", signal=trace.id, run=trace.run, node=trace.node, at=trace.at)
