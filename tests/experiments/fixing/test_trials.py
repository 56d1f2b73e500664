from dataclasses import dataclass

import pytest
from auditor.repair.trials import Bench, NoMoreTrialsError

from auditor.config import Audit, Runtime, Target
from auditor.workspace import Workspaces


@dataclass
class Unopened:
    """A back end on which opening a sandbox would fail the test."""

    max_sandboxes: int | None


@pytest.mark.parametrize(
    ("runtime", "max_sandboxes", "reason"),
    [
        (Runtime(secrets=("ACME_KEY",)), None, "replay_with_secrets"),
        (Runtime(), 0, "billed sandboxes"),
        (Runtime().model_copy(update={"max_run_seconds": 0}), None, "time was up"),
    ],
)
def test_no_sandbox_is_opened_where_a_replay_is_not_allowed(journey, runtime, max_sandboxes, reason):
    audit = Audit(target=Target(name="Test", docs_url="README.md"), runtime=runtime)
    bench = Bench(runtime, Workspaces(audit, Unopened(max_sandboxes), None, journey), journey)
    with pytest.raises(NoMoreTrialsError, match=reason):
        bench.run(None, [], None)
