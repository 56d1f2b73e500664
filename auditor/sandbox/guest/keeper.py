"""The one command that a Hugging Face Sandbox's control server is given, and the only part of ours with privileges.

It starts the supervisor without them, and carries its messages: in from numbered files, and out as lines of base64.
What goes out is also kept in numbered files until it is acknowledged, since the stream of lines may drop.
When the supervisor ends, or the controller falls silent, it ends every process. The server is then idle, and exits.
"""

from __future__ import annotations

import base64
import ctypes
import itertools
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from auditor.sandbox.guest.processes import adopt_orphans, all_processes, kill_tree
from auditor.sandbox.guest.wire import PIECE_BYTES, pack, unpack

_NOBODY = 65_534
_OVERSEER = 65_533
"""The real user id of the keeper and the supervisor, so that no command can signal either."""
_SET_NO_NEW_PRIVILEGES = 38
_CAPABILITIES_VERSION = 0x2008_0522
_SECONDS_BETWEEN_LOOKS = 0.005


def main() -> None:
    inbox, silence_seconds, network = sys.argv[1:]
    if os.geteuid():
        sys.exit("the image must start as root, or commands would share a user with the control server")
    for folder, owner, mode in ((inbox, _OVERSEER, 0o700), ("/workspace", 0, 0o1777)):
        Path(folder).mkdir(exist_ok=True)
        Path(folder).chmod(mode)
        os.chown(folder, owner, owner)
    # The service checks an allowlist by reading the caller's memory, which it can do only within its own user.
    user = 0 if network == "allowlist" and not _can_connect(_NOBODY) else _NOBODY
    os.setresuid(_OVERSEER, 0, _OVERSEER)
    adopt_orphans()
    line, theirs = socket.socketpair()
    if not os.fork():
        line.close()
        _supervise(theirs, user)
    theirs.close()
    ended = threading.Event()
    try:
        threading.Thread(target=_carry_out, args=(line, ended, inbox), daemon=True).start()
        threading.Thread(target=_carry_in, args=(line, ended, inbox, float(silence_seconds)), daemon=True).start()
        ended.wait()
        for process in all_processes():
            if process.parent == os.getpid():
                kill_tree(process.pid)
    finally:
        os._exit(0)


def _can_connect(user: int) -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        os.setuid(user)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            socket.create_connection(listener.getsockname(), timeout=5).close()
        os._exit(0)
    finally:
        os._exit(1)


def _supervise(line: socket.socket, user: int) -> None:
    """Turns this process into the supervisor, whose program is the first line that the controller sends."""
    for descriptor in (0, 1):
        os.dup2(line.fileno(), descriptor)
    line.close()
    for name in [name for name in os.environ if name.startswith("SBX_")]:
        del os.environ[name]
    if not user:  # It would try to restore owners, which takes a capability.
        os.environ["TAR_OPTIONS"] = "--no-same-owner"
    _give_up_privileges(user)
    os.register_at_fork(after_in_child=lambda: os.setresuid(user, user, user))
    adopt_orphans()
    exec(eval(sys.stdin.buffer.readline()), {})


def _give_up_privileges(user: int) -> None:
    """Changes user and drops every capability, so that not even user 0 can look into the control server."""
    os.setgroups([])
    os.setgid(user)
    os.setresuid(_OVERSEER, user, _OVERSEER)
    libc = ctypes.CDLL(None)
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    if libc.prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0) or libc.capset(header, none):
        sys.exit("privileges could not be given up")


def _carry_out(line: socket.socket, ended: threading.Event, inbox: str) -> None:
    """Sends the supervisor's output to the controller in numbered pieces. An empty piece is the last."""
    with suppress(OSError):
        for number in itertools.count():
            piece = line.recv(PIECE_BYTES)
            with suppress(OSError):  # On a full disk, only the copy is lost.
                Path(inbox, f"out-{number}").write_bytes(pack({"number": number}, piece))
            with suppress(OSError):  # The server closes our output when its stream drops.
                sys.stdout.buffer.write(b"%d %b\n" % (number, base64.b64encode(piece)))
                sys.stdout.buffer.flush()
            if not piece:
                break
    ended.set()


def _carry_in(line: socket.socket, ended: threading.Event, inbox: str, silence_seconds: float) -> None:
    forgotten = 0
    with suppress(OSError):
        for number in itertools.count():
            taken, piece = _collect(Path(inbox, str(number)), time.monotonic() + silence_seconds)
            line.sendall(piece)
            while forgotten < taken:
                Path(inbox, f"out-{forgotten}").unlink(missing_ok=True)
                forgotten += 1
    ended.set()


def _collect(file: Path, deadline: float) -> tuple[int, bytes]:
    """Waits for the controller's next file. Returns how many of our pieces it has taken, and its own piece."""
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError, EOFError), file.open("rb") as message:  # It may be half written.
            header, piece = unpack(message.read, sys.maxsize)
            file.unlink()
            return header["taken"], piece
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    raise TimeoutError
