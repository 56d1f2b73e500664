"""Sandboxes made of Linux namespaces, for machines with no Docker engine."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from auditor.errors import SandboxError
from auditor.sandbox.contract import WORKSPACE, Sandbox, SandboxSpec
from auditor.sandbox.egress_proxy import Outside
from auditor.sandbox.limits import Limits
from auditor.sandbox.supervised import SUPERVISOR_ARGUMENTS, SupervisedSandbox
from auditor.sandbox.toolchain import Toolchain

_NOBODY = 65_534
_SPARE_USERS = range(60_600, 61_100)
"""User ids that neither distributions nor systemd assign."""
_NAMESPACES = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"]
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_LOAD_PROFILE = (
    "sudo apt-get install apparmor-profiles"
    " && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/"
    " && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)


class BubblewrapBackend:
    max_sandboxes = None

    def __init__(self, *, limits: Limits | None = None, outside: Outside | None = None) -> None:
        if not (program := shutil.which("bwrap")):
            raise SandboxError("bubblewrap is not installed. On Debian or Ubuntu: sudo apt-get install bubblewrap")
        self._program, self._limits, self._outside = program, limits or Limits(), outside or Outside()
        self._toolchain_for = cache(Toolchain)

    def open(self, spec: SandboxSpec) -> Sandbox:
        # The kernel counts tasks by user and namespace. Root makes no user namespace, so it takes a user of its own.
        user = random.choice(_SPARE_USERS) if os.geteuid() == 0 else _NOBODY
        try:
            return SupervisedSandbox(
                lambda: self._start(user, self._toolchain_for(spec.language)),
                spec,
                backend="bubblewrap",
                image=None,
                limits=self._limits,
                outside=self._outside,
                user=user,
            )
        except SandboxError as error:
            raise SandboxError(f"bubblewrap could not start: {error}{_advice(str(error))}") from error

    def _start(self, user: int, toolchain: Toolchain) -> "_Process":
        files = {
            "/etc/passwd": f"root:x:0:0::/:/bin/false\nnobody:x:{user}:{user}::{WORKSPACE}/home:/bin/bash\n",
            "/etc/group": f"root:x:0:\nnogroup:x:{user}:\n",
            "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
            **toolchain.files,
        }
        arguments = [self._program, *_NAMESPACES, *_identity(user), "--hostname", "sandbox", "--as-pid-1"]
        arguments += [*self._writable_folders(), *toolchain.arguments]
        with ExitStack() as stack:
            descriptors = []
            for path, text in files.items():
                file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
                os.pwrite(file.fileno(), text.encode(), 0)
                descriptors.append(file.fileno())
                arguments += [
                    "--perms",
                    "0755" if text.startswith("#!") else "0644",
                    "--file",
                    str(file.fileno()),
                    path,
                ]
            arguments += [*toolchain.sealing, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
            return _Process([*arguments, str(toolchain.python), *SUPERVISOR_ARGUMENTS], descriptors)

    def _writable_folders(self) -> list[str]:
        limits = self._limits
        sizes = {WORKSPACE: limits.disk_bytes, "/tmp": limits.disk_bytes, "/dev/shm": limits.shared_memory_bytes}
        arguments = ["--proc", "/proc", "--dev", "/dev", "--symlink", "../tmp", "/var/tmp"]
        for folder, size in sizes.items():
            arguments += ["--perms", "1777", "--size", str(size), "--tmpfs", folder]
        return arguments


def _identity(user: int) -> list[str]:
    if os.geteuid() == 0:
        # A user namespace would only disguise root, which still owns the host's files. So the supervisor keeps just the
        # capabilities to change user, and does that before it runs anything.
        return ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    return ["--unshare-user", "--uid", str(user), "--gid", str(user)]


def _advice(error: str) -> str:
    if "Unknown option" in error:
        return ". It needs bubblewrap 0.7 or later; upgrade it, or use Docker"
    if "bwrap:" in error and _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        return f". AppArmor forbids its namespaces, as on Ubuntu 24.04; run `{_LOAD_PROFILE}`, or use Docker"
    if "bwrap:" in error:
        return ". This system may forbid user namespaces; allow them for bwrap, or use Docker"
    return ""


class _Process:
    """The bubblewrap process. It ends when its input closes; `--die-with-parent` would tie it to one thread."""

    def __init__(self, arguments: list[str], descriptors: list[int]) -> None:
        self._line, theirs = socket.socketpair()
        self._errors, their_errors = socket.socketpair()
        with theirs, their_errors:
            self._process = subprocess.Popen(
                arguments,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=their_errors.fileno(),
                pass_fds=descriptors,
                env={"PATH": "/usr/local/bin:/usr/bin:/bin"},
                start_new_session=True,
            )

    def send(self, data: bytes) -> None:
        self._line.sendall(data)

    def read(self, count: int) -> bytes:
        data = b""
        while len(data) < count and (more := self._line.recv(count - len(data), socket.MSG_WAITALL)):
            data += more
        return data

    def last_words(self) -> str:
        with suppress(OSError):
            return self._errors.recv(2**16, socket.MSG_DONTWAIT).decode(errors="replace")
        return ""

    def end(self) -> None:
        with self._line, self._errors:
            self._line.shutdown(socket.SHUT_RDWR)
            try:
                self._process.wait(1)
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
