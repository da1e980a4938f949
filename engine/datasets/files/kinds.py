"""What a file's name says of its format. It loads no library."""

from pathlib import PurePosixPath

COMPRESSED = (".gz", ".bz2", ".xz")

_SUFFIXES = {
    "delimited": ".csv .tsv .tab .psv",
    "text": ".txt .dat .data",
    "json": ".json .jsonl .ndjson",
    "parquet": ".parquet .pq",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "numpy": ".npy .npz",
    "hdf5": ".h5 .hdf5 .hdf .he5",
    "zip": ".zip",
    "image": ".png .jpg .jpeg .gif .bmp .tif .tiff .webp .ppm .pgm",
    "pickle": ".pkl .pickle .p .pt .pth .ckpt .joblib .dill",
    "archive": ".tar .tgz .7z .rar .zst",
    "other": ".md .rst .pdf .doc .docx .ppt .pptx .html .htm .css .js .ts .py .pyc .ipynb .r .m .jl .c .h .cpp .cu .rs "
    ".go .java .sh .bat .toml .yaml .yml .ini .cfg .lock .log .tex .bib .svg .so .o .a .exe .dll .safetensors .onnx "
    ".mp3 .mp4 .avi .mov .mkv .flac .ogg .names .pem .key .env",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_PROSE = ("readme", "license", "licence", "copying", "makefile", "dockerfile", "requirements", "cmakelists", "notice")

TABULAR = ("delimited", "text", "json", "parquet", "workbook", "numpy", "hdf5", "zip")


def suffix_of(name: str) -> str:
    """In lower case, and without that of a compression."""
    path = PurePosixPath(name.lower())
    return PurePosixPath(path.stem).suffix if path.suffix in COMPRESSED else path.suffix


def kind_of(name: str) -> str:
    kind = _KINDS.get(suffix_of(name), "unknown")
    is_prose = kind in ("text", "unknown") and name.rpartition("/")[2].lower().startswith(_PROSE)
    return "other" if is_prose else kind
