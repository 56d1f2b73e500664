"""Runs to browse: those in a local folder, and those published to a dataset."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from huggingface_hub import constants

from auditor import hub
from auditor.config import Runtime
from auditor.diagnosis.journey_facts import start_of
from auditor.errors import AuditError, HubError, UsageError
from auditor.hub.client import Hub
from auditor.hub.dataset import Dataset
from auditor.hub.row import Row, row_of
from auditor.journey.log import read_journey
from auditor.reports.folder import JOURNEY, PREVIOUS, RUNS, SCORECARD, SUMMARY, is_held, read_scorecard
from auditor.reports.html import render_html
from auditor.reports.suite.suite_folder import read_summary
from auditor.scorecard import Scorecard
from auditor.space.downloads import ZIP, file_link, report_link
from auditor.space.visitors import Clock
from auditor.threads import in_background
from auditor.verdict import judge

HUB_SECONDS = 10
"""How long a visitor is kept waiting for the Hub."""
_INDEX_FRESH_SECONDS = 60
_NEVER_RESULTS = ("node_modules", "site-packages")


class ListedRun(NamedTuple):
    key: str
    """Made from the run's id, so that a link or a choice never passes to a later run in the same folder."""
    row: Row
    arm: str
    """The reader, with its model, persona and variant."""
    links: dict[str, str]
    state: Literal["ended", "running", "killed"] = "ended"


class RunList(NamedTuple):
    runs: list[ListedRun]
    problem: str = ""


class LocalRunStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._cache: dict[Path, tuple[object, ListedRun]] = {}

    def load(self) -> RunList:
        runs, unreadable = self._scan()
        problem = f"Left out, as damaged or from a newer version: {', '.join(unreadable)}" if unreadable else ""
        return RunList([run for run, _ in runs.values()], problem)

    def folder_of(self, key: str) -> Path | None:
        runs, _ = self._scan()
        return runs[key][1] if key in runs else None

    def report_of(self, key: str) -> str | None:
        folder = self.folder_of(key)
        return _report(folder) if folder else None

    def _scan(self) -> tuple[dict[str, tuple[ListedRun, Path]], list[str]]:
        """Returns the runs by their keys, and the folders that cannot be read."""
        runs: dict[str, tuple[ListedRun, Path]] = {}
        unreadable = []
        for folder in self._run_folders():
            try:
                run = self._read(folder)
                runs.setdefault(run.key, (run, folder))
            except (UsageError, OSError):
                unreadable.append(f"`{folder}`")
        return runs, unreadable

    def _run_folders(self) -> Iterator[Path]:
        for folder, inner, files in os.walk(self.folder):
            inner[:] = sorted(name for name in inner if not name.startswith(".") and name not in _NEVER_RESULTS)
            if JOURNEY in files:
                yield Path(folder)

    def _read(self, folder: Path) -> ListedRun:
        """Reads a run, from the cache unless it has changed, since the filter asks at each key press."""
        has_ended = (folder / SCORECARD).exists()
        state: Literal["ended", "running", "killed"]
        state = "ended" if has_ended else "running" if is_held(folder) else "killed"
        version = state, (folder / (SCORECARD if has_ended else JOURNEY)).stat().st_mtime_ns
        if folder not in self._cache or self._cache[folder][0] != version:
            row = row_of(_scorecard(folder), start_of(read_journey(folder / JOURNEY, limit=1)).audit.target)
            key = _key_of(row)
            links = {} if state == "running" else {"report": report_link(key), "zip": file_link(key, ZIP)}
            self._cache[folder] = version, ListedRun(key, row, _arm_of(row, _suite_arm(folder)), links, state)
        return self._cache[folder][1]


class PublishedRunStore:
    """The runs in a dataset. It is read without a token, so that visitors are never shown a private one."""

    def __init__(self, dataset: str, clock: Clock, publications: Callable[[], int]) -> None:
        self._dataset, self._clock, self._publications = dataset, clock, publications
        self._runs: list[ListedRun] = []
        self._readings: dict[object, Future[list[ListedRun]]] = {}
        self._lock = threading.Lock()

    def load(self) -> RunList:
        """Reads the index again each minute, and after each of this app's own publications."""
        version = self._clock() // _INDEX_FRESH_SECONDS, self._publications()
        with self._lock:
            reading = self._readings.get(version) or in_background(self._read_index)
            self._readings = {version: reading}
        try:
            self._runs = reading.result(HUB_SECONDS)
        except (AuditError, TimeoutError):
            return RunList(self._runs, f"The dataset `{self._dataset}` cannot be read just now. Try again in a minute.")
        return RunList(self._runs)

    def report_of(self, key: str) -> str | None:
        """Returns a run's report, or None if it is not listed. Raises `AuditError` if it cannot be read."""
        if not (path := next((run.row.path for run in self.load().runs if run.key == key), None)):
            return None
        try:
            return in_background(lambda: _published_report(self._dataset, path)).result(HUB_SECONDS)
        except TimeoutError:
            raise HubError("The Hub did not answer in time.") from None

    def _read_index(self) -> list[ListedRun]:
        return [self._listed(row) for row in hub.read_index(self._dataset)]

    def _listed(self, row: Row) -> ListedRun:
        files = f"{constants.ENDPOINT}/datasets/{self._dataset}/tree/main/{row.path}"
        return ListedRun(_key_of(row), row, _arm_of(row), {"report": report_link(_key_of(row)), "files": files})


def _scorecard(folder: Path) -> Scorecard:
    """Returns the stored scorecard. For a run that has not ended, judges its journey so far."""
    return read_scorecard(folder) if (folder / SCORECARD).exists() else judge(read_journey(folder / JOURNEY))


def _report(folder: Path) -> str:
    """Renders a run's report afresh, so that one stored by an earlier release gets today's wording."""
    return render_html(_scorecard(folder), read_journey(folder / JOURNEY))


@lru_cache(maxsize=16)
def _published_report(dataset: str, path: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        for name in (SCORECARD, JOURNEY):
            Path(scratch, name).write_bytes(Dataset(Hub(None), dataset).read(f"{path}/{name}") or b"")
        return _report(Path(scratch))


def _key_of(row: Row) -> str:
    return hashlib.sha256(row.run_id.encode()).hexdigest()[:16]


def _arm_of(row: Row, suite_arm: str = "") -> str:
    persona = row.persona if row.persona != Runtime.model_fields["agent_persona"].default else None
    return " · ".join(dict.fromkeys(filter(None, [row.reader, row.model, persona, *suite_arm.split(" · ")])))


def _suite_arm(folder: Path) -> str:
    """Returns the name of the run's arm in its suite, or "" for a single run."""
    slot = folder.parents[1] if folder.parent.name == PREVIOUS else folder
    if slot.parent.name == RUNS:
        with suppress(UsageError, OSError):
            suite = slot.parent.parent
            return _arms_of_cells(suite, (suite / SUMMARY).stat().st_mtime_ns).get(slot.name.rpartition("-")[0], "")
    return ""


@lru_cache(maxsize=16)
def _arms_of_cells(suite: Path, modified: int) -> dict[str, str]:
    return {cell.name: cell.arm for cell in read_summary(suite).cells}
