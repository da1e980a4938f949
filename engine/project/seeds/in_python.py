"""Seeds in Python, and whether each one belongs to the training or to the exam."""

import ast
import re
from collections.abc import Iterator

from autosci.engine.project.seeds.sites import ExamUse, Findings, Site, is_exam, is_held_out, is_seed, words_of
from autosci.engine.project.syntax import FUNCTIONS, Offsets, last_name, parse

_SEEDING = {
    *("seed", "default_rng", "RandomState", "Random", "SeedSequence", "PCG64", "MT19937", "Philox", "SFC64"),
    *("manual_seed", "manual_seed_all", "PRNGKey", "Rngs", "set_determinism", "from_seed"),
}
_SEEDING_HELPER = re.compile(r"_?(?:(?:set|setup|fix|init|reset)_?(?:\w+_)?seeds?|seed_(?!worker)\w+)", re.IGNORECASE)
_DATASET_MAKER = re.compile(r"make_(?:classification|regression|blobs|moons|circles|friedman\d|swiss_roll|s_curve)")
_OPTIONS = {"add_argument", "add_option", "option", "DEFINE_integer"}
_LOOKUPS = {"get", "getenv", "getattr", "setdefault", "pop", "getint"}
_WRAPPERS = {"int", "field", "Field", "Option", "uint32", "int64"}
_ROWS = {"x", "y", "xs", "ys", "idx", "ids", "index", "indices", "mask", "set", "data", "df", "ds", "rows", "labels"}
_ROWS |= {"images", "inputs", "targets", "features", "is"}


def in_python(text: str) -> Findings:
    tree = parse(text)
    return _Finder(text, tree).findings() if tree else Findings()


class _Finder:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self._text = text
        self._offsets = Offsets(text)
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self._functions = {node.name: node for node in self._parents if isinstance(node, FUNCTIONS)}

    def findings(self) -> Findings:
        sites: dict[ast.AST, Site] = {}
        uses: dict[ast.AST, ExamUse] = {}
        for name, value in (slot for node in self._parents for slot in self._slots(node)):
            exam = is_exam(name) or self._serves_exam(value)
            for term in _terms(value):
                if isinstance(term, ast.Constant):
                    if site := self._site(term, name, exam):
                        sites.setdefault(term, site)
                elif exam and is_seed(last_name(term)) and not is_exam(last_name(term)):
                    owner = self._local_owner(term)
                    # An exam's own parameter is dealt with where it is called.
                    if owner is None or not self._in_exam_definition(owner):
                        uses[term] = ExamUse(*self._offsets.of(term), last_name(term), is_constant=owner is None)
        multiplies = any(
            isinstance(node, ast.BinOp)
            and isinstance(node.op, ast.Mult | ast.LShift)
            and any(is_seed(last_name(part)) for part in ast.walk(node))
            for node in self._parents
        )
        return Findings(list(sites.values()), list(uses.values()), multiplies)

    def _slots(self, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        """The expressions that stand where a seed is expected, each with the name that it gets."""
        named: list[tuple[str, ast.expr | None]] = []
        match node:
            case ast.Assign(targets=[ast.Tuple(targets)], value=ast.Tuple(values)):
                named = list(zip(map(last_name, targets), values, strict=False))
            case ast.Assign():
                named = [(last_name(target), node.value) for target in node.targets]
            case ast.AnnAssign():
                named = [(last_name(node.target), node.value)]
            case ast.Dict():
                named = [(_text_of(key), value) for key, value in zip(node.keys, node.values, strict=True)]
            case ast.arguments():
                positional = reversed([*node.posonlyargs, *node.args])
                named = [(a.arg, value) for a, value in zip(positional, reversed(node.defaults), strict=False)]
                named += [(a.arg, value) for a, value in zip(node.kwonlyargs, node.kw_defaults, strict=True)]
            case ast.Call():
                named = [(keyword.arg or "", keyword.value) for keyword in node.keywords]
                called = last_name(node.func)
                if called in _OPTIONS:
                    default = dict(named).get("default") or next(iter(node.args[1:2] * ("DEFINE" in called)), None)
                    named = [(_text_of(flag), default) for flag in node.args]
                elif _is_seeding(node):
                    yield from (("", argument) for argument in node.args[:1])
                elif called in self._functions:
                    parameters = [a.arg for a in self._functions[called].args.args if a.arg not in ("self", "cls")]
                    named += zip(parameters, node.args, strict=False)
                if _is_exam_call(node):
                    yield from (("", argument) for argument in node.args if is_seed(last_name(argument)))
        yield from ((name, value) for name, value in named if value is not None and is_seed(name))

    def _site(self, literal: ast.Constant, name: str, exam: bool) -> Site | None:
        start, end = self._offsets.of(literal)
        spelt = self._text[start:end]
        if type(literal.value) is int and spelt[:2].lower() == "0x":
            return Site(start + 2, end, literal.value, name, exam, hexadecimal=True)
        # Before Python 3.12, a node in an f-string can have a wrong position.
        digits = re.fullmatch(r"""(["']?)(\d[\d_]{0,30})\1""", spelt)
        if not digits or digits[2].replace("_", "") != str(literal.value):
            return None
        return Site(start + digits.start(2), start + digits.end(2), int(str(literal.value)), name, exam)

    def _serves_exam(self, value: ast.expr) -> bool:
        below: ast.AST = value
        for node in self._ancestors(value):
            if isinstance(node, ast.Call) and _is_exam_call(node):
                return True
            if isinstance(node, ast.keyword) and is_exam(node.arg or ""):
                return True
            if isinstance(node, ast.Dict) and any(
                item is below and is_exam(_text_of(key)) for key, item in zip(node.keys, node.values, strict=True)
            ):
                return True
            if isinstance(node, ast.Assign) and self._assigns_exam(node):
                return True
            below = node
        return self._in_exam_definition(value)

    def _in_exam_definition(self, node: ast.AST) -> bool:
        scopes = (node, *self._ancestors(node))
        return any(isinstance(scope, (*FUNCTIONS, ast.ClassDef)) and is_exam(scope.name) for scope in scopes)

    def _assigns_exam(self, assignment: ast.Assign) -> bool:
        """Whether it makes data, or a generator that draws nothing but data."""
        targets = _targets(assignment)
        if any(is_exam(name) and not is_held_out(name) for name in targets):
            return True
        if not isinstance(assignment.value, ast.Call | ast.Subscript):
            return False
        scope = next(node for node in self._ancestors(assignment) if isinstance(node, (*FUNCTIONS, ast.Module)))
        nodes = list(ast.walk(scope))
        data = _data_names([node for node in nodes if isinstance(node, ast.Assign)])
        if not (isinstance(assignment.value, ast.Call) and _is_seeding(assignment.value)):
            return not data.isdisjoint(targets)
        draws = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load) and n.id in targets]
        return any(map(is_exam, targets)) or (bool(draws) and all(self._draws_data(draw, data) for draw in draws))

    def _draws_data(self, generator: ast.Name, data: set[str]) -> bool:
        for node in self._ancestors(generator):
            if isinstance(node, ast.Call):
                shuffled = last_name(node.func) == "shuffle" and node.args and last_name(node.args[0]) in data
                if shuffled or _is_exam_call(node):
                    return not any(isinstance(above, ast.For | ast.While) for above in self._ancestors(node))
            elif isinstance(node, ast.stmt):
                return isinstance(node, ast.Assign) and not data.isdisjoint(_targets(node))
        return False

    def _local_owner(self, term: ast.expr) -> ast.AST | None:
        """The function or loop that gives this variable its value, if one does."""
        for scope in self._ancestors(term):
            if isinstance(scope, ast.ClassDef) and isinstance(term, ast.Attribute) and last_name(term.value) == "self":
                return scope
            if isinstance(term, ast.Name) and isinstance(scope, (*FUNCTIONS, ast.Lambda, ast.For, ast.ListComp)):
                for node in ast.walk(scope):
                    is_bound = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == term.id
                    if is_bound or (isinstance(node, ast.arg) and node.arg == term.id):
                        return scope
        return None

    def _ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node


def _terms(value: ast.expr) -> list[ast.expr]:
    """The parts that decide a seed: `1337` and `rank` in `1337 + rank`, but not the offset in `SEED + 1`."""
    match value:
        case ast.BinOp(left, ast.Add(), right):
            terms = [*_terms(left), *_terms(right)]
            if any(is_seed(last_name(part)) for part in ast.walk(value)):
                return [term for term in terms if not isinstance(term, ast.Constant)]
            return next(([term] for term in terms if isinstance(term, ast.Constant)), [])
        case ast.IfExp(_, body, otherwise):
            return [*_terms(body), *_terms(otherwise)]
        case ast.BoolOp(ast.Or(), values):
            return [term for part in values for term in _terms(part)]
        case ast.Call(function, arguments, keywords) if last_name(function) in _WRAPPERS:
            inner = [*arguments[:1], *(keyword.value for keyword in keywords if keyword.arg == "default")]
            return [term for part in inner for term in _terms(part)]
        case ast.Call(function, [*_, key, default]) if last_name(function) in _LOOKUPS:
            return [] if _text_of(key) == "AUTOSCI_SEED" else _terms(default)
    return [value]


def _is_seeding(call: ast.Call) -> bool:
    name = last_name(call.func)
    is_jax_key = name == "key" and isinstance(call.func, ast.Attribute) and last_name(call.func.value) == "random"
    return name in _SEEDING or is_jax_key or _SEEDING_HELPER.fullmatch(name) is not None


def _is_exam_call(call: ast.Call) -> bool:
    name = last_name(call.func)
    if name == "split" and isinstance(call.func, ast.Attribute) and last_name(call.func.value) in ("random", "jr"):
        return False  # JAX splits keys
    if name in ("sample", "shuffle") and any(k.arg in ("random_state", "seed") for k in call.keywords):
        return True  # rows of a table, usually just before it is cut in two
    return (is_exam(name) and not name.endswith("CV")) or _DATASET_MAKER.fullmatch(name) is not None


def _data_names(assignments: list[ast.Assign]) -> set[str]:
    """Variables like `x_val` and `test_idx`, and all that they are made from."""
    sources: dict[str, set[str]] = {}
    for assignment in assignments:
        for target in _targets(assignment):
            sources.setdefault(target, set()).update(
                node.id for node in ast.walk(assignment.value) if isinstance(node, ast.Name)
            )
    pending = [
        name for name in sources if is_held_out(name) and all(w in _ROWS or is_held_out(w) for w in words_of(name))
    ]
    found = set(pending)
    while pending:
        new = sources.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _targets(assignment: ast.Assign) -> set[str]:
    parts = (part for t in assignment.targets for part in (t.elts if isinstance(t, ast.Tuple) else [t]))
    return set(map(last_name, parts))


def _text_of(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
