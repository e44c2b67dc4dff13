"""Code from outside: optional extras, plug-ins, and hashing a user's code through its imports."""

import ast
import shlex
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoint, entry_points, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
#: This repeats pyproject.toml, as an editable install's metadata may be out of date.
EXTRAS = {
    "amrlib": ("amrlib>=0.8.1", "unidecode>=1.3", "word2number>=1.1"),
    "dask": ("prefect-dask>=0.3.7",),
    "datasets": ("datasets>=4",),
    "explain": ("captum>=0.8",),
    "four-bit": ("bitsandbytes>=0.46",),
    "s3": ("boto3>=1.36",),
    "scrape": ("protego>=0.5", "pypdf>=6", "trafilatura>=2"),
}


class ImportedCode(NamedTuple):
    """`ImportedCode` lists what some modules import, directly or not."""

    #: The hash of each of the user's own files, by module.
    keys: dict[str, str]
    #: The top-level names of the installed libraries that those import.
    libraries: set[str]


def load_entry_points(group: str) -> Iterator[tuple[EntryPoint, Any, str]]:
    """Yield each entry point in *group*, the object that it names, and how a message names it."""
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        where = f"The entry point {entry.name} = {entry.value} in the group {group}"
        try:
            loaded = entry.load()
        except Exception as error:
            raise AdversemError(
                f"{where} does not load: {error!r}. Fix or uninstall it."
            ) from error
        yield entry, loaded, where


def hash_plug_in(entry: EntryPoint, module: str) -> str:
    """Hash a plug-in's modules, its author's others that they import, and library versions."""
    files = (entry.dist and entry.dist.files) or ()
    packages = {file.parts[0].removesuffix(".py") for file in files}
    keys, libraries = follow_imports({entry.module, module}, sys.path, packages)
    installed = packages_distributions() if libraries else {}
    versions = {name: version(name) for top in libraries for name in installed.get(top, ())}
    return content_key(keys, versions)


def follow_imports(
    modules: Collection[str], search: Sequence[str], packages: Iterable[str] = ()
) -> ImportedCode:
    """Find *modules* in the folders *search*, with the user's own modules that they import.

    An installed module is the user's if it lies in the package of one of *modules*, or in *packages*.
    """
    own = {*packages, *(module.partition(".")[0] for module in modules)}
    found = ImportedCode({}, set())
    waiting = [each for module in modules for each in find_files(module, search)]
    while waiting:
        name, path = waiting.pop()
        top = name.partition(".")[0]
        # Our own code has its keys, and must count the same however it was installed.
        if name in found.keys or top == __package__:
            continue
        if top not in own and {"site-packages", "dist-packages"} & set(path.parts):
            found.libraries.add(top)
        elif top in own or not path.is_relative_to(_STANDARD_LIBRARY):
            found.keys[name] = file_key(path)
            waiting += [
                each for other in _list_imports(name, path) for each in find_files(other, search)
            ]
    return found


def find_files(module: str, search: Sequence[str], whole: bool = False) -> list[tuple[str, Path]]:
    """Return the files that importing *module* runs, as far as found; with *whole*, all or none."""
    files: list[tuple[str, Path]] = []
    parts = module.split(".")
    folders = search
    PathFinder.invalidate_caches()
    for depth, part in enumerate(parts, start=1):
        spec = PathFinder.find_spec(part, folders)
        if spec is None and depth == 1:
            with suppress(ImportError, ValueError):
                spec = find_spec(part)  # an editable install
        if spec is None:
            return [] if whole else files
        if spec.origin and Path(spec.origin).is_file():
            files.append((".".join(parts[:depth]), Path(spec.origin)))
        if spec.origin:
            folders = list(spec.submodule_search_locations or ())
        else:  # with no __init__.py, the spec's own list would follow sys.path
            folders = [f"{each}/{part}" for each in folders]
    return files


def _list_imports(module: str, path: Path) -> Iterator[str]:
    """Yield every name that a file imports, in functions too, as any of them may be a module."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # importing it will say what is wrong
    package = module.split(".") if path.stem == "__init__" else module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            parent = [*start, *filter(None, [node.module])]
            yield from (".".join([*parent, alias.name]) for alias in node.names)


def has_extra(name: str) -> bool:
    """Return whether an extra's packages are installed, without importing them."""
    return all(find_spec(each.partition(">")[0].replace("-", "_")) for each in EXTRAS[name])


def require_extra(name: str, purpose: str) -> None:
    """Raise, with the install command, if *purpose* needs an extra that is missing."""
    if not has_extra(name):
        raise AdversemError(
            f"{purpose} needs the {name} extra. Install it: {format_install_command(*EXTRAS[name])} "
            f"(or, in a clone: pip install '.[{name}]')"
        )


def format_install_command(*requirements: str) -> str:
    """Return the shell command that installs *requirements* into this Python.

    It never names AdvERSEM, as a package of that name on a registry would be someone else's.
    """
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *requirements])
    return shlex.join(["uv", "pip", "install", *requirements, "--python", sys.executable])
