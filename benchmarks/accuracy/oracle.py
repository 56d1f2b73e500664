"""Whether a page works, by plain Bash, `diff` and `doctest`. It shares only the sandbox with the auditor."""

import shlex
from collections.abc import Iterator

from auditor.sandbox.contract import Backend, SandboxSpec
from benchmarks.accuracy.originals import Page

_SECONDS = 300
_SECONDS_FOR_SERVER_TO_START = 4


def works(page: Page, backend: Backend) -> bool:
    sandbox = backend.open(SandboxSpec(run_id="accuracy", network="packages", lifetime_seconds=2 * _SECONDS))
    try:
        return sandbox.run("\n".join(_script(page)), timeout=_SECONDS).exit_code == 0
    finally:
        sandbox.close()


def _script(page: Page) -> Iterator[str]:
    yield "set -e"
    sessions: list[str] = []
    for block in page.blocks:
        code = page.code_of(block)
        match block.role.split():
            case ["shell"]:
                yield from _transcript(code)
            case ["server"]:
                yield f"{code[0].removeprefix('$ ')} >/tmp/server.log 2>&1 &"
                yield f"sleep {_SECONDS_FOR_SERVER_TO_START}; kill -0 $!"
            case ["session"]:
                sessions += [*code, ""]
            case ["file", name]:
                yield _write(name, code)
            case ["script", name]:
                yield _write(name, code)
                yield f"{'python' if name.endswith('.py') else 'node'} {name}"
    if sessions:
        yield _write("/tmp/sessions.txt", sessions)
        yield "python -m doctest /tmp/sessions.txt"


def _transcript(lines: list[str]) -> Iterator[str]:
    """Yields Bash that fails unless each command succeeds, and prints exactly any output that is shown under it."""
    for entry in "\n".join(["", *lines]).split("\n$ ")[1:]:
        command, *shown = entry.split("\n")
        yield f"{command} >/tmp/printed"
        if shown:
            yield _write("/tmp/shown", shown)
            yield 'diff /tmp/shown <(echo "$(cat /tmp/printed)")'


def _write(path: str, lines: list[str]) -> str:
    return f"mkdir -p $(dirname {path}); printf '%s\\n' {shlex.join(lines)} >{path}"
