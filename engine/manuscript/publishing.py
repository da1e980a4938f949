"""The last gate before a manuscript becomes files, and the putting of those into the user's folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.manuscript.checks import check_draft
from autosci.engine.results.output import new_file
from autosci.engine.text import counted, one_line, storable
from autosci.store.records.manuscript import Blocker, Manuscript

_MOST_LISTED = 30
_OURS = re.compile(r"paper\.(?:md|tex|bib|pdf)|provenance\.json|figures/figure-\d+\.(?:svg|pdf)")


def blocks_in_words(blocks: Sequence[Blocker]) -> str:
    rest = [f"- and {len(blocks) - _MOST_LISTED} more"] if len(blocks) > _MOST_LISTED else []
    return "\n".join([*(f"- {one_line(str(block), 700)}" for block in blocks[:_MOST_LISTED]), *rest])


def check_publishable(manuscript: Manuscript) -> None:
    """A model's draft is checked once more, since it may have been stored and changed."""
    refuse_if_blocked(manuscript)
    if manuscript.writer:
        refuse_if_blocked(manuscript.but(blocks=check_draft(manuscript.draft, manuscript.dossier)))


def refuse_if_blocked(manuscript: Manuscript) -> None:
    if manuscript.blocks:
        after = f" after {counted(manuscript.drafts, 'draft')}" if manuscript.drafts else ""
        raise AutosciError(f"No paper was written. It is still blocked{after}:\n{blocks_in_words(manuscript.blocks)}")


def check_folder(folder: Path, overwrite: bool) -> list[Path]:
    """Returns the files of an earlier paper there."""
    shown = storable(str(folder))
    try:
        for place in (folder / "figures", folder, *folder.parents):
            if (place.exists() and not place.is_dir()) or (place.is_symlink() and place == folder / "figures"):
                raise UsageError(f"Cannot write into {shown}: {storable(str(place))} is not a folder.")
        if not os.access(next(place for place in (folder, *folder.parents) if place.exists()), os.W_OK):
            raise UsageError(f"Cannot write into {shown}: permission denied.")  # before a model is paid
        present = [*folder.glob("*"), *folder.glob("figures/*")]
    except OSError as error:
        raise UsageError(f"Cannot write into {shown}: {error.strerror}.") from error
    earlier = sorted(path for path in present if _OURS.fullmatch(path.relative_to(folder).as_posix()))
    if earlier and not overwrite:
        raise UsageError(
            f"{shown} has a paper's files already. Give another folder with --out, or add --force to replace it."
        )
    if odd := next((path for path in earlier if path.is_symlink() or not path.is_file()), None):
        raise UsageError(f"{storable(str(odd))} is not an ordinary file, so it is not replaced.")
    return earlier


def publish(staged: Path, names: Sequence[str], folder: Path, overwrite: bool) -> list[Path]:
    earlier, written = check_folder(folder, overwrite), [folder / name for name in names]
    try:
        for name, path in zip(names, written, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            with new_file(path, overwrite) as file:
                file.write((staged / name).read_bytes())
        for stale in set(earlier) - set(written):
            stale.unlink(missing_ok=True)
    except OSError as error:
        raise AutosciError(f"Cannot write into {storable(str(folder))}: {error.strerror}.") from error
    return written
