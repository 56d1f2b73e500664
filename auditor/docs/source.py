"""What the browser needs of a place that holds docs."""

from collections.abc import Iterable
from typing import Protocol

from auditor.docs import page_limits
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


def too_large(url: str) -> PageError:
    return PageError(url, "too_large", f"it is larger than {page_limits.PAGE_BYTES // 1_000_000} MB")
