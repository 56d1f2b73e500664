"""What a sandbox must know about a package manager, so that installs inside it use this machine's sources."""

import base64
import netrc
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

Settings = dict[str, Any]
JsonCommand = Callable[[Sequence[str]], Settings]
"""Runs a command and parses the JSON object that it prints. Returns an empty one on any failure."""


@dataclass(frozen=True)
class Source:
    """A registry or mirror that a client installs from."""

    client: str
    url: str
    """Without credentials."""
    scope: str = ""
    """The group of packages that it serves, such as `@acme`, unless it serves all."""
    authorization: str = field(default="", repr=False)
    options: tuple[tuple[str, str], ...] = ()
    """Other settings of the client that go with it."""
    may_redirect: bool = False
    """It may send its clients to hosts that no sample page shows."""


class Registry(ABC):
    client: str
    """The package manager's program."""
    sample_page = ""
    """The path of any page that every source is likely to have. Its links show which hosts serve the files."""
    file_link: re.Pattern[str]
    """Finds the address of a package's file on that page, as its first group."""
    package_file = re.compile(r"\.(?:whl|tar\.gz|tar\.bz2|tgz|zip)(?:\.metadata)?$")
    """Matches the path of a download. Outside the source's own folder, its login fetches nothing else."""
    variable_prefixes: tuple[str, ...]
    """Environment variables that start with one of these, in any case, change the client's settings."""

    @abstractmethod
    def settings_files(self) -> Iterable[Path]:
        """Returns where this machine may keep the client's settings. A change to one makes us ask again."""

    @abstractmethod
    def ask_settings(self, run: JsonCommand, *, on_host: bool) -> Settings:
        """Asks the client for its sources, and for its `certificate_file`. The answer is cached on disk."""

    @abstractmethod
    def sources(self, settings: Settings, *, on_host: bool) -> list[Source]:
        """Returns the sources that the settings name, with their credentials."""

    @abstractmethod
    def variables(self, sources: Sequence[Source]) -> dict[str, str]:
        """Returns the environment variables that make the client use these sources."""

    def files(self, sources: Sequence[Source]) -> dict[str, str]:
        """Returns settings that no variable can give, by their file's path from the home folder."""
        return {}

    @abstractmethod
    def defaults_command(self, *, on_host: bool) -> Sequence[str]:
        """Returns a command that prints the public registry's URLs, whatever the settings files say."""


def outside_projects(*words: str) -> list[str]:
    """Returns the command, to be run where no project's own settings count."""
    return ["sh", "-c", 'cd / && exec "$@"', "sh", *words]


def ask_tool(*words: str) -> str:
    """Returns what a program on this machine prints, or nothing if it is missing or fails."""
    with suppress(OSError, subprocess.SubprocessError):
        if shutil.which(words[0]):
            return subprocess.run(
                words, cwd="/", input="", capture_output=True, text=True, timeout=20, check=True
            ).stdout.strip()
    return ""


def login_in(url: str) -> str:
    """Returns the `Authorization` header for the user and password in a URL, or "" if it has none."""
    parts = urlsplit(url)
    return basic_login(unquote(parts.username or ""), unquote(parts.password or "")) if "@" in parts.netloc else ""


def login_in_netrc(url: str) -> str:
    with suppress(OSError, netrc.NetrcParseError, KeyError):
        user, _, password = netrc.netrc(os.environ.get("NETRC")).hosts[urlsplit(url).hostname or ""]
        return basic_login(user, password or "")
    return ""


def basic_login(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def is_web_url(url: object) -> bool:
    return isinstance(url, str) and url.lower().startswith(("http://", "https://"))


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}/"
