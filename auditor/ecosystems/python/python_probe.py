"""Runs inside the sandbox, on Python 3.9 or later, and answers one question about what is installed."""

import gc
import importlib
import inspect
import json
import os
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from typing import Any

IMPORTED: "list[str]" = []
MAX_MODULES = 200
FOR_CONTRIBUTORS = re.compile(r"dev|test|doc|lint|typ|bench|build|release")


def load(module: str) -> Any:
    with suppress(BaseException):  # Importing runs other people's code.
        return importlib.import_module(module)
    return None


def named(name: str) -> "list[Any]":
    """The functions and classes that an error may mean by this name."""
    things = [thing for thing in gc.get_objects() if issubclass(type(thing), (type, type(load)))]
    built_in = [str, bytes, int, float, list, dict, set, tuple]
    return [thing for thing in things + built_in if f".{thing.__qualname__}".endswith(f".{name}")]


def members(owner: str) -> "Iterator[str]":
    yield from dir(sys.modules[owner]) if owner in sys.modules else ()
    for kind in named(owner.rpartition(".")[2]):
        yield from dir(kind)
        with suppress(Exception):
            yield from re.findall(r"\bself\.(\w+) *[:=]", inspect.getsource(kind))


def keywords(function: str) -> "Iterator[str]":
    for found in named(function):
        with suppress(Exception):
            parameters = inspect.signature(found).parameters.values()
            yield from (p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))


def submodules(package: str) -> "list[str]":
    return [module.name for module in pkgutil.iter_modules(getattr(load(package), "__path__", []))]


def homes(package: str, name: str) -> "Iterator[str]":
    """The package's public modules that have this name, from the top down."""
    modules = [package]
    for module in modules:
        if name in getattr(load(module), "__dict__", ()):
            yield module
        inner = (each for each in submodules(module) if not re.match(r"_|tests?$|conftest|setup", each))
        modules += [f"{module}.{each}" for each in inner][: max(0, MAX_MODULES - len(modules))]


def providers(name: str, member: str, is_called: bool, packages: "list[str]") -> "Iterator[str]":
    """Modules that offer a name which an example forgot to import. The name itself, if it is a module."""
    # The exports of `os` and `sys` are plain words, which examples also use for things of the reader's.
    modules = {*IMPORTED, *(module.partition(".")[0] for module in IMPORTED)} - {"os", "sys", "builtins"}
    for package in packages:
        with suppress(Exception):
            modules.update(modules_of(package))
    for module in sorted(modules, key=lambda module: (len(module), module)):
        found = getattr(load(module), name, None)
        is_own = str(getattr(found, "__module__", "")).split(".")[0].strip("_") == module.split(".")[0]
        if is_own and (callable(found) if is_called else name[0].isupper()):
            yield module
    if member and name not in ("this", "antigravity") and hasattr(load(name), member):
        yield name
    yield from (module for module in sorted(modules) if member and hasattr(load(f"{module}.{name}"), member))


def top_modules(distribution: metadata.Distribution) -> "set[str]":
    paths = (path for path in distribution.files or () if path.suffix in (".py", ".so"))
    return {name for path in paths if (name := path.parts[0].partition(".")[0])}


def modules_of(package: str) -> "list[str]":
    return sorted(top_modules(metadata.distribution(package)))


def extras(package: str, module: str) -> "list[str]":
    """Those that ask for something like the module first, and the narrowest of them before the rest."""
    distribution = metadata.distribution(package)
    ranked = []
    for extra in distribution.metadata.get_all("Provides-Extra") or ():
        needs = [each for each in distribution.requires or () if re.search(f"extra *== *.{re.escape(extra)}.", each)]
        has_it = module.lower() in " ".join([extra, *needs]).lower().replace("-", "_")
        if needs and not FOR_CONTRIBUTORS.match(extra):
            ranked.append((not has_it, len(needs), extra))
    return [extra for *_, extra in sorted(ranked)]


def main() -> None:
    modules, question, arguments = json.load(sys.stdin)
    IMPORTED.extend(modules)
    for module in modules:
        load(module)
    with suppress(Exception):
        for name in list(globals()[question](*arguments)):
            os.write(1, f"\nname: {name}\n".encode())
    os._exit(0)  # Imports may have started threads.


if __name__ == "__main__":
    main()
