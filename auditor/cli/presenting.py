"""Presents a finished run or suite to a person, a program or GitHub Actions."""

import os
import sys
from pathlib import Path

import typer
from rich.console import Console

from auditor.cli.streams import echo_json, send_workflow_command
from auditor.config import Audit
from auditor.record import Record
from auditor.reports.ci import write_ci_files
from auditor.reports.ci.github import annotations, append_outputs, append_step_summary
from auditor.reports.folder import MARKDOWN_REPORT, SCORECARD, read_scorecard
from auditor.reports.suite.site_terminal import show_site
from auditor.reports.suite.suite_terminal import show_summary
from auditor.reports.terminal_report import console, show_scorecard
from auditor.scorecard import Scorecard
from auditor.suite.stored_results import results_of_run
from auditor.summary import Summary


def present_run(card: Scorecard, audit: Audit, folder: Path, *, base: Path = Path(), as_json: bool) -> int:
    summary = results_of_run(card, audit, base=base).summary
    write_ci_files(folder, summary)
    show_scorecard(console_for_people(card, as_json=as_json), card, folder)
    _tell_github(summary, folder, as_json=as_json)
    return card.exit_code()


def present_suite(summary: Summary, folder: Path, *, as_json: bool) -> int:
    # `check --json` prints a scorecard, however many pages it comes to.
    record = read_scorecard(folder) if as_json and summary.site and (folder / SCORECARD).exists() else summary
    (show_site if summary.site else show_summary)(console_for_people(record, as_json=as_json), summary, folder)
    _tell_github(summary, folder, as_json=as_json)
    return summary.exit_code


def console_for_people(record: Record, *, as_json: bool) -> Console:
    """Returns the console for human output. With `as_json`, prints the record to stdout and returns one on stderr."""
    out = console()
    if as_json:
        echo_json(record.model_dump_json(indent=2))
        out.file = sys.stderr
    return out


def _tell_github(summary: Summary, folder: Path, *, as_json: bool) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for command in annotations(summary):
            send_workflow_command(command, err=as_json)
    try:
        if file := os.environ.get("GITHUB_OUTPUT"):
            append_outputs(Path(file), summary)
        if file := os.environ.get("GITHUB_STEP_SUMMARY"):
            append_step_summary(Path(file), (folder / MARKDOWN_REPORT).read_text(encoding="utf-8"))
    except OSError as error:  # Failing to write these must not change the exit code.
        typer.echo(f"The step's outputs or summary could not be written: {error.strerror}", err=True)
