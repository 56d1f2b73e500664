"""Bash reports only the last status of a pipe or a list. This has it mention the others."""

import re

from auditor.readers.literal.shell_source import without_comments

LOST_STATUS = re.compile(r"^\[an earlier command in this line ended with status \d+\]$", re.M)

# 141 is a writer whose reader, such as `head`, has had enough.
_WATCH = (
    """__lost=0; trap 'for __each in "${PIPESTATUS[@]}"; do ((__each == 0 || __each == 141)) || __lost=$__each; """
    "done' DEBUG; __lost=0;"
)
_TELL = (
    "__last=$?; trap - DEBUG; ((__last || !__lost)) || "
    """printf '\\n[an earlier command in this line ended with status %d]\\n' "$__lost" >&2; (exit "$__last")"""
)
_HANDLES_FAILURE = re.compile(r"\|\||\$\?|(^|[;&]\s*)(if|while|until|!) ", re.M)


def noting_lost_statuses(command: str) -> str:
    """The command, made to add a line to standard error if a part of it fails and the whole does not."""
    code = without_comments(command)
    if not re.search(r"[|;]", code) or _HANDLES_FAILURE.search(code):
        return command
    return f"{_WATCH} {command}\n{_TELL}"
