"""Questions about a statement's syntax tree that its global names do not answer."""

import ast
import re
from collections.abc import Iterator

_MUTATING_METHOD = re.compile(
    r"add|append|clear|discard|extend|fill|insert|load_state_dict|pop|register|remove|reverse"
    r"|setdefault|sort|update|[a-z]\w*_"
)
_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.comprehension)
_CONSTANT_NODES = (ast.Constant, ast.Tuple, ast.BinOp, ast.UnaryOp)
_MAX_STRING_LENGTH = 2_000


def walk_executed(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, without the bodies of functions."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += [node.args, *getattr(node, "decorator_list", ())]
        else:
            pending += ast.iter_child_nodes(node)


def get_dotted_name(node: ast.AST) -> str:
    """`a.b.c` for `a.b[0].c`. It starts with a dot, or is empty, unless the root is a name."""
    if isinstance(node, ast.Attribute):
        return f"{get_dotted_name(node.value)}.{node.attr}"
    if isinstance(node, ast.Subscript):
        return get_dotted_name(node.value)
    return node.id if isinstance(node, ast.Name) else ""


def list_imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """For each alias: the name that it binds, that name's target, and the full imported name."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            target = "." * node.level + ".".join(filter(None, [node.module, alias.name]))
            yield alias.asname or alias.name, target, target
        else:
            package = alias.name.partition(".")[0]
            yield alias.asname or package, alias.name if alias.asname else package, alias.name


def find_mutated_names(executed: list[ast.AST]) -> Iterator[str]:
    """The root names of `a[i] = x`, `del a.b`, `a.append(x)`, `setattr(a, ...)`, `@a.register`."""
    for node in executed:
        targets: list[ast.AST] = []
        match node:
            case ast.Attribute(ctx=context) | ast.Subscript(ctx=context):
                targets = [] if isinstance(context, ast.Load) else [node]
            case ast.Call(ast.Name("setattr"), [target, *_]):
                targets = [target]
            case ast.Expr(ast.Call() as call):
                targets = _find_mutating_methods([call])
            case ast.FunctionDef(decorator_list=calls) | ast.ClassDef(decorator_list=calls):
                targets = _find_mutating_methods(calls)
        yield from (get_dotted_name(target).partition(".")[0] for target in targets)


def _find_mutating_methods(calls: list[ast.expr]) -> list[ast.AST]:
    callees = [call.func if isinstance(call, ast.Call) else call for call in calls]
    return [
        c for c in callees if isinstance(c, ast.Attribute) and _MUTATING_METHOD.fullmatch(c.attr)
    ]


def find_value_names(nodes: list[ast.AST]) -> set[str]:
    """The names that are used other than by being called."""
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in callees}


def find_annotation_names(nodes: list[ast.AST]) -> set[str]:
    """The identifiers in annotations, quoted ones included."""
    annotations = [getattr(node, "annotation", getattr(node, "returns", None)) for node in nodes]
    return {name for each in annotations if each for name in find_identifiers(ast.unparse(each))}


def find_loop_variables(executed: list[ast.AST]) -> set[str]:
    targets = [node.target for node in executed if isinstance(node, ast.For)]
    return {node.id for each in targets for node in ast.walk(each) if isinstance(node, ast.Name)}


def find_strings(nodes: list[ast.AST]) -> set[str]:
    """String literals and keyword names, without docstrings."""
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    values = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
    values += [node.arg for node in nodes if isinstance(node, ast.keyword)]
    return {each for each in values if isinstance(each, str) and len(each) <= _MAX_STRING_LENGTH}


def find_identifiers(text: str) -> list[str]:
    return re.findall(r"(?<![\w.])[^\W\d]\w*", text)


def has_loop(nodes: list[ast.AST]) -> bool:
    return any(isinstance(node, _LOOPS) for node in nodes)


def has_call(executed: list[ast.AST]) -> bool:
    """Decorators are calls, and so are a base class's or a metaclass's hooks."""
    return any(
        isinstance(node, ast.Call)
        or any(getattr(node, field, None) for field in ("decorator_list", "bases", "keywords"))
        for node in executed
    )


def is_stateless(node: ast.stmt) -> bool:
    """Whether it assigns a constant, or defines a plain function with no mutable default."""
    match node:
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            return _is_constant(value)
        case ast.FunctionDef(decorator_list=[], args=arguments):
            defaults = [*arguments.defaults, *filter(None, arguments.kw_defaults)]
            return all(map(_is_constant, defaults))
    return False


def _is_constant(value: ast.expr) -> bool:
    return all(isinstance(n, _CONSTANT_NODES) for n in ast.walk(value) if isinstance(n, ast.expr))


def is_stub(node: ast.AST) -> bool:
    """Whether it is `name = ...`, or a definition with an empty body."""
    match node:
        case ast.Assign(value=ast.Constant(value)):
            return value is Ellipsis
        case ast.FunctionDef(body=body) | ast.ClassDef(body=body):
            # In `class Answer(Base): pass`, the base class or a decorator holds the implementation.
            is_derived = node.decorator_list or getattr(node, "bases", None)
            is_marked = any(isinstance(child, ast.Raise) for child in ast.walk(node))
            return all(map(_is_placeholder, body)) and (is_marked or not is_derived)
    return False


def _is_placeholder(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Raise(ast.Call(ast.Name(name)) | ast.Name(name)):
            return name == "NotImplementedError"
    return isinstance(node, ast.FunctionDef) and all(map(_is_placeholder, node.body))


def find_unused_parameters(node: ast.stmt, nodes: list[ast.AST]) -> tuple[str, ...]:
    if not isinstance(node, ast.FunctionDef):
        return ()
    used = {each.id for each in nodes if isinstance(each, ast.Name)}
    return tuple(parameter.arg for parameter in node.args.args if parameter.arg not in used)


def parse_magic(node: ast.stmt) -> tuple[str, ...]:
    """The name, line and, for a cell magic, body of a magic that IPython has translated."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr="run_line_magic" | "run_cell_magic"), arguments)):
            return tuple(str(each.value) for each in arguments if isinstance(each, ast.Constant))
    return ()
