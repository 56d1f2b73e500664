"""Calls models and meters what they cost. Importing this package loads no client library."""

from auditor.models.access import require_access
from auditor.models.allowance import Allowance

__all__ = ["Allowance", "require_access"]
