"""Reads Python that may be broken or hostile."""

import ast
import threading
import warnings
from functools import lru_cache

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_REMEMBERED = 8
# Neither the filter of warnings nor, in Python 3.11, the parser's count of its depth is safe across threads.
_PARSING = threading.Lock()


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


def last_name(node: ast.AST | None) -> str:
    """`seed`, for `seed`, `args.seed` and `config["seed"]`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
    return ""
