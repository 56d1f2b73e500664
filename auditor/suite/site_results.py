"""Joins the results of a site's pages into one scorecard and one patch."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from auditor import __version__
from auditor.errors import RunError
from auditor.reports.folder import PATCH, SCORECARD, write_atomically
from auditor.reports.suite.site_wording import site_verdict
from auditor.scorecard import Provenance, Scorecard, Usage
from auditor.scoring import RUBRIC_VERSION
from auditor.stops import Stop
from auditor.summary import Summary
from auditor.verdict import coverage_of

_FILE = re.compile(r"^(?=diff --git |# A key stands )", re.MULTILINE)
_HUNK = re.compile(r"^(?=@@ )", re.MULTILINE)
_OLD_LINES = re.compile(r"@@ -(\d+),(\d+)")
_START_OF_A_NAME = re.compile(r'(?<= )("?[ab]/)')


def write_site_results(folder: Path, summary: Summary, cards: Sequence[Scorecard]) -> None:
    roots = {cell.name: cell.docs_root for cell in summary.cells}
    files = ((folder / run.path / PATCH, roots[run.cell]) for run in summary.runs)
    try:
        if patch := joined_patch((file.read_bytes().decode(), root) for file, root in files if file.is_file()):
            write_atomically(folder / PATCH, patch)
        if all(card.mode == "check" for card in cards):
            write_atomically(folder / SCORECARD, _scorecard(summary, cards).model_dump_json(indent=2) + "\n")
    except OSError as error:
        raise RunError(f"{folder}: the site's results could not be written: {error.strerror}") from error


def joined_patch(patches: Iterable[tuple[str, str]]) -> str:
    """Joins patches, each given with the folder that its names start from. Several pages may mend one include."""
    files: dict[str, list[str]] = {}
    notes: dict[str, None] = {}
    for patch, root in patches:
        for part in filter(None, _FILE.split(patch)):
            header, *hunks = _HUNK.split(part)
            if not part.startswith("diff --git ") or not hunks:
                notes[part] = None
                continue
            header = _START_OF_A_NAME.sub(lambda start: f"{start[1]}{root}/", header) if root else header  # noqa: B023
            kept = files.setdefault(header, [])
            new = [hunk for hunk in hunks if hunk not in kept]
            if any(_lines_of(hunk) & _lines_of(other) for hunk in new for other in kept):
                notes[f"# Two fixes of {header.split()[-1][2:]} overlap. Apply this one, and check again.\n"] = None
            else:
                kept += new
    diffs = (header + "".join(sorted(hunks, key=lambda hunk: min(_lines_of(hunk)))) for header, hunks in files.items())
    return "".join([*notes, *diffs])


def _lines_of(hunk: str) -> set[int]:
    start, length = map(int, _OLD_LINES.findall(hunk)[0])
    return set(range(start, start + max(length, 1)))


def _scorecard(summary: Summary, cards: Sequence[Scorecard]) -> Scorecard:
    """A finding's events are left out, since they are those of its own page's journey."""
    assert summary.site
    steps = tuple(step for card in cards for step in card.steps)
    is_judged = summary.verdict != "not_verified"
    reason = "" if is_judged else site_verdict(summary).detail
    return Scorecard(
        run_id=summary.suite_id,
        name=summary.site.name,
        docs_url=summary.site.name,
        mode="check",
        started_at=summary.started_at,
        verdict=summary.verdict,
        verdict_reason=reason,
        status="complete" if is_judged else "invalid",
        invalid_reason=reason or None,
        stop=Stop.INTERRUPTED if summary.interrupted else Stop.FINISHED if is_judged else Stop.NOT_VERIFIED,
        score=None,
        categories=(),
        checks=(),
        findings=tuple(finding.model_copy(update={"events": ()}) for card in cards for finding in card.findings),
        steps=steps,
        coverage=coverage_of(steps),
        warnings=tuple(dict.fromkeys(warning for card in cards for warning in card.warnings)),
        usage=Usage(
            **dict.fromkeys(("input_tokens", "output_tokens", "cached_tokens", "model_usd", "steps"), 0),
            sandbox_usd=summary.spent.usd,
            seconds=summary.spent.seconds,
        ),
        provenance=_provenance([card.provenance for card in cards]),
    )


def _provenance(pages: Sequence[Provenance]) -> Provenance:
    """Leaves out what differs between the pages that had a sandbox. Each page's own scorecard has that."""
    ran = [page for page in pages if page.backend]

    def common(name: str) -> str | None:
        values = {getattr(page, name) for page in ran}
        return values.pop() if len(values) == 1 else None

    def agreed(tables: list[dict[str, str]]) -> dict[str, str]:
        merged = {name: value for table in tables for name, value in table.items()}
        return {name: value for name, value in merged.items() if all(each.get(name, value) == value for each in tables)}

    hosts = [page.hosts for page in ran]
    return Provenance(
        tool_version=__version__,
        rubric_version=RUBRIC_VERSION,
        reader="literal",
        **{name: common(name) for name in ("reader_version", "persona", "model", "provider")},
        **{name: common(name) for name in ("backend", "image", "commit")},
        checkout=next((page.checkout for page in ran if page.checkout), None),
        sandbox_tools=agreed([page.sandbox_tools for page in ran]),
        network=common("network") or "",
        hosts=None if None in hosts else tuple(sorted({host for some in hosts for host in some or ()})),
        page_hashes={name: digest for page in pages for name, digest in page.page_hashes.items()},
        installed_versions=agreed([page.installed_versions for page in ran]),
        config_hash="",
    )
