"""The commands that a scaffolder prints as its next steps."""

import re

from auditor import shell
from auditor.ecosystems import invocation_of
from auditor.ecosystems.protocol import Role
from auditor.text import printable

_LIST_MARK = re.compile(r"^[^\w.]*(?:\d[:.)]\s*)?(?:\$ )?|[\s│|]*$")
_STARTS_IT = frozenset(["dev", "start", "serve"])


def next_steps_in(output: str) -> str:
    """Returns them as one line, as far as the one that starts a development server. Nothing if there is none."""
    steps: list[str] = []
    for line in printable(output).splitlines():
        command = shell.first_command(_LIST_MARK.sub("", line))
        invocation = invocation_of(command)
        if command.program == "cd" and len(command.words) == 2:
            steps = [*(step for step in steps if not step.startswith("cd ")), command.text]
        elif invocation and invocation.role in (Role.INSTALL, Role.PREPARE) and len(command.words) <= 2:
            steps.append(command.text)
        elif invocation and invocation.role is Role.FIND_FILES and _STARTS_IT.intersection(command.words[1:3]):
            return " && ".join([*steps, command.text.partition(" -- ")[0]])
    return ""
