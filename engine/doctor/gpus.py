"""The driver, the cards, and who is on them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pynvml

from autosci.engine.api.replies import Finding
from autosci.engine.doctor.patient import Patient, finding
from autosci.engine.execute.gpus.card import Sighting, Thresholds
from autosci.engine.execute.machine import MachineMonitor
from autosci.engine.text import counted, size
from autosci.store.records import Gpu, Settings

_found = partial(finding, "GPUs")
_MENDS = {
    "not loaded": "Ask an administrator to run `modprobe nvidia`. A container needs `--gpus all`.",
    "may not use": "Ask an administrator for access to /dev/nvidia*, often through the group video.",
    "differ in version": "Ask an administrator to reboot the machine.",
}


def check_gpus(patient: Patient) -> Iterator[Finding]:
    monitor, wanted = MachineMonitor(), patient.settings.gpus if patient.settings.backend == "local" else 0
    machine = monitor.sample()
    if not machine.gpus:
        yield _without_cards(patient, machine.gpu_problem or "", wanted)
        return
    usable = monitor.usable_gpus(patient.environment)
    yield _found("ok", f"{counted(len(machine.gpus), 'card')}{_driver()}.")
    yield from _selection(patient, machine.gpus, usable)
    if wanted and wanted > len(usable):
        yield _found(
            "failure",
            f"An experiment needs {counted(wanted, 'GPU')}, but {len(usable)} can be used.",
            "Lower gpus in autosci.toml, or name more cards in CUDA_VISIBLE_DEVICES.",
        )
    own, cards = _held_by_runs(patient), [card for card in machine.gpus if card.uuid in usable]
    yield from (_card(patient.settings, card, own) for card in cards)
    yield from _refusals(cards)


def _without_cards(patient: Patient, problem: str, wanted: int | None) -> Finding:
    advice = next((mend for words, mend in _MENDS.items() if words in problem), "")
    if wanted:
        advice = advice or "Use a machine with cards or --backend slurm, or set gpus = 0 in autosci.toml."
        return _found("failure", f"An experiment needs {counted(wanted, 'GPU')}, but {problem}.", advice)
    where = "Slurm gives jobs their cards" if patient.settings.backend == "slurm" else "Experiments run on the CPU"
    is_broken = wanted is None and "no NVIDIA driver" not in problem
    advice = advice or "`nvidia-smi` may say more."
    return _found("warning" if is_broken else "note", f"None: {problem}. {where}.", advice if is_broken else "")


def _driver() -> str:
    with suppress(pynvml.NVMLError):
        return f", driver {pynvml.nvmlSystemGetDriverVersion()}"
    return ""


def _selection(patient: Patient, cards: list[Gpu], usable: list[str]) -> Iterator[Finding]:
    if (chosen := patient.environment.get("CUDA_VISIBLE_DEVICES")) is None:
        return
    entries = {entry.strip() for entry in chosen.split(",")}
    if not usable and entries <= {"", "-1"}:
        yield _found("warning", "CUDA_VISIBLE_DEVICES hides every card.", "To use them: `unset CUDA_VISIBLE_DEVICES`")
    elif len(usable) < len(entries):
        yield _found(
            "warning",
            f"CUDA_VISIBLE_DEVICES={chosen} selects {counted(len(usable), 'card')}: "
            "an entry that names no card hides itself and all after it.",
            f"The cards here are {', '.join(str(card.index) for card in cards)}.",
        )
    else:
        yield _found("ok", f"CUDA_VISIBLE_DEVICES={chosen} selects {len(usable)} of them.")


def _held_by_runs(patient: Patient) -> dict[str, str]:
    """The run that holds each card, by UUID."""
    with suppress(Exception):  # the engine's own check reports it
        if patient.client.engine_status().live_runs:
            return {card: held.run for held in patient.client.machine().occupants for card in held.gpus}
    return {}


def _card(settings: Settings, card: Gpu, own: dict[str, str]) -> Finding:
    facts = [] if card.utilisation is None else [f"{card.utilisation}% busy"]
    if card.memory_used is not None and card.memory_total:
        facts.append(f"{size(card.memory_used)} of {size(card.memory_total)} used")
    text = f"{card.index}: {', '.join([card.name or 'a card', *facts])}"
    others = [f"{one.user or 'someone'} (pid {one.pid})" for one in card.processes or [] if one.pid != os.getpid()]
    if card.uuid in own:
        return _found("ok", f"{text}, by your run {own[card.uuid]}.")
    text += f", by {', '.join(others[:3])}{' and others' if others[3:] else ''}." if others else "."
    share = 100 * (card.memory_used or 0) / (card.memory_total or 1)
    sighting = Sighting(0.0, card.utilisation or 0, share, others)
    if Thresholds(settings.sharing, settings.sharing.is_timing(settings.metric.name), 0.0).is_use(sighting):
        return _found("warning", text, "Experiments take another card, or wait. [sharing] sets what counts as use.")
    return _found("ok", f"{text} That is little enough to share the card." if others else text)


def _refusals(cards: list[Gpu]) -> Iterator[Finding]:
    queries = {
        "utilisation": "utilisation",
        "memory_used": "memory",
        "processes": "processes",
        "power_watts": "power",
        "temperature": "temperature",
    }
    refusing: dict[tuple[str, ...], list[str]] = {}
    for card in cards:
        if refused := tuple(word for field, word in queries.items() if getattr(card, field) is None):
            refusing.setdefault(refused, []).append(str(card.index))
    for refused, numbers in refusing.items():
        text = f"The driver withholds the {', '.join(refused)} of card {', '.join(numbers)}."
        if {"utilisation", "memory", "processes"} <= set(refused):
            advice = "A colleague's job there would go unnoticed. Agree on cards, and set CUDA_VISIBLE_DEVICES."
            yield _found("warning", text, advice)
        else:
            yield _found("note", f"{text} That is usual with MIG or in a container, and shows as unavailable.")
