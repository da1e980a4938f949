"""The words for found and ingested works, in the UI and the subcommands."""

from collections import Counter

from autosci.engine.api.commands.literature import Ingestion
from autosci.engine.api.text import counted, one_line
from autosci.store.records import Publication

_COUNTS = {"paper": "citation", "repository": "star", "dataset": "like"}


def title(work: Publication) -> str:
    about = f": {work.abstract}" if work.kind != "paper" and work.abstract else ""
    return one_line(("RETRACTED: " if work.retracted else "") + work.title + about, 150)


def facts(work: Publication) -> list[str]:
    names = work.family_names if work.kind == "paper" else ()
    known = [
        one_line(f"{names[0]} et al." if len(names) > 2 else " and ".join(names), 50),
        str(work.year or ""),
        one_line(work.venue, 40),
        counted(work.citations, _COUNTS[work.kind]) if work.citations else "",
    ]
    return list(filter(None, known))


def tally(ingestion: Ingestion) -> str:
    counts = Counter(item.status for item in ingestion.items)
    return (", ".join(f"{count:,} {status}" for status, count in counts.items()) or "Nothing to read") + "."


def troubles(ingestion: Ingestion) -> list[str]:
    own = [
        f"{one_line(item.source)}: {warning.rstrip('.')}."
        for item in ingestion.items
        for warning in [*([f"{item.status}: {item.reason}"] if item.reason else []), *item.warnings]
    ]
    return [*own, *ingestion.warnings]
