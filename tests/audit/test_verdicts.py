"""Green means that the docs work. Each kind of page is followed for real, with no network."""

import pytest

from auditor.verdict import judge
from tests.support.audits import report, run, write


def block(language, text, title=""):
    return f"```{language}{f' title={title}' if title else ''}\n{text}\n```\n\n"


def saved(name, text):
    return f"Save this as `{name}`:\n\n" + block({"py": "python", "js": "js", "pl": "perl"}[name[-2:]], text)


SOUND = block("python", "import string\nprint(string.capwords('a b'))")
CRASH = saved("shout.py", "import string\nprint(string.shout('a'))")
LOGGED = 'const os = require("os");\nasync function main() { os.coreCount() }\nmain().catch(%s);'

FAILING = {
    "behind a pipe": (CRASH + block("sh", "python shout.py | tee log.txt"), "string.shout"),
    "behind a semicolon": (block("sh", "cp notes.txt --twice b; echo copied"), "--twice"),
    "with both streams in a pipe": (block("sh", "sort --sideways /dev/null 2>&1 | cat"), "--sideways"),
    "caught and logged": (saved("cores.js", LOGGED % "console.error") + block("sh", "node cores.js"), "coreCount"),
    "caught, with only its message logged": (block("js", LOGGED % "(e) => console.log(e.message)"), "coreCount"),
    "output that is nothing like the page's": (
        saved("door.py", "import os\nprint('closed today')") + block("console", "$ python door.py\nWelcome in"),
        "Welcome in",
    ),
    "no output where the page shows some": (block("pycon", ">>> [2, 1].sort()\n[1, 2]"), "[1, 2]"),
    "a comment that speaks of time": (block("pycon", ">>> max(1, 2)  # one at a time\n17"), "17"),
    "after a sign-in that was skipped": (
        SOUND + block("sh", "acme login YOUR_TOKEN") + CRASH + block("sh", "python shout.py"),
        "string.shout",
    ),
    "in a later fragment": (SOUND + "## More\n\n" + block("python", "string.capwords(7)"), "capwords(7)"),
}
NOT_VERIFIED = {
    "another language": (block("sh", "mkdir hi") + block("ruby", "puts 'hi'"), "language"),
    "a program that is saved and never run": (block("ts", "import { a } from './a'\nlet b: A", "b.ts"), "never_run"),
    "a placeholder in the first example": (block("sh", "mkdir demo") + block("sh", "acme up <site>"), "placeholder"),
    "a first example that is a fragment": (block("python", "print(len('a')") + "## Then\n\n" + SOUND, "fragment"),
    "a service that is not there": (
        block("python", "import socket\nsocket.create_connection(('localhost', 6391))"),
        "environment",
    ),
    "an edit given in words": (
        saved("pet.py", "import os\nprint('my pet is a cat')")
        + block("console", "$ python pet.py\nmy pet is a cat")
        + "Next, replace the cat with a dog and try once more:\n\n"
        + block("console", "$ python pet.py\nmy pet is a dog"),
        "our_guess",
    ),
    "a placeholder written as a comment": (
        block("js", "const path = require('path')\nconst site = { /* your settings */ }\npath.join(site.root)"),
        "readers_own",
    ),
    "a tutorial with a later gap": ("# Tutorial\n\n" + SOUND + block("sh", "acme up <site>"), "placeholder"),
}
PASSING = {
    "a later fragment with names of its own": (SOUND + block("python", "send(letters)"), ["passed", "not_tested"]),
    "a later example that needs the reader's file": (
        SOUND + block("python", "import io\nio.open('photo.jpg')"),
        ["passed", "not_tested"],
    ),
    "another system's commands": (SOUND + block("powershell", "Get-Item ."), ["passed", "not_applicable"]),
    "an install that is only mentioned": (
        "Libraries arrive by `pip install whichever` and the like.\n\n" + SOUND,
        ["not_applicable", "passed"],
    ),
    "an install of a stand-in": (SOUND + block("sh", "pip install my-plugin"), ["passed", "not_tested"]),
    "an error that the example logs on purpose": (
        block("python", "import logging\ntry:\n    int('x')\nexcept ValueError:\n    logging.exception('no')"),
        ["passed"],
    ),
    "a pipe that stops reading": (block("sh", "yes | head -n 1; echo no error"), ["passed"]),
    "a value that depends on the clock": (
        block("pycon", ">>> import time\n>>> time.localtime().tm_year\n1999"),
        ["passed", "not_compared"],
    ),
    "nothing but a folder and a file": (block("sh", "mkdir a") + block("yaml", "b: 1", "a/b.yml"), ["passed"] * 2),
}


def line_of(words, page):
    return next(number for number, line in enumerate(page.split("\n"), 1) if words in line)


@pytest.mark.parametrize(("page", "at_fault"), FAILING.values(), ids=FAILING)
def test_a_step_that_fails_as_written_fails_the_page(follow, page, at_fault):
    card = judge(follow(page))
    assert (card.verdict, card.exit_code()) == ("fails", 4 if card.proven_defects else 2)
    [finding] = [finding for finding in card.findings if finding.fails]
    assert finding.line <= line_of(at_fault, page) <= finding.end_line


@pytest.mark.parametrize(("page", "reason"), NOT_VERIFIED.values(), ids=NOT_VERIFIED)
def test_doubt_neither_passes_nor_accuses(follow, page, reason):
    card = judge(follow(page))
    assert (card.verdict, card.exit_code(), card.proven_defects) == ("not_verified", 3, [])
    assert reason in [step.reason for step in card.untested_steps]


@pytest.mark.parametrize(("page", "outcomes"), PASSING.values(), ids=PASSING)
def test_a_page_whose_main_path_works_passes_and_says_what_was_left(follow, page, outcomes):
    card = judge(follow(page))
    assert (card.verdict, card.exit_code(), card.findings) == ("passed", 0, ())
    assert [step.outcome for step in card.steps] == outcomes
    assert card.coverage.total == len(outcomes) - outcomes.count("not_applicable")


def test_a_result_that_varies_is_not_held_against_the_page_even_if_it_is_wrong_twice(follow):
    # Wrong at first in every sandbox, and right on every second try after that.
    coin = "import os\nopen('tosses', 'a').write('.')\nprint('it fell', ['heads', 'tails'][os.stat('tosses')[6] % 2])"
    card = judge(follow(saved("coin.py", coin) + block("console", "$ python coin.py\nit fell heads")))
    assert (card.verdict, card.findings, card.steps[-1].outcome) == ("passed", (), "not_compared")


def test_an_interrupted_run_counts_the_steps_that_it_never_reached(follow):
    events = follow(block("sh", "echo a\necho b\necho c"))
    first_done = next(event.id for event in events if event.type == "instruction_tried")
    card = judge(events[:first_done])
    assert [step.reason for step in card.steps] == [None, "not_reached", "not_reached"]


def test_check_advises_its_own_options_and_no_toml_key(follow):
    [finding] = judge(follow(block("sh", "sudo ls"))).findings
    assert "--setup" in finding.suggestion
    assert "setup_commands" not in finding.suggestion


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
    page = saved("shout.py", "import os\nprint('A', os.sep)") + block("sh", "python shout.py <word>")
    script = [write("shout.py", "import os\nprint('A', os.sep)"), run("python shout.py hey")]
    outcome = audit_by_agent(page, script, CHECKED, **OFFLINE)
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
        ("blocked", False),
        ("passed", True),
    ]
