"""A reader for each format. Each gives the tables of one file."""

from collections.abc import Iterator
from pathlib import Path

from autosci.engine.datasets.files.kinds import TABULAR, kind_of
from autosci.engine.datasets.files.unpacking import start_of, unpacked
from autosci.engine.datasets.limits import Unreadable
from autosci.engine.datasets.tables.source import Reader, Source

_NEVER_UNPICKLED = "it is a pickle, which could run code and so is never loaded. Save it as Parquet, CSV or .npy"

_SIGNATURES = {b"PAR1": "parquet", b"\x93NUMPY": "numpy", b"\x89HDF\r\n": "hdf5", b"\xd0\xcf\x11\xe0": "workbook"}


def _is_pickle(start: bytes) -> bool:
    return start[:1] == b"\x80" and start[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05")


def sources(reader: Reader, file: Path, name: str) -> Iterator[Source]:
    """None for a file that holds no table. Where its content and its name disagree, the content decides."""
    kind = kind_of(name)
    if kind == "pickle" or _is_pickle(start_of(file, 2)):
        raise Unreadable(_NEVER_UNPICKLED)
    if not (start := start_of(file := unpacked(file), 512)) and kind != "unknown":
        raise Unreadable("it is empty")
    if _is_pickle(start):
        raise Unreadable(_NEVER_UNPICKLED)
    if start.startswith(b"PK\x03\x04"):
        kind = "workbook" if kind == "delimited" else kind
    elif kind == "workbook" and name.lower().endswith(".xls") and not start.lstrip().startswith((b"<", b"\x09")):
        kind = "delimited"  # as many programs export "Excel"
    signed = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
    if signed and not (signed == "parquet" and b"\x15" not in start[4:5]):
        kind = signed
    if kind in TABULAR or kind == "unknown":
        yield from _read(reader, file, kind)


def _read(reader: Reader, file: Path, kind: str) -> Iterator[Source]:
    # Each library is loaded only for a file that needs it.
    if kind in ("delimited", "text", "unknown"):
        from autosci.engine.datasets.formats.delimited import read_delimited

        yield from read_delimited(reader, file, must_convince=kind != "delimited")
    elif kind == "json":
        from autosci.engine.datasets.formats.json_files import read_json

        yield from read_json(reader, file)
    elif kind in ("numpy", "hdf5"):
        from autosci.engine.datasets.formats import arrays

        yield from (arrays.read_numpy if kind == "numpy" else arrays.read_hdf5)(reader, file)
    else:
        from autosci.engine.datasets.formats import containers

        read = {"parquet": containers.read_parquet, "workbook": containers.read_workbook, "zip": containers.read_zip}
        yield from read[kind](reader, file)
