"""The block sizes, warps and stages of a Python file that uses Triton."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from autosci.engine.propose.knobs.languages.python_source import Source, last_name, literal_value
from autosci.engine.propose.knobs.span import Span
from autosci.engine.propose.knobs.vocabulary import kernel_role

AUTOTUNED = "is searched by triton.autotune"


def with_launches(spans: list[Span], tree: ast.Module, source: Source) -> list[Span]:
    """Adds the literals in `kernel[grid](...)`, and marks what `triton.autotune` covers."""
    nodes = list(ast.walk(tree))
    if not any(_imports_triton(node) for node in nodes):
        return spans
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    tuning = [call for call in calls if re.fullmatch(r"(?:triton\.(?:\w+\.)*)?(?:Config|autotune)", _callee(call))]
    names = {part.id for call in tuning for part in ast.walk(call) if isinstance(part, ast.Name)}
    # A list of configs is often made by a comprehension or a function, from lists of sizes.
    makers = [node for node in nodes if isinstance(node, ast.comprehension | ast.For) and _names(node.target) & names]
    names |= {name for maker in makers for name in _names(maker.iter)}
    within = [*tuning, *(functions[name] for name in names & functions.keys())]
    inside = (source.span(part, ()) for node in within for part in ast.walk(node) if isinstance(part, ast.Constant))
    covered = {span.start for span in inside if span}
    launched = [span for call in calls for span in _launch_arguments(call, functions, source)]

    def marked(span: Span) -> Span:
        is_covered = span.start in covered or (not span.inline and not names.isdisjoint(span.path))
        return replace(span, in_triton=True, caveat=AUTOTUNED if is_covered else span.caveat)

    return [marked(span) for span in [*launched, *spans]]


def _launch_arguments(call: ast.Call, functions: dict[str, ast.FunctionDef], source: Source) -> Iterator[Span]:
    if not isinstance(call.func, ast.Subscript):
        return
    kernel = last_name(call.func.value)
    parameters = [parameter.arg for parameter in functions[kernel].args.args] if kernel in functions else []
    given = [*zip(parameters, call.args, strict=False), *((named.arg or "", named.value) for named in call.keywords)]
    # As in `cdiv(n, 1024)`: a grid that repeats the number would no longer cover the data.
    divisors = {
        literal_value(part.args[-1] if isinstance(part, ast.Call) else part.right)
        for function in functions.values()
        if function.lineno <= call.lineno <= (function.end_lineno or 0)
        for part in ast.walk(function)
        if (isinstance(part, ast.Call) and last_name(part.func) == "cdiv" and part.args)
        or (isinstance(part, ast.BinOp) and isinstance(part.op, ast.FloorDiv))
    }
    for name, value in given:
        if kernel_role(name) and (span := source.span(value, (kernel, name))):
            is_repeated = span.value in divisors and not name.startswith("num_")
            yield replace(span, inline=True, caveat="has to match the same number in its grid" if is_repeated else None)


def _imports_triton(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").partition(".")[0] == "triton"
    return isinstance(node, ast.Import) and any(alias.name.partition(".")[0] == "triton" for alias in node.names)


def _callee(call: ast.Call) -> str:
    return ast.unparse(call.func) if last_name(call.func) in ("Config", "autotune") else ""


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
