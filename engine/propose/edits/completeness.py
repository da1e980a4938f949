"""Tells a whole file from a snippet, a diff, or text that leaves code out."""

import ast
import builtins
import difflib
import re
from collections.abc import Sequence

from autosci.engine.project.syntax import parse

Lines = Sequence[str]

_DIFF_HEADER = re.compile(r"@@(?: .*)?@@|diff --git |\+\+\+ \S|\*\*\* (?:Begin Patch|Update File)|<{5,}|>{5,}")
_COMMENT = re.compile(r"(?:^|\s)(?:#+|//+|/\*+|<!--|^\.\.\.|^…|^[(\[](?=\.\.\.|…|rest ))(.*)")
_CODE = r"(?:code|file|script|lines|functions?|methods?|class(?:es)?|imports|config\w*|implementation|logic)"
_ELISION = re.compile(
    r"^\W*(?:\.\.\.|…)(?:\W*$|.*(?:\.\.\.|…|rest|existing|unchanged|same|other|previous|omitted))"
    rf"|^\W*(?:the )?(?:rest|remainder)(?: of (?:the |your )?(?:\w+ ){{0,2}}(?:{_CODE}|loop)\b"
    r"| (?:is )?unchanged|\W*$)"
    rf"|^\W*(?:keep |your )?(?:the )?(?:existing|previous|remaining|original|other) {_CODE}(?: here)?\W*$"
    rf"|(?:{_CODE}|rest|everything else|above|below) (?:(?:is|are|remains?|stays?) )?"
    r"(?:unchanged|the same|omitted)\W*$"
    r"|^\W*(?:unchanged|same as (?:before|above)|as before)\W*$|for brevity",
    re.IGNORECASE,
)
_LONGEST_COMMENT = 200


def elision(new: Lines, old: Lines) -> str | None:
    """A new line that stands for code instead of being it, such as `# ... rest unchanged`."""
    before = {line.strip() for line in old}
    for line in (line.strip() for line in new):
        if line in before or len(line) > _LONGEST_COMMENT or not (comment := _COMMENT.search(line)):
            continue
        follows_code = line[: comment.start()].strip() not in ("", "...", "pass")
        if not follows_code and _ELISION.search(comment[1]):
            return line
    return None


def why_not_whole(path: str, new: Lines, old: Lines, language: str) -> str | None:
    """The evidence against a listing being the whole new file, as the end of a sentence."""
    new_code, old_code = ([line for line in lines if line.strip()] for lines in (new, old))
    if not path.endswith((".diff", ".patch")) and _is_diff(new_code, old_code, language):
        return "it is a diff"
    if line := elision(new_code, old_code):
        return f"it leaves code out at `{line}`"
    if not old_code:
        return None
    if _ellipses(new_code) > _ellipses(old_code):
        return "it leaves code out at `...`"
    if not new_code or (new_code[0][0].isspace() and not old_code[0][0].isspace()):
        return "it starts in the middle of the file"
    if path.endswith(".py") and (lost := _lost_names(new, old)):
        return f"it uses `{min(lost)}` and no longer defines it"
    if _is_excerpt([line.strip() for line in new_code], [line.strip() for line in old_code]):
        return f"it is only a part of the file ({len(new)} of {len(old)} lines)"
    return None


def _is_diff(new: Lines, old: Lines, language: str) -> bool:
    before = set(old)
    fresh = [line for line in new if line not in before]
    if language in ("diff", "patch", "udiff") or any(_DIFF_HEADER.match(line) for line in fresh):
        return True
    stripped = {line.strip() for line in old}
    removes = any(line.startswith("-") and line[1:].strip() in stripped for line in fresh)
    return removes and any(line.startswith("+") for line in fresh)


def _ellipses(lines: Lines) -> int:
    return sum(line.strip() in ("...", "…") for line in lines)


def _is_excerpt(new: Lines, old: Lines) -> bool:
    """It lacks one end of the file, or half of it without at least keeping both ends."""
    if 2 * len(new) <= len(old) and (new[0], new[-1]) != (old[0], old[-1]):
        return True
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    for _, old_start, old_end, new_start, new_end in (steps[0], steps[-1]):
        gone, added = old_end - old_start, new_end - new_start
        if gone >= 3 * added and gone - added >= max(2, len(old) / 5):
            return True
    return False


def _lost_names(new: Lines, old: Lines) -> set[str]:
    """Names that the new text needs, and that only the old one provides."""
    new_tree, old_tree = parse("\n".join(new)), parse("\n".join(old))
    if new_tree is None or old_tree is None:
        return set()  # preflight explains a syntax error better
    bound = _bound(new_tree)
    if "*" in bound:
        return set()
    used = {node.id for node in ast.walk(new_tree) if isinstance(node, ast.Name)}
    return (used & _bound(old_tree)) - bound - set(dir(builtins))


def _bound(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.alias(name=name, asname=alias):
                names.add(alias or name.partition(".")[0])
            case _ if isinstance(defined := getattr(node, "name", None), str):
                names.add(defined)  # functions, classes, exception handlers and patterns
    return names
