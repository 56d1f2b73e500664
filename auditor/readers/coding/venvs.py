"""Finds the virtual environment that a coding agent worked in, since it never used our terminal."""

import posixpath
import shlex

from auditor.journey.event import within
from auditor.journey.run_events import CommandRan
from auditor.workspace import Workspace

_OWN = "/workspace/.sandbox/python"
# Each environment, the one last installed into first. Those of pipx and uv's cache hold tools, not the reader's work.
_LIST = r"""
find /workspace /tmp -maxdepth 5 \( -name node_modules -o -name .cache -o -name .local \) -prune \
    -o -name pyvenv.cfg -print |
while read -r file; do stat -c '%.Y %n' "${file%/*}"/lib/python*/site-packages; done | sort -rn |
sed -E 's/^[^ ]* //; s,/lib/python[^/]*/site-packages$,,'
"""


def adopt_virtual_environment(workspace: Workspace) -> None:
    """Activates the environment that a command last used, or else the one last installed into."""
    found = (workspace.look(_LIST) or "").splitlines()
    commands = within(workspace.name, CommandRan, workspace.journey.events)
    used = (
        folder
        for ran in reversed(commands)
        for folder in found
        if ran.actor == "reader" and f"{posixpath.basename(folder)}/bin/" in ran.command
    )
    if (folder := next(used, found[0] if found else _OWN)) != _OWN:
        workspace.run(f"source {shlex.quote(folder)}/bin/activate", actor="auditor")
