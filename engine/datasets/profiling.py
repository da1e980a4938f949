"""A data report, from start to end."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from autosci.engine.api.commands.datasets import DataReport, Hints
from autosci.engine.datasets.child import Progress, survey
from autosci.engine.datasets.files.kinds import kind_of
from autosci.engine.datasets.for_models.meaning import with_meanings
from autosci.engine.datasets.for_models.readers import Conversions, ReaderWriter
from autosci.engine.datasets.request import Request
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.llm import ModelRefused, ModelUnavailable, OverBudget, ReplyError
from autosci.engine.llm.models import Models
from autosci.engine.text import one_line, storable
from autosci.store.records import Sandbox

_MODEL_FAILURES = (ModelRefused, ModelUnavailable, OverBudget, ReplyError)
_FORMATS = "CSV, TSV, Parquet, JSON, JSON Lines, Excel, NumPy, HDF5 and images"


async def profile(
    path: Path,
    scratch: Path,
    models: Models | None = None,
    *,
    hints: Hints | None = None,
    goal: str = "",
    notes: str = "",
    show_rows: bool = False,
    clean: Path | None = None,
    drop_duplicates: bool = False,
    hidden: Sequence[Path] = (),
    state: Path | None = None,
    sandbox: Sandbox | None = None,
    environment: Mapping[str, str] | None = None,
    progress: Progress = lambda *_: None,
) -> DataReport:
    """Of a file or a folder. The caller makes and removes `scratch`. A model that fails gives a warning.

    `hidden` is neither read nor named. `state` is our state folder, which a model's reader may not see.
    `notes` stand in for a README that the data lack. `summary.summary_of` words the result for a prompt.
    """
    hints = hints or Hints()
    is_folder = await asyncio.to_thread(_checked, path, clean, hints, drop_duplicates)
    real, *withheld = await asyncio.to_thread(lambda: [os.path.realpath(one) for one in (path, *hidden)])
    if any(Path(real).is_relative_to(one) for one in withheld):
        raise UsageError(f"{path} is hidden from models. `profile --model none` reports on it.")
    request = Request(
        places={"" if is_folder else path.name: str(path.absolute())},
        hints=hints,
        show_rows=show_rows,
        withheld=withheld,
    )
    cleaning = {"clean": clean and str(clean.absolute()), "drop_duplicates": drop_duplicates}
    may_write = models is not None and models.has("research")
    # With a reader there is a second survey, and only the last may write the copy.
    surveyed = await survey(request if may_write else request.but(**cleaning), scratch, progress)
    conversions, warnings = Conversions(), []
    if models and may_write:
        # In a folder, a text file that is no table is nearly always prose.
        unknown = {name: place for name, place in surveyed.unknown.items() if not is_folder or not _is_prose(name)}
        if unknown:
            progress("asking a model for a reader", 0.9)
            writer = ReaderWriter(
                models,
                scratch,
                state=state or scratch,
                sandbox=sandbox or Sandbox(),
                environment=os.environ if environment is None else environment,
                show_rows=show_rows,
                notes=surveyed.notes,
            )
            try:
                await writer.write(unknown, conversions)
            except _MODEL_FAILURES as error:
                warnings.append(f"No reader could be written for the unknown formats: {one_line(str(error), 300)}")
        if clean or conversions.converted or conversions.refused:
            again = request.but(converted=conversions.converted, refused=conversions.refused, **cleaning)
            surveyed = await survey(again, scratch, progress)
    report = surveyed.report.but(path=storable(str(path)), readers=conversions.code)
    if not report.tables and not is_folder:
        advice = "" if may_write else " With --model, a model writes a reader for other formats."
        reason = (
            f"{report.skipped[0].reason}."
            if report.skipped
            else f"it holds no table in a known format: {_FORMATS}.{advice}"
        )
        raise AutosciError(" ".join([f"{report.path} cannot be read: {reason}", *warnings]))
    if not report.tables:
        warnings.append(f"No table was found. The known formats are {_FORMATS}.")
    elif models and models.has("summarise"):
        progress("asking a model what the data mean", 0.95)
        try:
            report = await with_meanings(models, report, surveyed.notes or notes, goal, show_rows)
        except _MODEL_FAILURES as error:
            warnings.append(f"The report lacks the meanings of the columns: {one_line(str(error), 300)}")
    return report.but(warnings=[*report.warnings, *warnings])


def _is_prose(name: str) -> bool:
    return name.lower().endswith(".txt") or (kind_of(name) == "unknown" and "." not in name.rpartition("/")[2])


def _checked(path: Path, clean: Path | None, hints: Hints, drop_duplicates: bool) -> bool:
    """Whether it is a folder."""
    try:
        path.stat()
        if clean and clean.exists() and (not clean.is_dir() or any(clean.iterdir())):
            raise UsageError(f"--clean: {clean} exists. Name a new or empty folder.")
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}.") from None
    if clean and clean.resolve().is_relative_to(path.resolve()):
        raise UsageError(f"--clean: {clean} lies within the data, which are never changed. Name a folder outside them.")
    if drop_duplicates and not clean:
        raise UsageError("--drop-duplicates applies to the cleaned copy, so it needs --clean DIR.")
    try:
        "".encode(hints.encoding or "utf-8")
    except (LookupError, ValueError):
        raise UsageError(
            f'--encoding: there is none called "{hints.encoding}". Try cp1252, cp932 or gb18030.'
        ) from None
    return path.is_dir()
