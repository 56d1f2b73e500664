"""Finished runs to browse: those in a local folder, and those published to a dataset."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants
from pydantic import ValidationError

from auditor import hub
from auditor.errors import AuditError, UsageError
from auditor.hub.row import Row, row_of
from auditor.journey.run_events import RunStarted
from auditor.reports.folder import HTML_REPORT, JOURNEY, SCORECARD, read_scorecard
from auditor.space.downloads import ZIP, link
from auditor.space.visitors import Clock

_INDEX_FRESH_SECONDS = 60
_NEVER_RESULTS = ("node_modules", "site-packages")


class ListedRun(NamedTuple):
    key: str
    row: Row
    links: dict[str, str]


class RunList(NamedTuple):
    runs: list[ListedRun]
    problem: str = ""


class LocalRunStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._folders: dict[str, Path] = {}
        self._rows: dict[Path, tuple[int, Row]] = {}

    def load(self) -> RunList:
        runs, unreadable = [], []
        self._folders = {_key_of(folder): folder for folder in self._run_folders()}
        for key, folder in self._folders.items():
            try:
                runs.append(
                    ListedRun(key, self._row(folder), {"report": link(key, HTML_REPORT), "zip": link(key, ZIP)})
                )
            except (UsageError, OSError, ValidationError):
                unreadable.append(f"`{folder}`")
        return RunList(
            runs, f"Left out, as damaged or from a newer version: {', '.join(unreadable)}" if unreadable else ""
        )

    def folder_of(self, key: str) -> Path | None:
        if key not in self._folders:
            self.load()
        return self._folders.get(key)

    def _run_folders(self) -> Iterator[Path]:
        for folder, inner, files in os.walk(self.folder):
            inner[:] = sorted(name for name in inner if not name.startswith(".") and name not in _NEVER_RESULTS)
            if SCORECARD in files and JOURNEY in files:
                yield Path(folder)

    def _row(self, folder: Path) -> Row:
        """Read again only when the scorecard has changed, since the filter asks at each key press."""
        changed = (folder / SCORECARD).stat().st_mtime_ns
        if folder not in self._rows or self._rows[folder][0] != changed:
            with (folder / JOURNEY).open(encoding="utf-8-sig", errors="replace") as events:
                start = RunStarted.model_validate_json(events.readline())
            self._rows[folder] = changed, row_of(read_scorecard(folder), start.audit.target)
        return self._rows[folder][1]


class PublishedRunStore:
    """Read without a token, so that visitors are never shown a private dataset."""

    def __init__(self, dataset: str, clock: Clock, publications: Callable[[], int]) -> None:
        self._dataset, self._clock, self._publications = dataset, clock, publications
        self._runs = RunList([])
        self._read_at: tuple[float, int] | None = None
        self._lock = threading.Lock()

    def load(self) -> RunList:
        """Read again each minute, and after each of this app's own publications."""
        with self._lock:
            now = (self._clock() // _INDEX_FRESH_SECONDS, self._publications())
            if now != self._read_at:
                self._runs = self._runs._replace(problem=f"The dataset {self._dataset} cannot be read just now.")
                with suppress(AuditError):
                    self._runs = RunList([self._listed(row) for row in hub.read_index(self._dataset)])
                self._read_at = now
            return self._runs

    def _listed(self, row: Row) -> ListedRun:
        return ListedRun(
            row.run_id, row, {"files": f"{constants.ENDPOINT}/datasets/{self._dataset}/tree/main/{row.path}"}
        )


def _key_of(folder: Path) -> str:
    return hashlib.sha256(bytes(folder)).hexdigest()[:16]
