"""For a format that we do not know, a model writes a reader. It runs in the sandbox, and nowhere else."""

import ast
import asyncio
import builtins
import json
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from autosci.engine.datasets.files.kinds import suffix_of
from autosci.engine.datasets.limits import MOST_MEMORY
from autosci.engine.llm import ReplyError, Section
from autosci.engine.llm.models import Models, ask_for
from autosci.engine.sandbox.mechanisms import choose_mechanism
from autosci.engine.sandbox.process import Exit, SupervisedProcess
from autosci.engine.sandbox.script_job import script_job
from autosci.engine.tasks import uncancelled
from autosci.engine.text import counted, duration, one_line, printable
from autosci.store.records import Mechanism, Record, Sandbox

MOST_FORMATS, MOST_FILES = 3, 20

_TIMEOUT = 120.0
_SHOWN_TEXT, _SHOWN_BYTES = 3000, 512
_LIBRARIES = ("numpy", "scipy", "h5py", "PIL", "yaml")
_SIGNATURE = re.compile(rb"[\x80-\xff]?[A-Z][A-Z0-9]{2,7}(?![A-Za-z])|SQLite format 3|MATLAB \d\.\d MAT-file")


class _Reply(Record):
    code: str = ""
    impossible: str = ""


@dataclass
class Conversions:
    converted: dict[str, str] = field(default_factory=dict)
    """By a file's name, where its rows now are."""
    refused: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ReaderWriter:
    models: Models
    scratch: Path
    state: Path
    sandbox: Sandbox
    environment: Mapping[str, str]
    show_rows: bool
    notes: str

    async def write(self, unknown: Mapping[str, str], conversions: Conversions) -> None:
        """One for each of the commonest suffixes. If the model fails, `conversions` keeps what was done."""
        formats: dict[str, dict[str, str]] = {}
        for name, place in unknown.items():
            formats.setdefault(suffix_of(name), {})[name] = place
        mechanism, _ = await asyncio.to_thread(choose_mechanism, self.sandbox, self.environment)
        for suffix in sorted(formats, key=lambda suffix: -len(formats[suffix]))[:MOST_FORMATS]:
            files = dict(list(formats[suffix].items())[:MOST_FILES])
            if mechanism == "none":
                problem: str | None = "a model's reader runs only in a sandbox, and there is none"
            else:
                problem = await self._write_one(suffix, files, mechanism, conversions)
            reason = f"its format is unknown, and {problem or 'the reader that a model wrote fails on it'}"
            conversions.refused |= {name: reason for name in files if name not in conversions.converted}

    async def _write_one(
        self, suffix: str, files: dict[str, str], mechanism: Mechanism, conversions: Conversions
    ) -> str | None:
        async def objection(reply: _Reply) -> str | None:
            if reply.impossible and not reply.code:
                return None
            try:
                ast.parse(reply.code)
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                return f"the code does not parse: {error}"
            folder, ending = await self._run(reply.code, list(files.values()), mechanism)
            made, problem = await asyncio.to_thread(self._outcome, folder, list(files), ending)
            conversions.converted |= made
            return None if made else problem

        name, place = next(iter(files.items()))
        libraries = [library for library in _LIBRARIES if await asyncio.to_thread(find_spec, library)]
        facts = f"{counted(len(files), 'file')}, such as {one_line(name, 200)}"
        title, start = await asyncio.to_thread(_preview, Path(place), self.show_rows)
        sections = [
            Section("What you may import", f"Python's standard library, {', '.join(libraries)}", 95, divisible=False),
            Section("The files", facts, 90, fenced=True),
            Section(title, start, 80, fenced=True),
            Section("The folder's own notes", self.notes, 40, fenced=True, part="data_notes"),
        ]
        advice = "" if self.show_rows else ". With --show-rows, the model sees the start of the file"
        try:
            reply = await ask_for(self.models, "research", "data_reader", sections, _Reply, objection)
        except ReplyError:
            return f"no reader that a model wrote could read it{advice}"
        if not reply.code:
            return f"the model sees no way to read it: {one_line(reply.impossible, 200).rstrip('.')}{advice}"
        conversions.code[suffix] = reply.code
        return None

    async def _run(self, code: str, files: list[str], mechanism: Mechanism) -> tuple[Path, Exit]:
        def started() -> tuple[Path, SupervisedProcess]:
            root = Path(tempfile.mkdtemp(dir=self.scratch))
            (folder := root / "work").mkdir()
            (folder / "reader.py").write_text(code, encoding="utf-8", errors="replace")
            (folder / "files.json").write_text(json.dumps(files), encoding="utf-8")
            shutil.copyfile(Path(__file__).with_name("reader_harness.py"), folder / "harness.py")
            job = script_job(
                folder,
                "-P harness.py",
                mechanism=mechanism,
                sandbox=self.sandbox,
                state=self.state,
                environment=self.environment,
                timeout=_TIMEOUT,
                memory=MOST_MEMORY,
                readable=[*map(Path, files)],
            )
            process = SupervisedProcess(root / "job")
            process.start(job)
            return folder, process

        folder, process = await uncancelled(asyncio.to_thread(started))
        try:
            while not (ending := await process.wait(1.0)):
                pass
        except asyncio.CancelledError:
            process.cancel()
            await process.wait(5.0)
            raise
        return folder, ending

    def _outcome(self, folder: Path, names: list[str], ending: Exit) -> tuple[dict[str, str], str]:
        def is_plain(file: Path) -> bool:
            return not file.is_symlink() and file.is_file()  # a link could lead out of the sandbox

        made = {name: str(file) for number, name in enumerate(names) if is_plain(file := folder / f"{number}.jsonl")}
        if ending.stopped:
            return made, f"it was stopped: {ending.detail or f'it ran for over {duration(_TIMEOUT)}'}"
        if not is_plain(file := folder / "0.failure") or file.stat().st_size > _SHOWN_TEXT * 2:
            return made, "it gave no rows" if ending.status == 0 else f"it ended with status {ending.status}"
        try:
            failure = json.loads(file.read_bytes())
            kind, line, message = str(failure["kind"]), int(failure["line"]), str(failure["message"])
        except (ValueError, LookupError, TypeError):
            return made, "it failed"
        if self.show_rows:
            return made, one_line(f"line {line} raised {kind}: {message}", 600)
        # An error's message often quotes the data.
        return made, f"line {line} raised {kind if hasattr(builtins, kind) else 'an error'}"


def _preview(file: Path, show_rows: bool) -> tuple[str, str]:
    """A section's title and text: as much of the file's start as a model may see."""
    with file.open("rb") as content:
        start = content.read(_SHOWN_TEXT)
    size, text = f"{file.stat().st_size:,} bytes", start.decode(errors="replace")
    is_text = "\x00" not in text and text.count("\ufffd") < len(text) / 10
    title = f"The start of the first ({size})"
    if show_rows:
        return title, printable(text) if is_text else _hex_dump(start[:_SHOWN_BYTES])
    if is_text:
        return f"{title}, with each letter masked as a or A, and each digit as 9", printable(_masked(text))
    signature = repr(found[0]) if (found := _SIGNATURE.match(start)) else "(none)"
    return f"The first is binary ({size}), and only its signature may be shown", signature


def _masked(text: str) -> str:
    return "".join("9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalnum() or c > "~" else c for c in text)


def _hex_dump(content: bytes) -> str:
    rows = ((place, content[place : place + 16]) for place in range(0, len(content), 16))
    return "\n".join(f"{place:04x}  {row.hex(' ')}  {re.sub(rb'[^ -~]', b'.', row).decode()}" for place, row in rows)
