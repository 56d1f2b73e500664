from dataclasses import dataclass

import pytest

from auditor.config import Audit, Runtime, Target
from auditor.trials import Limit, NoMoreTrialsError, Trials
from auditor.workspace import Workspaces


@dataclass
class Unopened:
    """A back end on which opening a sandbox would fail the test."""

    max_sandboxes: int | None


@pytest.mark.parametrize(
    ("runtime", "max_sandboxes", "limit"),
    [
        (Runtime(secrets=("ACME_KEY",)), None, Limit.SECRETS),
        (Runtime(), 0, Limit.BILLED),
        (Runtime().model_copy(update={"max_run_seconds": 0}), None, Limit.TIME),
    ],
)
def test_no_sandbox_is_opened_where_a_replay_is_not_allowed(journey, runtime, max_sandboxes, limit):
    audit = Audit(target=Target(name="Test", docs_url="README.md"), runtime=runtime)
    trials = Trials(runtime, Workspaces(audit, Unopened(max_sandboxes), None, journey), journey)
    with pytest.raises(NoMoreTrialsError) as refusal:
        trials.run("fix", [], until=bool)
    assert refusal.value.limit is limit
