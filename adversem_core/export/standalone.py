"""Copying some of our functions, with all that they use of ours, into a module that needs no AdvERSEM."""

import ast
import inspect
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType

_OURS = "adversem_core."
_HEADER = '"""How AdvERSEM gathers evidence and counts new words. Written by `adversem export`."""'


def write_standalone(wanted: Sequence[tuple[ModuleType, str]]) -> str:
    """Return the source of a module with each name of *wanted*, as its module defines it.

    It is copied, and not written a second time, so that an export cannot drift from `check`.
    """
    definitions: dict[str, str] = {}
    for module, name in wanted:
        _collect(module, name, definitions, set())
    imports = sorted(each for each in definitions.values() if each.startswith(("import ", "from ")))
    rest = dict.fromkeys(each for each in definitions.values() if each not in imports)
    return "\n\n\n".join([f"{_HEADER}\n\n" + "\n".join(imports), *rest]) + "\n"


def _collect(module: ModuleType, name: str, found: dict[str, str], begun: set[str]) -> None:
    """Add the definition of *name* to *found*, after those that it uses."""
    if (place := f"{module.__name__}.{name}") in begun:
        return
    begun.add(place)
    source = inspect.getsource(module)
    for node in ast.parse(source).body:
        if name not in _list_bound_names(node):
            continue
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_OURS):
            _collect(import_module(str(node.module)), name, found, begun)
            continue
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [each for each in node.names if (each.asname or each.name) == name]
            text = ast.unparse(node)
        else:
            for used in sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)}):
                _collect(module, used, found, begun)
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            text = "\n".join(source.splitlines()[first - 1 : node.end_lineno])
        assert found.setdefault(name, text) == text, f"two modules define {name}"


def _list_bound_names(node: ast.stmt) -> Iterator[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield from (each.asname or each.name for each in node.names)
    elif isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Assign):
        targets = (each for target in node.targets for each in ast.walk(target))
        yield from (each.id for each in targets if isinstance(each, ast.Name))
