"""Folders of images, as tables with one row for each image."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence

from PIL import Image

from autosci.engine.datasets.files.walking import File
from autosci.engine.datasets.limits import DECODED_IMAGES, MOST_IMAGES, MOST_PIXELS
from autosci.engine.datasets.tables.source import Source, write_rows
from autosci.engine.datasets.words import is_split
from autosci.engine.text import counted, storable

# Not all that Pillow has: some of its readers start other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")
_HUGE = f"over {MOST_PIXELS:,} pixels, which is the limit, so they were not decoded"
_BROKEN = "cannot be decoded"


def image_sets(images: Sequence[File]) -> dict[str, list[tuple[File, str | None]]]:
    """By folder, with each image's class. Sibling folders are classes, unless they are named like splits."""
    siblings: dict[str, set[str]] = {}
    for folder in {image.name.rpartition("/")[0] for image in images} - {""}:
        above, _, own = folder.rpartition("/")
        if not is_split(own) and own.lower() not in ("images", "masks", "labels", "annotations"):
            siblings.setdefault(above, set()).add(own)
    sets: dict[str, list[tuple[File, str | None]]] = {}
    for image in images:
        folder = image.name.rpartition("/")[0]
        above, _, own = folder.rpartition("/")
        classes = siblings.get(above, set())
        is_class = own in classes and (len(classes) > 1 or is_split(above.rpartition("/")[2]))
        sets.setdefault((above if is_class else folder) or ".", []).append((image, own if is_class else None))
    return sets


def read_images(images: list[tuple[File, str | None]], tell: Callable[[float], None]) -> Source:
    Image.MAX_IMAGE_PIXELS = None  # ours is checked below, before anything is decoded
    notes, faults = [], {_HUGE: list[str](), _BROKEN: list[str]()}
    if len(images) > MOST_IMAGES:
        notes.append(f"Of {len(images):,} images, {MOST_IMAGES:,} were opened. The others lack a size and a mode.")
    if len(images) > DECODED_IMAGES:
        notes.append(f"About {DECODED_IMAGES:,} images were decoded in full, and of the others only the header.")
    has_classes = any(label for _, label in images)

    def rows() -> Iterator[list[object]]:
        for number, (file, label) in enumerate(images):
            tell(number / len(images))
            if number * MOST_IMAGES % len(images) < MOST_IMAGES:
                facts, digest = _facts(file, number * DECODED_IMAGES % len(images) < DECODED_IMAGES, faults)
            else:
                facts, digest = [""] * 4, str(number)
            yield [storable(file.name), *[storable(label or "")] * has_classes, *facts, file.size, digest]

    query, size = write_rows(rows())
    names = ["file", *["label"] * has_classes, "width", "height", "mode", "format", "bytes"]
    source = Source(names, f"SELECT *, c{len(names)} AS digest FROM ({query})", "images", size, notes=notes)
    source.has_digest = True
    source.declared = {place: "VARCHAR" for place, name in enumerate(names) if name in ("file", "label", "mode")}
    for problem, files in faults.items():
        if files:
            words = f"{'has' if len(files) == 1 else 'have'} {problem}" if problem == _HUGE else problem
            source.faults.append(("images", f"{counted(len(files), 'image')} {words}", files))
    return source


def _facts(file: File, decodes: bool, faults: dict[str, list[str]]) -> tuple[list[object], str]:
    facts: list[object] = [""] * 4
    digest = file.name
    try:
        with file.path.open("rb") as content, warnings.catch_warnings(action="ignore"):
            digest = hashlib.file_digest(content, "sha1").hexdigest()
            content.seek(0)
            with Image.open(content, formats=_FORMATS) as image:
                facts = [image.width, image.height, image.mode, image.format]
                if image.width * image.height > MOST_PIXELS:
                    faults[_HUGE].append(storable(file.name))
                elif decodes:
                    image.draft(None, (64, 64))
                    image.load()
    except Exception:  # Pillow raises many kinds for a damaged file
        faults[_BROKEN].append(storable(file.name))
    return facts, storable(digest)
