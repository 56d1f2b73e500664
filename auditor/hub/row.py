"""One run in the index: flat and typed, so that the Dataset Viewer can sort and filter it."""

import hashlib
import json
from datetime import UTC, datetime
from typing import get_args

from pydantic import AwareDatetime, ConfigDict

from auditor.config import Target
from auditor.config.values import is_url
from auditor.migrations import NO_VERDICT
from auditor.record import Record
from auditor.reports.wording import count_steps
from auditor.scorecard import Scorecard, Verdict
from auditor.text import one_line

INDEX_VERSION = 2
"""Columns may be added within a version. A column never changes its type or meaning."""

_MAX_TEXT_LENGTH = 300
_MAX_URL_LENGTH = 2000
_DTYPES: dict[object, str] = {str: "string", int: "int64", float: "float64", AwareDatetime: "timestamp[s]"}


class Row(Record):
    """One run's row. Its text is untrusted plain text on one line, and must be escaped wherever it is shown."""

    model_config = ConfigDict(extra="ignore")

    index_version: int
    run_id: str
    target: str
    verdict: Verdict
    verdict_reason: str | None = None
    """Why the verdict is `not_verified`."""
    steps_worked: int | None = None
    steps_failed: int | None = None
    steps_not_tested: int | None = None
    exit_code: int | None = None
    """The exit code that this run would have by itself."""
    target_key: str
    """The same for all runs of one task on one page, whoever the reader was."""
    docs_url: str
    started_at: AwareDatetime
    mode: str | None = None
    status: str
    stop: str | None = None
    invalid_reason: str | None = None
    score: int | None = None
    completion_points: int | None = None
    examples_points: int | None = None
    prerequisites_points: int | None = None
    accuracy_points: int | None = None
    navigation_points: int | None = None
    proven_defects: int | None = None
    findings: int | None = None
    reader: str | None = None
    model: str | None = None
    provider: str | None = None
    persona: str | None = None
    backend: str | None = None
    steps: int | None = None
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    model_usd: float | None = None
    sandbox_usd: float | None = None
    tool_version: str | None = None
    rubric_version: int | None = None
    path: str
    """The folder in the dataset that holds the run's artifacts."""


def row_of(card: Scorecard, target: Target) -> Row:
    counts = count_steps(card.steps)._asdict() if card.steps else {}
    cells = {
        **card.usage.model_dump(),
        **card.provenance.model_dump(),
        **card.model_dump(mode="json", include={"run_id", "mode", "status", "stop", "invalid_reason", "score"}),
        **{f"{category.name}_points": category.points for category in card.categories},
        "index_version": INDEX_VERSION,
        "target": card.name,
        "verdict": card.verdict,
        "verdict_reason": card.verdict_reason or None,
        **{f"steps_{outcome}": number for outcome, number in counts.items()},
        "exit_code": None if card.verdict_reason == NO_VERDICT else int(card.exit_code()),
        "target_key": target_key(target),
        "started_at": _whole_seconds(card.started_at),
        "proven_defects": len(card.proven_defects),
        "findings": len(card.findings),
        "path": _folder_for(card.run_id),
    }
    plain = {name: one_line(cell, _MAX_TEXT_LENGTH) if isinstance(cell, str) else cell for name, cell in cells.items()}
    return Row.model_validate({**plain, "docs_url": one_line(card.docs_url, _MAX_URL_LENGTH)})


def target_key(target: Target) -> str:
    """Returns a hash of the page, task and checks, so that an easier task never looks like progress on a harder one."""
    page, _, section = target.docs_url.partition("#")
    owner = "" if is_url(page) else target.name  # Every project has a README.md.
    identity = [owner, page.rstrip("/"), section, target.repository_url, target.task.split()]
    checks = [str(check) for check in target.validation_commands]
    return hashlib.sha256(json.dumps([*identity, checks]).encode()).hexdigest()[:16]


def column_types() -> dict[str, str]:
    """Returns each column's type, as the `datasets` library names it."""
    annotations = {name: field.annotation for name, field in Row.model_fields.items()} | {"verdict": str}
    return {name: _DTYPES[(*get_args(annotation), annotation)[0]] for name, annotation in annotations.items()}


def _whole_seconds(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(microsecond=0)


def _folder_for(run_id: str) -> str:
    """Returns a run's folder in the dataset.

    Runs are spread over 256 folders, since one may hold only 10,000 entries.
    """
    return f"runs/{hashlib.sha256(run_id.encode()).hexdigest()[:2]}/{run_id}"
