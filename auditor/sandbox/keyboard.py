"""Commands that need a terminal, which a sandbox's commands do not otherwise have."""

import json
import re
from collections.abc import Sequence

from auditor.sandbox.terminal import guest_command
from auditor.text import printable

WAITING = "[it is waiting for input]"
TOOK_DEFAULTS = "[its questions were given their defaults]"

_SPEAKS_OF_A_TERMINAL = re.compile(r"tty\b|\bterminal\b|interactive|Inappropriate ioctl|raw ?mode", re.I)


def on_a_terminal(command: str, answers: Sequence[str] = (), *, shown: str = "", takes_defaults: bool) -> str:
    """Returns Bash that runs the command on a terminal. It ends with `WAITING` at a question that has no answer."""
    request = {"command": command, "answers": list(answers), "shown": shown.split("\n"), "defaults": takes_defaults}
    return guest_command(["typist"], json.dumps(request | {"waiting": WAITING, "took_defaults": TOOK_DEFAULTS}))


def misses_a_terminal(output: str) -> bool:
    return bool(_SPEAKS_OF_A_TERMINAL.search(printable(output[-2000:])))
