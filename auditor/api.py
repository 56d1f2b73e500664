"""The Python API. Import it from `auditor`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from auditor import audit as runs
from auditor.config import Audit
from auditor.config.adhoc import audit_of_page
from auditor.config.loading import load_arms
from auditor.config.tables import BackendName, Network, ReaderName
from auditor.credentials import Credentials
from auditor.errors import AuditError, UsageError
from auditor.reports import folder
from auditor.scorecard import Finding, Scorecard

__all__ = ["AuditError", "Finding", "Scorecard", "check_page", "read_scorecard", "run_audit"]

Location = str | os.PathLike[str]


def check_page(
    page: Location,
    *,
    output: Location = "audit-results",
    setup: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    network: Network | None = None,
    sandbox: BackendName | None = None,
    fix: bool = False,
) -> Scorecard:
    """Follows a file or URL word for word, with no model and no score, as `readiness-audit check` does."""
    pairs = [f"{name}={value}" for name, value in (env or {}).items()]
    audit = audit_of_page(os.fspath(page), setup=setup, env=pairs, network=network, sandbox=sandbox)
    return _run(audit, Path(), output, fix=fix)


def run_audit(
    file: Location,
    *,
    output: Location = "audit-results",
    reader: ReaderName | None = None,
    sandbox: BackendName | None = None,
    fix: bool = False,
) -> Scorecard:
    """Runs one audit's TOML file once, as `readiness-audit run` does. Keys and secrets come from the environment."""
    arms = load_arms(Path(file), reader=reader, sandbox_backend=sandbox)
    if len(arms) > 1:
        raise UsageError(f"{file}: it has {len(arms)} arms; a suite is run with `readiness-audit run`")
    return _run(arms[0].audit, Path(file).parent, output, fix=fix)


def read_scorecard(output: Location) -> Scorecard:
    """Reads the scorecard from a run's output folder."""
    return folder.read_scorecard(Path(output))


def _run(audit: Audit, base: Path, output: Location, *, fix: bool) -> Scorecard:
    options = runs.RunOptions(base=base, credentials=Credentials.from_environment(audit.runtime), fix=fix)
    return runs.run_audit(audit, Path(output), options)
