"""A terminal on any sandbox. Each command is a new Bash that takes up the state which the last one left."""

import itertools
import json
import shlex
import string
import time
from dataclasses import dataclass
from typing import cast, get_args

from auditor.errors import SandboxError
from auditor.sandbox.contract import (
    REPOSITORY,
    CommandResult,
    Interactive,
    Limit,
    Output,
    Sandbox,
    split_output,
)
from auditor.sandbox.shipping import guest_program

_FOLDER = "/dev/shm/.terminal"
"""Outside the workspace, so that neither cleaning nor filling the workspace loses the terminal's state."""
_PLUMBING_SECONDS = 30
_BYTECODE_CACHE = '-X "pycache_prefix=$PYTHONPYCACHEPREFIX"'
"""In isolated mode Python ignores the variable. Checks do not use the cache, since the reader can write to it."""
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def _one_line(script: str) -> str:
    """Joins a script into one line, so that Bash's messages number the command that follows from line 1."""
    return " ".join(line.strip() for line in script.strip().splitlines())


_EVERY_VARIABLE = " ".join(f'"${{!{letter}@}}"' for letter in string.ascii_letters + "_")
_KEPT_BY_BASH = (
    "BASH*|COMP_*|DIRSTACK|EPOCH*|EUID|FUNCNAME|GROUPS|HISTCMD|LINENO|PIPESTATUS|PPID|PWD|RANDOM|SECONDS|SHELLOPTS"
    "|SHLVL|SRANDOM|UID|_|__text|__name|__status|__first"
)
# Builtins only, since a process costs more than all the rest. `set -e` and its kin are not saved: a terminal that
# kept them would close at the next failure.
_SAVE = _one_line(f"""
    __save() {{
        builtin set +aeuvx +o noclobber;
        {{
            builtin printf 'builtin cd -- %q\\n' "$PWD";
            builtin echo "builtin unset -v $__first";
            for __name in {_EVERY_VARIABLE}; do
                case $__name in {_KEPT_BY_BASH}) ;; *) builtin declare -p "$__name";; esac;
            done;
            builtin umask -p; builtin shopt -p; builtin declare -f; builtin declare -Fx; builtin alias -p;
        }} >{_FOLDER}.state;
    }};
    __first=; for __name in {_EVERY_VARIABLE}; do
        case $__name in {_KEPT_BY_BASH}|IFS) ;; *) __first+=" $__name";; esac;
    done;
""")
_RESTORE = f"shopt -s expand_aliases; builtin source {_FOLDER}.state 2>/dev/null;"

# What a reader installs comes first on the PATH, as checks need it to. Where that would hide one of the system's own
# commands, a folder of links to the real ones goes in front. Python and the scripts of packages are left to the
# reader: the system's `pytest` would not see what the reader installed.
_FRESH = _one_line(f"""
    __venv=$({_RESTORE} builtin printf %s "$VIRTUAL_ENV");
    if [[ $__venv && -f $__venv/pyvenv.cfg ]]; then export VIRTUAL_ENV=$__venv PATH=$__venv/bin:$PATH; fi;
    IFS=: read -ra __folders <<<"$PATH"; __real=();
    for __folder in "${{__folders[@]}}"; do
        [[ $__folder == /workspace/* || $__folder == "$VIRTUAL_ENV/bin" ]] || continue;
        for __file in "$__folder"/*; do
            case ${{__file##*/}} in python|python[0-9]*|pip|pip[0-9]*) continue;; esac;
            for __system in {_SYSTEM_PATH.replace(":", " ")}; do
                __system_file=$__system/${{__file##*/}};
                [[ -f $__system_file && -x $__system_file ]] || continue;
                read -r -n 100 __opening <"$__system_file";
                [[ $__opening == '#!'*python* || $__opening == '#!'*node* ]] || __real+=("$__system_file");
                break;
            done;
        done;
    done;
    if (( ${{#__real[@]}} )); then
        __folder=$(command -p mktemp -d {_FOLDER}.XXXXXX) || exit; command -p ln -sf "${{__real[@]}}" "$__folder";
        PATH=$__folder:$PATH;
    fi;
""")


@dataclass(frozen=True)
class Job:
    command: str
    started: float
    """A `time.monotonic` value."""
    folder: str


@dataclass(frozen=True)
class Checkpoint:
    """A sandbox's files and its terminal's state, at one moment. It holds no processes, and ends with the sandbox."""

    sandbox: Sandbox
    number: int
    last_exit_code: int


class Terminal:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._job_numbers = itertools.count(1)
        self._last_exit_code = 0
        self._cwd: str | None = REPOSITORY

    @property
    def cwd(self) -> str:
        if self._cwd is None:
            self._cwd = self._value_of("PWD") or REPOSITORY
        return self._cwd

    def expand_home(self, path: str) -> str:
        return self._value_of("HOME") + path[1:] if path == "~" or path.startswith("~/") else path

    def run(self, command: str, *, timeout: float, stdin: bytes = b"") -> CommandResult:
        # The trap is for commands that exit; the call after is for those that set a trap of their own.
        script = (
            f"{_SAVE} {_RESTORE} trap '{{ __save; }} 2>/dev/null' EXIT; "
            f"{_evaluate(command, after=self._last_exit_code)}; "
            "{ __status=$?; __save; __save() { builtin :; }; builtin exit $__status; } 2>/dev/null"
        )
        result = self._sandbox.run(script, timeout=timeout, stdin=stdin)
        self._cwd, self._last_exit_code = None, 130 if result.exit_code is None else result.exit_code
        return result

    def run_aside(self, command: str, *, timeout: float, stdin: bytes = b"") -> CommandResult:
        """Runs a command with the terminal's state, without changing that state."""
        return self._sandbox.run(f"{_RESTORE} {_evaluate(command)}", timeout=timeout, stdin=stdin)

    def run_fresh(self, command: str, *, timeout: float) -> CommandResult:
        """Runs a command in the repository, with nothing of the terminal's state but its virtual environment."""
        return self._sandbox.run(f"{_FRESH} {_evaluate(command)}", timeout=timeout)

    def start(self, command: str) -> Job:
        job = Job(command, time.monotonic(), f"{_FOLDER}/{next(self._job_numbers)}")
        # The state is copied now, since the terminal may move on before the job has read it.
        script = f"command -p mkdir -p {_FOLDER}; command -p cp {_FOLDER}.state {job.folder}.state"
        restore = f"set --; shopt -s expand_aliases; builtin source {job.folder}.state 2>/dev/null;"
        text = f"{restore} export PYTHONUNBUFFERED=1; {_evaluate(command)}"  # Else a server's first line never shows.
        self._ask_keeper("start", job, before=script, stdin=text.replace("\0", "").encode(errors="replace"))
        return job

    def poll(self, job: Job, *, wait: float = 0) -> CommandResult:
        """Waits up to `wait` for the job to end, and returns its output so far. While it runs it has no exit code."""
        answer = self._ask_keeper("poll", job, wait=wait)
        header, _, log = (answer.stdout.head + answer.stdout.tail).partition(b"\n")
        try:
            state, limit, sizes = header.decode().split(" ", 2)
            stdout, stderr = split_output(json.loads(sizes), log)
        except (ValueError, TypeError):  # A command has removed the log, or a limit has ended the poll itself.
            return CommandResult(exit_code=answer.exit_code or 1, stdout=Output(), stderr=Output(), limit=answer.limit)
        return CommandResult(
            exit_code=int(state) if state.isdecimal() else None,
            stdout=stdout,
            stderr=stderr,
            limit=cast(Limit, limit if limit in get_args(Limit) else ""),
        )

    def stop(self, job: Job) -> None:
        """Ends the job and all that it started, trying SIGTERM first."""
        self._ask_keeper("stop", job)

    def checkpoint(self) -> Checkpoint | None:
        """Saves the sandbox's files, which include the terminal's state, and the last exit code. None if it cannot."""
        number = self._sandbox.checkpoint()
        return None if number is None else Checkpoint(self._sandbox, number, self._last_exit_code)

    def restore(self, checkpoint: Checkpoint) -> bool:
        if checkpoint.sandbox is not self._sandbox:
            return False
        self._cwd, self._last_exit_code = None, checkpoint.last_exit_code
        return self._sandbox.restore(checkpoint.number)

    def interact(self, *, keyboard: int, screen: int) -> int:
        """Hands the terminal, as it stands, to a person. Returns the exit code of their shell."""
        if not isinstance(self._sandbox, Interactive):
            raise SandboxError(f"the {self._sandbox.facts.backend} back end has no interactive terminal")
        startup = shlex.quote(f"{_RESTORE} export TERM=xterm-256color; PS1='sandbox:\\w\\$ '")
        return self._sandbox.interact(f"exec bash --rcfile <(echo {startup}) -i", keyboard=keyboard, screen=screen)

    def _value_of(self, variable: str) -> str:
        result = self.run_aside(f'builtin printf %s "${variable}"', timeout=_PLUMBING_SECONDS)
        return result.stdout.head.decode(errors="replace")

    def _ask_keeper(
        self, action: str, job: Job, *, wait: float = 0, before: str = ":", stdin: bytes = b""
    ) -> CommandResult:
        keeper = guest_command(["capture", "processes", "jobs"], action, job.folder, str(wait), options=_BYTECODE_CACHE)
        return self._sandbox.run(f"{before}; {keeper}", timeout=wait + _PLUMBING_SECONDS, stdin=stdin)


def guest_command(modules: list[str], *arguments: str, options: str = "") -> str:
    """Returns Bash text that runs a program of ours with the system's Python, whatever the reader has installed."""
    python = f'"$(PATH={_SYSTEM_PATH}:$PATH type -P python3)" -I -S {options}'
    return f"{python} /dev/fd/4 {shlex.join(arguments)} 4< <(printf %s {shlex.quote(guest_program(*modules))})"


def _evaluate(command: str, *, after: int = 0) -> str:
    """Returns Bash text that runs the command with `$?` set to `after`. It is one line, so no alias can affect it."""
    quoted = command.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return f"{f'(builtin exit {after})' if after else 'builtin :'}; builtin eval -- $'{quoted}'"
