"""The interface that each coding agent's description implements."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from auditor.config import Runtime
from auditor.config.readers import McpServer
from auditor.models.proxy.dialect import Call, Json, Result
from auditor.readers.coding.activities import Activity
from auditor.readers.coding.installs import FOLDER

HOME = f"{FOLDER}/home"
"""Holds the agent's settings. The real `$HOME` stays as bare as in any other run."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    runtime: Runtime
    model_url: str
    """The model proxy's URL, with no path."""
    servers: Mapping[str, McpServer]
    plugins: list[str]
    """The plugins' folders in the sandbox."""
    variables: list[str]
    """The names of all variables that are exported in the sandbox's terminal."""


class Launch(NamedTuple):
    arguments: list[str]
    """The command's arguments. The prompt comes on standard input."""
    env: dict[str, str]
    files: dict[str, str]
    """Files to write, by their paths from `HOME`. Scripts are made executable."""


class Agent:
    """How to launch one coding agent and read its events. An instance serves one run."""

    package: ClassVar[str]
    version: ClassVar[str]
    """The version that our tests run."""
    runtime_packages: ClassVar[tuple[str, ...]] = ()
    program: ClassVar[str]
    """Shell words that start it."""
    instructions_file: ClassVar[str] = "AGENTS.md"
    skills_folder: ClassVar[str] = "skills"
    plugins_folder: ClassVar[str] = "plugins"
    """This folder and the skills folder are relative to `HOME`."""

    def launch(self, setting: Setting) -> Launch:
        raise NotImplementedError

    def read(self, event: Json) -> Iterator[Activity]:
        raise NotImplementedError

    def read_result(self, call: Call, result: Result) -> Iterator[Activity]:
        """Yields activities from a tool's result, for an agent that tells its model more than its event stream."""
        return iter(())

    def shows_failure(self, result: str) -> bool:
        """Whether a tool's result, as the model is shown it, is that of a failure."""
        return False


def standard_servers(servers: Mapping[str, McpServer]) -> Json:
    """Returns the `mcpServers` table that most clients read."""
    return {
        name: server.model_dump(mode="json", exclude_defaults=True) | ({"type": "http"} if server.url else {})
        for name, server in servers.items()
    }
