"""The constants of a Python file."""

import ast
from dataclasses import dataclass, field, replace

from autosci.engine.project.syntax import parse
from autosci.engine.propose.knobs.languages import python_arguments as arguments
from autosci.engine.propose.knobs.languages.in_triton import with_launches
from autosci.engine.propose.knobs.languages.python_bindings import RETURNED, Binding, Effect, Place, surviving_spans
from autosci.engine.propose.knobs.languages.python_source import Source, last_name, literal_value
from autosci.engine.propose.knobs.span import LONGEST_LIST, Parameter, Span

_DICT_BUILDERS = ("dict", "OrderedDict", "SimpleNamespace", "Namespace", "EasyDict")
_OPTIONS = ("args",)  # the scope of the attributes that argparse fills


def find(text: str) -> list[Span]:
    tree = parse(text)
    if tree is None:
        return []
    finder = _Finder(Source(text), tree)
    try:
        finder.visit(tree)
    except RecursionError:
        return []
    spans = [*surviving_spans(finder.bindings), *finder.inline]
    if "triton" in text:
        spans = with_launches(spans, tree, Source(text))
    # One literal can be reached twice, as in `a = b = 1`.
    by_start = {span.start: span for span in reversed(spans)}
    return [finder.uses.added_to(by_start[start]) for start in sorted(by_start)]


@dataclass
class _Scope:
    names: tuple[str, ...]
    node: ast.AST
    branches: int = 0
    own: set[str] = field(default_factory=set)
    foreign: set[str] = field(default_factory=set)
    """Names declared `global` or `nonlocal`."""
    instances: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For `config = Config()`, the scope that the attributes of `config` belong to."""


class _Finder(ast.NodeVisitor):
    def __init__(self, source: Source, tree: ast.Module) -> None:
        self.bindings: list[Binding] = []
        self.inline: list[Span] = []
        self.uses = arguments.Uses()
        self._source = source
        self._scopes = [_Scope((), tree)]
        self._classes: dict[str, tuple[str, ...]] = {}
        self._target = ""

    @property
    def _scope(self) -> _Scope:
        return self._scopes[-1]

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._classes[node.name] = self._scope.instances[node.name] = (*self._scope.names, node.name)
        self._scopes.append(_Scope(self._classes[node.name], node))
        self.generic_visit(node)
        self._scopes.pop()

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        outer = self._scope
        for decorator in node.decorator_list:
            self.visit(decorator)
        self._scopes.append(_Scope((*outer.names, node.name), node))
        positional = [*node.args.posonlyargs, *node.args.args]
        if isinstance(outer.node, ast.ClassDef) and positional and positional[0].arg in ("self", "cls"):
            self._scope.instances[positional.pop(0).arg] = outer.names
        callee = outer.names[-1] if node.name == "__init__" and outer.names else node.name
        defaults = dict(zip(reversed(positional), reversed(node.args.defaults), strict=False))
        named_defaults = dict(zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True))
        for argument in [*positional, *node.args.kwonlyargs]:
            self._scope.own.add(argument.arg)
            position = positional.index(argument) if argument in positional else None
            default = defaults.get(argument) or named_defaults.get(argument)
            place = Place(self._scope.names, (argument.arg,))
            parameter = Parameter(callee, argument.arg, position, is_field=False)
            self._bind(place, default, argument.lineno, True, argument.annotation, parameter)
        for statement in node.body:
            self.visit(statement)
        self._scopes.pop()

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self._scope.foreign.update(node.names)

    visit_Nonlocal = visit_Global

    def _visit_branch(self, node: ast.AST) -> None:
        is_main = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
        self._scope.branches += not is_main
        self.generic_visit(node)
        self._scope.branches -= not is_main

    visit_If = visit_For = visit_AsyncFor = visit_While = visit_Try = visit_Match = _visit_branch

    def visit_JoinedStr(self, node: ast.JoinedStr) -> None:
        """Not entered: Python 3.11 gives wrong positions inside f-strings."""

    def visit_comprehension(self, node: ast.comprehension) -> None:
        self.visit(node.iter)  # its target is a variable of its own

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):  # by `for`, `with` or `:=`
            self._assign(node, None)

    def visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._assign(target, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, node.value, node)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if place := self._place(node.target):
            self.bindings.append(Binding(place, node.lineno, False, _effect_of(node.op)))

    def visit_Return(self, node: ast.Return) -> None:
        if isinstance(node.value, ast.Dict | ast.Call) and _entries(node.value):
            place = Place((*self._scope.names, RETURNED), ())
            self._bind(place, node.value, node.lineno, not self._scope.branches)
        else:
            self.generic_visit(node)

    def visit_Dict(self, node: ast.Dict) -> None:
        """A dict that is not assigned, such as an optimiser's parameter group, reads like a call."""
        keywords = [ast.keyword(key, value) for key, value in _entries(node) if isinstance(key, str)]
        self._add_arguments(ast.Call(ast.Name(self._target or "dict"), [], keywords))
        self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        self.uses.note(node)
        if arguments.option_flags(node):
            place = Place(_OPTIONS, (arguments.option_attribute(node),))
            for span in arguments.option_defaults(node, self._source):
                # Not certain, because a second parser may have an option of the same name.
                self.bindings.append(
                    Binding(Place(_OPTIONS, place.path + span.path[1:]), node.lineno, False, span=span)
                )
        elif whole := self._updated_by(node):
            entries = [(named.arg, named.value) for named in node.keywords if named.arg]
            for key, value in [*entries, *(entry for item in node.args for entry in _entries(item))]:
                self._bind(whole.part(key), value, node.lineno, self._is_certain(whole))
        else:
            self._add_arguments(node)
            self.generic_visit(node)

    def _updated_by(self, call: ast.Call) -> Place | None:
        match call.func:
            case ast.Attribute(attr="set_defaults"):
                return Place(_OPTIONS, ())
            case ast.Attribute(owner, "update") if not any(isinstance(a, ast.Call) for a in call.args):
                return self._place(owner)
        return None

    def _add_arguments(self, call: ast.Call) -> None:
        scope = Place(self._scope.names, ()).key_path
        self.inline += arguments.known_arguments(call, scope, self._target, self._source, self._scope.node)

    def _assign(self, target: ast.expr, value: ast.expr | None, annotated: ast.AnnAssign | None = None) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            paired = isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts)
            items = dict(_entries(value)) if paired else {}
            for index, part in enumerate(target.elts):
                self._assign(part, items.get(index))
            if value and not items:
                self.visit(value)
            return
        if isinstance(target, ast.Name) and target.id not in self._scope.foreign:
            self._scope.own.add(target.id)
            self._note_instance(target.id, value)
        place = self._place(target)
        self._target = last_name(target)
        if place and (effect := _effect(target, value)) == "sets":
            annotation = annotated.annotation if annotated else None
            self._bind(place, value, target.lineno, self._is_certain(place), annotation, self._field(annotated))
        else:
            if place:
                self.bindings.append(Binding(place, target.lineno, False, effect))
            if value:
                self.visit(value)
        self._target = ""

    def _bind(
        self,
        place: Place,
        value: ast.expr | None,
        line: int,
        certain: bool,
        annotation: ast.expr | None = None,
        parameter: Parameter | None = None,
    ) -> None:
        span = self._source.annotated(value, place.key_path, annotation) if value else None
        self.bindings.append(Binding(place, line, certain, span=span and replace(span, parameter=parameter)))
        if entries := _entries(value):
            for key, item in entries:
                self._bind(place.part(key), item, item.lineno, certain, None, parameter)
        elif value and not span:
            self.visit(value)

    def _note_instance(self, name: str, value: ast.expr | None) -> None:
        callee = last_name(value.func) if isinstance(value, ast.Call) else ""
        if callee in self._classes:
            self._scope.instances[name] = self._classes[callee]
        elif callee.endswith("_args"):
            self._scope.instances[name] = _OPTIONS

    def _field(self, statement: ast.AnnAssign | None) -> Parameter | None:
        owner = self._scope.node
        if statement is None or not isinstance(owner, ast.ClassDef) or statement not in owner.body:
            return None
        fields = [item for item in owner.body if isinstance(item, ast.AnnAssign)]
        return Parameter(owner.name, last_name(statement.target), fields.index(statement), is_field=True)

    def _place(self, target: ast.expr) -> Place | None:
        match target:
            case ast.Name(name):
                owner = next((scope for scope in reversed(self._scopes) if name in scope.own), None)
                return Place(owner.names if owner else (), (name,))
            case ast.Attribute(whole, name):
                for scope in reversed(self._scopes):
                    if isinstance(whole, ast.Name) and whole.id in scope.instances:
                        return Place(scope.instances[whole.id], (name,))
                place = self._place(whole)
                return place and place.part(name)
            case ast.Subscript(whole, ast.Constant(str() | int() as key)):
                place = self._place(whole)
                return place and place.part(key)
        return None

    def _is_certain(self, place: Place) -> bool:
        """A function that assigns to what is not its own may never be called."""
        names = self._scope.names
        is_own = names in ((), ("main",), place.scope, (*place.scope, "__init__"))
        return not self._scope.branches and (is_own or place.scope == _OPTIONS)


def _entries(node: ast.expr | None) -> list[tuple[str | int, ast.expr]]:
    match node:
        case ast.Dict(keys, values):
            names = map(literal_value, keys)
            return [(name, value) for name, value in zip(names, values, strict=True) if isinstance(name, str)]
        case ast.Call(callee, [], keywords) if last_name(callee) in _DICT_BUILDERS:
            return [(named.arg, named.value) for named in keywords if named.arg]
        case ast.Tuple(items) | ast.List(items) if len(items) <= LONGEST_LIST:
            return list(enumerate(items))
    return []


def _effect(target: ast.expr, value: ast.expr | None) -> Effect:
    own_text = ast.unparse(target)
    parts = ast.walk(value) if value else ()
    if not any(type(part) is type(target) and ast.unparse(part) == own_text for part in parts):
        return "sets"
    return _effect_of(value.op) if isinstance(value, ast.BinOp) else "changes"


def _effect_of(operator: ast.operator) -> Effect:
    return "scales" if isinstance(operator, ast.Mult | ast.Div | ast.FloorDiv) else "changes"
