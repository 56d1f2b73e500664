"""The command's exit codes."""

from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    USAGE = 1
    INCOMPLETE = 2
    INVALID = 3
    DEFECT = 4
    INTERRUPTED = 130
