"""One run of an audit. `pipeline.py` tells it from top to bottom."""

from auditor.audit.run_options import RunOptions
from auditor.audit.supervision import run_audit

__all__ = ["RunOptions", "run_audit"]
