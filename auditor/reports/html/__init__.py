"""`report.html`: one file with no script, made of small views that the app shows too."""

from collections.abc import Sequence

from auditor.diagnosis.journey_facts import pages_read, start_of
from auditor.diagnosis.notebook_places import with_file_lines
from auditor.journey.event import Event, every
from auditor.journey.experiment_events import PatchVerified
from auditor.reports.html.annotation import MAX_FINDINGS, annotate
from auditor.reports.html.timeline import chapters_of, rewrites_of
from auditor.reports.html.views import Views
from auditor.scorecard import Scorecard

__all__ = ["Views", "render_html", "run_context"]


def render_html(card: Scorecard, events: Sequence[Event], *, suite_link: str = "") -> str:
    return Views().render("report.html", suite_link=suite_link, **run_context(card, events))


def run_context(card: Scorecard, events: Sequence[Event]) -> dict[str, object]:
    """Returns the variables of the template `run.html`."""
    findings = card.findings[:MAX_FINDINGS]
    chapters = chapters_of(events, cited={event for finding in findings for event in finding.events})
    pages = annotate(read := pages_read(events), card.steps, findings)
    return {
        "card": card,
        "task": start_of(events).audit.target.task,
        "findings": findings,
        "patch": next((with_file_lines(each, read) for each in every(PatchVerified, events)[-1:]), None),
        "has_patch_file": start_of(events).writes_patch,
        "pages": pages,
        "step_numbers": {step: number for page in pages for step, number in page.step_numbers.items()},
        "rewrites": rewrites_of(card.traces, events),
        "chapters": chapters,
        "shown_events": {entry.id for chapter in chapters for entry in chapter.entries},
    }
