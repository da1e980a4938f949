"""Reads commands out of a README, a Makefile or a shell script, and tells what a command starts."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from autosci.engine.onboard.repository import Repository
from autosci.engine.onboard.roles import promise

LAUNCHER = re.compile(r"python[\d.]*|torchrun|accelerate|deepspeed")

_LONGEST_COMMAND = 4000
_PROMPT = re.compile(r"^(?:\([\w.-]+\) )?[$>%!] ?(?=[A-Za-z.])")
_VARIABLE = re.compile(r"\$(?:\((\w+)\)|\{(\w+)(?::?-([^${}]*))?\}|([A-Za-z_]\w*))")
_MAKE_ASSIGNMENT = re.compile(r"(?:export +)?(\w+) *[:?]{0,2}= *(.*)")
_MAKE_TARGET = re.compile(r"([A-Za-z][\w.-]*) *:(?!=)([^#]*)")
_SHELL_ASSIGNMENT = re.compile(r"""(export +)?(\w+)=("[^"]*"|'[^']*'|[^\s"']*)""")
_HARMLESS_LINE = re.compile(r"set [-+]\w+(?: \w+)?|echo [^|>;&]*|(?:conda|mamba|source) activate\b.*|.*/bin/activate")
_TO_A_FILE = re.compile(r"(?: +(?:[12&]?>>? *[\w./&-]+|\| *tee(?: -a)? [\w./-]+|&))+$")
_CARDS = re.compile(r"""(?:export +)?CUDA_VISIBLE_DEVICES=["']?([\w,-]*)["']? *(?:&&|;)? *""")
_PROCESSES = re.compile(
    r"(?<!\S)(?:--nproc[-_]per[-_]node|--num[-_]processes|--num[-_]gpus|--gpus|--(?:trainer\.)?devices"
    r"""|\+{0,2}trainer\.(?:devices|gpus))[= ]+["']?(?P<count>\d+|gpu|auto|-1)["']?(?!\S)"""
)


@dataclass(frozen=True)
class Recipe:
    """What a make target or a shell script does."""

    lines: list[str]
    is_plain: bool
    """Its last line could stand in its place."""


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command, comments=True)
    except ValueError:
        return command.split()


def script_of(command: str, repository: Repository) -> str | None:
    """The Python file that a command starts. Of several, the last."""
    words, folder, found, is_launched = words_of(command), "", None, False
    for before, word in zip(["", *words], words, strict=False):
        if before == "cd":
            folder = word.rstrip(";")
        elif word in ("&&", "||") or before.endswith(";"):
            is_launched = False
        if LAUNCHER.fullmatch(PurePosixPath(word).name) or (before, word) == ("uv", "run"):
            is_launched = True
        elif is_launched or word.startswith("./"):
            script = _module(word, repository, folder) if before in ("-m", "--module") else None
            script = script or (repository.find(word, folder) if word.endswith(".py") else None)
            script = script or (_console_script(word, repository) if before == "run" else None)
            if script:
                found, is_launched = script, False
    return found


def _console_script(name: str, repository: Repository) -> str | None:
    text = repository.text("pyproject.toml") if repository.find("pyproject.toml") else ""
    entry = re.search(rf"""^{re.escape(name)} *= *["']([\w.]+):""", text, re.MULTILINE)
    return _module(entry[1], repository, "") if entry else None


def _module(name: str, repository: Repository, folder: str) -> str | None:
    path = name.replace(".", "/")
    places = (f"{root}{path}{end}" for root in ("", "src/") for end in (".py", "/__main__.py"))
    return next(filter(None, (repository.find(place, folder) for place in places)), None)


def behind(command: str, repository: Repository) -> str:
    """The command, or the line that trains if it only starts a make target or a shell script."""
    if script_of(command, repository):
        return command
    words, lines = words_of(command), list[str]()
    if "make" in words:
        lines = [line for name, one in make_targets(repository).items() if name in words for line in one.lines]
    for script in (repository.find(word) for word in words if word.endswith((".sh", ".sbatch", ".slurm"))):
        lines += script_recipe(repository.text(script)).lines if script else []
    scripts = {line: script for line in lines if (script := script_of(line, repository))}
    return max(scripts, key=lambda line: promise(scripts[line]), default=command)


def readme_commands(text: str) -> Iterator[str]:
    for line in _joined(text):
        for piece in [line, *re.findall(r"`([^`]+)`", line)]:
            command = _PROMPT.sub("", piece.strip())
            words = [word for word in command.split() if not re.match(r"\w+=", word)]
            starts = words and (LAUNCHER.fullmatch(words[0]) or words[0] in ("uv", "poetry", "nohup", "cd"))
            if starts and "`" not in command:
                yield re.sub(r" +#.*", "", command)


def make_targets(repository: Repository) -> dict[str, Recipe]:
    file = next(filter(repository.find, ("GNUmakefile", "makefile", "Makefile")), None)
    variables: dict[str, str] = {}
    recipes: dict[str, list[str]] = {}
    needy, target, exports = set(), None, False
    for line in _joined(repository.text(file) if file else ""):
        if line.startswith("\t"):
            if target and (step := line.strip().lstrip("@-")) and not step.startswith("#"):
                recipes[target].append(step)
        elif found := _MAKE_ASSIGNMENT.fullmatch(line):
            variables[found[1]] = _expanded(found[2].partition("#")[0].strip(), variables)
            exports |= line.startswith("export")
        elif found := _MAKE_TARGET.match(line):
            target = found[1]
            recipes[target] = []
            needy |= {target} if found[2].strip() else set()
    variables.setdefault("ARGS", "")
    steps = {name: [_expanded(step, variables).strip() for step in lines] for name, lines in recipes.items()}
    return {name: _recipe(lines, stands_alone=name not in needy and not exports) for name, lines in steps.items()}


def script_recipe(text: str) -> Recipe:
    variables: dict[str, str] = {}
    exported: dict[str, str] = {}
    lines = []
    for line in (re.sub(r"(?:^| +)#.*", "", line.strip()) for line in _joined(text)):
        if found := _SHELL_ASSIGNMENT.fullmatch(line):
            variables[found[2]] = _expanded(found[3].strip("\"'"), variables)
            exported |= {found[2]: variables[found[2]]} if found[1] else {}
        elif line:
            prefix = [f"{name}={shlex.quote(value)}" for name, value in exported.items()]
            line = _expanded(re.sub(r' +"?\$(?:@|\*|\{@\})"?', "", line.removeprefix("exec ")), variables)
            lines.append(line if _HARMLESS_LINE.fullmatch(line) else " ".join([*prefix, line]))
    return _recipe(lines, stands_alone=True)


def _recipe(lines: list[str], stands_alone: bool) -> Recipe:
    steps = [line for line in lines if not _HARMLESS_LINE.fullmatch(line)]
    return Recipe(steps, is_plain=stands_alone and len(steps) == 1 and not re.search("[$`]", steps[0]))


def _joined(text: str) -> list[str]:
    """Its lines, with those that a backslash continues made one."""
    lines = re.sub(r" ?\\ *\n[ \t]*", " ", text.replace("\r", "\n")).split("\n")
    return [line for line in lines if len(line) < _LONGEST_COMMAND]


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2] or found[4], found[0] if found[3] is None else found[3])

    return _VARIABLE.sub(value, text)[:_LONGEST_COMMAND]


def tidied(command: str) -> tuple[str, int | None]:
    """Without what would hide its log or choose its cards, which the engine does. Also how many it chose."""
    cards = _CARDS.search(command)
    command = re.sub(r"(?<!\S)(?:nohup|srun) +(?!-)", "", _CARDS.sub("", command))
    count = len([card for card in cards[1].split(",") if card not in ("", "-1")]) if cards else None
    return _TO_A_FILE.sub("", command).strip(), count


def processes_in(command: str) -> re.Match[str] | None:
    """Where a command says how many GPUs it uses. The group `count` is a number, or a word for all."""
    return _PROCESSES.search(command)
