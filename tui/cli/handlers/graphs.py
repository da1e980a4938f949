"""The verbs of `graphs`."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from autosci.engine.api import UsageError
from autosci.engine.api.commands.operator_graphs import TemplateReport
from autosci.engine.api.text import decoded, one_line
from autosci.tui.cli.invocation import Invocation
from autosci.tui.cli.plain import table
from autosci.tui.look.glyphs import in_ascii
from autosci.tui.views import operator_graphs as views
from autosci.tui.views.lines import Line, plain

_LARGEST_FILE = 100_000


def list_(call: Invocation) -> None:
    found = call.client.graphs.list()
    rows = [[t.name, t.version, t.template.stage, str(t.template.max_calls), views.record(t.record)] for t in found]
    call.answer_list(found, table([["template", "version", "stage", "most calls", "record"], *rows]))


def show(call: Invocation) -> None:
    shown = call.client.graphs.show(call.arguments.template, call.arguments.version)
    drawing = _text(lambda width: views.template_page(shown, shown.history, width))
    call.answer(shown, shown.text.rstrip("\n") if call.arguments.toml else drawing)


def add(call: Invocation) -> None:
    file = Path(call.arguments.file)
    try:
        with file.open("rb") as stream:
            content = stream.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise UsageError(f"{one_line(str(file))} is too large for a template.")
        text = decoded(content)
    except OSError as error:
        raise UsageError(f"Cannot read {one_line(str(file))}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{one_line(str(file))} is not UTF-8. Save it in that encoding.") from None
    _tell(call, call.client.graphs.add(one_line(call.arguments.name or file.stem), text))


def rollback(call: Invocation) -> None:
    _tell(call, call.client.graphs.rollback(call.arguments.template, call.arguments.version))


def remove(call: Invocation) -> None:
    _tell(call, call.client.graphs.remove(call.arguments.template))


def _tell(call: Invocation, now: TemplateReport) -> None:
    gone = f"{now.name} is removed. `autosci-tui graphs rollback {now.name} {now.version}` brings it back."
    call.answer(now, f"{now.name} is at version {now.version}." if now.in_force else gone)


def traces(call: Invocation) -> None:
    given = call.arguments
    found = call.client.graphs.traces(
        given.run, given.node, study=given.study, template=given.template, limit=given.limit
    )
    rows = [[t.id, views.place(t), t.skill, f"{t.template} {t.version}", str(t.calls), views.result(t)] for t in found]
    call.answer_list(
        found, table([["trace", "of", "skill", "template", "calls", "result"], *rows]) if rows else views.NO_TRACES
    )


def trace(call: Invocation) -> None:
    shown = call.client.graphs.trace(call.arguments.trace)
    call.answer(
        shown, _text(lambda width: views.trace_page(shown, shown.outputs if call.arguments.outputs else {}, width))
    )


def morph(call: Invocation) -> None:
    morphed = call.client.graphs.morph(call.arguments.template)
    lines = [*(f"{patch.id} waits: {patch.title}. {patch.rationale}" for patch in morphed.patches), *morphed.notes]
    call.answer(morphed, "\n".join(lines) or "The traces suggest no change.")


def _text(layout: Callable[[int], list[Line]]) -> str:
    lines = [plain(line) for line in layout(min(100, max(40, shutil.get_terminal_size().columns)))]
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    return "\n".join((line if is_unicode else in_ascii(line)).rstrip() for line in lines)
