"""Finds the run folders that the user means, and the files that belong to each run."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from auditor.errors import UsageError
from auditor.reports.folder import ARTIFACTS, JOURNEY, PAGES, PREVIOUS, SCORECARD, SUMMARY

MAX_RUN_BYTES = 50_000_000


class _SuiteRun(BaseModel):
    path: Path


class _Summary(BaseModel):
    runs: list[_SuiteRun]


def run_folders(named: Iterable[Path]) -> list[Path]:
    folders = [folder for path in named for folder in (_suite_runs(path) if (path / SUMMARY).exists() else [path])]
    for folder in folders:
        if not (folder / JOURNEY).exists():
            raise UsageError(f"{folder}: not a run's or a suite's folder, since it holds no {JOURNEY} or {SUMMARY}")
        if folder.resolve().parent.name == PREVIOUS:
            raise UsageError(f"{folder}: runs under {PREVIOUS}/ are never published; copy it elsewhere if you mean it")
        if not (folder / SCORECARD).exists():
            raise UsageError(f"{folder}: the run has not ended; if it was killed, `readiness-audit report` ends it")
    return folders


def artifact_paths(folder: Path) -> list[Path]:
    """Returns the paths of a run's own files. Some may be missing, or be links."""
    return [folder / name for name in ARTIFACTS] + sorted((folder / PAGES).glob("*"))


def read_artifacts(folder: Path) -> dict[str, bytes]:
    """Reads a run's files, keyed by their paths within the folder. Raises `UsageError` for a symbolic link."""
    files = artifact_paths(folder)
    for link in filter(Path.is_symlink, files):
        raise UsageError(f"{link}: a symbolic link is never published, since it can lead to any file")
    files = [file for file in files if file.is_file()]
    try:
        if sum(file.stat().st_size for file in files) > MAX_RUN_BYTES:
            raise UsageError(f"{folder}: a run over {MAX_RUN_BYTES // 1_000_000} MB cannot be published")
        artifacts = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    # A killed run may have left half an event, which is no part of the journey.
    whole_events, newline, _ = artifacts.get(JOURNEY, b"").rpartition(b"\n")
    return artifacts | {JOURNEY: whole_events + newline}


def _suite_runs(suite: Path) -> list[Path]:
    file = suite / SUMMARY
    if (suite / JOURNEY).exists():
        raise UsageError(f"{suite}: holds both a single run and a suite; move one away, or name the suite's runs")
    try:
        summary = _Summary.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except (ValidationError, UnicodeDecodeError):
        raise UsageError(f"{file}: damaged, or not a suite's summary") from None
    for run in summary.runs:
        if suite.resolve() not in (suite / run.path).resolve().parents or run.path.parts[0] == PREVIOUS:
            raise UsageError(f"{file}: {run.path} is not among the suite's own runs")
    return [suite / run.path for run in summary.runs]
