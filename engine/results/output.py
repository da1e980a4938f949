"""Writes a file for the user: all of it or nothing, and over another only if asked to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from autosci.engine.api.replies import Document
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import partial_beside
from autosci.engine.text import storable


@contextmanager
def new_file(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    shown, temporary = storable(str(path)), partial_beside(path)
    try:
        _check_place(path, overwrite)
        file = temporary.open("xb")
    except OSError as error:
        raise UsageError(f"Cannot write {shown}: {error.strerror}.") from error
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _publish(temporary, path, overwrite)
    except OSError as error:
        raise AutosciError(f"Cannot write {shown}: {error.strerror}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def saved(document: Document, path: str | None, overwrite: bool) -> Document:
    """With its path, if it is to have one."""
    if path is None:
        return document
    if path.lower().endswith(".pdf"):
        raise UsageError("A report is Markdown (.md) or HTML (.html). For a PDF of a run, use `autosci-tui paper`.")
    with new_file(Path(path), overwrite) as file:
        # Without a BOM, Excel reads CSV in the system's legacy encoding.
        file.write(document.text.encode("utf-8-sig" if document.format == "csv" else "utf-8"))
    return document.but(path=storable(path))


def _check_place(path: Path, overwrite: bool) -> None:
    shown = storable(str(path))
    if not path.parent.is_dir():
        raise UsageError(f"Cannot write {shown}: there is no folder {storable(str(path.parent))}.")
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise UsageError(f"{shown} is {'a folder' if path.is_dir() else 'not an ordinary file'}. Give a file's name.")
    if path.exists() and not overwrite:
        raise UsageError(f"{shown} exists already. Give another name with --out, or add --force to replace it.")


def _publish(temporary: Path, path: Path, overwrite: bool) -> None:
    if not overwrite:
        try:
            return os.link(temporary, path)  # unlike a rename, it fails if the name was taken meanwhile
        except OSError:  # that, or the file system has no links
            _check_place(path, overwrite)
    temporary.replace(path)
    return None
