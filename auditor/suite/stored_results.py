"""Reads, rescores and merges stored results. A single run reads as a suite of one."""

import json
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from auditor.config import Audit
from auditor.config.suite import Arm, reader_label
from auditor.credentials import Credentials
from auditor.diagnosis.journey_facts import start_of
from auditor.docs import open_docs
from auditor.errors import RunError, UsageError
from auditor.journey.log import read_journey
from auditor.reports.folder import (
    JOURNEY,
    PREVIOUS,
    SCORECARD,
    SUMMARY,
    holding,
    read_scorecard,
    write_atomically,
    write_reports,
)
from auditor.reports.suite.suite_folder import read_summary, set_aside_earlier, write_suite_reports, write_summary
from auditor.scorecard import Scorecard
from auditor.scoring import RUBRIC_VERSION
from auditor.stops import Stop
from auditor.suite.attempts import Attempts, is_settled
from auditor.suite.resuming import change_since, redactor_for
from auditor.suite.site_results import write_site_results
from auditor.suite.suite_plan import Slot, SuitePlan, cell_of, configs_of, outline_of, slots_of
from auditor.suite.summarizing import NOT_REACHED, summarize
from auditor.summary import Gate, Outline, Summary
from auditor.verdict import judge


class Results(NamedTuple):
    summary: Summary
    runs: dict[Slot, Attempts]


def is_suite(folder: Path) -> bool:
    if not folder.is_dir():
        raise UsageError(f"{folder}: there is no such folder")
    if not (folder / SUMMARY).is_file() and not (folder / JOURNEY).is_file():
        raise UsageError(f"{folder}: not a run's folder or a suite's, since it holds no {JOURNEY} or {SUMMARY}")
    return (folder / SUMMARY).is_file()


def read_results(folder: Path) -> Results:
    if not is_suite(folder):
        return results_of_run(current_scorecard(folder), start_of(read_journey(folder / JOURNEY)).audit)
    stored = read_summary(folder)
    runs = read_runs(folder, stored)
    return Results(summarize(stored, runs, _skips_of(stored), interrupted=stored.interrupted), runs)


def results_of_run(card: Scorecard, audit: Audit, *, base: Path = Path()) -> Results:
    """Returns a single run as a suite of one, with the run's own exit code."""
    cell = cell_of(Arm(reader_label(audit.runtime, {}), "", audit), base, name="run", title=card.name)
    runs = {Slot(cell.name, 1): Attempts(".", card)}
    skips = {cell.name: card.invalid_reason or ""} if card.stop is Stop.READER_UNAVAILABLE else {}
    outline = outline_of([cell], 1, Gate(fail_under=card.fail_under))
    summary = summarize(outline, runs, skips, interrupted=card.stop is Stop.INTERRUPTED)
    # An arm with no docs never fails a suite, but on its own it has an exit code like any run.
    return Results(summary.model_copy(update={"exit_code": card.exit_code()}) if cell.no_docs else summary, runs)


def finished_run(folder: Path, plan: SuitePlan) -> Scorecard | None:
    """Returns the folder's result for this audit under the plan's gate, if `--resume` can keep it."""
    if (folder / SUMMARY).exists():
        raise UsageError(f"--resume: {folder} holds a suite; give the same files and --repeat as before")
    [cell] = plan.outline.cells
    card = current_scorecard(folder) if (folder / SCORECARD).is_file() else None
    if not card or not is_settled(card) or card.provenance.config_hash != cell.config_hash:
        return None
    if cell.additions_hash:  # A run does not store them, so they may have changed.
        return None
    audit = plan.audits[cell.name]
    redactor = redactor_for(audit.runtime, Credentials.from_environment)
    with holding(folder), closing(open_docs(audit, plan.bases[cell.name])) as docs:
        if change_since(read_journey(folder / JOURNEY), docs, redactor):
            return None
        if card.fail_under != plan.outline.gate.fail_under:
            _store_gate(folder / JOURNEY, plan.outline.gate.fail_under)
        return write_reports(folder, read_journey(folder / JOURNEY))


def _store_gate(journey: Path, fail_under: int) -> None:
    """Rewrites `fail_under` in the journey's first event, so that `report` agrees with the last command."""
    start, _, rest = journey.read_bytes().decode().partition("\n")
    start = json.dumps(json.loads(start) | {"fail_under": fail_under}, ensure_ascii=False, separators=(",", ":"))
    write_atomically(journey, f"{start}\n{rest}")


def current_scorecard(folder: Path) -> Scorecard:
    """Returns the stored scorecard, or judges the journey again if its rubric is outdated. No file changes."""
    card = read_scorecard(folder)
    is_outdated = card.provenance.rubric_version < RUBRIC_VERSION and (folder / JOURNEY).is_file()
    return judge(read_journey(folder / JOURNEY)) if is_outdated else card


def read_runs(folder: Path, outline: Outline) -> dict[Slot, Attempts]:
    return {slot: run for slot in slots_of(outline) if (run := read_attempts(folder, slot))}


def read_attempts(folder: Path, slot: Slot) -> Attempts | None:
    place = folder / slot.path
    if not (place / SCORECARD).is_file():
        return None
    earlier = [current_scorecard(file.parent) for file in sorted(place.glob(f"{PREVIOUS}/*/{SCORECARD}"))]
    return Attempts(slot.path, current_scorecard(place), tuple(earlier))


def rescore_runs(folder: Path, outline: Outline) -> None:
    """Judges every run again and rewrites its reports, including runs that were killed."""
    for place in (folder / slot.path for slot in slots_of(outline)):
        if (place / SCORECARD).is_file():
            write_reports(place, read_journey(place / JOURNEY))
        else:
            with suppress(UsageError):  # It never began, or was killed before its first event.
                write_reports(place, read_journey(place / JOURNEY))


def report_suite(folder: Path) -> Summary:
    with holding(folder):
        rescore_runs(folder, read_summary(folder))
        return write_results(folder, read_results(folder).summary)


def write_results(folder: Path, summary: Summary) -> Summary:
    """Writes a suite's reports. A site also gets what a single page would: one scorecard, and one patch."""
    if summary.site:
        write_site_results(folder, summary, [run.last for run in read_runs(folder, summary).values()])
    return write_suite_reports(folder, summary)


def merge_shards(folders: Sequence[Path], output: Path) -> Summary:
    """Merges shards into one suite.

    Runs of a missing or unfinished shard count as skipped, so the whole cannot pass.
    """
    shards = _shards_of_one_suite(folders)
    if any(folder.resolve() == output.resolve() for folder in folders):
        raise UsageError(f"{output} would replace one of the shards; name another --output")
    first = next(iter(shards.values()))
    with holding(output):
        set_aside_earlier(output, for_suite=True)
        return gather(outline_of(first.cells, first.repeat, first.gate), shards, output)


def gather(outline: Outline, shards: dict[Path, Summary], output: Path, *, interrupted: bool = False) -> Summary:
    """Copies the shards' runs into `output`, which must have been cleared, and writes the suite's reports."""
    skips = {name: reason for shard in shards.values() for name, reason in _skips_of(shard).items()}
    write_summary(output, summarize(outline, {}, skips, interrupted=True))
    for folder, shard in shards.items():
        for slot in read_runs(folder, shard):
            try:
                shutil.copytree(folder / slot.path, output / slot.path, symlinks=True)
            except OSError as error:
                raise RunError(f"{folder / slot.path}: it could not be copied: {error}") from None
    rescore_runs(output, outline)
    runs = read_runs(output, outline)
    for slot in slots_of(outline):
        if slot not in runs or runs[slot].last.stop is Stop.INTERRUPTED:
            skips.setdefault(slot.cell, "a shard is missing, or was cut short")
    return write_suite_reports(output, summarize(outline, runs, skips, interrupted=interrupted))


def _shards_of_one_suite(folders: Sequence[Path]) -> dict[Path, Summary]:
    shards = {folder: read_summary(folder) for folder in folders}
    seen: dict[int, Path] = {}
    for folder, summary in shards.items():
        if not summary.shard:
            raise UsageError(f"{folder}: not a shard; make shards with `run --shard I/N`")
        if _terms(summary) != _terms(shards[folders[0]]):
            raise UsageError(f"{folder} and {folders[0]} are not of one suite: their audits, pages or options differ")
        if (other := seen.setdefault(summary.shard.index, folder)) != folder:
            raise UsageError(f"{folder} and {other} are both shard {summary.shard}")
    return shards


def _terms(summary: Summary) -> object:
    return configs_of(summary), summary.repeat, summary.gate, summary.shard and summary.shard.count


def _skips_of(summary: Summary) -> dict[str, str]:
    return {cell.name: reason for cell in summary.cells if (reason := cell.skip_reason) and reason != NOT_REACHED}
