"""Sandboxes that are containers. All goes through the engine's API, so the engine may be on another machine."""

import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound

from auditor.errors import ImageUnavailableError, RunError, SandboxError, ServiceError
from auditor.sandbox.contract import WORKSPACE, Pull, Sandbox, SandboxSpec
from auditor.sandbox.docker_engine import engine, remove_container
from auditor.sandbox.egress_proxy import Outside
from auditor.sandbox.images import image_for, needs_of
from auditor.sandbox.limits import Limits
from auditor.sandbox.ownership import is_abandoned, ownership
from auditor.sandbox.service_containers import ServiceContainers
from auditor.sandbox.supervised import SUPERVISOR_ARGUMENTS, SupervisedSandbox

LABEL = "readiness-audit"
_NOBODY = 65_534
_STREAM_HEADER = struct.Struct("!B3xI")
_STANDARD_OUTPUT = 1
_SECONDS_BETWEEN_REPORTS = 5


class DockerBackend:
    max_sandboxes = None

    def __init__(self, *, limits: Limits | None = None, outside: Outside | None = None) -> None:
        self._limits, self._outside = limits or Limits(), outside or Outside()
        self._pulling = threading.Lock()
        self._failed_pulls: dict[str, str] = {}
        with engine("no Docker engine answers. Start Docker, or set DOCKER_HOST", timeout=5) as api:
            info = api.info()
        if info["OSType"] != "linux":
            raise SandboxError("the Docker engine runs Windows containers. Switch it to Linux containers")
        self.version: str = info["ServerVersion"]
        # A rootless engine may have no say over the processor, and refuses a limit that it cannot keep.
        self._cpus = min(self._limits.cpus, info["NCPU"]) if info.get("CpuCfsQuota") else 0

    def open(self, spec: SandboxSpec) -> Sandbox:
        image = image_for(spec)
        start = cache(lambda: self._start(image, spec))
        containers = ServiceContainers(
            lambda: start().identifier,
            lambda name: self._pull_for_a_service(name, spec),
            ownership(f"{LABEL}.", spec),
            self._limits,
            self._cpus,
        )
        try:
            return SupervisedSandbox(
                start,
                spec,
                backend="docker",
                image=image,
                limits=self._limits,
                outside=self._outside,
                containers=containers,
            )
        except SandboxError as error:
            if "executable file not found" in str(error) or "bash is not installed" in str(error):
                raise SandboxError(needs_of(image)) from error
            raise

    def clear_leftovers(self) -> list[str]:
        """Removes containers that cannot end by themselves, because they are paused or were never started."""
        removed = []
        with engine("Docker could not list its containers") as api:
            for container in api.containers(all=True, filters={"label": f"{LABEL}.run"}):
                if is_abandoned(f"{LABEL}.", container["Labels"]):
                    with suppress(APIError):  # Another run is clearing it too.
                        api.remove_container(container["Id"], force=True, v=True)
                        removed.append(f"container {container['Id'][:12]}")
        return removed

    def _start(self, image: str, spec: SandboxSpec) -> "_Container":
        with engine(f"Docker could not start a container from {image}") as api:
            try:
                identifier = self._create(api, image, spec)
            except ImageNotFound:
                self._pull(image, spec)
                identifier = self._create(api, image, spec)
            try:
                return _Container(api, identifier)
            except BaseException:
                remove_container(identifier)
                raise

    def _pull(self, image: str, spec: SandboxSpec) -> None:
        setting = "docker_image" if spec.image else "READINESS_AUDIT_IMAGE"
        problem = f"Docker could not pull {image}. Name a local image in {setting}, or use the bubblewrap sandbox"
        self._download(image, spec, problem, ImageUnavailableError)

    def _pull_for_a_service(self, image: str, spec: SandboxSpec) -> None:
        """A run may go on without the service, so a pull that has failed is not waited for in each sandbox."""
        if image not in self._failed_pulls:
            problem = f"Docker could not pull {image}. Name a local image with `image=`, or use `--sandbox bubblewrap`"
            try:
                return self._download(image, spec, problem, ServiceError)
            except ServiceError as error:
                self._failed_pulls[image] = str(error)
        raise ServiceError(self._failed_pulls[image])

    def _download(self, image: str, spec: SandboxSpec, problem: str, failure: type[RunError]) -> None:
        with self._pulling, engine(problem, timeout=600, failure=failure) as api:
            if not api.images(name=image):
                spec.on_pull(Pull(image))
                _follow_pull(image, api.pull(image, stream=True, decode=True), spec.on_pull)

    def _create(self, api: docker.APIClient, image: str, spec: SandboxSpec) -> str:
        limits = self._limits
        sizes = {WORKSPACE: limits.disk_bytes, "/tmp": limits.disk_bytes, "/dev/shm": limits.shared_memory_bytes}
        # The engine counts files in memory as well.
        memory = limits.memory_bytes + limits.checkpoint_bytes + sum(sizes.values())
        host_config = api.create_host_config(
            auto_remove=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            read_only=True,
            network_mode="none",
            extra_hosts={"sandbox": "127.0.0.1"},
            tmpfs={folder: f"exec,mode=1777,size={size}" for folder, size in sizes.items()},
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=limits.max_tasks,
            nano_cpus=self._cpus * 10**9,
            # Docker would otherwise log all our traffic, secrets included.
            log_config=docker.types.LogConfig(type="none"),
        )
        host_config["Init"] = False
        created = api.create_container(
            image,
            entrypoint=["python3", *SUPERVISOR_ARGUMENTS],
            user=f"{_NOBODY}:{_NOBODY}",
            hostname="sandbox",
            working_dir="/",
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            labels=ownership(f"{LABEL}.", spec),
            host_config=host_config,
        )
        return str(created["Id"])


class _Container:
    """The connection to a container. Its input closes with the connection, so it ends when we do."""

    def __init__(self, api: docker.APIClient, identifier: str) -> None:
        self.identifier = identifier
        self._attached: Any = api.attach_socket(identifier, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        self._line = getattr(self._attached, "_sock", self._attached)
        self._line.settimeout(None)
        self._output, self._errors = bytearray(), b""
        try:
            api.start(identifier)
        except BaseException:
            self._hang_up()
            raise

    def send(self, data: bytes) -> None:
        self._line.sendall(data)

    def read(self, count: int) -> bytes:
        while len(self._output) < count:
            stream, length = _STREAM_HEADER.unpack(self._receive(_STREAM_HEADER.size))
            if stream == _STANDARD_OUTPUT:
                self._output += self._receive(length)
            else:
                self._errors = (self._errors + self._receive(length))[-4096:]
        data = bytes(memoryview(self._output)[:count])
        del self._output[:count]
        return data

    def last_words(self) -> str:
        return self._errors.decode(errors="replace")

    def end(self) -> None:
        try:
            remove_container(self.identifier)
        finally:
            self._hang_up()

    def _receive(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self._line.recv(count - len(data))):
                raise EOFError
            data += more
        return data

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        self._attached._response.close()
        self._line.close()


def _follow_pull(image: str, messages: Iterable[dict[str, Any]], tell: Callable[[Pull], None]) -> None:
    downloaded: dict[str, int] = {}
    sizes: dict[str, int] = {}
    done: set[str] = set()
    told_at = time.monotonic()
    for message in messages:
        if "error" in message:
            raise DockerException(message["error"])
        status, layer = message.get("status"), message.get("id", "")
        if status in ("Pulling fs layer", "Downloading", "Already exists"):
            detail = message.get("progressDetail", {})
            downloaded[layer], sizes[layer] = detail.get("current", 0), detail.get("total", 0)
        if status == "Download complete" and layer in sizes:
            downloaded[layer] = sizes[layer]
        if status in ("Pull complete", "Already exists"):
            done.add(layer)
        if time.monotonic() - told_at >= _SECONDS_BETWEEN_REPORTS:
            told_at = time.monotonic()
            tell(Pull(image, sum(downloaded.values()), len(done), len(downloaded)))
