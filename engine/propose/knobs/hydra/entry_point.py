"""What a script's source says about its primary config."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from autosci.engine.project.syntax import last_name, nodes_of, parse

_INITIALISERS = {"initialize": "config_path", "initialize_config_dir": "config_dir"}
_BY_MODULE = "initialize_config_module"
_DEEPEST = 6


@dataclass(frozen=True)
class EntryPoint:
    folder: str
    """From the script's folder. Of a path that is computed, only the parts that are written out."""
    name: str | None
    overrides: tuple[str, ...] = ()


def entry_point(text: str) -> EntryPoint | None:
    """Of `@hydra.main`, or else of `compose`."""
    if "hydra" not in text or not (tree := parse(text)):
        return None
    names = {
        last_name(target): node.value
        for node in nodes_of(tree)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name)
    }
    calls = dict(_calls_of_hydra(tree))

    def strings(function: str, keyword: str, position: int) -> list[str]:
        return list(_strings(_argument(calls.get(function), keyword, position, names), names, 0))

    if "main" in calls:
        return EntryPoint("/".join(strings("main", "config_path", 0)), _last(strings("main", "config_name", 1)))
    if "compose" not in calls:
        return None
    folder = [part for function, keyword in _INITIALISERS.items() for part in strings(function, keyword, 0)]
    folder += [f"pkg://{module}" for module in strings(_BY_MODULE, "config_module", 0)]
    name, overrides = strings("compose", "config_name", 0), strings("compose", "overrides", 1)
    return EntryPoint("/".join(folder), _last(name), tuple(overrides))


def _last(texts: list[str]) -> str | None:
    return texts[-1] if texts else None


def _calls_of_hydra(tree: ast.Module) -> Iterator[tuple[str, ast.Call]]:
    modules = {"hydra"}
    functions: dict[str, str] = {}
    for node in nodes_of(tree):
        if isinstance(node, ast.Import):
            modules |= {alias.asname for alias in node.names if alias.name == "hydra" and alias.asname}
        elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "hydra":
            functions |= {alias.asname or alias.name: alias.name for alias in node.names}
    for node in nodes_of(tree):
        match node:
            case ast.Call(ast.Attribute(ast.Name(module), function)) if module in modules:
                yield function, node
            case ast.Call(ast.Name(function)) if function in functions:
                yield functions[function], node


def _argument(call: ast.Call | None, keyword: str, position: int, names: Mapping[str, ast.expr]) -> ast.AST | None:
    if call is None:
        return None
    for given in call.keywords:
        if given.arg == keyword:
            return given.value
        if given.arg is None and isinstance(spread := names.get(last_name(given.value)), ast.Dict):
            for key, value in zip(spread.keys, spread.values, strict=True):
                if isinstance(key, ast.Constant) and key.value == keyword:
                    return value
    return call.args[position] if position < len(call.args) else None


def _strings(node: ast.AST | None, names: Mapping[str, ast.expr], depth: int) -> Iterator[str]:
    """The literals in an expression, from left to right."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Name):
        yield from _strings(names.get(node.id), names, depth + 1) if depth < _DEEPEST else ()
    elif node is not None:
        for child in ast.iter_child_nodes(node):
            # The keywords of a call, as in `setup_root(indicator=".git")`, are no part of a path.
            yield from () if isinstance(child, ast.keyword) else _strings(child, names, depth)
