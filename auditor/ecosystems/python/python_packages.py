"""Runs inside the sandbox, on Python 3.8 or later, and answers the questions of `Ecosystem.package_probe`."""

import importlib
import json
import os
import sys
from contextlib import suppress

TYPE_CHECKING = False  # `installed` runs after every replay, and `typing` and `pathlib` are slow to import.
if TYPE_CHECKING:
    from typing import Any


def installed() -> "dict[str, str]":
    """Reads versions from folder names, which is far quicker than asking pip."""
    versions = {}
    for folder in reversed(sys.path):
        is_the_readers = os.path.isdir(folder) and os.access(folder, os.W_OK)  # noqa: PTH112
        for entry in os.listdir(folder) if is_the_readers else []:  # noqa: PTH208
            name, _, version = entry.rpartition(".")[0].rpartition("-")
            if entry.endswith(".dist-info"):
                versions[name.lower().replace("_", "-")] = version
    return versions


def describe(package: str) -> "dict[str, Any]":
    from importlib import metadata  # Slow to import too.

    found = metadata.distribution(package)
    files = found.files or []
    return {
        "version": found.version,
        "requires": "".join(found.metadata.get_all("Requires-Python", [])),
        "runtime": sys.version.split()[0],
        "files": [str(file.locate()) for file in files if not file.parts[0].endswith(".dist-info")],
        "modules": sorted({file.parts[0].partition(".")[0] for file in files}),
        "programs": {file.name: file.name for file in files if file.parent.name == "bin" and ".." in file.parts},
    }


def missing(package: str, paths: "list[list[str]]") -> "list[tuple[str, str, list[str]] | None]":
    modules, answers = describe(package)["modules"], []
    for path in paths:
        answer = None
        with suppress(BaseException):  # Importing runs other people's code.
            answer = first_missing(path, modules)
        answers.append(answer)
    return answers


def first_missing(path: "list[str]", own_modules: "list[str]") -> "tuple[str, str, list[str]] | None":
    from importlib.util import find_spec

    owner: Any = importlib.import_module(path[0])
    for depth, name in enumerate(path[1:], 1):
        dotted, is_module = ".".join(path[:depth]), isinstance(owner, type(sys))
        if hasattr(owner, name):
            owner = getattr(owner, name)
        elif is_module and hasattr(owner, "__path__") and find_spec(f"{dotted}.{name}"):
            owner = importlib.import_module(f"{dotted}.{name}")
        else:
            # Other distributions add modules to a package, and other classes add attributes to an instance.
            if is_module:
                is_closed = getattr(owner, "__file__", None) and len(getattr(owner, "__path__", "x")) == 1
            else:
                is_ours = all(base.__module__.split(".")[0] in own_modules for base in owner.__mro__[:-1])
                is_closed = is_ours and not hasattr(owner, "__getattr__")
            return (dotted, name, dir(owner)) if is_closed else None
    return None


def main() -> None:
    question, *arguments = json.loads(sys.argv[1])
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # Imports may print.
        print(json.dumps(globals()[question](*arguments)), file=answer)
    os._exit(0)  # They may also have started threads.


if __name__ == "__main__":
    main()
