"""Reads Python that may be broken or hostile."""

import ast
import re
import threading
import warnings
from functools import lru_cache
from itertools import accumulate

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_REMEMBERED = 8
# Neither the filter of warnings nor, in Python 3.11, the parser's count of its depth is safe across threads.
_PARSING = threading.Lock()
# Not `splitlines`, which also splits at form feeds and other marks that Python's parser does not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|\Z)")


@lru_cache(maxsize=_REMEMBERED)
def parse(text: str) -> ast.Module | None:
    """Every step of a node reads the same text, so they share the tree. Never change it."""
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=_REMEMBERED)
def nodes_of(tree: ast.Module) -> tuple[ast.AST, ...]:
    return tuple(ast.walk(tree))


def check_compiles(text: str) -> None:
    """Raises what the compiler does. It also finds a misplaced `return`, which the parser lets through."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        compile(text, "<proposal>", "exec", dont_inherit=True)


class Offsets:
    """Where nodes stand in the text, in characters. The parser counts lines, and bytes within each."""

    def __init__(self, text: str) -> None:
        self._lines: list[str] = _LINE.findall(text)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def of(self, node: ast.expr) -> tuple[int, int]:
        return self._at(node.lineno, node.col_offset), self._at(node.end_lineno or 1, node.end_col_offset or 0)

    def _at(self, line_number: int, byte: int) -> int:
        line = self._lines[line_number - 1]
        column = byte if line.isascii() else len(line.encode()[:byte].decode(errors="ignore"))
        return self._starts[line_number - 1] + column


def last_name(node: ast.AST | None) -> str:
    """`seed`, for `seed`, `args.seed` and `config["seed"]`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
    return ""
