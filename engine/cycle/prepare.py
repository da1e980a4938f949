"""All that is checked and copied before a run exists, so that a mistake leaves nothing behind. It blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.cycle.context import Caller
from autosci.engine.cycle.state.files import RunFolder, files_with_seeds
from autosci.engine.errors import UsageError
from autosci.engine.execute.gpus.cores import physical_cores
from autosci.engine.execute.slurm.check import gpus_for_each
from autosci.engine.kernels.project import check_kernel_files
from autosci.engine.project.changes.evolve_blocks import Blocks
from autosci.engine.project.changes.preflight import fingerprint
from autosci.engine.project.command import check_runs_in_workspace, find_interpreter
from autosci.engine.project.environment import describe_environment
from autosci.engine.project.git import Git
from autosci.engine.project.placeholders import all_commands
from autosci.engine.project.seeds import find_seeds
from autosci.engine.project.source_text import Files, decode_all
from autosci.engine.project.workspaces.base_copy import copy_project
from autosci.engine.project.workspaces.frozen import Frozen
from autosci.engine.project.workspaces.hidden import set_aside_hidden
from autosci.engine.project.workspaces.outputs import drop_stale_outputs
from autosci.engine.propose.knobs import find_knobs, nothing_to_tune
from autosci.engine.propose.knobs.hydra import find_app_in
from autosci.engine.sandbox.mechanisms import choose_mechanism
from autosci.engine.text import counted, storable
from autosci.store.database import digest_of
from autosci.store.records import BASELINE, Settings, Setup, Source


@dataclass(frozen=True)
class Prepared:
    setup: Setup
    files: Files
    source: Source


def describe_caller(project: Path, settings: Settings, environment: Mapping[str, str], cards: Sequence[str]) -> Caller:
    if settings.backend == "slurm":
        cards, wanted = [], gpus_for_each(settings, environment)  # the login node's cards are not for experiments
    elif (wanted := min(1, len(cards)) if settings.gpus is None else settings.gpus) > len(cards):
        raise UsageError(
            f"gpus: an experiment needs {wanted}, but {counted(len(cards), 'GPU')} can be used here. "
            "Lower it, or check nvidia-smi and CUDA_VISIBLE_DEVICES."
        )
    if settings.backend == "local" and settings.sharing.cores and settings.sharing.cores > len(physical_cores()):
        cores = counted(len(physical_cores()), "physical core")
        raise UsageError(f"sharing.cores is {settings.sharing.cores}, but the engine may use only {cores}. Lower it.")
    interpreter = find_interpreter(settings.run, project, environment)
    mechanism, warning = choose_mechanism(settings.sandbox, environment)
    return Caller(environment, interpreter and storable(interpreter), cards, wanted, mechanism, warning)


def prepare(
    project: Path,
    settings: Settings,
    caller: Caller,
    folder: RunFolder,
    state_folder: Path,
    frozen: Frozen | None = None,
) -> Prepared:
    if storable(str(project)) != str(project):
        raise UsageError(f"The path {storable(str(project))} is not UTF-8. Rename the folder.")
    if not frozen:
        check_kernel_files(settings, project)
    git = Git(project, caller.environment)
    tracked = git.tracked()
    if frozen:
        copy = frozen.copy_to(folder.root, settings)
    else:
        copy = copy_project(project, folder.base, settings, tracked, state_folder)
    Blocks(decode_all(copy.editable)).check_are_paired()
    for command in all_commands(settings):
        check_runs_in_workspace(command, project, copy.editable, caller.environment)
    hidden = frozen.setup.hidden if frozen else []
    if settings.hidden and not frozen:
        hidden = set_aside_hidden(project, folder.base, folder.hidden, settings, copy.linked)
    drop_stale_outputs(folder.base, settings)
    setup = Setup(
        editable={path: digest_of(content) for path, content in copy.editable.items()},
        interpreter=caller.interpreter,
        environment=describe_environment(settings.run, project, caller.environment),
        git_commit=git.head() if tracked else None,
        uncommitted=[storable(path) for path in git.uncommitted()] if tracked else [],
        linked=[path for path in copy.linked if path not in hidden],
        hidden=hidden,
        seeds=find_seeds(decode_all(files_with_seeds(folder.base, settings)), settings.run, settings.keep_seeds),
        left_out=copy.left_out,
        hydra=find_app_in(folder.base, settings.run, copy.editable),
    )
    if settings.proposer_name in ("tuner", "mixed"):
        knobs, suggestions = find_knobs(decode_all(copy.editable), settings.knobs, settings.run, setup.hydra)
        if not knobs and not settings.model_writes and settings.budget.experiments != 0:
            raise UsageError(nothing_to_tune(suggestions))
        setup = setup.but(knobs=knobs, suggestions=suggestions)
    source = Source(node=BASELINE, files={}, fingerprint=fingerprint(copy.editable), proposer="user")
    return Prepared(setup, copy.editable, source)
