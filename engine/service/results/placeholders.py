"""Brings the values of placeholders home: into `[knobs]`, where the user's next run finds them. It blocks."""

from collections.abc import Sequence
from pathlib import Path

from autosci.engine.project.kernel_starter import without_starter
from autosci.engine.project.placeholders import placeholders, values_in
from autosci.engine.project.source_text import decode, encode
from autosci.engine.propose.knobs.languages import in_toml
from autosci.engine.propose.knobs.span import rewrite
from autosci.store.records import VALUES_FILE, Run


def as_at_home(versions: Sequence[dict[str, bytes]], run: Run, settings_file: Path) -> list[dict[str, bytes]]:
    """The baseline and other versions, with the values as the checkout keeps them.

    They are written into `settings_file` as it is now, so its other edits stand. A project that has no place for them
    there gets the file of values itself.
    """
    versions = without_starter(versions, run.settings, Path(run.project))
    if VALUES_FILE not in versions[0] or Path(run.project, VALUES_FILE).exists():
        return list(versions)
    declared = placeholders(run.settings.knobs)
    values = [declared | values_in(decode(files.get(VALUES_FILE, b""))) for files in versions]
    others = [{path: content for path, content in files.items() if path != VALUES_FILE} for files in versions]
    content = settings_file.read_bytes() if settings_file.is_file() else b""
    text = decode(content)
    spans = {span.path[1]: span for span in in_toml.find(text) if span.path[::2] == ("knobs", "value")}
    varied = [name for name, first in declared.items() if any(own[name] != first for own in values)]
    if not spans.keys() >= set(varied) or settings_file.name in others[0]:
        return [rest if own == declared else files for files, rest, own in zip(versions, others, values, strict=True)]
    edits = [[(spans[name], own[name]) for name in varied if own[name] != spans[name].value] for own in values]
    return [
        {**rest, settings_file.name: encode(rewrite(text, own), like=content)} if varied else rest
        for rest, own in zip(others, edits, strict=True)
    ]
