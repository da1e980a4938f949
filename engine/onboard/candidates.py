"""The commands that may train a repository's model, best first."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autosci.engine.api.commands.onboarding import Candidate
from autosci.engine.onboard import shell
from autosci.engine.onboard.launchers import Launchers
from autosci.engine.onboard.repository import Repository
from autosci.engine.onboard.roles import promise
from autosci.engine.text import counted, one_line

_MOST_CANDIDATES, _MOST_FROM_README, _MOST_SCRIPTS = 6, 200, 60
_SIGNS = {
    "Hydra": r"hydra\.main\(",
    "Lightning": r"^(?:import|from) (?:pytorch_)?lightning",
    "the Hugging Face Trainer": r"TrainingArguments|SFTConfig",
    "a training loop": r"\.backward\(|\.fit\(|\.train\(|value_and_grad|GradientTape|for (?:epoch|step) in",
    "argparse": r"ArgumentParser\(",
}
_PLACEHOLDER = re.compile(r"<[\w -]+>|\[[A-Za-z-][\w =.-]*\](?!\S)|\.\.\.|/path/to|path/to/|YOUR_|\$|\{\w+\}", re.I)
_NOT_ONE_TRAINING = re.compile(
    r"(?<!\S)(?:--multirun|--help|-h|--resume\S*|--eval(?:[-_]only)?(?:=True)?|--evaluate|--test[-_]only|ckpt_path=\S+"
    r"|--nnodes[= ](?!1\b)\S+|\+?debug=\S+|--dry[-_]run)(?!\S)|\.py -m "
)
_NEEDS_LAUNCHER = re.compile(r"""^ {0,4}(?:\w+\.)*init_process_group\(|environ\[["'](?:LOCAL_)?RANK""", re.MULTILINE)
_RUNS_ALONE = re.compile(
    r"""(?:environ\.get|getenv)\(["'](?:(?:LOCAL_)?RANK|WORLD_SIZE)|RANK["'] (?:not )?in |\.spawn\("""
)


@dataclass(frozen=True)
class _Found:
    command: str
    reason: str
    score: float
    cards: int | None = None


def candidates(repository: Repository, launchers: Launchers, cards: int | None) -> list[Candidate]:
    """`cards` is how many GPUs an experiment could have, or None where a cluster decides."""
    sources = [*_in_readme(repository), *_in_makefile(repository), *_in_scripts(repository)]
    best: dict[str, _Found] = {}
    for found in sorted([*sources, *_bare(repository, cards)], key=lambda found: -found.score):
        command = " ".join(shell.words_of(found.command))
        if command not in best:
            best[command] = found
        elif found in sources:  # two sources agree
            best[command] = replace(best[command], score=best[command].score + 0.25)
    ranked = sorted(best.values(), key=lambda found: -found.score)[:_MOST_CANDIDATES]
    fitted = [_fitted(found, repository, launchers, cards) for found in ranked]
    return [one for index, one in enumerate(fitted) if all(one.command != other.command for other in fitted[:index])]


def gpus_for(command: str, repository: Repository, cards: int | None) -> int | None:
    """None leaves it to the default. Without cards, the processes are taken to run on the CPU."""
    said = shell.processes_in(command) or shell.processes_in(shell.behind(command, repository))
    if said is None or cards == 0:
        return None
    return int(said["count"]) if said["count"].isdigit() else cards


def _fitted(found: _Found, repository: Repository, launchers: Launchers, cards: int | None) -> Candidate:
    command, reason, said = found.command, found.reason, shell.processes_in(found.command)
    if cards and said and said["count"].isdigit() and int(said["count"]) > cards:
        command = f"{command[: said.start('count')]}{cards}{command[said.end('count') :]}"
        reason += f", for the {counted(cards, 'GPU')} here in place of {said['count']}"
    gpus = gpus_for(command, repository, cards)
    if gpus is None and found.cards and cards != 0:
        gpus = min(found.cards, cards or found.cards)
    return Candidate(command=launchers.applied_to(command), reason=one_line(reason), gpus=gpus)


def _scored(command: str, reason: str, trust: float, repository: Repository) -> Iterator[_Found]:
    command, cards = shell.tidied(command)
    line = shell.behind(command, repository)
    if (script := shell.script_of(line, repository)) and (sound := promise(script)) >= 0:
        doubts = 6 * bool(_PLACEHOLDER.search(command)) + 6 * bool(_NOT_ONE_TRAINING.search(line))
        doubts += 4 * (_needs_launcher(repository.text(script)) and not re.search("torch|accel|deepspeed", line))
        yield _Found(command, reason, trust + sound + min(2, len(_signs(script, repository))) - doubts, cards)


def _in_readme(repository: Repository) -> Iterator[_Found]:
    for readme in repository.readmes:
        commands = list(dict.fromkeys(shell.readme_commands(repository.text(readme))))[:_MOST_FROM_README]
        for index, command in enumerate(commands):
            yield from _scored(command, f"{readme} gives it", 4 - index / _MOST_FROM_README, repository)


def _in_makefile(repository: Repository) -> Iterator[_Found]:
    for target, recipe in shell.make_targets(repository).items():
        if promise(target) >= 0:
            yield from _wrapped(f"make {target}", recipe, promise(target), repository)


def _in_scripts(repository: Repository) -> Iterator[_Found]:
    scripts = [path for path in repository.files if path.endswith((".sh", ".sbatch", ".slurm")) and promise(path) >= 0]
    for path in sorted(scripts, key=lambda path: -promise(path))[:_MOST_SCRIPTS]:
        is_mentioned = any(path in repository.text(readme) for readme in repository.readmes)
        sound = promise(path) + 2 * is_mentioned - path.count("/")
        yield from _wrapped(f"bash {shlex.quote(path)}", shell.script_recipe(repository.text(path)), sound, repository)


def _wrapped(command: str, recipe: shell.Recipe, sound: int, repository: Repository) -> Iterator[_Found]:
    """The line itself comes first, since the seed and the overrides in it can then be seen."""
    trust = 3 + sound / 4
    if recipe.is_plain:
        yield from _scored(recipe.lines[0], f"`{command}` runs it", trust, repository)
    script = shell.script_of(shell.behind(command, repository), repository)
    yield from _scored(command, f"it starts {script}", trust - (1.5 if recipe.is_plain else 0.5), repository)


def _bare(repository: Repository, cards: int | None) -> Iterator[_Found]:
    scripts = [path for path in repository.files if path.endswith(".py") and not path.endswith("__init__.py")]
    doubts = {path: path.count("/") - sound for path in scripts if (sound := promise(path)) >= 0}
    likely = sorted(doubts, key=doubts.__getitem__)
    for path in likely[:_MOST_SCRIPTS]:
        text, signs = repository.text(path), _signs(path, repository)
        is_program = "__main__" in text or re.search(r"^(?:for |while |print\(|[\w.]+\(.*\)$)", text, re.MULTILINE)
        if not is_program or not (promise(path) or signs or len(scripts) == 1):
            continue
        is_module = re.search(r"^from \.", text, re.MULTILINE)
        target = f"-m {path.removeprefix('src/').removesuffix('.py').replace('/', '.')}" if is_module else path
        launcher = f"torchrun --standalone --nproc_per_node={cards or 1}" if _needs_launcher(text) else "python"
        reason = f"{path} has {' and '.join(signs[:2])}" if signs else f"{path} can be run"
        command = f"{launcher} {target if is_module else shlex.quote(target)}"
        yield from _scored(command, reason, -path.count("/") / 2, repository)


def _signs(script: str, repository: Repository) -> list[str]:
    return [name for name, sign in _SIGNS.items() if re.search(sign, repository.text(script), re.MULTILINE)]


def _needs_launcher(text: str) -> bool:
    return bool(_NEEDS_LAUNCHER.search(text)) and not _RUNS_ALONE.search(text)
