"""Events from comparing a page's claims with the installed package and the rest of the docs."""

from typing import Literal

from auditor.errors import PageProblem
from auditor.journey.event import Event, SandboxEvent
from auditor.page import Page
from auditor.record import Record


class LlmsTxtRead(Event):
    type: Literal["llms_txt_read"] = "llms_txt_read"
    page: Page


class LinkFailed(Event):
    """A link that failed when we tried it. A page that a reader asked for is recorded as `PageFailed`."""

    type: Literal["link_failed"] = "link_failed"
    url: str
    problem: PageProblem
    detail: str


class Absence(Record):
    """A name or flag that is neither there at run time nor anywhere in the package's files."""

    claim: str
    owner: str
    """The module, class or command that lacks it."""
    missing: str
    nearest: str


class Package(Record):
    name: str
    language: str
    version: str
    requires: str
    """The versions of the runtime that its metadata allows."""
    runtime: str
    """The version of the runtime that it was installed for."""
    absences: tuple[Absence, ...]


class PackagesInspected(SandboxEvent):
    type: Literal["packages_inspected"] = "packages_inspected"
    packages: tuple[Package, ...]


class NamesSearched(Event):
    """The docs were searched for the names that the reference solution needs."""

    type: Literal["names_searched"] = "names_searched"
    mentions: dict[str, str]
    """For each name, the first `page:line` that has it, or nothing."""
    pages: int
    is_partial: bool


InspectionEvent = LlmsTxtRead | LinkFailed | PackagesInspected | NamesSearched
