"""Runs a command on a terminal of its own, and types the answers to its questions."""

from __future__ import annotations

import fcntl
import json
import os
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

_TICK_SECONDS = 0.05
_QUIET_SECONDS = 0.4
"""Some programs drop what is typed before they have finished asking."""
_PATIENCE_SECONDS = 2
_MAX_DEFAULTS = 40
_READ = "0" if os.uname().machine == "x86_64" else "63"
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[78])")
_PROMPT = re.compile(r"[:?>] *$|[)\]] $")
_OFFERS_A_DEFAULT = re.compile(r"[(\[].*[)\]]\W*$")


class Typist:
    def __init__(
        self, keyboard: int, terminal: str, answers: list[str], shown: list[str], *, takes_defaults: bool
    ) -> None:
        """`shown` is the page's transcript, which may have an answer beside each question."""
        self._keyboard, self._answers, self._shown, self._takes_defaults = keyboard, answers, shown, takes_defaults
        self._terminal = terminal
        self._ports, self._heard_at = _listening(), time.monotonic()
        self._heard: dict[int, str] = {}
        """By stream, since the order in which two streams arrive is not the order in which they were written."""
        self.defaults = 0

    def hear(self, stream: int, output: bytes) -> None:
        self._heard[stream] = (self._heard.get(stream, "") + output.decode(errors="replace"))[-2000:]
        self._heard_at = time.monotonic()

    def answer(self) -> bool:
        """Types an answer if one is due. Returns False if the program waits for one that we do not have."""
        quiet = time.monotonic() - self._heard_at
        if quiet < _QUIET_SECONDS or _listening() - self._ports:  # A server's keys are commands.
            return True
        texts = (_ESCAPE_SEQUENCE.sub("", text) for text in self._heard.values())
        line = max((re.split("[\r\n]", text)[-1] for text in texts), key=len, default="")
        reads_keys = bool(self._heard) and not termios.tcgetattr(self._keyboard)[3] & termios.ICANON
        is_asking = reads_keys or bool(_PROMPT.search(line)) or _is_read(self._terminal)
        shown = [each.strip() for each in self._shown if line.strip() and each.strip().startswith(line.strip())]
        if self._answers and (is_asking or quiet > _PATIENCE_SECONDS):
            self._type(self._answers.pop(0))
        elif is_asking and shown:
            self._shown = [each for each in self._shown if each.strip() != shown[0]]
            self._type(shown[0][len(line.strip()) :].strip())
        elif is_asking and self._takes_defaults and (reads_keys or _OFFERS_A_DEFAULT.search(line)):
            self.defaults += 1
            self._type("")
        else:
            return not is_asking or quiet < _PATIENCE_SECONDS
        return self.defaults <= _MAX_DEFAULTS

    def _type(self, text: str) -> None:
        if text:
            os.write(self._keyboard, text.encode())
            time.sleep(_TICK_SECONDS)  # Or a program that reads keys takes Enter for a part of pasted text.
        os.write(self._keyboard, b"\r")
        self._heard, self._heard_at = {}, time.monotonic()


def _is_read(terminal: str) -> bool:
    """True if a process is waiting in `read` on the terminal. Not every kernel tells."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            call, descriptor, *_ = (process / "syscall").read_text().split()
            if call == _READ and str((process / "fd" / str(int(descriptor, 16))).readlink()) in (terminal, "/dev/tty"):
                return True
    return False


def _listening() -> set[str]:
    rows = [line.split() for file in Path("/proc/net").glob("tcp*") for line in file.read_text().splitlines()]
    return {row[1] for row in rows if row[3] == "0A"}


def _start(command: str, terminal: int, errors: int) -> subprocess.Popen[bytes]:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    # Opening the terminal anew makes it the session's own.
    return subprocess.Popen(
        ["bash", "--norc", "-c", f"exec <>{os.ttyname(terminal)}; {command}"],
        stdout=terminal,
        stderr=errors,
        env={**os.environ, "TERM": "xterm", "NO_COLOR": "1"},
        start_new_session=True,
    )


def main() -> None:
    request = json.loads(sys.argv[1])
    (keyboard, terminal), (errors, errors_end) = os.openpty(), os.pipe()
    typist = Typist(
        keyboard, os.ttyname(terminal), request["answers"], request["shown"], takes_defaults=request["defaults"]
    )
    shell, streams = _start(request["command"], terminal, errors_end), {keyboard: 1, errors: 2}
    while True:
        has_ended = shell.poll() is not None
        ready = select.select(list(streams), [], [], _TICK_SECONDS)[0]
        for stream in ready:
            typist.hear(stream, output := os.read(stream, 2**16))
            os.write(streams[stream], output)
        if has_ended and not ready:
            break
        if not (has_ended or typist.answer()):
            with suppress(OSError):
                os.killpg(shell.pid, signal.SIGKILL)
            sys.exit("\n" + request["waiting"])
    if shell.returncode and typist.defaults:
        print("\n" + request["took_defaults"], file=sys.stderr)
    sys.exit(shell.returncode)
