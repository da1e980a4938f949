"""What code says of a study, whatever the writer does: the effort behind it, its weaknesses, and how to repeat it."""

import re
from collections.abc import Iterator, Sequence

from autosci.engine.manuscript.evidence.exhibits import count, method_of
from autosci.engine.manuscript.evidence.runs import RunEvidence, arm_at
from autosci.engine.manuscript.evidence.study import Compared
from autosci.engine.results.report.words import first_lines, some
from autosci.engine.text import counted, one_line, printable
from autosci.store.records.evidence import Exhibit, Listing, RunOutline
from autosci.store.records.manuscript import WritingBrief

_NOT_STEERING = ("run_started", "run_labelled", "node_applied", "node_kept", "rerun_started")
_DIFF_LINES, _MOST_STEPS = 120, 12


def effort(brief: WritingBrief, runs: Sequence[RunEvidence]) -> Exhibit:
    experiments, executions = sum(one.run.experiments for one in runs), sum(one.run.executions for one in runs)
    attempts = max(brief.attempts or 0, experiments)
    quantities = [
        count("study.attempts", attempts, "attempts behind the result, in all", "experiment"),
        count("study.executions", executions, "executions in the study's runs", "execution"),
        count("study.runs", len(runs), "runs of the study", "run"),
    ]
    ideas = ""
    if brief.ideas is not None:
        quantities.append(count("study.ideas", brief.ideas, "ideas that were considered", "idea"))
        ideas = f"{counted(brief.ideas, 'idea')} and "
    held = f"{experiments:,} of them, and " if attempts > experiments else ""
    summary = (
        f"{ideas}{counted(attempts, 'attempt')} stood behind the result. The {counted(len(runs), 'run')} reported here "
        f"{'holds' if len(runs) == 1 else 'hold'} {held}{counted(executions, 'execution')}, counting repeats."
    )
    if brief.attempts is None and (step := runs[0].run.study) and runs[0].run.repeats:
        summary += f" It is one step of the study {one_line(step.partition('/')[0], 40)}, whose others are not counted."
    return Exhibit(id="study", kind="search", summary=summary.replace("The 1 run", "The run"), quantities=quantities)


def outline(run: RunEvidence) -> RunOutline:
    it, nodes = run.run, run.facts.nodes
    steps = [
        f"Node {node.id}: {one_line(node.hypothesis).replace(' -> ', ' → ')}" for node in run.facts.path_to_best[1:]
    ]
    if len(steps) > _MOST_STEPS:
        steps[:-_MOST_STEPS] = [f"{counted(len(steps) - _MOST_STEPS, 'earlier step')}, left out here"]
    reason = (it.stop_reason or "no reason was recorded").partition("\n")[0] if it.state == "failed" else ""
    return RunOutline(
        id=it.id,
        label=run.label,
        purpose=run.purpose,
        goal=one_line(it.settings.goal, 600),
        metric=run.metric,
        direction=it.settings.metric.direction,
        method=method_of(run),
        failure=one_line(reason),
        nodes=len(nodes),
        experiments=it.experiments,
        best=it.best,
        steps=steps,
        is_planned=bool(run.arms),
    )


def disclosures(runs: Sequence[RunEvidence], compared: Sequence[Compared]) -> list[str]:
    holds_for: dict[str, list[str]] = {}
    for run in runs:
        for text in _of_run(run):
            holds_for.setdefault(text, []).append(run.run.id)
    said = [text if len(ids) == len(runs) else f"{', '.join(ids)}: {text}" for text, ids in holds_for.items()]
    if any(run.arms for run in runs) and not any(run.run.holdout for run in runs):
        said.append("No holdout was scored: all arms were measured on the same evaluation data.")
    lone = [row.label for row in compared if row.contrast.n < 2 and not row.exhibit.doubt]
    return [*said, *([f"These contrasts rest on single-seed evidence: {some(lone)}."] if lone else [])]


def _of_run(run: RunEvidence) -> Iterator[str]:
    it, nodes = run.run, run.facts.nodes
    if it.live:
        yield f"The run was still {it.state} when this was written, so its results may change."
    elif it.state != "finished":
        yield "The run failed." if it.state == "failed" else f"The run was {it.state} before it finished."
    if it.imported:
        yield "The run was imported from a file, and its records are taken as they came."
    if it.protection and it.protection.metric == "self-reported":
        yield "The metric is self-reported: the edited code printed it, and no separate evaluator computed it."
    if it.protection and it.protection.metric == "shared-process":
        yield "The evaluator loads the candidate's code, which could therefore have influenced the scoring."
    if it.protection and it.protection.sandbox == "none":
        yield "The experiments ran without a sandbox."
    if it.gain and it.gain.evidence == "single-seed":
        yield "The gain rests on single-seed evidence: no seed could be varied, so it may be the luck of that seed."
    lone = [n for n, entry in run.reported.items() if entry.is_usable and len(entry.side.values) == 1]
    if lone and not it.settings.deterministic:
        yield f"These results are single-seed evidence, and may be noise: {some([*map(run.name_of, lone)], 12)}."
    if it.experiments and it.holdout is None and not run.arms:
        yield "No holdout was scored: candidates were chosen and confirmed on the same evaluation data."
    if it.holdout and it.holdout.looks > 1:
        yield f"The holdout was looked at {it.holdout.looks} times, so its score may flatter."
    if suspect := sum(node.status == "suspect" for node in nodes):
        yield f"{counted(suspect, 'result')} judged suspect {'is' if suspect == 1 else 'are'} left out of all numbers."
    if any(verdict.judge == "human" and verdict.decision == "trusted" for verdict in run.facts.verdicts):
        yield "A human overruled the verdict on the best node, and marked it as trusted."
    kinds = [*(one.kind for one in run.facts.actions), *run.facts.actions_left_out.elements()]
    if actions := sum(kind not in _NOT_STEERING for kind in kinds):
        yield f"A human steered the run, with {counted(actions, 'recorded action')}."


def listings(runs: Sequence[RunEvidence]) -> list[Listing]:
    """Of a search, its best. Of a planned run, each arm whose code has not been listed yet."""
    found, listed = [], set[str]()
    for run in runs:
        if not run.arms and run.entries[run.run.best].is_usable:
            found.append(_listing(run, _how_it_ran(run, run.run.best), "Its change to the baseline", run.facts.diff))
        for node, arm in run.arms.items():
            if (diff := run.entries[node].diff) and run.entries[node].is_usable and diff not in listed:
                is_first = run.purpose == "main" and not any(one.run == run.run.id for one in found)
                base = one_line(origin.name, 60) if (origin := arm_at(arm.base, runs)) else "baseline"
                whose = f"The change from “{base}” to “{one_line(arm.name, 60)}”"
                found.append(_listing(run, _how_it_ran(run, node) if is_first else "", whose, diff))
                listed.add(diff)
    return found


def _how_it_ran(run: RunEvidence, node: int) -> str:
    it, setup = run.run, run.facts.setup
    start = f"began at commit {setup.git_commit[:12]}" if setup.git_commit else "has no git commit on record"
    start += ", with uncommitted edits" if setup.uncommitted else ""
    command = re.sub(r"^/\S*/", "", one_line(it.settings.run, 200))  # a paper gets passed around
    seeds = some([e.seed for e in run.entries[node].side.results], 12)
    who = "each arm" if run.arms else run.name_of(node)
    how = f"Its command is “{command}”, and {who} ran with AUTOSCI_SEED set to {seeds}."
    return f"Run {it.id} ({run.label}) {start}. {how}"


def _listing(run: RunEvidence, text: str, change: str, whole: str) -> Listing:
    diff, cut = first_lines(printable(whole), _DIFF_LINES, 110)
    if diff:
        text += f" {change} follows" + (f", without the last {counted(cut, 'line')}." if cut else ".")
    return Listing(run=run.run.id, text=text.strip(), diff=diff)
