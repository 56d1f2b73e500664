"""Times whole processes, as a user meets them."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

AUDITOR = [str(Path(sys.executable).with_name("readiness-audit"))]
_POLL_SECONDS = 0.002


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The process's own peak, without its children."""


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool | None = None


def cost_of(command: Sequence[str], folder: Path) -> Cost:
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
            time.sleep(max(_POLL_SECONDS, (time.perf_counter() - started) / 200))
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}")
    return Cost(time.perf_counter() - started, peak / 1024)


def median_seconds(commands: dict[str, list[str]], folder: Path, rounds: int) -> dict[str, float]:
    """Times the commands in turns, so that a slow moment affects all alike. The first round only warms caches."""
    turns = [{name: cost_of(command, folder).seconds for name, command in commands.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in commands}


def write_page(file: Path, commands: Sequence[str]) -> None:
    steps = (f"## Step {number}\n\nRun this:\n\n```console\n$ {text}\n```\n" for number, text in enumerate(commands))
    file.write_text("# Page\n\n" + "\n".join(steps), encoding="utf-8")


def check(page: str, sandbox: str) -> list[str]:
    return [*AUDITOR, "check", page, "--sandbox", sandbox, "--network", "packages"]


def touches(number: int) -> list[str]:
    return [f"touch file{index}" for index in range(number)]
