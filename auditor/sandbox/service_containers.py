"""The containers in which a Docker sandbox's services run."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import docker
from docker.errors import ImageNotFound
from docker.utils.socket import SocketError, frames_iter

from auditor.errors import ServiceError
from auditor.sandbox.docker_engine import engine, remove_container
from auditor.sandbox.limits import Limits
from auditor.sandbox.service_runner import Launch

_DAEMON = 1
"""A user that nearly every image knows. It is not the sandbox's, so neither can look into the other's processes."""
_KEPT_BYTES = 4096


class ServiceContainers:
    def __init__(
        self,
        sandbox: Callable[[], str],
        pull: Callable[[str], None],
        labels: Mapping[str, str],
        limits: Limits,
        cpus: int,
    ) -> None:
        """`sandbox` gives the id of the sandbox's own container."""
        self._sandbox, self._pull, self._labels, self._limits, self._cpus = sandbox, pull, labels, limits, cpus
        self._identifiers: list[str] = []

    def start(self, launch: Launch) -> Callable[[], tuple[bool, str]]:
        with engine(f"Docker could not start a container from {launch.image}", failure=ServiceError) as api:
            try:
                identifier = self._create(api, launch)
            except ImageNotFound:
                self._pull(launch.image)
                identifier = self._create(api, launch)
            self._identifiers.append(identifier)
            try:
                log = _Log(api.attach_socket(identifier, {"stdout": 1, "stderr": 1, "stream": 1}))
                api.start(identifier)
            except BaseException:
                remove_container(identifier)
                raise
        return log.state

    def remove_all(self) -> None:
        identifiers, self._identifiers = self._identifiers, []
        for identifier in identifiers:
            remove_container(identifier)

    def _create(self, api: docker.APIClient, launch: Launch) -> str:
        volumes = (api.inspect_image(launch.image).get("Config") or {}).get("Volumes") or ()  # type: ignore[no-untyped-call]
        limits, beside = self._limits, f"container:{self._sandbox()}"
        # A volume would be on the host's disk, with no limit. Older runtimes ignore `mode`, hence the owner.
        options = f"exec,mode=1777,uid={_DAEMON},gid={_DAEMON},size={limits.service_bytes}"
        folders = {folder.rstrip("/") for folder in ("/tmp", "/run", *volumes, *launch.writable)}
        host_config = api.create_host_config(
            auto_remove=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            read_only=True,
            network_mode=beside,
            # The kernel ends all in a pid namespace with its first process, so no service outlives its sandbox.
            pid_mode=beside,
            tmpfs=dict.fromkeys(folders, options),
            shm_size=limits.shared_memory_bytes,
            mem_limit=limits.service_bytes,
            memswap_limit=limits.service_bytes,
            pids_limit=limits.processes // 2,
            nano_cpus=self._cpus * 10**9,
            log_config=docker.types.LogConfig(type="none"),
        )
        host_config["Init"] = False
        created = api.create_container(
            launch.image,
            command=launch.words or None,
            environment=launch.env,
            user=f"{_DAEMON}:{_DAEMON}",
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            labels=dict(self._labels),
            host_config=host_config,
        )
        return str(created["Id"])


class _Log:
    """The end of what a container has printed. The stream ends when the container does."""

    def __init__(self, attached: Any) -> None:
        self._tail, self._has_ended = b"", False
        self._line = getattr(attached, "_sock", attached)
        self._line.settimeout(None)
        threading.Thread(target=self._read, args=(attached,), daemon=True).start()

    def state(self) -> tuple[bool, str]:
        return self._has_ended, self._tail.decode(errors="replace")

    def _read(self, attached: Any) -> None:
        with suppress(OSError, SocketError):
            for _, data in frames_iter(attached, tty=False):  # type: ignore[no-untyped-call]
                self._tail = (self._tail + data)[-_KEPT_BYTES:]
        self._has_ended = True
        attached._response.close()
        self._line.close()
