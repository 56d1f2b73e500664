"""What a Job is told, and how it hands its results back."""

import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from auditor.record import Record
from auditor.suite.plan import Plan

PARCEL = "parcel.zip"
FILES = Path("files")
ORDER = "order.json"
REQUIREMENTS = "requirements.txt"
RESULTS = "results"


class Order(Record):
    plan: Plan
    workers: int
    max_cost_usd: float | None
    fix: bool


def unpack(deliveries: Iterable[Path], folder: Path) -> None:
    """Each holds a run and the summary so far, so the last one's summary stands."""
    for delivery in sorted(deliveries):
        # A Job may be lost while it writes one.
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(delivery) as archive:
            archive.extractall(folder)
