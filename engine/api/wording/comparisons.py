"""A comparison in words and tables, the same in the UI, the subcommand and the report."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from autosci.engine.text import counted, duration, size
from autosci.store.records import Analysis, Comparison, Contrast, Estimate, Measure, Plan, Quote, Spend

MEASURES: dict[Measure, str] = {
    "final": "final best",
    "area": "area",
    "confirmed": "confirmed best",
    "hitting_time": "hitting time",
}


class LabTable(NamedTuple):
    title: str
    rows: list[list[str]]
    """The first is the header. All columns but the first hold figures."""
    remark: str = ""


def plan_in_words(plan: Plan) -> str:
    metric, seeds = plan.metric, "common" if plan.common_seeds else "separate"
    parts = [
        f"{len(plan.arms)} arms of {counted(plan.runs, 'run')}, on {seeds} seeds",
        f"each run: {' or '.join(_limits(plan.budget.model_dump(exclude_none=True)))}",
        f"judged by the {MEASURES[plan.measure]} of {metric.name} "
        f"({'lower' if metric.direction == 'minimize' or plan.measure == 'hitting_time' else 'higher'} is better)",
        *([f"smallest effect of interest {plan.min_effect:g}"] if plan.min_effect else []),
        *([] if plan.solved_at is None else [f"solved at {plan.solved_at:g}"]),
    ]
    return "; ".join(parts) + "."


def cost_in_words(quote: Quote) -> str:
    cost, limits = quote.cost, quote.cost.limits.model_dump(exclude_none=True)
    repeats = ", plus baselines and repeats (16 or more for each noisy win)" if "experiments" in limits else ""
    text = f"In all: {counted(cost.runs, 'run')}, and at most {', '.join(_limits(limits))}{repeats}."
    if cost.seconds is None or cost.spend is None:
        return f"{text} No earlier run like these says how long that takes."
    likely = ", ".join([f"{duration(cost.seconds)} of running time", *_spend(cost.spend)])
    return f"{text} Going by {', '.join(cost.basis)}: about {likely}."


def progress_in_words(comparison: Comparison) -> str:
    reason = (comparison.stop_reason or "").partition("\n")[0]
    return f"{comparison.ended} of {counted(comparison.cost.runs, 'run')} ended" + (f"; {reason}" if reason else "")


def comparison_tables(plan: Plan, analysis: Analysis) -> list[LabTable]:
    if not analysis.arms:
        return []
    repeats_final = all(arm.values["confirmed"] == arm.values["final"] for arm in analysis.arms)
    measures = [m for m in analysis.arms[0].values if m != "confirmed" or m == plan.measure or not repeats_final]
    level = f"{plan.confidence * 100:g}% interval"
    tables = [
        _arms(plan, analysis, level),
        *(_tests(plan, contrast, measures, level) for contrast in analysis.contrasts),
        _solved(analysis, level),
        _spread(analysis),
        _cost(analysis),
    ]
    return [table for table in tables if len(table.rows) > 1]


def _arms(plan: Plan, analysis: Analysis, level: str) -> LabTable:
    rows = [
        [
            arm.name,
            f"{arm.runs}" + (f" ({arm.failed} failed)" if arm.failed else ""),
            _number(arm.means["final"].value, 5),
            _interval(arm.means["final"], "{:.5g}"),
            _number(arm.means["area"].value, 5),
        ]
        for arm in analysis.arms
    ]
    remark = f"The area is the mean of the best so far over the first {counted(analysis.horizon, 'execution')}."
    return LabTable(f"Mean {plan.metric.name}", [["arm", "runs", "final best", level, "area"], *rows], remark)


def _tests(plan: Plan, contrast: Contrast, measures: Sequence[Measure], level: str) -> LabTable:
    found = [contrast.differences[measure] for measure in measures]
    rows = [
        ["", *(MEASURES[measure] + (" *" if measure == plan.measure else "") for measure in measures)],
        ["better by", *(f"{each.effect.value:+.3g}" for each in found)],
        [level, *(_interval(each.effect, "{:+.2g}") for each in found)],
        ["P(better)", *(_chance(each.probability_better) for each in found)],
        ["Welch's test", *(_p(each.welch_p) for each in found)],
        *([["paired t-test", *(_p(each.paired_p) for each in found)]] if plan.common_seeds else []),
        ["permutation test", *(_p(each.permutation_p) for each in found)],
        ["ratio of deviations", *(_number(each.spread_ratio) for each in found)],
        ["test of variances", *(_p(each.variance_p) for each in found)],
    ]
    remarks = ["* The plan's measure. Only it gives the verdict."]
    if contrast.probability_matters is not None:
        remarks.append(f"P(better by over {plan.min_effect:g}) is {_chance(contrast.probability_matters)}.")
    if contrast.runs_needed:
        effect = f"A difference of {plan.min_effect:g}" if plan.min_effect else "The difference seen"
        remarks.append(f"{effect} needs about {contrast.runs_needed:,} runs an arm.")
    return LabTable(f"{contrast.arm} against {contrast.control}", rows, " ".join(remarks))


def _solved(analysis: Analysis, level: str) -> LabTable:
    rows = [
        [
            arm.name,
            f"{arm.hitting.solved} of {arm.runs}",
            _interval(arm.hitting.rate, "{:.0%}"),
            str(arm.hitting.median or f"> {analysis.horizon}"),
            _p(contrast.log_rank_p if contrast else None),
            _chance(contrast.probability_solves_more if contrast else None),
        ]
        for arm, contrast in zip(analysis.arms, [None, *analysis.contrasts], strict=True)
        if arm.hitting
    ]
    header = ["arm", "solved", level, "median", "log-rank", "P(more)"]
    remark = f"Times are in executions. A run that is not solved counts as lasting all {analysis.horizon}."
    return LabTable("Solved", [header, *rows], remark)


def _spread(analysis: Analysis) -> LabTable:
    rows = [
        [arm.name, *map(_number, (spread.total, spread.run_to_run, spread.evaluation, spread.noise))]
        for arm in analysis.arms
        if (spread := arm.spread)
    ]
    header = ["arm", "in all", "run to run", "evaluation", "one execution"]
    remark = "Standard deviations of the final best. Repeats would shrink only the part from evaluation."
    return LabTable("Where the spread comes from", [header, *rows], remark)


def _cost(analysis: Analysis) -> LabTable:
    rows = [
        [arm.name, f"{arm.executions:.1f}", duration(arm.seconds), ", ".join(_spend(arm.spend)) or "-"]
        for arm in analysis.arms
    ]
    return LabTable("Cost", [["arm", "executions a run", "time in all", "spent in all"], *rows])


def _limits(limits: dict[str, float]) -> list[str]:
    words: dict[str, Callable[[Any], str]] = {
        "experiments": lambda count: counted(count, "experiment"),
        "time": duration,
        "usd": "${:,.2f}".format,
        "tokens": lambda count: counted(count, "token"),
        "gpu_hours": "{:g} GPU-hours".format,
        "disk": lambda count: f"{size(count)} of disk",
    }
    return [words[key](limit) for key, limit in limits.items() if key in words]


def _spend(spend: Spend) -> list[str]:
    dollars = "an unknown price" if spend.usd is None else f"${spend.usd:,.2f}"
    models = [dollars, counted(spend.tokens, "token")] if spend.tokens else []
    return [*models, *([f"{spend.gpu_hours:.3g} GPU-hours"] if spend.gpu_hours else [])]


def _number(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def _interval(estimate: Estimate, form: str) -> str:
    return "-" if estimate.low is None else f"{form.format(estimate.low)} to {form.format(estimate.high)}"


def _p(value: float | None) -> str:
    return "-" if value is None else "p < 0.0001" if value < 0.0001 else f"p = {value:.2g}"


def _chance(value: float | None) -> str:
    return "-" if value is None else "> 99.9%" if value > 0.999 else "< 0.1%" if value < 0.001 else f"{value:.1%}"
