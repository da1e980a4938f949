"""What the engine does for a project with a `[kernel]` table."""

from collections.abc import Sequence
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.project.globs import Globs
from autosci.engine.project.kernel_starter import missing_candidate
from autosci.engine.sandbox.confining import restrict
from autosci.store.records import Metric, Settings
from autosci.store.records.kernel import CORRECT, WORST_SHAPE

HARNESS = Path(__file__).with_name("harness")
NO_SPEED = (
    "No speed was measured, since this run has no GPU. Kernels are only checked in Triton's interpreter and compiled, "
    "so each right one scores 1, and none can beat the baseline."
)


def on_this_machine(settings: Settings, cards: Sequence[str]) -> Settings:
    """Without a card, a kernel is only checked."""
    if settings.kernel is None or cards or settings.gpus is not None or settings.backend != "local":
        return settings
    derived = settings.kernel.derived(has_gpu=False)
    constraints = {name: bounds for name, bounds in settings.constraints.items() if name != WORST_SHAPE}
    return settings.but(**{**derived, "metric": Metric(**derived["metric"])}, gpus=0, constraints=constraints)


def check_kernel_files(settings: Settings, project: Path) -> None:
    if (kernel := settings.kernel) is None:
        return
    for key, file in (("reference", kernel.reference_file), ("candidate", kernel.candidate_file)):
        if not (project / file).is_file() and file not in missing_candidate(settings, project):
            raise UsageError(f"kernel.{key}: there is no {file} in the project.")
    if missing_candidate(settings, project) and settings.proposer_name == "tuner" and settings.budget.experiments != 0:
        raise UsageError(
            f"There is no {kernel.candidate_file} yet, and the tuner cannot write a kernel. "
            "Give a model (--model NAME) or a coding agent (--agent-command CMD)."
        )
    edit = Globs(settings.edit)
    if edit.match(kernel.reference_file):
        raise UsageError(f'edit: it covers the reference. Take that back with "!{kernel.reference_file}".')
    if not edit.match(kernel.candidate_file):
        raise UsageError(f"edit: it leaves out the candidate. Add {kernel.candidate_file}, or remove edit.")


def refusal_in(cause: str | None, settings: Settings) -> str:
    """The harness's own words, which a narrow pane would otherwise cut off. Empty for any other failure."""
    return (cause or "").partition("KernelError: ")[2] if settings.kernel else ""


def kernel_warnings(settings: Settings) -> dict[str, str]:
    return {"speed": NO_SPEED} if settings.kernel and settings.metric.name == CORRECT else {}


def harness_variables(settings: Settings) -> dict[str, str]:
    if settings.kernel is None:
        return {}
    return {"AUTOSCI_HARNESS": str(HARNESS), "AUTOSCI_KERNEL": settings.kernel.model_dump_json()}


def harness_paths(settings: Settings) -> list[Path]:
    """What a sandbox must let the harness read."""
    return [HARNESS, Path(restrict.__file__)] if settings.kernel else []
