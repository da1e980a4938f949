"""The commands that repeat a result, and the search that found it."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from autosci.engine.project.placeholders import fill, values_in
from autosci.engine.results.report.blocks import Block, Code, Paragraph
from autosci.engine.results.report.facts import Facts
from autosci.engine.results.report.words import number, some
from autosci.engine.text import counted, one_line, printable
from autosci.store.records import Environment, Execution, Run, Settings, Setup

_FLAGS = (
    "gpus",
    "timeout",
    "workers",
    "seed",
    "veto_window",
    "model",
    "judge_model",
    "research_model",
    "fallback_model",
    "api_base",
    "judge_api_base",
    "agent_command",
    "scratch",
)
_DURATIONS = ("time", "timeout", "veto_window")
_SIMPLE_COMMAND = re.compile(r"[\w./-]+(?: [\w./=,:+-]+)*", re.ASCII)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/]*@")
_WIDTH = 96
_MOST_PACKAGES = 400


def reproduction(facts: Facts) -> list[Block]:
    run, side = facts.run, facts.best or facts.baseline
    execution = next(iter(side.results or side.executions), None)
    expected = ""
    if execution and execution.metric is not None:
        expected = f" With this seed, {one_line(run.settings.metric.name, 60)} was {number(execution.metric, 6)}."
    what = f"node {run.best}" if facts.best else "the baseline"
    commands = [f"cd {_quoted(_folder(run))}"]
    commands += [f"git checkout {_quoted(facts.setup.git_commit)}"] if facts.setup.git_commit else []
    if facts.best and run.imported:
        commands.append(f"autosci-tui apply {run.id} {run.best} --patch | patch -p1")
    elif facts.best or (run.started_from and not run.imported):
        commands.append(f"autosci-tui apply {run.id} {run.best}")
    # Their evaluators need a harness of ours.
    is_harnessed = (run.settings.kernel or run.settings.format in ("openevolve", "kernelbench")) and not run.imported
    rerun = [f"autosci-tui rerun {run.id} {run.best}"] if is_harnessed else []
    file = one_line(facts.setup.settings_file, 80)
    others = f" (the others come from {file})" if file else ""
    warning = "This run came from an imported file, and so do these commands and paths. Read them before you run them."
    return [
        *([Paragraph(warning)] if run.imported else []),
        Paragraph(f"{_starting_point(facts.setup)} To run {what} once:"),
        Code("\n".join(rerun or [*commands, _experiment(run.settings, execution, facts.values)]), "sh"),
        *([Paragraph(expected.strip(), aside=True)] if expected else []),
        Paragraph(f"To repeat the search from the same files, with these settings as they last stood{others}:"),
        Code(_search(run, facts.setup), "sh"),
        *_environment(facts.setup.environment),
    ]


def _environment(environment: Environment | None) -> list[Block]:
    if environment is None or not environment.version:
        return []
    kind = {"system": "", "venv": ", a virtual environment", "conda": ", a conda environment", "uv": ", through uv"}
    packages = [one_line(f"{name} {version}", 60) for name, version in environment.packages.items()]
    shown = [*packages[:_MOST_PACKAGES], *(["…"] if len(packages) > _MOST_PACKAGES else [])]
    return [
        Paragraph(
            f"The run began with Python {one_line(environment.version, 30)} "
            f"({one_line(environment.python, 200)}{kind[environment.kind]}) "
            f"and {counted(len(packages), 'package')}. The environment's digest is {environment.digest}."
        ),
        *([Paragraph(", ".join(shown), aside=True)] if shown else []),
    ]


def _starting_point(setup: Setup) -> str:
    if setup.git_commit is None:
        return "No git commit is on record for the project, so start from its files as they were when the run began."
    if not setup.uncommitted:
        return f"The run began at commit {setup.git_commit[:12]}, with no uncommitted edits to tracked files."
    return (
        f"The run began at commit {setup.git_commit[:12]} with uncommitted edits to {some(setup.uncommitted)}. "
        "The commit alone does not restore those."
    )


def _experiment(settings: Settings, execution: Execution | None, values: str) -> str:
    seed = execution.seed if execution else 0
    command = settings.run.replace("{seed}", str(seed))
    with suppress(ValueError):  # an imported run's file may hold anything
        command = fill(command, values_in(values))
    # Variables in front of a pipeline or a list would reach only its first command.
    whole = command if _SIMPLE_COMMAND.fullmatch(command) else f"bash -c {_quoted(command)}"
    return f"AUTOSCI_SEED={seed} AUTOSCI_RESULT=autosci-result.json {whole}"


def _search(run: Run, setup: Setup) -> str:
    folder = _folder(run)
    path = folder if setup.settings_file == "autosci.toml" else str(PurePosixPath(folder, setup.settings_file))
    origin = run.started_from and _quoted(f"--from={run.started_from.run}:{run.started_from.node}")
    lines = [f"autosci-tui run {origin or _quoted(path)}"]
    for flag in [*([] if setup.settings_file else _project_flags(run.settings)), *_flags(run.settings)]:
        if len(lines[-1]) + len(flag) < _WIDTH:
            lines[-1] += f" {flag}"
        else:
            lines.append(flag)
    return " \\\n  ".join(lines)


def _project_flags(settings: Settings) -> Iterator[str]:
    """In place of the file that the run did without."""
    metric = settings.metric
    if settings.format in ("openevolve", "kernelbench"):  # with --run, they would not be recognised
        return iter(())
    named = {"run": settings.run, "metric": metric.name, "direction": metric.direction, "goal": settings.goal}
    named |= {"metric-file": metric.file or ""}
    pairs = [*named.items(), *(("edit", glob) for glob in settings.edit), *(("pass-env", v) for v in settings.pass_env)]
    return (f"--{flag}={_quoted(value)}" for flag, value in pairs if value)


def _flags(settings: Settings) -> Iterator[str]:
    disk = settings.budget.disk and f"{settings.budget.disk >> 20}MB"
    values = {**dict(settings.budget), "disk": disk, "proposer": settings.proposer_name}
    for name, value in (values | {name: getattr(settings, name) for name in _FLAGS}).items():
        if value is None:
            continue
        text = f"{value:f}".rstrip("0").rstrip(".") + "s" if name in _DURATIONS else str(value)
        text = _LOGIN_IN_URL.sub("", text) if name.endswith("api_base") else text  # a report gets passed around
        yield f"--{name.replace('_', '-')}{'=' if text.startswith('-') else ' '}{_quoted(text)}"
    if settings.backend != "local":
        yield f"--backend {settings.backend}"
    if settings.policy != type(settings).model_fields["policy"].default:
        yield f"--policy {settings.policy}"
    if settings.review:
        yield "--review"
    if not settings.lessons.enabled:
        yield "--no-lessons"
    for skill, template in settings.graphs.items():
        yield f"--graph={_quoted(f'{skill}={template}')}"


def _folder(run: Run) -> str:
    """Never taken for an option."""
    return run.project if run.project.startswith("/") else f"./{run.project}"


def _quoted(text: str) -> str:
    # Cleaned first: to drop an escape sequence afterwards could drop a quote along with it.
    return shlex.quote(printable(text))
