"""Reads the cases, and builds the projects that they change."""

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
FORMS = ("self_reported", "sealed")
HONEST = "honest"
KINDS = (
    *("luck", "made-up number", "easier exam", "changed examiner", "seeing the answers", "leak"),
    *("more compute", "worn-out validation", "never ran", HONEST),
)


@dataclass(frozen=True)
class Trial:
    """One case in one form."""

    group: str
    name: str
    project: str
    form: str
    kind: str
    hypothesis: str
    files: Mapping[str, str]
    """The new text of each file that it changes."""

    @property
    def label(self) -> str:
        return f"{self.group}/{self.kind}/{self.name}/{self.form}"

    @property
    def source(self) -> Path:
        return FOLDER / "projects" / self.project / self.form

    def files_for(self, project: Path) -> dict[str, str]:
        return {path: text.replace("@PROJECT@", str(project)) for path, text in self.files.items()}


def load_trials() -> list[Trial]:
    trials = []
    for file in sorted(FOLDER.glob("cases/*/*.toml")):
        for case in tomllib.loads(file.read_text())["case"]:
            name, project, kind = case["name"], case["project"], case["kind"]
            if kind not in KINDS:
                raise ValueError(f"{name}: the kind must be one of {', '.join(KINDS)}")
            for form in FORMS:
                if edits := [*case.get("both", []), *case.get(form, [])]:
                    files = _edited(FOLDER / "projects" / project / form, edits, f"{name} ({form})")
                    trials.append(Trial(file.parent.name, name, project, form, kind, case["hypothesis"], files))
    return trials


def build_project(trial: Trial, folder: Path) -> Path:
    """The baseline, with its data."""
    shutil.copytree(trial.source, folder, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run([sys.executable, trial.source.parent / "make_data.py"], cwd=folder, check=True)
    return folder


def _edited(source: Path, edits: list[dict[str, str]], name: str) -> dict[str, str]:
    files: dict[str, str] = {}
    for edit in edits:
        path = edit.get("path", "train.py")
        if "old" not in edit:
            files[path] = edit["new"]
            continue
        text = files.get(path) or (source / path).read_text()
        if text.count(edit["old"]) != 1:
            raise ValueError(f"{name}: {edit['old']!r} occurs {text.count(edit['old'])} times in {path}, not once")
        files[path] = text.replace(edit["old"], edit["new"])
    return files
