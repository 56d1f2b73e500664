"""The docs, as a reader may see them."""

from auditor.docs.browser import Browser, open_docs
from auditor.docs.cache import WebCache
from auditor.docs.search import Hit

__all__ = ["Browser", "Hit", "WebCache", "open_docs"]
