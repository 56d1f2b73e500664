"""Makes a read-only system feel like a fresh machine, where installers simply work."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

HOME = Path("/workspace/home")
OWN = Path("/workspace/.sandbox")
LENT_PACKAGES = Path("/usr/local/lib/sandbox/packages")
"""Where a back end puts pip, if the interpreter's own packages are hidden."""

_TOOLS = """
    python python3 pip pip3 git curl wget make gcc g++ uv uvx pipx poetry yarn pnpm bun deno conda
    go cargo java ruby jq unzip tar docker sudo
"""
_CERTIFICATE_VARIABLES = """
    SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
"""
_PIP = """#!{python}
import sys
from pip._internal.cli.main import main
sys.exit(main())
"""
_GIT_SETTINGS = "[user]\nname = Reader\nemail = reader@example.com\n[init]\ndefaultBranch = main\n"


def set_up_home(certificates: bytes, needs: list[dict[str, Any]]) -> dict[str, str]:
    """Creates the home folder and the installers' prefixes. Returns the variables that every command starts with."""
    folders = [Path(folder.format(home=HOME, own=OWN)) for each in needs for folder in each["folders"]]
    programs = [HOME / ".local/bin", OWN / "python/bin", *(folder for folder in folders if folder.name == "bin")]
    for folder in (Path("/workspace/repo"), HOME / ".local/bin", OWN, *folders):
        folder.mkdir(parents=True, exist_ok=True)
    (HOME / ".bashrc").touch()
    (HOME / ".gitconfig").write_text(_GIT_SETTINGS)
    (OWN / "certificates.pem").write_bytes(certificates)
    _make_python_writable(OWN / "python")
    return {
        "LANG": "C.UTF-8",
        **os.environ,
        **dict.fromkeys(_CERTIFICATE_VARIABLES.split() if certificates else (), str(OWN / "certificates.pem")),
        **({} if _has_bytecode() else {"PYTHONPYCACHEPREFIX": str(OWN / "bytecode")}),
        "PATH": ":".join([*map(str, programs), str(OWN / "provided"), os.environ["PATH"]]),
        "HOME": str(HOME),
        "USER": "nobody",
        "HOSTNAME": "sandbox",
        "SHELL": which("bash", os.environ["PATH"]),
        "TERM": "dumb",
        "GIT_TERMINAL_PROMPT": "0",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_CACHE_DIR": "1",  # The workspace is held in memory.
        **{name: value.format(home=HOME, own=OWN) for each in needs for name, value in each["variables"].items()},
    }


def provide(scripts: dict[str, dict[str, str]], path: str) -> None:
    """For each runtime that is here, adds the programs that are not."""
    (OWN / "provided").mkdir()
    for runtime in (runtime for runtime in scripts if which(runtime, path)):
        for name in (name for name in scripts[runtime] if not _works(which(name, path))):
            (OWN / "provided" / name).write_text(scripts[runtime][name])
            (OWN / "provided" / name).chmod(0o755)


def tools(path: str, needs: list[dict[str, Any]]) -> dict[str, str]:
    names = [*_TOOLS.split(), *(name for each in needs for name in each["tools"])]
    found = {name: "" for name in names if _works(which(name, path))}
    found["python"] = found["python3"] = sys.version.split()[0]
    return found


def which(name: str, path: str) -> str:
    candidates = (Path(folder, name) for folder in path.split(":"))
    return next((str(file) for file in candidates if os.access(file, os.X_OK) and file.is_file()), "")


def _has_bytecode() -> bool:
    """True if the standard library is precompiled. The official images' is not, and their root is read-only."""
    return Path(importlib.util.cache_from_source(str(Path(os.__file__).with_name("random.py")))).exists()


def _works(program: str) -> bool:
    """False for a missing program, or a script that needs the system's Python packages while those are hidden."""
    if not program or not LENT_PACKAGES.is_dir() or not os.access(program, os.R_OK):
        return bool(program)
    with Path(program).open("rb") as file:
        return not file.read(32).startswith(b"#!/usr/bin/python")


def _make_python_writable(root: Path) -> None:
    """Writes a virtual environment by hand, because `venv` takes seconds. It sees the system's packages, and pip."""
    version = "{}.{}".format(*sys.version_info)
    packages, python = root / f"lib/python{version}/site-packages", root / "bin/python"
    packages.mkdir(parents=True)
    python.parent.mkdir()
    interpreter = Path(sys.executable).resolve()
    (root / "pyvenv.cfg").write_text(
        f"home = {interpreter.parent}\ninclude-system-site-packages = true\nversion = {sys.version.split()[0]}\n"
    )
    for name in ("python", "python3", f"python{version}"):
        python.with_name(name).symlink_to(interpreter)
    # An image's Python may itself be a virtual environment, whose packages are no part of the system's.
    image_packages = Path(sys.executable).parent.parent / packages.relative_to(root)
    lent = [folder for folder in (LENT_PACKAGES, image_packages) if folder.is_dir()]
    (packages / "sandbox.pth").write_text("".join(f"{folder}\n" for folder in lent))
    if any((folder / "pip").is_dir() for folder in (*lent, Path("/usr/lib/python3/dist-packages"))):
        for name in ("pip", "pip3", f"pip{version}"):
            python.with_name(name).write_text(_PIP.format(python=python))
            python.with_name(name).chmod(0o755)
