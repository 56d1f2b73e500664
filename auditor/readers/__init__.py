"""Who follows the docs: a model with tools, or the page taken word for word."""

from typing import Protocol

from auditor.page import Page
from auditor.stops import Stop
from auditor.workspace import Workspace


class Reader(Protocol):
    @property
    def version(self) -> str: ...

    def follow(self, entry: Page | None, workspace: Workspace) -> Stop:
        """A whole journey, recorded as it goes. A stop that makes the run invalid is raised as a `RunError`."""
