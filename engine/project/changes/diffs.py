"""Unified diffs between two versions of the editable files."""

import difflib
import io

from autosci.engine.project.source_text import Files, decode, differences


def patch(old: Files, new: Files) -> bytes:
    """Exact to the byte, for `git apply` and `patch -p1` in the project's folder.

    It has none of git's own headers: with those, `git apply` in a subfolder of a repository skips the files.
    """
    parts = []
    for path in differences(old, new):
        before, after = old.get(path), new.get(path)
        if before or after:
            parts.append(_file_diff(path, before, after))
        elif before is None:
            # A plain diff needs two steps to add an empty file, and cannot remove one.
            parts += [_file_diff(path, None, b"#\n"), _file_diff(path, b"#\n", b"")]
    return b"".join(parts)


def readable_diff(old: Files, new: Files) -> str:
    """For people and models: without BOMs and carriage returns."""

    def plain(content: bytes | None) -> bytes | None:
        return content and decode(content).encode()

    diffs = (_file_diff(path, plain(old.get(path)), plain(new.get(path))) for path in differences(old, new))
    return b"".join(diffs).decode()


def _file_diff(path: str, before: bytes | None, after: bytes | None) -> bytes:
    if before == after:
        return b""
    # The tab tells `patch` where a name with spaces ends.
    name = path.encode() + (b"\t" if " " in path else b"")
    old_name, new_name = (
        b"/dev/null" if before is None else b"a/" + name,
        b"/dev/null" if after is None else b"b/" + name,
    )
    old_lines, new_lines = (io.BytesIO(content or b"").readlines() for content in (before, after))
    hunks = list(difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines))[2:]
    lines = [b"--- %s\n+++ %s\n" % (old_name, new_name), *hunks]
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
