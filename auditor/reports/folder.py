"""Reads and writes a run's folder. One run holds it at a time, and no run overwrites another's results."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from auditor.diagnosis.journey_facts import pages_read, patch_of
from auditor.errors import UsageError
from auditor.journey.event import Event
from auditor.reports.html import render_html
from auditor.reports.markdown_report import render_markdown
from auditor.scorecard import Scorecard
from auditor.verdict import judge

JOURNEY = "journey.jsonl"
SCORECARD = "scorecard.json"
MARKDOWN_REPORT = "report.md"
HTML_REPORT = "report.html"
PATCH = "fix.patch"
PAGES = "pages"
PREVIOUS = "previous"
SUMMARY = "summary.json"
RUNS = "runs"
OPINIONS = "opinions"
# The journey comes last: it marks the folder as a run's, so a move that is cut short can be finished later.
ARTIFACTS = (MARKDOWN_REPORT, HTML_REPORT, PATCH, PAGES, SCORECARD, JOURNEY)

_LOCK = ".lock"
_PAGE_SUFFIXES = {
    "markdown": ".md",
    "mdx": ".mdx",
    "rst": ".rst",
    "html": ".html.txt",
    "text": ".txt",
    "notebook": ".txt",
}


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Locks the folder for the duration. The lock dies with its process, so a killed run never blocks the next."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / _LOCK, blocking=False))
        except Timeout:
            raise UsageError(f"{folder}: another run is writing there; wait for it, or name another --output") from None
        except OSError as error:
            raise UsageError(f"{folder}: results cannot be written there: {error.strerror}") from None
        yield


def is_held(folder: Path) -> bool:
    """True while a run is writing there."""
    try:
        with FileLock(folder / _LOCK, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


def set_aside_earlier_run(folder: Path) -> None:
    present = [name for name in ARTIFACTS if (folder / name).exists()]
    if not present:
        return
    if JOURNEY not in present and SCORECARD not in present:
        raise UsageError(f"{folder / present[0]} is not from an audit and would be overwritten; name another --output")
    names = (f"{_earlier_run_id(folder)}{f'-{copy}' if copy else ''}" for copy in itertools.count())
    shelf = next(folder / PREVIOUS / name for name in names if not (folder / PREVIOUS / name).exists())
    shelf.mkdir(parents=True)
    for name in [OPINIONS, *present] if (folder / OPINIONS).exists() else present:
        (folder / name).rename(shelf / name)


def write_reports(folder: Path, events: Sequence[Event]) -> Scorecard:
    card = judge(events)
    write_atomically(folder / SCORECARD, card.model_dump_json(indent=2) + "\n")
    write_atomically(folder / MARKDOWN_REPORT, render_markdown(card))
    write_atomically(folder / HTML_REPORT, render_html(card, events, suite_link=_suite_link(folder)))
    if patch := patch_of(events):
        write_atomically(folder / PATCH, patch)
    for number, page in enumerate(pages_read(events), 1):
        name = f"{number:02}-{slug(Path(page.url).stem)}{_PAGE_SUFFIXES[page.format]}"
        write_atomically(folder / PAGES / name, page.source)
    return card


def read_scorecard(folder: Path) -> Scorecard:
    try:
        return Scorecard.model_validate_json((folder / SCORECARD).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{folder / SCORECARD}: {error.strerror}") from None
    except (ValidationError, UnicodeDecodeError):
        raise UsageError(f"{folder / SCORECARD}: damaged, or from a newer readiness-audit") from None


def write_atomically(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.draft")
    try:
        draft.write_bytes(text.encode())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:60].strip("-") or "untitled"


def _suite_link(folder: Path) -> str:
    """Returns a link to the report of the suite that this run belongs to, or "" if there is none."""
    runs = folder.resolve().parent
    return f"../../{HTML_REPORT}" if runs.name == RUNS and (runs.parent / SUMMARY).is_file() else ""


def _earlier_run_id(folder: Path) -> str:
    try:
        with (folder / JOURNEY).open("rb") as lines:
            return re.sub(r"[^\w-]", "_", json.loads(lines.readline())["run_id"])
    except (OSError, ValueError, KeyError, TypeError):
        return "unknown"
