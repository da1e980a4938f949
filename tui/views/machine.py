"""The GPUs, or where there is none, the CPU and memory."""

from autosci.engine.api.replies import MachineReport
from autosci.store.records import Gpu
from autosci.tui.views.chart import area
from autosci.tui.views.lines import BLANK, Line, bar, fit, joined, paragraph, spread

_GIB = 1 << 30
_WAITING: list[Line] = [[("Waiting for the engine.", "dim")]]


def brief(machine: MachineReport | None, run: str, width: int, height: int) -> list[Line]:
    if machine is None:
        return _WAITING
    size = max(4, min(12, (width - 40) // 2))
    lines = [
        [
            (f"{gpu.index} ", "dim"),
            *_meter(gpu.utilisation, size, "accent"),
            (f" {_percent(gpu.utilisation):>4}  ", ""),
            *_meter(_share(gpu.memory_used, gpu.memory_total), size, "info"),
            (f" {_memory(gpu.memory_used, gpu.memory_total):<12}", ""),
            *joined([_standing_with(run, gpu), users(machine, gpu, run)], (", ", "dim")),
        ]
        for gpu in machine.gpus
    ]
    if not lines:
        memory = _share(machine.memory_used, machine.memory_total)
        lines = [
            [
                ("CPU    ", "dim"),
                *_meter(machine.cpu_percent, size, "accent"),
                (f" {_percent(machine.cpu_percent)} of {machine.cpu_count} cores", ""),
            ],
            [
                ("memory ", "dim"),
                *_meter(memory, size, "info"),
                (f" {_memory(machine.memory_used, machine.memory_total)}", ""),
            ],
        ]
    if len(lines) > height:
        lines[height - 1 :] = [[(f"and {len(lines) - height + 1} more (m)", "dim")]]
    return [fit(line, width) for line in lines]


def full(machine: MachineReport | None, width: int, height: int) -> list[Line]:
    if machine is None:
        return _WAITING
    problem = (
        [] if machine.gpus else [*paragraph(f"No GPU: {machine.gpu_problem or 'none was found'}", width, "dim"), BLANK]
    )
    standings = [_standing(gpu) for gpu in machine.gpus]
    room = height + 1 - len(problem) - sum(map(bool, standings))
    tall = min(5, room // (len(machine.gpus) + 1) - 3)
    lines = problem
    for gpu, standing in zip(machine.gpus, standings, strict=True):
        sensors = [
            "temperature n/a" if gpu.temperature is None else f"{gpu.temperature} C",
            "power n/a" if gpu.power_watts is None else f"{gpu.power_watts:.0f} W",
        ]
        title: Line = [
            (f"GPU {gpu.index} ", "accent bold"),
            (f"{gpu.name or ''}   ", "bold"),
            *users(machine, gpu, None),
        ]
        lines.append(spread(title, [("  ".join(sensors), "dim")], width))
        busy, memory = _percent(gpu.utilisation), _memory(gpu.memory_used, gpu.memory_total)
        if tall < 1:  # two lines for each card, so that eight fit a small terminal
            lines.append(fit([(f"  {busy:>4} {memory:>13}   ", ""), *standing], width))
        else:
            lines += [
                *([fit(standing, width)] if standing else []),
                *_history(machine, gpu.uuid, busy, memory, width, tall),
            ]
    on_cpu = ", ".join(f"{other.run} node {other.node}" for other in machine.occupants if not other.gpus)
    lines.append(fit([("CPU ", "accent bold"), (f"{machine.cpu_count} cores   ", "bold"), (on_cpu, "good")], width))
    memory = _memory(machine.memory_used, machine.memory_total)
    return [*lines, *_history(machine, "cpu", _percent(machine.cpu_percent), memory, width, max(1, tall))][:-1]


def _history(machine: MachineReport, name: str, busy: str, memory: str, width: int, height: int) -> list[Line]:
    half, load = (width - 3) // 2, machine.history.get(name)
    left = [[("utilisation ", "dim"), (busy, "")], *area(load.busy if load else [], half, height, "accent")]
    right = [[("memory ", "dim"), (memory, "")], *area(load.memory if load else [], half, height, "info")]
    return [*([*fit(ours, half + 3), *theirs] for ours, theirs in zip(left, right, strict=True)), BLANK]


def _standing(gpu: Gpu) -> Line:
    """With the live runs."""
    parts: list[Line] = [
        [(f"for {', '.join(gpu.runs)}", "good")] if gpu.runs else [],
        [(f"given back by {', '.join(gpu.given_back_by)}", "info")] if gpu.given_back_by else [],
        [(f"busy: {gpu.obstacle}", "warning")] if gpu.obstacle else [],
    ]
    return joined(parts, (", ", "dim"))


def _standing_with(run: str, gpu: Gpu) -> Line:
    if run in gpu.given_back_by:
        return [("given back", "info")]
    return [("busy", "warning")] if run in gpu.runs and gpu.obstacle else []


def users(machine: MachineReport, gpu: Gpu, own_run: str | None) -> Line:
    ours = [occupant for occupant in machine.occupants if gpu.uuid in occupant.gpus]
    parts: list[Line] = [[(f"{'' if o.run == own_run else f'{o.run} '}node {o.node}", "good")] for o in ours]
    known = {pid for occupant in ours for pid in occupant.pids}
    for process in (process for process in gpu.processes or [] if process.pid not in known):
        memory = f" {process.memory / _GIB:.1f} GiB" if process.memory else ""
        parts.append([(process.user or f"pid {process.pid}", "warning"), (memory, "dim")])
    return joined(parts, (", ", "dim")) or [
        ("users n/a" if gpu.processes is None else "no process" if gpu.obstacle else "free", "dim")
    ]


def _meter(percent: float | None, size: int, role: str) -> Line:
    return bar((percent or 0) / 100, size, role)


def _share(used: int | None, total: int | None) -> float | None:
    return None if used is None or not total else 100 * used / total


def _percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.0f}%"


def _memory(used: int | None, total: int | None) -> str:
    return "n/a" if used is None or total is None else f"{used / _GIB:.1f}/{total / _GIB:.0f} GiB"
