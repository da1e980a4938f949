"""Runs in the sandbox, as a script: calls a model's `read(path)`, and writes its rows as JSON Lines."""

import json
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any


def _refuse_pickles(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "pickle.find_class":
        raise PermissionError("pickles are never loaded")


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.tolist() if hasattr(value, "tolist") else str(value)


def main() -> None:
    files = json.loads(Path("files.json").read_text(encoding="utf-8"))
    sys.addaudithook(_refuse_pickles)
    for number, file in enumerate(files):
        try:
            read, rows = runpy.run_path("reader.py")["read"], 0
            with Path("partial").open("w", encoding="utf-8") as output:
                for row in read(file):
                    if not isinstance(row, dict) or not row:
                        raise TypeError("read() must yield dicts that are not empty")
                    output.write(json.dumps(row, default=_plain) + "\n")
                    rows += 1
            if rows:
                Path("partial").rename(f"{number}.jsonl")
        except Exception as error:
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "reader.py"
            ]
            failure = {"kind": type(error).__name__, "line": lines[-1] if lines else 0, "message": str(error)[:500]}
            Path(f"{number}.failure").write_text(json.dumps(failure), encoding="utf-8")


if __name__ == "__main__":
    main()
