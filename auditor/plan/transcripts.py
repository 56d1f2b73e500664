"""Shell blocks: commands with or without prompts, among comments and output, and those that cannot be run."""

import re
from collections.abc import Iterator

from auditor import shell
from auditor.ecosystems import COMPILED, KNOWN_PROGRAMS, install_in, invocation_of
from auditor.ecosystems.install_words import parse_requirement
from auditor.ecosystems.protocol import Ecosystem, Role
from auditor.outputs import is_value
from auditor.plan.blocks import Block, shown_in, text_of
from auditor.plan.placeholders import gap_in_command, is_stand_in
from auditor.reasons import Reason, Why, why
from auditor.steps import Line, Shown, Step

WINDOWS_PROMPT = re.compile(r"(\(\S+\) )?(PS ?)?([A-Z]:\\[^>]*|(?<=PS))> ?")
_PROMPT = re.compile(
    r"""\s* (?: \([\w.-]+\)\ ? )?                 # the active virtual environment
        (?: \[?[\w.-]+@[^\s$]+(?:\ \S+\])?\ ? | ~[\w/.-]*\ ? )?  # user, host and folder
        (?P<sign> [$%❯➜λ](?=\s|$) | \$(?=[a-z]+\ ) | >{1,3}(?=\s|[a-z]+\ ) | bash:(?=\ \w+\ ) | !(?=pip) ) \s*""",
    re.X,
)
_COMMAND_WORD = re.compile(
    r"(?:[a-z][\w.+-]*(?:[/\\][\w./\\-]+)?|[.~$]?[\w.{}]*/[\w./-]+|\.)(?:\s|$)|[A-Za-z_]\w*=|\[\[? [-!]"
)
_REQUIREMENT = re.compile(r"[\w.-]+ ?[<>=~!]= ?\d")
_MARKUP = re.compile(r"</?(?:font|span|b|u|i)\b[^>]*>")
_OPTIONAL_FLAG = re.compile(r" \[-\S+\]")
"""As in `npm install acme [--save]`."""
_FOR_WINDOWS = re.compile(r"^(py|setx) |[/\\]Scripts[/\\]|^\S+\.(exe|bat|ps1)\b|^set \w+=|^\$env:|^\.\\")
_OPENS_A_WINDOW = frozenset(
    ["code", "emacs", "exit", "less", "man", "nano", "open", "start", "subl", "vi", "vim", "xdg-open"]
)
_PUBLISHES = frozenset(["upload", "publish", "deploy", "push", "login", "gh-deploy"])
_ROLES = {Role.OPEN_PROMPT: Reason.OPENS_A_PROGRAM, Role.WATCH: Reason.NEVER_ENDS, Role.UNINSTALL: Reason.UNINSTALLS}
_MAX_COMMAND_LENGTH = 200
_END_OF_INPUT = "^D"


def commands_in(block: Block) -> Iterator[Step]:
    entries = _entries([Line(line.number, _MARKUP.sub("", line.text)) for line in block.lines])
    for entry in entries:
        lines, output = entry
        shown = shown_in(output) or _shown_in_comment(lines) or (block.shown if entry is entries[-1] else None)
        if install_in(text_of(lines)):
            lines = [Line(number, _OPTIONAL_FLAG.sub("", text)) for number, text in lines]
        step = block.step("command", lines, shown=shown, skip=obstacle_to(text_of(lines), block.toolchain))
        typed, end, _ = shown.text.partition(_END_OF_INPUT) if shown else ("", "", "")
        yield step.but(shown=None, answers=step.answers or tuple(typed.splitlines())) if end else step


def packages_fetched_by(command: shell.Command) -> list[str]:
    """Returns what it would take from a registry, to install or to run on the spot."""
    invocation = invocation_of(command)
    if invocation and invocation.role is Role.FETCH_AND_RUN:
        return [requirement.name for requirement in filter(None, [parse_requirement(invocation.target)])]
    return list(invocation.packages) if invocation else []


def has_prompt(text: str) -> bool:
    return bool(_PROMPT.match(text))


def without_prompt(text: str) -> str:
    prompt = _PROMPT.match(text) or WINDOWS_PROMPT.match(text)
    return text[prompt.end() :] if prompt else text.strip()


def is_remark(text: str) -> bool:
    return not text.strip() or text.lstrip().startswith(("#", "//"))


def looks_like_command(text: str) -> bool:
    return bool(_COMMAND_WORD.match(text)) and not _REQUIREMENT.match(text)


def obstacle_to(line: str, toolchain: Ecosystem | None = None) -> Why | None:
    """Says why a command cannot be run safely, or to any purpose, in a sandbox."""
    if _FOR_WINDOWS.search(line):
        return why(Reason.OTHER_SYSTEM, "operating system")
    obstacles = (_obstacle_in(command, toolchain) for command in shell.commands_in(line))
    return next(filter(None, obstacles), None) or gap_in_command(line)


def _obstacle_in(command: shell.Command, toolchain: Ecosystem | None) -> Why | None:
    invocation, program = invocation_of(command), command.program
    # A compiled language's tools are there only for a page that is about it.
    lacking = {name for each in COMPILED if each is not toolchain for name in each.programs}
    invocation = (
        None
        if invocation and invocation.ecosystem in COMPILED and invocation.ecosystem is not toolchain
        else invocation
    )
    is_a_prompt = (
        program in shell.SHELLS and len(command.words) == 1 and not command.is_fed and not command.here_document
    )
    if invocation and (invocation.obstacle or invocation.role in _ROLES):
        return invocation.obstacle or why(_ROLES[invocation.role])
    if program in _OPENS_A_WINDOW or is_a_prompt:
        return why(Reason.OPENS_A_PROGRAM)
    if program in ("source", ".") and command.words[-1].endswith((".fish", ".csh", ".nu")):
        return why(Reason.OTHER_SYSTEM, "shell")
    is_ordinary = program in shell.ORDINARY_TOOLS - {"git"} or (invocation and invocation.role is Role.INSTALL)
    if not is_ordinary and _PUBLISHES.intersection(command.words[1:4]):
        return why(Reason.SIGNS_IN)
    if program in shell.SYSTEM_INSTALLERS | shell.HOST_TOOLS | lacking and not (
        toolchain and program in toolchain.programs
    ):
        return why(Reason.NEEDS_TOOL, program)
    return next((why(Reason.PLACEHOLDER, name) for name in packages_fetched_by(command) if is_stand_in(name)), None)


def _shown_in_comment(command: list[Line]) -> Shown | None:
    value = shell.parse(text_of(command)).comment.lstrip("=> ").removeprefix("-> ")
    return shown_in([Line(command[-1].number, value)]) if value in command[-1].text and is_value(value) else None


def _entries(lines: list[Line]) -> list[tuple[list[Line], list[Line]]]:
    """Returns each command's lines, and the lines of output under it."""
    sign = _prompt_sign(lines)
    entries: list[tuple[list[Line], list[Line]]] = []
    for line in lines:
        command, output = entries[-1] if entries else ([], [])
        prompt = _PROMPT.match(line.text)
        prompted = prompt is not None and prompt["sign"] == sign
        is_open = 0 < len(command) < _MAX_COMMAND_LENGTH and not output and not (prompted and sign != ">")
        if is_open and shell.parse(text_of(command)).is_unfinished:
            text = line.text[1:].removeprefix(" ") if sign and line.text.startswith(">") else line.text
            command.append(Line(line.number, text))
        elif prompted or (not sign and _starts_command(line.text, after_output=bool(text_of(output).strip()))):
            if not is_remark(text := without_prompt(line.text)):
                entries.append(([Line(line.number, text)], []))
        elif not line.text.strip() or not is_remark(line.text):
            output.append(line)
    return entries


def _prompt_sign(lines: list[Line]) -> str:
    """Output has lines that start with `>` too, so only `$` is believed after the first line."""
    prompts = [_PROMPT.match(line.text) for line in lines if not is_remark(line.text)]
    if prompts and prompts[0]:
        return prompts[0]["sign"]
    return "$" if any(prompt and prompt["sign"] == "$" for prompt in prompts) else ""


def _starts_command(text: str, *, after_output: bool) -> bool:
    command = text.strip() if has_prompt(text) else without_prompt(text)
    if command.removeprefix("(").partition(" ")[0] in KNOWN_PROGRAMS:
        return True
    return looks_like_command(text) and not after_output and command != "or"
