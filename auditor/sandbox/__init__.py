"""The sandboxes in which commands run. A back end is imported only when chosen, to keep start-up short."""

import os
import shutil
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.errors import ImageUnavailableError, SandboxError
from auditor.sandbox.contract import Backend, Sandbox, SandboxSpec
from auditor.sandbox.images import named_image

if TYPE_CHECKING:
    from auditor.sandbox.docker import DockerBackend

__all__ = ["Diagnosis", "choose_backend", "clear_leftovers", "diagnose"]


@dataclass(frozen=True)
class Diagnosis:
    backend: str
    usable: bool
    detail: str
    advice: str = ""


def choose_backend(runtime: Runtime, credentials: Credentials) -> Backend:
    """Returns the back end, after clearing what killed runs left there.

    One that is named never falls back to another.
    """
    match runtime.sandbox_backend:
        case "docker":
            return _tidied_docker()
        case "bubblewrap":
            return _bubblewrap()
        case "hf":
            return _tidied_hf(runtime, credentials)
    problems = []
    for candidate in (_DockerIfItHasAnImage, _bubblewrap):
        try:
            return candidate()
        except SandboxError as error:
            problems.append(str(error))
    raise SandboxError("there is no sandbox: " + "; and ".join(problems))


class _DockerIfItHasAnImage:
    """Uses Docker, but falls back to bubblewrap if the default image cannot be had. A named image never falls back."""

    max_sandboxes = None

    def __init__(self) -> None:
        self._backend = _tidied_docker()

    def open(self, spec: SandboxSpec) -> Sandbox:
        try:
            return self._backend.open(spec)
        except ImageUnavailableError:
            if named_image(spec) or not shutil.which("bwrap"):
                raise
        self._backend = _bubblewrap()
        return self._backend.open(spec)


def clear_leftovers() -> list[str]:
    """Removes the containers and Jobs that killed runs left, and returns their names. For the command line only."""
    removed = []
    with suppress(SandboxError):
        removed += _docker().clear_leftovers()
    if (credentials := Credentials.from_environment(Runtime())).hub_token:
        from auditor.sandbox.hf.hub_jobs import Account

        removed += Account(credentials).clear_leftovers()
    return removed


def diagnose() -> list[Diagnosis]:
    return [_diagnose_docker(), _diagnose_bubblewrap()]


def _docker() -> "DockerBackend":
    _require_engine()
    from auditor.sandbox.docker import DockerBackend

    return DockerBackend()


def _tidied_docker() -> Backend:
    backend = _docker()
    backend.clear_leftovers()
    return backend


def _tidied_hf(runtime: Runtime, credentials: Credentials) -> Backend:
    from auditor.sandbox.hf.backend import HfBackend

    backend = HfBackend(runtime, credentials)
    backend.account.clear_leftovers()
    return backend


def _bubblewrap() -> Backend:
    from auditor.sandbox.bubblewrap import BubblewrapBackend

    return BubblewrapBackend()


def _require_engine() -> None:
    """Raises SandboxError if no engine's socket answers. This is quicker than importing the client, and says why."""
    has_contexts = (Path(os.environ.get("DOCKER_CONFIG") or "~/.docker").expanduser() / "contexts").exists()
    address = os.environ.get("DOCKER_HOST") or ("" if has_contexts else "unix:///var/run/docker.sock")
    if os.name != "posix" or not address.startswith("unix:///"):
        return
    try:
        with socket.socket(socket.AF_UNIX) as door:
            door.settimeout(5)
            door.connect(address.removeprefix("unix://"))
    except PermissionError:
        raise SandboxError("you may not use the Docker engine. Join the docker group and log in again") from None
    except OSError:
        raise SandboxError("no Docker engine answers. Start Docker, or set DOCKER_HOST") from None


def _diagnose_docker() -> Diagnosis:
    try:
        return Diagnosis("docker", True, f"engine {_docker().version}")
    except SandboxError as error:
        return _unusable("docker", error)


def _diagnose_bubblewrap() -> Diagnosis:
    try:
        sandbox = _bubblewrap().open(SandboxSpec(run_id="doctor", lifetime_seconds=60))
    except SandboxError as error:
        return _unusable("bubblewrap", error)
    sandbox.close()
    tools = sandbox.facts.tools
    detail = ", ".join(f"{name} {tools[name]}" for name in ("python", "node") if name in tools)
    missing = [name for name in ("pip", "node", "npm", "git", "curl") if name not in tools]
    advice = f"Some pages need {', '.join(missing)}, which this machine lacks" if missing else ""
    return Diagnosis("bubblewrap", True, detail, advice)


def _unusable(backend: str, error: SandboxError) -> Diagnosis:
    """Splits one of our error messages into its problem and its advice."""
    detail, _, advice = str(error).partition(". ")
    return Diagnosis(backend, False, detail, advice)
