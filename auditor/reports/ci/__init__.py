"""Outputs for CI systems. Each is made from a summary; a single run counts as a suite of one."""

from pathlib import Path

from auditor.errors import RunError
from auditor.reports.ci.badge import render_badge_json, render_badge_svg
from auditor.reports.ci.junit import render_junit
from auditor.reports.folder import write_atomically
from auditor.summary import Summary

CI_FILES = {"junit.xml": render_junit, "badge.json": render_badge_json, "badge.svg": render_badge_svg}


def write_ci_files(folder: Path, summary: Summary) -> None:
    for name, render in CI_FILES.items():
        try:
            write_atomically(folder / name, render(summary))
        except OSError as error:
            raise RunError(f"{folder / name} could not be written: {error.strerror}") from error
