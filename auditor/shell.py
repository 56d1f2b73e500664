"""Parses Bash command lines into their commands, words and here-documents."""

import posixpath
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import dropwhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

ORDINARY_TOOLS = frozenset(
    """. alias awk cat cd chmod cp curl cut deactivate echo env export find git grep head jq ln ls mkdir mv
    popd printf pushd pwd rm sed set sort source tail tar tee test touch tree unset unzip wc wget which""".split()
)
SYSTEM_INSTALLERS = frozenset(
    """apk apt apt-get aptitude bower brew cargo choco composer conda dnf easy_install emerge gem go jspm
    mamba micromamba nix nix-env nix-shell nvm pacman pixi pkg port pyenv scoop snap spack winget yay
    yum zypper""".split()
)
HOST_TOOLS = frozenset(
    ["deno", "docker", "docker-compose", "helm", "kubectl", "podman", "scp", "service", "ssh", "systemctl", "vagrant"]
)
SHELLS = frozenset(["bash", "sh", "zsh"])

_LAUNCHERS = frozenset(["sudo", "env", "exec", "nohup", "time", "timeout"])
_SIMPLE = frozenset(
    ["command", "declaration_command", "unset_command", "test_command", "variable_assignment", "variable_assignments"]
)
_SEQUENCES = frozenset(["program", "subshell", "compound_statement"])
_TESTS_A_STATUS = frozenset(["||", "if", "while", "until", "!"])
_QUOTED = frozenset(["string", "raw_string", "ansi_c_string", "heredoc_body"])
_OPENERS = frozenset(["heredoc_start", '"', "if", "for", "while", "case", "{", "(", "$(", "|", "&&", "||"])


@dataclass(frozen=True)
class Command:
    """One program with its arguments."""

    words: tuple[str, ...]
    """The program and its arguments, unquoted."""
    text: str
    """As written, with its redirections and any here-document."""
    bare: str = ""
    """Like `text`, but starting at the program and without redirections of standard error."""
    variables: tuple[str, ...] = ()
    """Each `NAME=value` that is set for it."""
    launchers: tuple[str, ...] = ()
    """The words that come before the program, such as `sudo` or `timeout 5`."""
    here_document: str | None = None
    output_file: str = ""
    appends: bool = False
    is_piped: bool = False
    """Its output goes to another command."""
    is_fed: bool = False
    """Its input comes from another command."""
    in_background: bool = False
    decides: bool = True
    """If it fails, so does the whole line."""

    @property
    def program(self) -> str:
        return self.words[0] if self.words else ""

    @property
    def name(self) -> str:
        """The program without its folder."""
        return posixpath.basename(self.program)

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def inner_script(self) -> str:
        """The script of `bash -c SCRIPT`."""
        match self.words:
            case (_, flags, script) if self.name in SHELLS and flags.startswith("-") and flags.endswith("c"):
                return script
        return ""


@dataclass(frozen=True)
class Script:
    commands: tuple[Command, ...]
    substitutions: tuple[Command, ...]
    """The commands inside `$(…)`."""
    code: str
    """The script without comments."""
    unquoted: str
    """The script without comments, quoted text and here-documents."""
    comment: str
    """The last comment's text."""
    is_unfinished: bool
    """Bash would ask for another line."""
    handles_failure: bool
    """It tests an exit status, so a failure in it may be intended."""


@lru_cache(maxsize=4096)
def parse(line: str) -> Script:
    source = line.replace("\0", "").encode(errors="replace") + b"\n"
    root = Parser(_bash()).parse(source).root_node
    nodes = list(_descendants(root))
    comments = [node for node in nodes if node.type == "comment"]
    substitutions = (node for node in nodes if node.type == "command_substitution")
    unquoted = _without(source, [node for node in nodes if node.type in _QUOTED or node in comments])
    return Script(
        commands=tuple(_commands_in(root)),
        substitutions=tuple(command for node in substitutions for command in _in_turn(node)),
        code=_without(source, comments),
        unquoted=unquoted,
        comment=_text(comments[-1]).lstrip("# \t") if comments else "",
        is_unfinished=unquoted.endswith("\\") or any(map(_is_left_open, nodes)),
        handles_failure="$?" in line or any(node.type in _TESTS_A_STATUS for node in nodes),
    )


def commands_in(line: str) -> tuple[Command, ...]:
    return parse(line).commands


def first_command(line: str) -> Command:
    return next(iter(commands_in(line)), Command((), ""))


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _commands_in(node: Node) -> list[Command]:
    if node.type in _SIMPLE:
        return [_command(node)]
    if node.type == "redirected_statement":
        return _redirected(node)
    if node.type == "pipeline":
        return _piped([_commands_in(child) for child in node.named_children])
    if node.type == "list":
        return _chained(node)
    commands = _in_turn(node)
    return commands if node.type in _SEQUENCES else [replace(command, decides=False) for command in commands]


def _chained(node: Node) -> list[Command]:
    """Returns the commands of an `&&` and `||` list. It loops, because recursion would overflow on a long list."""
    links = []
    while node.type == "list":
        links.append(node)
        node = node.children[0]
    commands = _commands_in(node)
    for link in reversed(links):
        if any(child.type == "||" for child in link.children):
            commands = [replace(command, decides=False) for command in commands]
        commands += _commands_in(link.named_children[-1])
    return commands


def _in_turn(node: Node) -> list[Command]:
    """Returns the commands of statements that run one after another. Only the last one decides the exit status."""
    statements = [child for child in node.named_children if child.type != "comment"]
    commands: list[Command] = []
    for statement in statements:
        in_background = statement.next_sibling is not None and statement.next_sibling.type == "&"
        decides = statement == statements[-1] and not in_background
        commands += (
            replace(each, decides=each.decides and decides, in_background=each.in_background or in_background)
            for each in _commands_in(statement)
        )
    return commands


def _piped(stages: list[list[Command]]) -> list[Command]:
    commands = []
    for at, stage in enumerate(stages):
        fed = [replace(command, is_fed=command.is_fed or at > 0) for command in stage]
        if at < len(stages) - 1 and fed:
            fed[-1] = replace(fed[-1], is_piped=True, decides=False)
        commands += fed
    return commands


def _redirected(node: Node) -> list[Command]:
    body = node.child_by_field_name("body")
    *earlier, command = (_commands_in(body) if body else []) or [Command((), "")]
    later: list[Command] = []
    for redirect in node.children_by_field_name("redirect"):
        if redirect.type == "heredoc_redirect":
            command, later = _with_here_document(command, redirect)
        else:
            command = _with_redirect(command, redirect)
    return [*earlier, command, *later]


def _with_redirect(command: Command, redirect: Node) -> Command:
    """Adds a redirection to the command, along with any later arguments, which the grammar treats as its targets."""
    target, *arguments = [_unquote(each) for each in redirect.children_by_field_name("destination")] or [""]
    written, is_of_errors = _text(redirect), _text(redirect).startswith("2")
    bare = command.bare if is_of_errors else f"{command.bare} {written}"
    command = replace(command, words=(*command.words, *arguments), text=f"{command.text} {written}", bare=bare)
    sign = next((child.type for child in redirect.children if not child.is_named), "")
    is_output = sign in (">", ">>", "&>") and not is_of_errors
    return replace(command, output_file=target, appends=sign == ">>") if is_output else command


def _with_here_document(command: Command, redirect: Node) -> tuple[Command, list[Command]]:
    """Adds a here-document to the command. Also returns later commands on its first line, which the grammar nests."""
    parts = {child.type: _text(child) for child in redirect.named_children}
    for inner in redirect.children_by_field_name("redirect"):
        command = _with_redirect(command, inner)
    body = parts.get("heredoc_body", "")
    # The grammar leaves the indent of the first line out of the body.
    lines = _text(redirect).split("\n")[1:-1] if "heredoc_end" in parts else body.split("\n")
    written = "\n".join([f" <<{parts.get('heredoc_start', '')}", *lines, parts.get("heredoc_end", "")])
    command = replace(command, text=command.text + written, bare=command.bare + written, here_document="\n".join(lines))
    if pipeline := next((child for child in redirect.named_children if child.type == "pipeline"), None):
        first, *later = _piped([[command], _commands_in(pipeline)])
        return first, later
    right = redirect.child_by_field_name("right")
    return command, _commands_in(right) if right else []


def _command(node: Node) -> Command:
    parts = [node] if node.type == "variable_assignment" else node.children
    parts = [part for part in parts if not part.type.endswith("_redirect") and not part.is_missing]
    if node.type == "test_command":
        return Command(("test", *_text(node).split()[1:-1]), _text(node), _text(node))
    words = list(map(_unquote, parts))
    program = next((at for at, part in enumerate(parts) if part.type != "variable_assignment"), len(parts))
    variables, launchers, rest = words[:program], [], words[program:]
    while len(rest) > 1 and rest[0] in _LAUNCHERS:
        inner = list(dropwhile(lambda word: word.startswith("-") or word[:1].isdigit() or "=" in word, rest[1:]))
        if not inner:
            break
        launchers += rest[: -len(inner)]
        rest = inner
    variables += (word for word in launchers if "=" in word and not word.startswith("-"))
    bare = (node.text or b"")[parts[-len(rest)].start_byte - node.start_byte :].decode(errors="replace") if rest else ""
    return Command(tuple(rest), _text(node), bare, tuple(variables), tuple(launchers))


def _unquote(node: Node) -> str:
    try:
        return " ".join(shlex.split(_text(node)))
    except ValueError:
        return _text(node)


def _is_left_open(node: Node) -> bool:
    if node.is_missing:
        return True
    return node.is_error and any(child.type in _OPENERS or _text(child).startswith("'") for child in node.children)


def _descendants(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def _without(source: bytes, nodes: list[Node]) -> str:
    kept, start = [], 0
    for node in nodes:
        if node.start_byte >= start:
            kept.append(source[start : node.start_byte])
            start = node.end_byte
    return b"".join([*kept, source[start:]]).decode(errors="replace").strip()


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
