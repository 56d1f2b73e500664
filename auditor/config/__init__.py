"""Loads and validates an audit's TOML file."""

from auditor.config.loading import load_audit, parse_audit
from auditor.config.tables import Audit, Runtime, Target

__all__ = ["Audit", "Runtime", "Target", "load_audit", "parse_audit"]
