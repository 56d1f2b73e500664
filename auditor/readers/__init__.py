"""The readers that follow the docs: our own agent, a coding agent, or the literal replay."""

from typing import Protocol

from auditor.page import Page
from auditor.stops import Stop
from auditor.workspace import Workspace


class Reader(Protocol):
    @property
    def version(self) -> str: ...

    def follow(self, entry: Page | None, workspace: Workspace) -> Stop:
        """Follows the docs, recording as it goes. A stop that makes the run invalid is raised as a `RunError`."""
