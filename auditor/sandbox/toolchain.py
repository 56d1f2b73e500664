"""What bubblewrap shows of the host: the system's programs, one toolchain for each language, and no packages."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from auditor.ecosystems import ecosystems_in_sandbox
from auditor.ecosystems.protocol import Installation
from auditor.known_services import REDIS
from auditor.sandbox.guest.home import LENT_PACKAGES

_SYSTEM = ("bin", "sbin", "lib", "lib32", "lib64", "libx32", "usr")
_HARMLESS_SETTINGS = """
    alternatives debian_version fonts ld.so.cache ld.so.conf ld.so.conf.d mime.types os-release protocols services
    ssl/certs ssl/openssl.cnf terminfo
"""
_INSTALLED_PACKAGES = ("lib*/python3*/site-packages", "lib*/python3*/dist-packages", "lib*/node_modules")
_DATA = ("include", "share/terminfo", "share/zoneinfo", "ssl/cacert.pem", "ssl/cert.pem")
"""What conda's and uv's programs look for in their own prefix."""
_LOCAL = Path("/usr/local")
_STAND_INS = LENT_PACKAGES.with_name("stand-ins")


class Toolchain:
    def __init__(self, language: str = "") -> None:
        self.python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        self.arguments: list[str] = []
        self.files: dict[str, str] = {}
        """Text to place in the sandbox, by path."""
        self._masks: list[Path] = []
        self._shown_prefixes = {Path("/usr")}
        self._show_system()
        self._show_python()
        self._show_node()
        for ecosystem in ecosystems_in_sandbox(language):
            self._show_installation(ecosystem.installation())
        self._show_redis()

    @property
    def sealing(self) -> list[str]:
        """The arguments that make the masks read-only, once everything has been put in them."""
        return [argument for mask in self._masks for argument in ("--remount-ro", str(mask))]

    def _show_system(self) -> None:
        for path in (Path("/", name) for name in _SYSTEM):
            if path.is_symlink():
                self.arguments += ["--symlink", str(path.readlink()), str(path)]
            else:
                self._show(path)
        for name in _HARMLESS_SETTINGS.split():
            self._show(Path("/etc", name))
        self._hide(_LOCAL)
        self._hide(Path("/usr/src"))
        self._hide(Path("/usr/etc"))  # Where npm keeps global settings, and so perhaps a token.
        self._hide_packages(Path("/usr"))

    def _show_python(self) -> None:
        prefix = Path(sys.base_prefix).resolve()
        if prefix != Path("/usr"):
            self._show_libraries(prefix)
            self._show(self.python)
        if self.python != _LOCAL / "bin/python3":
            # Not a link, whose folder uv would take for Python's home, and so find another Python's library.
            self.arguments += ["--dir", str(_LOCAL / "bin")]
            self.files[str(_LOCAL / "bin/python3")] = f'#!/bin/sh\nexec {shlex.quote(str(self.python))} "$@"\n'
        self._lend_pip(prefix)

    def _show_libraries(self, prefix: Path) -> None:
        """Mounts a prefix's libraries only: its `bin` holds packages' scripts, and it may be a home folder."""
        if prefix not in self._shown_prefixes:
            self._shown_prefixes.add(prefix)
            libraries = [*prefix.glob("lib*/python3*"), *prefix.glob("lib*/*.so*")]
            folders = {library.parent for library in libraries} if prefix != _LOCAL else libraries
            for path in (*sorted(folders), *(prefix / name for name in _DATA)):
                self._show(path)
            self._hide_packages(prefix)

    def _lend_pip(self, prefix: Path) -> None:
        places = [*prefix.glob("lib*/python3*/*-packages"), Path(sysconfig.get_path("purelib"))]
        place = next((place for place in places if (place / "pip").is_dir()), None)
        # Before Python 3.12, a new virtual environment has setuptools too, and packages count on that.
        names = ["pip", *["setuptools", "pkg_resources", "_distutils_hack"] * (sys.version_info < (3, 12))]
        for path in (
            (each for name in names for pattern in (name, f"{name}-*-info") for each in place.glob(pattern))
            if place
            else ()
        ):
            self._show(path, at=LENT_PACKAGES / path.name)
        standard_library = Path(sysconfig.get_path("stdlib"))
        customize = standard_library / "sitecustomize.py"
        if customize.is_symlink() and not (standard_library / "ensurepip/__init__.py").exists():
            # Debian leaves out what `venv` needs to install pip, but has every interpreter run a file in /etc.
            self.files[str(customize.resolve())] = f"import sys\nsys.path.append({str(_STAND_INS)!r})\n"
            self.files[str(_STAND_INS / "ensurepip.py")] = _ENSUREPIP

    def _show_node(self) -> None:
        if not (node := _real_node()):
            return
        prefix = node.parent.parent
        if prefix != Path("/usr"):
            if any(prefix.glob("lib/libnode.so*")):  # As conda builds it.
                self._show_libraries(prefix)
            self._show(node)
            self._show(prefix / "include/node")
        self._link("node", node)
        npm = prefix / "lib/node_modules/npm"
        if npm.is_dir():
            self._show(npm)
            for name in ("npm", "npx"):
                self._link(name, npm / f"bin/{name}-cli.js")

    def _show_redis(self) -> None:
        """A build from source puts it in /usr/local, which is hidden."""
        found = shutil.which(REDIS.program)
        if found and not shutil.which(REDIS.program, path="/usr/bin"):
            self._show(Path(found).resolve(), at=_LOCAL / "bin" / REDIS.program)

    def _show_installation(self, installation: Installation) -> None:
        for path in [*installation.files, *installation.programs]:
            self._show(path)
        for program in filter(Path.exists, installation.programs):
            self._link(program.name, program)

    def _show(self, path: Path, at: Path | None = None) -> None:
        if path.exists():
            self.arguments += ["--dir", str((at or path).parent), "--ro-bind", str(path), str(at or path)]

    def _link(self, name: str, target: Path) -> None:
        if target != _LOCAL / "bin" / name:
            self.arguments += ["--dir", str(_LOCAL / "bin"), "--symlink", str(target), str(_LOCAL / "bin" / name)]

    def _hide(self, folder: Path) -> None:
        if folder.is_dir():
            self.arguments += ["--tmpfs", str(folder)]
            self._masks.append(folder)

    def _hide_packages(self, prefix: Path) -> None:
        for folder in sorted({found.resolve() for pattern in _INSTALLED_PACKAGES for found in prefix.glob(pattern)}):
            self._hide(folder)


def _real_node() -> Path | None:
    if not (found := shutil.which("node")):
        return None
    node = Path(found).resolve()
    if node.name.startswith("node") and node.parent.name == "bin":
        return node
    with suppress(OSError, subprocess.SubprocessError):  # A version manager's shim, which only Node can see through.
        answer = subprocess.check_output([found, "-p", "process.execPath"], timeout=20, stderr=subprocess.DEVNULL)
        return Path(os.fsdecode(answer).strip())
    return None


_ENSUREPIP = f"""
import pathlib, shutil, sys, sysconfig

if __name__ == "__main__":
    shutil.copytree({str(LENT_PACKAGES)!r}, sysconfig.get_path("purelib"), dirs_exist_ok=True)
    for name in ("pip", "pip3"):
        script = pathlib.Path(sysconfig.get_path("scripts"), name)
        script.write_text(f'#!/bin/sh\\nexec "{{sys.executable}}" -m pip "$@"\\n')
        script.chmod(0o755)
"""
