"""Describes all that the package offers, as surface/python.txt records it."""

import ast
import builtins
import copy
import re
from collections.abc import Iterator
from pathlib import Path

import tamis
import tamis.spark

PACKAGE = Path(tamis.__file__).parent
# In the source, annotations read the same under every version of Python and NumPy.
MODULES = {path.name: ast.parse(path.read_text("utf-8")).body for path in sorted(PACKAGE.glob("*.py*"))}
WRAPPERS = [node for name, body in MODULES.items() if name not in ("_native.pyi", "spark.py") for node in body]
# These say how an object is stored or shown, which may change.
UNPINNED = {"__getstate__", "__setstate__", "__reduce__", "__repr__"}


def name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.AnnAssign | ast.Assign):
        return ast.unparse(node.target if isinstance(node, ast.AnnAssign) else node.targets[0])
    return getattr(node, "name", "_")


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name not in UNPINNED)


class NativeConstants(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        is_native = ast.unparse(node.value) == "_native" and node.attr.isupper()
        return ast.Constant(getattr(tamis._native, node.attr)) if is_native else node


def source(node: ast.AST) -> str:
    return ast.unparse(NativeConstants().visit(copy.deepcopy(node))).replace("_columns.", "")


def members(node: ast.ClassDef) -> Iterator[ast.stmt]:
    """With those of its private bases."""
    for base in map(source, node.bases):
        if base not in tamis.__all__:
            yield from (member for it in WRAPPERS if name_of(it) == base for member in members(it))
    yield from (member for member in node.body if is_public(name_of(member)))


def describe(node: ast.stmt, path: str) -> Iterator[str]:
    if isinstance(node, ast.ClassDef):
        bases = [it for it in map(source, node.bases) if it in tamis.__all__ or hasattr(builtins, it)]
        yield f"{path} is a class" + (f" of {', '.join(bases)}" if bases else "")
        for member in members(node):
            yield from describe(member, f"{path}.{name_of(member)}")
    elif isinstance(node, ast.AnnAssign):
        is_constant = "ClassVar" in source(node.annotation)
        yield f"{path}: {source(node.annotation)}" + (f" = {source(node.value)}" if is_constant else "")
    elif not isinstance(node, ast.FunctionDef):
        yield path
    elif "property" in map(source, node.decorator_list):
        yield f"{path}: {source(node.returns)}"
    else:
        # A constructor with private arguments is the package's own.
        if not any(it.arg.startswith("_") for it in ast.walk(node.args) if isinstance(it, ast.arg)):
            yield f"{path}({source(node.args)}) -> {source(node.returns)}"
        for it in ast.walk(node) if node.name == "__init__" else ():
            if isinstance(it, ast.Attribute) and isinstance(it.ctx, ast.Store) and is_public(it.attr):
                yield f"{path.removesuffix(node.name)}{it.attr}"


def surface() -> str:
    lines = []
    for module, bodies in (tamis, [WRAPPERS, MODULES["_native.pyi"]]), (tamis.spark, [MODULES["spark.py"]]):
        for name in module.__all__:
            path = f"{module.__name__}.{name}"
            nodes = next(filter(None, ([it for it in body if name_of(it) == name] for body in bodies)), [])
            lines += sorted(line for node in nodes for line in describe(node, path)) or [path]
    aliases = [it for it in WRAPPERS if isinstance(it, ast.AnnAssign) and source(it.annotation) == "TypeAlias"]
    definitions = {name_of(it): source(it.value) for it in aliases}
    used: list[str] = []
    while found := [it for it in definitions if re.search(rf"\b{it}\b", "\n".join(lines + used))]:
        used += [f"{name} = {definitions.pop(name)}" for name in found]
    return "\n".join([*lines, "", "# What these names stand for above. They cannot be imported.", *sorted(used), ""])
