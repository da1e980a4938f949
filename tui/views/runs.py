"""The list of runs."""

from autosci.store.records import BASELINE, Run
from autosci.tui import wording
from autosci.tui.views.header import state
from autosci.tui.views.lines import BLANK, Line, fit, in_columns, length, paragraph
from autosci.tui.views.nodes import change

_WIDE = 110


def _laid_out(cells: list[Line], width: int) -> Line:
    """Id, name, state, experiments, best, change; and where there is room: time, cost, started."""
    sizes = [5, 0, 14, 10, 22, 8, 8, 8, 16] if width >= _WIDE else [4, 0, 13, 9, 9, 7]
    return in_columns(cells, sizes, width)


def columns(width: int) -> Line:
    names = ["id", "name", "state", "tried", "best", "change", "time", "cost", "started"]
    return _laid_out([[(name, "dim")] for name in names], width)


def row(run: Run, width: int, marked: bool) -> Line:
    flags = {
        f"{run.waiting} waiting": run.waiting,
        f"waits for {wording.awaited(run)}": run.waits,
        "archived": run.archived,
        "unverified" if run.unverified else "imported": run.imported,
    }
    name: Line = [
        ("[marked] " if marked else "", "info"),
        (run.name, "bold" if run.live else ""),
        *((f" [{flag}]", "warning" if "wait" in flag else "info") for flag, holds in flags.items() if holds),
        *((f" #{tag}", "info") for tag in run.tags),
    ]
    cost = "" if not run.spend.tokens else "unknown" if run.spend.usd is None else wording.dollars(run.spend.usd)
    cells: list[Line] = [
        [(run.id, "dim")],
        name,
        [(text, role.removesuffix(" bold")) for text, role in state(run)],
        [(wording.experiments(run), "")],
        [
            (f"{wording.number(run.best_metric):<9}", ""),
            (f" {run.settings.metric.name}" if width >= _WIDE else "", "dim"),
        ],
        [] if run.best == BASELINE else [change(run, run.best_metric, run.baseline_metric)],
        [(wording.elapsed(run), "dim")],
        [(cost, "dim")],
        [(wording.moment(run.created_at), "dim")],
    ]
    return _laid_out(cells, width)


def summary(run: Run | None, width: int) -> list[Line]:
    if run is None:
        return []
    settings = run.settings
    effort = [
        wording.moment(run.created_at),
        wording.elapsed(run),
        "another tool" if run.unverified else settings.model or settings.proposer_name,
        *wording.spend(run.spend),
    ]
    lines: list[Line] = [
        [(wording.result(run), "" if run.best == BASELINE or run.unverified else "good")],
        [(run.project, "dim"), (f"  {' '.join(settings.goal[:400].split())}", "")],
        [(", ".join(effort), "dim")],
    ]
    if run.stop_reason:
        lines.append([(run.stop_reason.partition("\n")[0], "bad" if run.state == "failed" else "dim")])
    if run.waits:
        lines += paragraph(" ".join(wording.waits(run)), width, "warning")
    return [*(fit(line, width) for line in lines), *(paragraph(run.comment, width, "info") if run.comment else [])]


def welcome(width: int, height: int) -> list[Line]:
    lines: list[Line] = [
        [("No runs yet.", "bold")],
        BLANK,
        [("autosci-tui proposes changes to your training script, runs them,", "")],
        [("and has each result verified, while you watch and steer.", "")],
        BLANK,
        [("d  ", "accent bold"), ("run the demo", "bold"), (": a real model, a minute, no GPU and no key", "dim")],
        [("n  ", "accent bold"), ("start a run", "bold"), (" on a project of your own", "dim")],
        [("R  ", "accent bold"), ("research", "bold"), (": carry a question to a reviewed paper", "dim")],
    ]
    indent = " " * max(0, (width - max(map(length, lines))) // 2)
    return [*[BLANK] * max(0, (height - len(lines)) // 2 - 1), *([(indent, ""), *line] for line in lines)]
