"""Scorecards with the conclusions that a test gives them."""

from auditor.journey.run_events import RunEnded
from auditor.scorecard import StepResult
from auditor.stops import Stop
from auditor.verdict import judge
from tests.support.journeys import beginning, numbered


def step(line, text="make", outcome="passed", **fields):
    tester = "replay" if outcome in ("passed", "not_compared", "failed") else None
    fields = {"page": "quickstart.md", "end_line": line, "kind": "command", "tested_by": tester} | fields
    return StepResult(line=line, text=text, outcome=outcome, **fields)


def scorecard(*steps, **fields):
    """That of a check that passed, unless `fields` say otherwise."""
    blank = judge(numbered(beginning(), RunEnded(stop=Stop.INTERRUPTED)))
    passed = {"mode": "check", "verdict": "passed", "status": "complete", "stop": Stop.FINISHED, "checks": ()}
    return blank.model_copy(update=passed | {"verdict_reason": "", "invalid_reason": None, "steps": steps} | fields)
