"""Which of several versions of a project the user's checkout was made from."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from autosci.engine.project.source_text import Files


def nearest(project: Path, versions: Sequence[Files]) -> dict[str, bytes]:
    """File by file, the version that the checkout's is most like. Of equally near ones, the first. Blocks."""
    found = {}
    for path in {path for version in versions for path in version}:
        contents = [version.get(path) for version in versions]
        chosen = _nearest(_read(project / path), contents) if len(set(contents)) > 1 else contents[0]
        if chosen is not None:
            found[path] = chosen
    return found


def _nearest(current: bytes | None, contents: list[bytes | None]) -> bytes | None:
    if current in contents:
        return current
    if current is None:
        return contents[0]
    own = Counter(current.splitlines())

    def lines_apart(content: bytes | None) -> int:
        theirs = Counter((content or b"").splitlines())
        return (own - theirs).total() + (theirs - own).total()

    return min(contents, key=lines_apart)


def _read(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes() if file.is_file() else None
    return None
