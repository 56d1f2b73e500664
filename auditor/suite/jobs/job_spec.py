"""What a Job is told, and how it hands its results back."""

import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from auditor.record import Record
from auditor.suite.suite_plan import SuitePlan

BUNDLE = "bundle.zip"
FILES = Path("files")
JOB_SPEC = "job_spec.json"
REQUIREMENTS = "requirements.txt"
RESULTS = "results"


class JobSpec(Record):
    plan: SuitePlan
    workers: int
    max_cost_usd: float | None
    fix: bool


def unpack(deliveries: Iterable[Path], folder: Path) -> None:
    """Unpacks a Job's deliveries in order. Each has one run and the summary so far, so the last summary wins."""
    for delivery in sorted(deliveries):
        # A Job may be lost while it writes one.
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(delivery) as archive:
            archive.extractall(folder)
