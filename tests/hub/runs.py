"""Run folders to publish, made the way an audit makes them."""

import json
from datetime import UTC, datetime

from auditor.config import parse_audit
from auditor.docs.parsing import parse_page
from auditor.journey.agent_events import ModelCalled
from auditor.journey.event import READER
from auditor.journey.log import Journey
from auditor.journey.run_events import CheckRan, PageRead, RunEnded, RunStarted
from auditor.redaction import Redactor
from auditor.reports.folder import write_reports
from auditor.stops import Stop
from tests.support.journeys import command

DATASET = "acme/results"
TARGET = {
    "name": "Acme",
    "docs_url": "https://docs.acme.example/start",
    "task": "Make a widget.",
    "success_criteria": ["app.py runs"],
    "validation_commands": ["python app.py"],
}


class Leaky(Redactor):
    """Stands for a fault in the first line of defence."""

    def scrub(self, text):
        return text


def write_run(folder, run_id=None, *, stop=Stop.FINISHED, failure="", redactor=None, runtime=None, **target):
    """`failure` is what the check printed as it failed; it is also the page's text, and the reason for an early end."""
    folder.mkdir(parents=True, exist_ok=True)
    audit = parse_audit({"target": TARGET | target, "runtime": runtime or {}})
    url = audit.target.docs_url
    page = parse_page("# Hi\n\n```sh\nacme make widget\n```\n", url, format="markdown")
    page = page.model_copy(update={"local": "://" not in url, "source": page.source + failure})
    started = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    journey = Journey(folder / "journey.jsonl", redactor or Redactor())
    for event in (
        RunStarted(run_id=run_id or folder.name, started_at=started, tool_version="0", audit=audit, config_hash="0"),
        PageRead(page=page),
        ModelCalled(step=1, input_tokens=900, output_tokens=40, cached_tokens=None, usd=0.25, seconds=1),
        command("acme make widget"),
        CheckRan(sandbox=READER, index=0, passed=not failure, output=failure),
        RunEnded(stop=stop, detail=failure),
    ):
        journey.record(event)
    write_reports(folder, journey.events)
    return folder


def write_summary(folder, *paths):
    folder.mkdir(exist_ok=True)
    (folder / "summary.json").write_text(json.dumps({"runs": [{"path": str(path), "score": 1} for path in paths]}))
    return folder


def run_ids(repo):
    parts = [content for path, content in sorted(repo.files.items()) if path.startswith("data/")]
    return [json.loads(line)["run_id"] for part in parts for line in part.splitlines()]
