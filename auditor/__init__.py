"""Audit a quickstart by following it in a clean sandbox."""

from importlib import import_module
from typing import TYPE_CHECKING

from auditor.parser_race import prevent_parser_race

__version__ = "0.1.0"
__all__ = ["AuditError", "Finding", "Scorecard", "check_page", "read_scorecard", "run_audit"]

prevent_parser_race()

if TYPE_CHECKING:
    from auditor.api import AuditError, Finding, Scorecard, check_page, read_scorecard, run_audit
else:

    def __getattr__(name: str) -> object:
        """Imports the API on first use, so that the command starts quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("auditor.api"), name)
