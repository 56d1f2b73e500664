"""Small pages, and their journeys: made in real sandboxes, or read from recordings of that."""

import gzip
import hashlib
import json
import re
import tempfile
import textwrap
from pathlib import Path

import pytest

RECORDINGS = Path(__file__).parents[1] / "diagnosis/recordings"
_PAGE = "README.md"
_SAME_EVERY_TIME = {
    "at": 0,
    "seconds": 0,
    "run_id": "recorded",
    "started_at": "2026-01-01T00:00:00Z",
    "tool_version": "0",
    "config_hash": "",
    "versions": {},
}
_INSTALLATION = re.compile(r"(?<![\w.])(?:/[\w.+-]+)+(?=/(?:lib/python3[\d.]*/|bin/(?:python|node)))")
_HOST = re.compile(r"https?://([\w.-]+)")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="follow the recorded pages again, and store their journeys")


def fence(text, label=""):
    return f"```{label}\n{text}\n```\n\n"


def block(label, text, title=""):
    return fence(text, f"{label} title={title}" if title else label)


def saved(name, text):
    label = {"py": "python", "js": "js", "mjs": "js", "pl": "perl"}[name.rpartition(".")[2]]
    return f"Save this as `{name}`:\n\n" + fence(text, label)


def line_of(words, page):
    return next(number for number, line in enumerate(page.split("\n"), 1) if words in line)


def page_of(text, url=_PAGE):
    from auditor.docs.parsing import parse_page

    return parse_page(textwrap.dedent(text).lstrip("\n"), url)


def plan_of(text, *entries, url=_PAGE):
    """Each entry is a dictionary of its keys."""
    from auditor.config.plan_entry import PlanEntry
    from auditor.plan import draft_plan

    return draft_plan([page_of(text, url)], [PlanEntry.model_validate(entry) for entry in entries], strict=True)


def _check(text, entries, runtime, folder):
    """Does what `check` does, offline, and returns the journey's file."""
    from auditor.audit import RunOptions, run_audit
    from auditor.config import parse_audit

    (folder / _PAGE).write_text(page_of(text).source, encoding="utf-8")
    runtime = {"reader": "literal", "network": "none", "sandbox_backend": "bubblewrap", **runtime}
    audit = parse_audit({"target": {"name": "Test", "docs_url": _PAGE, "blocks": list(entries)}}, **runtime)
    run_audit(audit, folder / "results", RunOptions(base=folder))
    return folder / "results/journey.jsonl"


def _events_in(file):
    from auditor.journey.log import read_journey

    events = read_journey(file)
    assert not events[-1].traceback, events[-1].traceback
    return events


@pytest.fixture
def follow(bubblewrap_backend, tmp_path_factory):
    """`follow(markdown, *entries, **runtime)` checks the page in real sandboxes, and returns the events."""
    return lambda text, *entries, **runtime: _events_in(_check(text, entries, runtime, tmp_path_factory.mktemp("page")))


@pytest.fixture
def replayed(open_workspaces):
    """`replayed(markdown, *entries)` carries the plan out once, offline, and returns the attempts."""
    from auditor.config import Audit, Runtime, Target
    from auditor.journey.event import READER
    from auditor.replay import replay

    def replay_page(text, *entries):
        audit = Audit(target=Target(name="Test", docs_url=_PAGE), runtime=Runtime(network="none"))
        with open_workspaces(audit).open(READER) as workspace:
            return replay(plan_of(text, *entries).steps, workspace)

    return replay_page


@pytest.fixture
def recorded(request, tmp_path):
    """As `follow`, but from a recording, with no sandbox. `make journeys` records them all again."""
    from auditor.journey.event import first
    from auditor.journey.replay_events import PlanMade
    from auditor.journey.run_events import PageRead
    from auditor.plan import draft_plan

    def read(text, *entries, **runtime):
        key = hashlib.sha256(json.dumps([text, entries, runtime], sort_keys=True).encode()).hexdigest()[:12]
        recording, advice = RECORDINGS / f"{key}.jsonl.gz", "run this test with --record"
        if request.config.getoption("record"):
            with tempfile.TemporaryDirectory() as folder:
                _store(_check(text, entries, runtime, Path(folder)), recording)
        assert recording.exists(), f"this page has no recording; {advice}"
        (tmp_path / key).write_bytes(gzip.decompress(recording.read_bytes()))
        events = _events_in(tmp_path / key)
        today = draft_plan([first(PageRead, events).page], events[0].audit.target.blocks)
        assert first(PlanMade, events).plan == today, f"this page's plan has changed; {advice}"
        return events

    return read


def _store(journey, recording):
    """Leaves out what tells of the day or the machine, so that a file changes only when its facts do."""
    events = map(json.loads, journey.read_bytes().splitlines())
    steady = (event | {key: value for key, value in _SAME_EVERY_TIME.items() if key in event} for event in events)
    text = _INSTALLATION.sub("/usr", "".join(f"{json.dumps(event)}\n" for event in steady))
    for host in set(_HOST.findall(text)) - {"localhost", "127.0.0.1", "0.0.0.0"}:
        text = text if host.endswith(".test") else text.replace(host, "elsewhere.test")
    assert str(journey.parents[1]) not in text
    recording.parent.mkdir(exist_ok=True)
    recording.write_bytes(gzip.compress(text.encode(), mtime=0))
