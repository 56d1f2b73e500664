"""Audits with `--fix`, run offline in real sandboxes, and failures that are built by hand."""

import base64
import io
import subprocess
import textwrap
import zipfile

import pytest

WHEELS = "/workspace/wheels"
FROM_WHEELS = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": WHEELS}


def git_apply(patch, folder):
    subprocess.run(["git", "apply", "-"], input=patch.encode(), cwd=folder, check=True)


def wheel(name, files, *metadata, version="1.2"):
    """A set-up command that offers a release of a package to the sandbox's pip."""
    info, archive = f"{name}-{version}.dist-info", io.BytesIO()
    files = files | {
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata, ""]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(archive, "w") as packed:
        for path, text in files.items():
            packed.writestr(path, text)
    content = base64.b64encode(archive.getvalue()).decode()
    return f"mkdir -p {WHEELS} && echo {content} | base64 -d > {WHEELS}/{name}-{version}-py3-none-any.whl"


def failed_replay(page, steps, failure, *before, sandboxes=("reader", "confirm"), reader="literal"):
    """The events of a run in which the last of `steps` failed twice. `before` are an agent's."""
    from auditor.journey.replay_events import PlanMade, StepTried
    from auditor.journey.run_events import PageRead
    from auditor.steps import Attempt, Plan
    from tests.support.journeys import beginning

    served = {step: ("http://localhost:8000/",) * step.text.endswith("serve") for step in steps}
    attempts = [Attempt(step=step, outcome="passed", urls=served[step]) for step in steps[:-1]]
    attempts.append(Attempt(step=steps[-1], outcome="failed", failure=failure))
    start = [beginning(reader=reader), PageRead(page=page), PlanMade(plan=Plan(pages=(page.url,), steps=tuple(steps)))]
    return [*start, *before, *(StepTried(sandbox=name, attempt=each) for name in sandboxes for each in attempts)]


def fault_of(page, steps, failure, ask=lambda command, stdin: ""):
    """The last of `steps` has failed so."""
    from auditor.diagnosis.failure_cases import Replay
    from auditor.repair.faults import Fault
    from tests.support.journeys import numbered

    replay = Replay(numbered(*failed_replay(page, steps, failure)))
    return Fault(replay.cases[0], replay.attempts, [page], ask)


class Mended:
    def __init__(self, card, page, results):
        from auditor.journey.log import read_journey

        self.card, self.results, self.events = card, results, read_journey(results / "journey.jsonl")
        self.patch = (results / "fix.patch").read_bytes().decode() if (results / "fix.patch").exists() else ""
        self._page = page

    @property
    def changes(self):
        return [line for line in self.patch.split("\n") if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]

    @property
    def proven(self):
        """The page's words at each proven defect."""
        return [finding.quote for finding in self.card.proven_defects]

    @property
    def entries(self):
        """What the agent's journey added to the plan."""
        routes = [event for event in self.events if event.type == "route_chosen"]
        return [entry.model_dump(include=entry.said) for route in routes[-1:] for entry in route.entries]

    @property
    def sandboxes(self):
        return [event.sandbox for event in self.events if event.type == "sandbox_opened"]

    @property
    def trials(self):
        return [event for event in self.events if event.type == "fix_tried"]

    def applied(self):
        git_apply(self.patch, self._page.parent)
        return self._page.read_text(encoding="utf-8")


@pytest.fixture
def mend(tmp_path, bubblewrap_backend):
    """`mend(page, name="README.md", target=None, **runtime)`"""
    from auditor.audit import RunOptions, run_audit
    from auditor.config import Audit, Runtime, Target
    from auditor.credentials import Credentials

    def mend_page(text, name="README.md", target=None, **runtime):
        page, source = tmp_path / "docs" / name, textwrap.dedent(text).lstrip("\n")
        page.parent.mkdir(exist_ok=True)
        page.write_text(source, encoding="utf-8")
        offline = {"network": "none", "env": FROM_WHEELS}
        settings = Runtime(**{"reader": "literal", "sandbox_backend": "bubblewrap", **offline, **runtime})
        audit = Audit(target=Target(**{"name": "Test", "docs_url": str(page), **(target or {})}), runtime=settings)
        options = RunOptions(fix=True, credentials=Credentials.from_environment(settings))
        card = run_audit(audit, tmp_path / "results", options)
        assert card.status != "invalid" or card.stop in ("not_verified", "environment_blocked"), card.invalid_reason
        assert page.read_text(encoding="utf-8") == source
        return Mended(card, page, tmp_path / "results")

    return mend_page


@pytest.fixture
def mend_by_agent(mend, model_server):
    """`mend_by_agent(page, *calls, **runtime)`: the agent is only told to follow the page, as by `run PAGE`."""
    from auditor.config.tables import FOLLOW_THE_PAGE

    def follow(text, *calls, **runtime):
        model_server.script(list(calls))
        return mend(text, target={"task": FOLLOW_THE_PAGE}, reader="agent", model_base_url=model_server.url, **runtime)

    return follow
