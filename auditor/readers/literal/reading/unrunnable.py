"""Commands that cannot be run safely, or to any purpose, in a sandbox."""

import re

from auditor.instruction import Instruction
from auditor.readers.literal.reading.installs import install_in, packages_fetched_by
from auditor.readers.literal.reading.placeholders import is_stand_in, reason_to_skip_command
from auditor.readers.literal.reading.snippet import skipped
from auditor.readers.literal.shell_source import HOST_TOOLS, SYSTEM_INSTALLERS, program_of, steps_of
from auditor.reasons import Reason, why

_SIDE_TRACKS = {
    why(Reason.OTHER_SYSTEM, "operating system"): r"""
        ^(py|setx)\  | [/\\]Scripts[/\\] | ^\S+\.(exe|bat|ps1)\b | ^set\ \w+= | ^\$env: | ^\.\\""",
    why(Reason.OTHER_SYSTEM, "shell"): r"activate\.(fish|csh|nu)\b",
    why(Reason.OPENS_A_PROGRAM): r"""
        ^(vim?|nano|code|emacs|subl|open|xdg-open|start|less|man|jupyter)(\s|$) | ^(i?python3?|node|bash|exit)$
        | ^(pipenv|poetry|hatch)\ shell""",
    why(Reason.NEVER_ENDS): r"^(npx|npm|yarn|pnpm)\ (?!.*serve).*\ --watch(All)?$",
    why(Reason.UNINSTALLS): r"^(python3?\ -m\ )?(pip3?|pipx|npm|yarn|pnpm)\ (uninstall|remove)\b",
}
_PUBLISHES = re.compile(r"^(?:\S+ +){1,3}?(?:upload|publish|deploy|push|login|gh-deploy)(?:\s|$)")


def skip_commands(instructions: list[Instruction]) -> list[Instruction]:
    return [_judged(step) if step.kind == "command" else step for step in instructions]


def _judged(command: Instruction) -> Instruction:
    steps = steps_of(command.text)
    for step in steps:
        for reason, pattern in _SIDE_TRACKS.items():
            if re.search(pattern, step, re.X) and (len(steps) == 1 or step not in ("bash", "python", "python3")):
                return skipped(command, reason)
        program = program_of(step)
        if _PUBLISHES.match(step) and not install_in(step) and program not in ("mkdir", "cd", "touch", "echo"):
            return skipped(command, why(Reason.SIGNS_IN))
        if program in SYSTEM_INSTALLERS | HOST_TOOLS:
            return skipped(command, why(Reason.NEEDS_TOOL, program))
        if stand_in := next(filter(is_stand_in, packages_fetched_by(step)), None):
            return skipped(command, why(Reason.PLACEHOLDER, stand_in))
    gap = reason_to_skip_command(command.text)
    return skipped(command, gap) if gap else command
