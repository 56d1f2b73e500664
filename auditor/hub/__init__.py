"""Publishes results to the Hugging Face Hub, and reads them back."""

from auditor.hub.publishing import Publication, publish, read_index
from auditor.hub.row import Row

__all__ = ["Publication", "Row", "publish", "read_index"]
