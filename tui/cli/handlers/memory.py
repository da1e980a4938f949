"""The verbs of `memory` that read it or carry it elsewhere."""

import shutil
from textwrap import fill, indent
from typing import Any

from autosci.engine.api.commands.recall import MemoryPage, WikiReport
from autosci.engine.api.text import counted, one_line
from autosci.store.records import MemoryHit
from autosci.tui.cli.busy import busy
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.cli.plain import table
from autosci.tui.wording import memory as words

_NAMED = 30


def search(call: Invocation) -> None:
    given, text = call.arguments, " ".join(call.arguments.text)
    options = {"kinds": given.kind, "limit": given.limit, "archived": given.archived}
    found = call.client.memory.search(text, **options, **_reach(call), **given.settings)
    for warning in found.warnings:
        warn(warning)
    nothing = "Nothing in memory matches." if text.strip() else "Memory has nothing to show here."
    wider = "" if given.all else " --all adds what other projects keep to themselves."
    shown = "\n\n".join(_hit(hit, text, place == 0) for place, hit in enumerate(found.hits))
    call.answer_list(found.hits, shown or nothing + wider)


def show(call: Invocation) -> None:
    page = call.client.memory.show(call.arguments.id, call.arguments.version)
    call.answer(page, _page(page))


def embed(call: Invocation) -> None:
    with busy("embedding") as line:
        done = call.client.memory.embed(
            progress=lambda now: line.tell(f"{now.done:,} of {now.done + now.left:,} pages"),
            **_reach(call),
            **call.arguments.settings,
        )
    call.answer(done, f"Embedded {counted(done.done, 'page')} with {done.model}.")


@busy("writing the wiki")
def export(call: Invocation) -> None:
    report = call.client.memory.export_wiki(call.arguments.folder, **_reach(call))
    _name_files(report, "left alone")
    call.answer(report, words.exported(report))


def import_(call: Invocation) -> int:
    given = call.arguments
    with busy("reading the wiki") as line:
        report = call.client.memory.import_wiki(
            given.folder, project=given.project, progress=lambda now: line.tell(words.imported(now)), **given.settings
        )
    _name_files(report, "skipped")
    call.answer(report, words.imported(report))
    return int(bool(report.skipped) and not (report.pages or report.unchanged or report.relations))


def _reach(call: Invocation) -> dict[str, Any]:
    return {"project": call.arguments.project, "everything": call.arguments.all}


def _name_files(report: WikiReport, fate: str) -> None:
    for what, files in ((fate, report.skipped), ("in quarantine", report.quarantined)):
        for one in files[:_NAMED]:
            warn(one_line(f"{one.file} is {what}: {one.reason}", 600))
        if len(files) > _NAMED:
            warn(f"{len(files) - _NAMED:,} more are {what}. --json lists them all.")


def _hit(hit: MemoryHit, query: str, is_first: bool) -> str:
    width = min(shutil.get_terminal_size().columns, 120)
    notes = [hit.id, *words.standing(hit), *([f"by {' and '.join(hit.found_by)}"] if hit.found_by else [])]
    lines = [
        ", ".join(notes),
        words.excerpt(words.without_conditions(hit), query, 360),
        *(f"Also: {words.excerpt(passage, query, 220)}" for passage in hit.other_passages if is_first),
        f"Conditions: {hit.conditions}" if hit.conditions else "",
        f"Link: {hit.link}" if hit.link else "",
        *(f"! {warning}" for warning in hit.warnings[-2:]),
    ]
    wrapped = (fill(one_line(line, 600), max(20, width - 2), break_on_hyphens=False) for line in lines if line)
    return f"{one_line(hit.title)}\n{indent(chr(10).join(wrapped), '  ')}"


def _page(page: MemoryPage) -> str:
    entity = page.entity
    links = [[words.relation(link), link.other.id, one_line(words.evidence(link), 100)] for link in page.links]
    lines = [entity.title, f"  {', '.join([entity.id, f'v{entity.version}', *words.standing(entity)])}"]
    lines += [*(f"  ! {one_line(one)}" for one in entity.warnings), *(f"  {k}: {v}" for k, v in words.fields(entity))]
    lines += ["", entity.text] if entity.text else []
    lines += ["", "Links (the latest)" if page.more_links else "Links", table(links, "  ")] if links else []
    return "\n".join([*lines, "", "Versions", *(f"  {words.version(one)}" for one in page.versions)])
