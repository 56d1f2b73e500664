"""What the browser needs of a place that holds docs."""

from collections.abc import Iterable
from typing import Protocol

from auditor.docs import page_limits
from auditor.docs.parsing import format_of
from auditor.errors import PageError
from auditor.page import Page


class DocsSource(Protocol):
    def start(self) -> str:
        """Returns the entry page's address."""

    def load(self, url: str) -> Page:
        """Loads the page at a resolved address with no fragment. Raises PageError."""

    def listing(self) -> Iterable[str]:
        """Lists the pages that the source knows of, nearest to the entry first. A rate limit raises PageError."""

    def llms_txt(self) -> Page | None: ...


def size_limit(url: str) -> int:
    return page_limits.NOTEBOOK_BYTES if format_of(url) == "notebook" else page_limits.PAGE_BYTES


def too_large(url: str) -> PageError:
    return PageError(url, "too_large", f"it is larger than {size_limit(url) // 1_000_000} MB")
