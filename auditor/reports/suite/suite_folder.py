"""Manages a suite's folder. Its top holds a run or a suite, never both, and results are never overwritten."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from auditor.errors import RunError, UsageError
from auditor.reports.ci import CI_FILES, write_ci_files
from auditor.reports.folder import (
    HTML_REPORT,
    MARKDOWN_REPORT,
    OPINIONS,
    PATCH,
    PREVIOUS,
    RUNS,
    SCORECARD,
    SUMMARY,
    set_aside_earlier_run,
    write_atomically,
)
from auditor.reports.suite.suite_html import render_html
from auditor.reports.suite.suite_markdown import render_markdown
from auditor.summary import Summary

# The summary comes last: it marks the folder as a suite's, so a move that is cut short can be finished later.
_ARTIFACTS = (*CI_FILES, OPINIONS, MARKDOWN_REPORT, HTML_REPORT, PATCH, SCORECARD, RUNS, SUMMARY)


def set_aside_earlier(folder: Path, *, for_suite: bool = False) -> None:
    """Clears the way for a new run or suite, by moving whichever is there to `previous/`."""
    if (folder / SUMMARY).exists():
        _move(folder, _ARTIFACTS, _free_archive(folder, _earlier_suite_id(folder)))
    if for_suite:
        _refuse_strangers(folder, [RUNS])
    archives = set(folder.glob(f"{PREVIOUS}/*"))
    set_aside_earlier_run(folder)
    for archive in set(folder.glob(f"{PREVIOUS}/*")) - archives:
        _move(folder, CI_FILES, archive)
    _refuse_strangers(folder, CI_FILES)


def write_summary(folder: Path, summary: Summary) -> None:
    try:
        write_atomically(folder / SUMMARY, summary.model_dump_json(indent=2) + "\n")
    except OSError as error:
        raise _unwritable(folder, error) from error


def write_suite_reports(folder: Path, summary: Summary) -> Summary:
    write_summary(folder, summary)
    try:
        write_atomically(folder / MARKDOWN_REPORT, render_markdown(summary))
        write_atomically(folder / HTML_REPORT, render_html(summary))
    except OSError as error:
        raise _unwritable(folder, error) from error
    write_ci_files(folder, summary)
    return summary


def read_summary(folder: Path) -> Summary:
    try:
        return Summary.model_validate_json((folder / SUMMARY).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{folder / SUMMARY}: {error.strerror}") from None
    except (ValidationError, UnicodeDecodeError):
        raise UsageError(f"{folder / SUMMARY}: damaged, or not from this version of readiness-audit") from None


def _earlier_suite_id(folder: Path) -> str:
    try:
        return read_summary(folder).suite_id
    except UsageError as error:
        raise UsageError(f"{error}; move it away, or name another --output") from None


def _free_archive(folder: Path, name: str) -> Path:
    archives = (folder / PREVIOUS / (f"{name}-{copy}" if copy else name) for copy in itertools.count())
    return next(archive for archive in archives if not archive.exists())


def _move(folder: Path, names: Iterable[str], archive: Path) -> None:
    archive.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (folder / name).exists():
            (folder / name).rename(archive / name)


def _refuse_strangers(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (folder / name).exists():
            raise UsageError(f"{folder / name} is not from an audit, and is in the way; name another --output")


def _unwritable(folder: Path, error: OSError) -> RunError:
    return RunError(f"{folder}: the summary could not be written: {error.strerror}")
