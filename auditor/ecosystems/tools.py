"""Tools that a sandbox installs from a registry when they are first used, each apart from the page's own packages."""

import shlex
from typing import NamedTuple

TOOLS_FOLDER = "/workspace/.sandbox/tools"
_MAX_LOG_LINES = 3


class Tool(NamedTuple):
    name: str
    install: str
    """Bash that installs it in the folder `$prefix`."""
    programs: tuple[str, ...] = ()
    """Those that it leaves in `$prefix/bin`, for a page to run."""
    settings: str = ""
    """Bash that runs before each of them, with its arguments."""

    @property
    def folder(self) -> str:
        return f"{TOOLS_FOLDER}/{self.name}"

    @property
    def ensure(self) -> str:
        """Bash that installs it unless it is there. A tool that cannot be had fails as any missing program does."""
        return (
            f'prefix={self.folder}; [[ -e $prefix/ready ]] || {{ mkdir -p "$prefix"; '
            f'(cd "$prefix" && {self.install} && : >ready) >"$prefix.log" 2>&1 </dev/null; }} || '
            f'{{ echo "{self.name}: command not found"; tail -n {_MAX_LOG_LINES} "$prefix.log" | sed "s/^/  /"; '
            "exit 127; } >&2"
        )

    def script(self, program: str) -> str:
        return f'#!/usr/bin/env bash\n{self.ensure}\n{self.settings}\nexec "$prefix/bin/"{shlex.quote(program)} "$@"\n'
