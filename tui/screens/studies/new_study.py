"""The form that starts a study, or a programme from its file."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from autosci.engine.api import Client, UsageError
from autosci.engine.api.commands.research import ProgrammeReport, StudyReport
from autosci.store.records import STAGES, Study
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field
from autosci.tui.screens.fields import is_yes, number_in

_HINT = "What you leave empty comes from autosci.toml and defaults.toml. The folder may also be a programme's file."
_EXAMPLES = {
    "question": "e.g. Does augmentation help with so few labels?",
    "folder": "a project, or a folder with no code",
    "papers": "arXiv ids, DOIs, URLs or files, with spaces between",
    "data": "a file or folder to experiment on",
    "model": "provider/model",
    "api_base": "e.g. http://localhost:8000/v1",
    "usd": "e.g. 10",
    "tokens": "e.g. 2000000",
    "experiments": "e.g. 200",
    "time": "e.g. 8h",
    "gates": "yes or no: wait for you at the idea, and before writing",
    "stop_after": "a stage, e.g. ideation",
    "out": "a folder for a copy of the paper",
    "name": "optional",
}
_NUMBERS: dict[str, type[int] | type[float]] = {"usd": float, "tokens": int, "experiments": int}


async def ask(screen: BaseScreen, like: Study | None) -> StudyReport | ProgrammeReport | None:
    given = {"folder": like.project if like else ""}
    with suppress(OSError):  # the working folder has been removed
        given["folder"] = given["folder"] if like and not Path("autosci.toml").exists() else str(Path.cwd())
    fields = [Field(key.replace("_", " "), given.get(key, ""), example) for key, example in _EXAMPLES.items()]
    return await screen.fill_in("A new study", fields, lambda values: _start(screen.client, values), _HINT)


def _start(client: Client, values: list[str]) -> StudyReport | ProgrammeReport:
    typed = {key: text for key, text in zip(_EXAMPLES, values, strict=True) if text}
    path = Path(os.path.expanduser(typed.pop("folder", ".")))  # noqa: PTH111 - pathlib may raise
    last = typed.pop("stop_after", "").lower() or None
    if last and last not in STAGES:
        raise UsageError(f"stop after: give one of {', '.join(STAGES)}.")
    options: dict[str, Any] = {key: _value(key, text) for key, text in typed.items()} | {"last": last}
    if path.name == "autosci.toml":
        return client.studies.start(path.parent, **options)
    return (
        client.studies.start_programme(path, **options)
        if path.suffix == ".toml"
        else client.studies.start(path, **options)
    )


def _value(key: str, text: str) -> object:
    if key == "papers":
        try:
            return [seed.rstrip(",") for seed in shlex.split(text)]
        except ValueError:
            raise UsageError("papers: a quotation mark is not closed. Put quotes around a name that has one.") from None
    if key == "gates":
        return is_yes(key, text)
    if key in ("data", "out"):
        return os.path.expanduser(text)  # noqa: PTH111
    return number_in(key, text, _NUMBERS[key]) if key in _NUMBERS else text
