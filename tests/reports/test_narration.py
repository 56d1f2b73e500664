import pytest

from auditor.journey.experiment_events import FixTried
from auditor.journey.run_events import CommandStarted, SandboxOpened
from auditor.reports.narration import Narrator
from tests.support.journeys import command, tool

CAUGHT = "TypeError: go is not a function\n    at main (/app.js:2:28)\n"


def opened(sandbox):
    return SandboxOpened(sandbox=sandbox, backend="docker", image=None, tools={}, logs_hosts=True)


@pytest.mark.parametrize(
    ("event", "line"),
    [
        (command("node app.js", 0, CAUGHT), "↳ exit 0, but it printed: TypeError: go is not a function"),
        (command("acme explain", 0, "TypeError means a wrong type"), ""),
        (CommandStarted(sandbox="reader", actor="reader", command="cd app\nmake"), "$ cd app …"),
        (tool(1, "write_file", ok=False, path="/etc/motd"), "write_file /etc/motd (failed)"),
        (opened("steps-7-1"), "Trial 1, with the agent's own steps added"),
        (opened("fix-1"), "Trial 1, with a change"),
        (FixTried(sandbox="fix-1", failed=7, summary="Pin it.", problem="it hung."), "Not enough: Pin it."),
    ],
)
def test_the_narration_claims_only_what_happened(event, line):
    assert Narrator().tell(event) == line


def test_trials_are_numbered_and_a_corrected_replay_is_not_called_word_for_word():
    narrator = Narrator()
    lines = [narrator.tell(opened(name)) for name in ("control", "fix-1", "release-2", "control")]
    assert lines == [
        "Replaying the page word for word, as a control",
        "Trial 1, with a change",
        "Trial 2, with an earlier release",
        "Replaying the page again, as the agent read it",
    ]
