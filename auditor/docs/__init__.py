"""Reads, parses and searches the docs that a reader is allowed to see."""

from auditor.docs.browser import Browser, open_docs
from auditor.docs.cache import WebCache
from auditor.docs.search import Hit

__all__ = ["Browser", "Hit", "WebCache", "open_docs"]
