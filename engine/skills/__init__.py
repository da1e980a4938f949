"""Skills: the versioned prompts and rules of model calls and of the tuner. `load_skill` gives the version in force."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from autosci.engine.skills.skill import Avoid, Skill, built_in_skills, parse_skill

__all__ = ["Avoid", "Skill", "load_skill", "parse_skill", "skills_from", "skills_held", "skills_of"]

Skills = Callable[[], Mapping[str, Skill]]

_IN_FORCE: ContextVar[Skills] = ContextVar("skills", default=built_in_skills)
_USED: ContextVar[dict[str, str] | None] = ContextVar("used skills", default=None)


def load_skill(name: str) -> Skill:
    skill = _IN_FORCE.get()()[name]
    if (used := _USED.get()) is not None:
        used[name] = skill.version
    return skill


@contextmanager
def skills_of(source: Skills) -> Iterator[None]:
    """The code within, and the tasks that it starts, ask `source` each time. It never changes what it has returned."""
    token = _IN_FORCE.set(source)
    try:
        yield
    finally:
        _IN_FORCE.reset(token)


def skills_from(folder: Path) -> AbstractContextManager[None]:
    """Likewise with the files of a folder, if there is one."""

    @cache
    def read() -> Mapping[str, Skill]:
        files = {name: file for name in built_in_skills() if (file := folder / f"{name}.md").is_file()}
        return {
            **built_in_skills(),
            **{n: parse_skill(n, file.read_text(encoding="utf-8")) for n, file in files.items()},
        }

    return skills_of(read if folder.is_dir() else _IN_FORCE.get())


@contextmanager
def skills_held() -> Iterator[Mapping[str, str]]:
    """One piece of work keeps the versions that it begins with. Yields those that it has used so far, by name."""
    held, used = _IN_FORCE.get()(), dict[str, str]()
    token = _USED.set(used)
    try:
        with skills_of(lambda: held):
            yield used
    finally:
        _USED.reset(token)
