"""Tells a file's format from its name and its first bytes."""

import codecs
from pathlib import PurePosixPath
from typing import Literal

from autosci.engine.execute.metrics.files.rows import Decoder, Unreadable
from autosci.engine.execute.metrics.files.tensorboard_events import Events
from autosci.engine.execute.metrics.files.text_formats import LARGEST_DOCUMENT, JsonLines, Table, parse_json
from autosci.engine.execute.metrics.files.wandb_log import MAGIC, WandbLog

Format = Literal["JSON", "JSON Lines", "CSV", "TensorBoard", "wandb"]

HEAD = 1 << 16
LARGEST: dict[Format, int] = {
    "JSON": LARGEST_DOCUMENT,
    "JSON Lines": 256 << 20,
    "CSV": 256 << 20,
    "TensorBoard": 4 << 30,
    "wandb": 4 << 30,
}
_BY_SUFFIX: dict[str, Format] = {
    ".json": "JSON",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".csv": "CSV",
    ".tsv": "CSV",
    ".wandb": "wandb",
}


def format_by_name(path: str) -> Format | None:
    name = PurePosixPath(path.lower())
    return "TensorBoard" if "tfevents" in name.name else _BY_SUFFIX.get(name.suffix)


def format_of(path: str, head: bytes) -> Format | None:
    if (named := format_by_name(path)) not in (None, "JSON"):
        return named
    if head.startswith(MAGIC):
        return "wandb"
    first, newline, _ = head.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")
    if first.startswith(b"{") and newline and _is_json(first):
        return "JSON Lines"  # often under the name of `.json` or `log.txt`
    if named or first.startswith((b"{", b"[{")) or first.rstrip() == b"[":
        return "JSON"
    return "CSV" if b"\0" not in head and any(delimiter in first for delimiter in (b",", b"\t", b";")) else None


def decoder_for(kind: Format, path: str) -> Decoder:
    """For all but JSON, which can only be read whole."""
    if kind == "TensorBoard":
        return Events(PurePosixPath(path).parent.name)
    return WandbLog() if kind == "wandb" else Table() if kind == "CSV" else JsonLines()


def _is_json(line: bytes) -> bool:
    try:
        parse_json(line)
    except Unreadable:
        return False
    return True
