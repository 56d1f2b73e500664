"""Installs an agent from npm in a sandbox that nothing else has touched, and keeps the result as an archive.

The host stores the archive and never opens it. A run gets a copy, and nothing of a run's ever goes back.
"""

import hashlib
import json
import shlex
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from auditor.errors import ReaderUnavailableError
from auditor.sandbox.contract import Backend, CommandResult, Sandbox, SandboxSpec
from auditor.sandbox.package_settings import cache_folder
from auditor.text import one_line
from auditor.threads import finish_within

FOLDER = "/workspace/.sandbox/agent"
"""Outside the repository and off the PATH."""
MODULES = f"{FOLDER}/node_modules"

_INSTALL_SECONDS = 900
_PIECE_BYTES = 16 * 2**20
_PIECES = "/tmp/.agent-pieces"
_INSTALL = f"""
set -eo pipefail
mkdir -p {FOLDER} {_PIECES} && cd {FOLDER}
cat >package.json
npm install --prefix . --no-save --loglevel error {{packages}} >&2
# An old npm fetches the builds for other systems too. The one that fits has been linked into place by now.
rm -rf node_modules/{{{{,@*/}}}}*-{{{{musl,baseline}}}}
tar -c node_modules | gzip -1 | split -b {_PIECE_BYTES} - {_PIECES}/
ls {_PIECES}
"""


def install(
    packages: Sequence[str],
    sandbox: Sandbox,
    backend: Backend,
    spec: SandboxSpec,
    ended: threading.Event,
    require_start: Callable[[], None],
) -> None:
    """Installs the packages, each at an exact version, in `sandbox`. `spec` is for the sandbox that fetches them.

    The install stays cached only while `require_start` does not raise `ReaderUnavailableError`.
    """
    machine = _output(sandbox.run("uname -m", timeout=30), "the sandbox's processor is unknown")
    identity = [_INSTALL, *packages, machine, sandbox.facts.backend, sandbox.facts.image, spec.image]
    archive = cache_folder() / "agents" / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.tar.gz"
    try:
        archive.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(archive.with_suffix(".lock")):
            if not archive.exists():
                with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
                    draft = Path(folder, archive.name)
                    with closing(backend.open(spec)) as clean:
                        finish_within(2 * _INSTALL_SECONDS, ended, lambda: _fetch(packages, clean, draft))
                    _unpack(draft, sandbox)
                    require_start()
                    draft.replace(archive)
                return
        try:
            _unpack(archive, sandbox)
            require_start()
        except ReaderUnavailableError:
            archive.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise ReaderUnavailableError(f"its install could not be kept in {archive.parent}: {error}") from error


def _fetch(packages: Sequence[str], clean: Sandbox, archive: Path) -> None:
    if "npm" not in clean.facts.tools:
        raise ReaderUnavailableError("it is installed with npm, which the sandbox lacks")
    # npm 12 runs no install script unless it is named, and some agents are only a stub until theirs has run.
    manifest = json.dumps({"allowScripts": dict.fromkeys(packages, True)}).encode()
    installed = clean.run(_INSTALL.format(packages=shlex.join(packages)), timeout=_INSTALL_SECONDS, stdin=manifest)
    pieces = _output(installed, f"npm could not install {' and '.join(packages)}").split()
    with archive.open("wb") as file:
        file.writelines(clean.read(f"{_PIECES}/{piece}") for piece in pieces)


def _unpack(archive: Path, sandbox: Sandbox) -> None:
    with archive.open("rb") as file:
        for number, piece in enumerate(iter(lambda: file.read(_PIECE_BYTES), b"")):
            sandbox.write(f"{_PIECES}/{number:04}", piece)
    script = f"mkdir -p {FOLDER} && cat {_PIECES}/* | tar -xz -C {FOLDER} && rm -r {_PIECES}"
    _output(sandbox.run(script, timeout=_INSTALL_SECONDS), "its install could not be unpacked")


def _output(result: CommandResult, problem: str) -> str:
    if result.exit_code != 0:
        reason = "it timed out" if result.timed_out else one_line(result.stderr.head.decode(errors="replace"), 400)
        raise ReaderUnavailableError(f"{problem}: {reason}")
    return result.stdout.head.decode(errors="replace").strip()
