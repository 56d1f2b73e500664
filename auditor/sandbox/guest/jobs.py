"""Keeps a background command's bounded log, and reports on it. `Terminal` runs it with `start`, `poll` or `stop`."""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from auditor.sandbox.guest.capture import Capture, describe
from auditor.sandbox.guest.processes import adopt_orphans, all_processes, kill_tree, send_signal

_KEPT_BYTES = 2**15
_TICK_SECONDS = 0.02
_GRACE_SECONDS = 1
_KILLED = 128 + signal.SIGKILL


def start(folder: Path) -> None:
    """Starts the command on standard input, and returns at once. A child process stays to keep its log."""
    folder.mkdir(parents=True)
    (folder / "command").write_bytes(sys.stdin.buffer.read())
    _save(folder, [Capture(0), Capture(0)], "running")
    ready, ready_end = os.pipe()
    if keeper := os.fork():
        (folder / "keeper").write_text(str(keeper))
        os.close(ready_end)
        os.read(ready, 1)
        return
    os.setsid()
    adopt_orphans()
    Path("/proc/self/comm").write_text("job")  # Renamed, so that a page's `pkill python` does not match it.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    (out, out_end), (err, err_end) = os.pipe(), os.pipe()
    shell = os.posix_spawnp(
        "bash",
        ["bash", "--norc", "-c", 'eval "$(<"$1")"', "bash", str(folder / "command")],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, out_end, 1), (os.POSIX_SPAWN_DUP2, err_end, 2)],
        setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
        setpgroup=0,
    )
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for descriptor in (out_end, err_end, ready_end):
        os.close(descriptor)
    _keep(folder, shell, {out: Capture(_KEPT_BYTES), err: Capture(_KEPT_BYTES)})


def poll(folder: Path, seconds: float) -> None:
    """Prints a line of state, limit and sizes, then the log."""
    deadline = time.monotonic() + seconds
    while _is_kept(folder) and _load(folder)[0] == "running" and time.monotonic() < deadline:
        time.sleep(_TICK_SECONDS)
    is_kept = _is_kept(folder)
    state, log = _load(folder)
    if state == "running" and not is_kept:
        state = str(_KILLED)
    if (folder / "stopped").exists():
        state = "stopped"
    sys.stdout.buffer.write(f"{state} {_limit(folder) if state == str(_KILLED) else '-'} ".encode() + log)


def stop(folder: Path) -> None:
    if not _is_kept(folder):
        return
    if _load(folder)[0] == "running":
        (folder / "stopped").touch()
    keeper = int((folder / "keeper").read_text())
    for process in all_processes():
        if process.parent == keeper:
            send_signal(-process.pid, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while _is_kept(folder) and time.monotonic() < deadline:
        time.sleep(_TICK_SECONDS)
    kill_tree(keeper)


def _keep(folder: Path, shell: int, streams: dict[int, Capture]) -> None:
    """Saves the command's log and state for as long as anything that it started is running."""
    pipes, state, has_children = list(streams), "running", True
    saved, saved_at = (state, 0), 0.0
    while has_children:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == shell:
                state = str(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))
        except ChildProcessError:
            has_children = False
        for pipe in select.select(pipes, [], [], _TICK_SECONDS)[0]:
            if not streams[pipe].read(pipe):
                pipes.remove(pipe)
        now = (state, sum(stream.total for stream in streams.values()))
        if now != saved and (state != saved[0] or not has_children or time.monotonic() > saved_at + _TICK_SECONDS):
            with suppress(OSError):
                _save(folder, list(streams.values()), state)
                saved, saved_at = now, time.monotonic()


def _save(folder: Path, streams: list[Capture], state: str) -> None:
    sizes, body = describe(streams)
    (folder / "next").write_bytes(f"{state} {sizes}\n".encode() + body)
    (folder / "next").replace(folder / "log")


def _load(folder: Path) -> tuple[str, bytes]:
    state, _, log = (folder / "log").read_bytes().partition(b" ")
    return state.decode(), log


def _is_kept(folder: Path) -> bool:
    try:
        return ") Z " not in Path("/proc", (folder / "keeper").read_text(), "stat").read_text()
    except OSError:
        return False


def _limit(folder: Path) -> str:
    notice = Path("/dev/shm/.limit")
    is_recent = notice.exists() and notice.stat().st_mtime >= (folder / "command").stat().st_mtime
    return notice.read_text() if is_recent else "-"


def main() -> None:
    action, folder = sys.argv[1], Path(sys.argv[2])
    if action == "poll":
        poll(folder, float(sys.argv[3]))
    else:
        {"start": start, "stop": stop}[action](folder)
