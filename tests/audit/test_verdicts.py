"""Ready needs the docs to have been seen to work. Each page is followed by the real agent, with no network."""

import pytest

from tests.support.audits import report, run, write
from tests.support.replays import block, saved

SOUND = block("python", "import string\nprint(string.capwords('a b'))")
CRASH = saved("shout.py", "import string\nprint(string.shout('a'))")
CHECKED = {"validation_commands": ["python shout.py | grep -q A"]}
STUB = write("shout.py", "print('A')")
OFFLINE = {"network": "none"}


@pytest.mark.parametrize(
    "page",
    ["# Shout\n\nTo be written.\n", saved("shout.py", "import acme\nacme.shout('a')") + block("sh", "python shout.py")],
    ids=["an empty page", "a page whose only example fails"],
)
def test_a_stub_that_prints_the_right_words_is_not_ready(audit_by_agent, page):
    outcome = audit_by_agent(page, [STUB], CHECKED, **OFFLINE)
    assert (outcome.code, outcome.card["verdict"], outcome.card["score"]) == (3, "not_verified", None)


def test_with_secrets_a_crash_that_the_agent_met_in_the_pages_own_text_counts(audit_by_agent, cli):
    cli.env["ACME_KEY"] = "only-for-this-test"
    as_written = write("shout.py", "import string\nprint(string.shout('a'))")
    script = [as_written, run("python shout.py"), STUB, run("python shout.py")]
    outcome = audit_by_agent(CRASH + block("sh", "python shout.py"), script, CHECKED, secrets=["ACME_KEY"], **OFFLINE)
    assert (outcome.code, outcome.card["score"], outcome.findings) == (4, 79, [("undetermined", False, 5)])
    assert "Nothing was replayed" in outcome.stdout


def test_an_agent_that_ran_the_pages_own_text_has_tested_what_the_replay_could_not(audit_by_agent):
    program = "import sys\nprint(sys.argv[1].upper())"
    page = saved("shout.py", program) + block("sh", "python shout.py <word>")
    script = [write("shout.py", program), run("python shout.py hey")]
    outcome = audit_by_agent(page, script, {"validation_commands": ["python shout.py a | grep -q A"]}, **OFFLINE)
    assert (outcome.code, outcome.card["score"], outcome.card["steps"][0]["tested_by"]) == (0, 100, "reader")


def test_a_step_that_the_agent_calls_broken_and_nobody_saw_work_is_not_verified(audit_by_agent):
    page = SOUND + "## Shouting\n\n" + block("python", "loud(words)")
    outcome = audit_by_agent(page, [STUB, report("loud(words)")], CHECKED, **OFFLINE)
    assert (outcome.code, outcome.card["verdict"]) == (3, "not_verified")


def test_an_example_that_the_task_does_not_need_may_need_a_key(audit_by_agent):
    page = (
        block("python", "import os\nos.environ['ACME_TOKEN']")
        + "## Offline\n\n"
        + saved("shout.py", "import io\nprint('A')")
    )
    outcome = audit_by_agent(page, [write("shout.py", "import io\nprint('A')")], CHECKED, **OFFLINE)
    assert (outcome.code, outcome.card["score"]) == (0, 100)
    assert [(step["outcome"], step["main_path"]) for step in outcome.card["steps"]] == [
        ("passed", False),
        ("blocked", False),
        ("passed", True),
    ]
