"""Decides which seeds of a project vary, and gives them their values."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import PurePosixPath

from autosci.engine.project.globs import Globs
from autosci.engine.project.kinds import is_output
from autosci.engine.project.seeds.in_python import in_python
from autosci.engine.project.seeds.in_text import in_c, in_settings, in_shell
from autosci.engine.project.seeds.sites import ExamUse, Findings, Site, is_exam, plain
from autosci.engine.text import one_line

_FINDERS: dict[str, Callable[[str], Findings]] = {
    ".py": in_python,
    **dict.fromkeys((".yaml", ".yml"), partial(in_settings, indented=True)),
    **dict.fromkeys((".toml", ".json"), in_settings),
    **dict.fromkeys((".sh", ".bash"), in_shell),
    **dict.fromkeys((".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".cu", ".cuh"), in_c),
}
SEED_SUFFIXES = frozenset(_FINDERS)

_COMMAND = ""
"""Stands for the command among the paths."""
_HINTS = ("seed", "rand", "rng", "pcg64", "mt19937", "philox", "sfc64")
_READS_OURS = re.compile(r"""["']AUTOSCI_SEED["']|\$\{?AUTOSCI_SEED|env:AUTOSCI_SEED""")
_LARGEST_FILE = 500_000
# Both ranges are primes, so that no two streams meet. They leave room for `seed + rank` and `seed * 1000`.
_RANGE, _RANGE_IF_MULTIPLIED = 2_146_435_069, 65_521
_STREAM_GAP = 10_007

Edit = tuple[int, int, str]


def may_hold_seed(path: str, text: str) -> bool:
    file = PurePosixPath(path)
    if file.suffix.lower() not in SEED_SUFFIXES or file.name == "autosci.toml" or len(text) > _LARGEST_FILE:
        return False
    is_old_result = is_output(path) and file.suffix in (".json", ".yaml", ".yml")
    return not is_old_result and any(map(text.lower().__contains__, _HINTS))


def find_seeds(files: Mapping[str, str], command: str, keep: Sequence[str] = ()) -> list[str]:
    """Where the engine can vary a seed, in words."""
    survey = _survey(files, command, keep)
    places = list(survey.readers)
    for path, site in survey.varied:
        text = survey.texts[path]
        if path == _COMMAND:
            places.append(f"run: {one_line(text[text.rfind(site.name, 0, site.start) : site.end], 80)}")
        else:
            lines = text[: site.start].split("\n")
            line = lines[-1][-60:] + text[site.start : site.start + 60].partition("\n")[0]
            places.append(f"{path}:{len(lines)} {one_line(line, 100)}")
    return list(dict.fromkeys(places))


def reseed(files: Mapping[str, str], command: str, seed: int, keep: Sequence[str] = ()) -> tuple[dict[str, str], str]:
    """The new text of each file that changes, and the new command. `{seed}` is left to the caller."""
    survey = _survey(files, command, keep)
    edits: dict[str, list[Edit]] = {}
    # Streams are numbered by where they first appear, so the old values have no say in the new ones.
    streams: dict[int, int] = {}
    for path, site in survey.varied:
        stream = streams.setdefault(site.value, len(streams) + bool(survey.readers))
        value = (seed + stream * _STREAM_GAP) % (_RANGE_IF_MULTIPLIED if survey.multiplies else _RANGE)
        edits.setdefault(path, []).append((site.start, site.end, f"{value:x}" if site.hexadecimal else str(value)))
    for path, use, value in survey.pinned:
        edits.setdefault(path, []).append((use.start, use.end, str(value)))
    texts = {path: _edited(survey.texts[path], changes) for path, changes in edits.items()}
    command = texts.pop(_COMMAND, command)
    return {path: text for path, text in texts.items() if text != files[path]}, command


def without_seeds(path: str, text: str, exam_too: bool = True) -> str:
    """The text with each seed's literal at 0, for telling whether anything else differs."""
    sites = _findings(path, text).sites if may_hold_seed(path, text) else []
    return _edited(text, [(site.start, site.end, "0") for site in sites if exam_too or not site.fixes_exam])


@dataclass(frozen=True)
class _Survey:
    texts: dict[str, str]
    readers: list[str]
    """The places that take the engine's seed by themselves."""
    varied: list[tuple[str, Site]]
    pinned: list[tuple[str, ExamUse, int]]
    """Where the exam reads a seed that varies, with the value that it must go on getting."""
    multiplies: bool


def _survey(files: Mapping[str, str], command: str, keep: Sequence[str]) -> _Survey:
    texts = {path: files[path] for path in sorted(files) if may_hold_seed(path, files[path])} | {_COMMAND: command}
    readers = [f"{path or 'run'} reads AUTOSCI_SEED" for path, text in texts.items() if _READS_OURS.search(text)]
    readers += ["run has {seed}"] * ("{seed}" in command)
    kept_files = Globs([glob for glob in keep if glob != "run"], "keep_seeds")
    kept_names = {name.lstrip("-") for name in keep}
    found = {
        path: _findings(path, text)
        for path, text in texts.items()
        if not (kept_files.match(path) if path else "run" in keep)
    }
    varied = [
        (path, site)
        for path, findings in found.items()
        for site in sorted(findings.sites, key=lambda site: site.start)
        if not (site.fixes_exam or site.name.lstrip("-") in kept_names or _is_exam_file(path, command))
    ]
    pinned, inseparable = [], set()
    uses = [(path, use) for path, findings in found.items() for use in findings.exam_uses]
    uses += [(path, use) for path in found if _is_exam_file(path, command) for use in found[path].references]
    for path, use in uses:
        sources = [(origin, site) for origin, site in varied if plain(site.name) == plain(use.name)]
        own = [site for origin, site in sources if origin == path and site.name == use.name and use.name.isupper()]
        flags = [site for origin, site in sources if origin == _COMMAND]
        values = {site.value for site in own or flags or [site for _, site in sources]}
        set_elsewhere = not own and ("{seed}" in command or ("run" in keep and "seed" in command.lower()))
        if len(values) == 1 and use.is_constant and not set_elsewhere and "\n" not in texts[path][use.start : use.end]:
            pinned.append((path, use, values.pop()))
        else:
            inseparable.add(plain(use.name))
    return _Survey(
        texts,
        readers,
        [(path, site) for path, site in varied if plain(site.name) not in inseparable],
        [(path, use, value) for path, use, value in pinned if plain(use.name) not in inseparable],
        any(findings.multiplies for findings in found.values()),
    )


@lru_cache(maxsize=256)
def _findings(path: str, text: str) -> Findings:
    try:
        return _FINDERS[PurePosixPath(path).suffix.lower() if path else ".sh"](text)
    except (RecursionError, ValueError):
        return Findings()


def _is_exam_file(path: str, command: str) -> bool:
    file = PurePosixPath(path)
    is_the_experiment = file.name in command and len(re.findall(r"\.(?:py|sh)\b", command)) <= 1
    return not is_the_experiment and (is_exam(file.stem) or is_exam(file.parent.name))


def _edited(text: str, edits: list[Edit]) -> str:
    parts, position = [], 0
    for start, end, new in sorted(edits):
        if start >= position:
            parts += [text[position:start], new]
            position = end
    return "".join(parts) + text[position:]
