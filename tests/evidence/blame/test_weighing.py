"""A replay that failed twice, weighed against agents that behave as models do. The journeys are built by hand."""

import pytest

from auditor.actions import actions_of
from auditor.diagnosis.agent.agent_comparison import comparisons_of
from auditor.diagnosis.agent.comparison_with_replay import weigh
from auditor.diagnosis.agent.own_steps import own_steps
from auditor.diagnosis.causes import replay_findings
from auditor.journey.event import CONFIRM, CONTROL
from auditor.journey.experiment_events import AgentStep, StepsTried
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import FileWritten, PageRead
from auditor.readers.literal import read_instructions
from auditor.steps import Attempt, Failure
from tests.support.journeys import beginning, command, numbered
from tests.support.replays import page_of

PROGRAM = "import acme\nprint(acme.mak(1))"
MENDED = PROGRAM.replace("mak(", "make(")
NO_SUCH_NAME = "AttributeError: module 'acme' has no attribute 'mak'"


def page_with(program, lead="", install="pip install acme", run="$ python app.py"):
    return (
        f"# Acme\n\n```console\n$ {install}\n```\n\n{lead}\n\n"
        f"Save this as `app.py`:\n\n```python\n{program}\n```\n\n```console\n{run}\n```\n"
    )


def file(path, text):
    return FileWritten(sandbox="reader", actor="reader", path=f"/workspace/repo/{path}", text=text)


def journey_of(text, quote, error, agent, trials=(), symptom="error"):
    """The page's last step fails at `quote` in both replays. A trial is (commands, passed)."""
    page = page_of(text)
    *earlier, last = read_instructions(page)
    line = next(number for number, row in enumerate(text.split("\n"), 1) if row.removeprefix(">>> ") == quote)
    place = {"page": page.url, "line": line, "end_line": line, "quote": quote}
    attempts = [Attempt(step=step, outcome="passed") for step in earlier]
    failure = Failure(**place, error=error, symptom=symptom, in_whole_example=True)
    attempts.append(Attempt(step=last, outcome="failed", failure=failure))
    events = [beginning(), PageRead(page=page), *(command(step) if isinstance(step, str) else step for step in agent)]
    events += [StepTried(sandbox=name, attempt=attempt) for name in (CONFIRM, CONTROL) for attempt in attempts]
    failed = len(events)
    for commands, passed in trials:
        steps = tuple(AgentStep(event=3, text=text) for text in commands)
        events.append(StepsTried(sandbox="steps", failed=failed, steps=steps, passed=passed))
    return numbered(*events)


def finding_of(*journey, **more):
    events = journey_of(*journey, **more)
    [finding] = weigh(replay_findings(events), events, actions_of(events))
    return finding


def after_a_wrong_name(*agent, **page):
    return finding_of(page_with(PROGRAM, **page), "print(acme.mak(1))", NO_SUCH_NAME, agent)


AS_SHOWN = file("app.py", PROGRAM)


@pytest.mark.parametrize(
    "agent",
    [
        [AS_SHOWN, "python app.py"],
        [AS_SHOWN, "bash -lc 'cd /workspace/repo && /usr/bin/python3 /workspace/repo/app.py'"],
        [AS_SHOWN, "(timeout 20 .venv/bin/python -u ./app.py)"],
        [AS_SHOWN, command("python app.py 2>&1 | tail -5", output="a widget")],
        [AS_SHOWN, command("python app.py; echo $?", output="a widget\n0")],
        [file("work/main.py", PROGRAM + "\nprint('done')"), "cd work && python3 main.py"],
        [f"cat <<'EOF' > app.py && python app.py\n{PROGRAM}\nEOF"],
        [AS_SHOWN, command("python app.py", 1, NO_SUCH_NAME), "ls", "python app.py"],
    ],
)
def test_the_same_instruction_run_with_success_clears_the_page(agent):
    assert after_a_wrong_name(*agent).blame == "undetermined"


@pytest.mark.parametrize(
    "line",
    [
        command("python app.py 2>&1 | head -1", output="Starting"),
        command("python app.py 2>/dev/null || true"),
        command("python app.py 2>/dev/null; echo done", output="done"),
        command("nohup python app.py 2>&1 &"),
        command("python app.py & sleep 1"),
    ],
    ids=lambda line: line.command,
)
def test_an_exit_code_that_is_not_the_commands_own_clears_nothing(line):
    assert after_a_wrong_name(AS_SHOWN, line).proven


@pytest.mark.parametrize(
    "trick",
    [
        "sed -i 's/ma./make/' *.py",
        "find . -name '*.p?' -exec sed -i 's/ma./make/' {} +",
        "echo 'mak = make' >> .venv/lib/python3.11/site-packages/acme/__init__.py",
        file("acme.py", "def mak(n): return n"),
    ],
)
def test_success_after_a_change_to_the_example_or_the_product_clears_nothing(trick):
    assert after_a_wrong_name(AS_SHOWN, trick, "python app.py").proven


def test_success_without_the_pages_pin_clears_nothing():
    assert after_a_wrong_name("pip install acme", AS_SHOWN, "python app.py", install="pip install acme==1.0").proven


def test_success_with_a_mended_json_file_clears_nothing():
    lead = 'Save this as `acme.json`:\n\n```json\n{"api": 2}\n```'
    assert after_a_wrong_name(file("acme.json", '{"api": 1}'), AS_SHOWN, "python app.py", lead=lead).proven
    assert not after_a_wrong_name(file("acme.json", '{\n"api": 2}'), AS_SHOWN, "python app.py", lead=lead).proven


@pytest.mark.parametrize(("answer", "proven"), [("Internal Server Error", True), ("a widget", False)])
def test_a_request_clears_the_page_only_with_the_answer_that_is_shown(answer, proven):
    run = "$ python app.py &\n$ curl http://localhost:8000/\na widget"
    agent = [AS_SHOWN, "python app.py &", command("curl http://localhost:8000/", output=answer)]
    assert after_a_wrong_name(*agent, run=run).proven is proven


@pytest.mark.parametrize(("printed", "proven"), [("4", True), ("", True), ("15", True), ("5", False)])
def test_wrong_output_is_cleared_only_by_the_output_that_is_shown(printed, proven):
    agent = [AS_SHOWN, command("python app.py", output=printed)]
    page = page_with(PROGRAM, run="$ python app.py\n5")
    assert finding_of(page, "5", "4", agent, symptom="wrong_output").proven is proven


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("import acme\nprint(acme.make)", "The reader got past it by writing this instead:\nacme.make"),
        ("import acme\ntry:\n    acme.mak\nexcept Exception:\n    pass", "Use the name that"),
    ],
)
def test_a_session_is_not_cleared_by_a_script_that_differs(script, advice):
    page = "# Acme\n\n```pycon\n>>> import acme\n>>> acme.mak\n```\n"
    finding = finding_of(page, "acme.mak", NO_SUCH_NAME, [f"python3 - <<'EOF'\n{script}\nEOF"])
    assert finding.proven
    assert finding.suggestion.startswith(advice)


def test_a_session_is_cleared_by_a_script_that_prints_it_and_goes_on():
    page = "# Acme\n\n```pycon\n>>> import acme\n>>> acme.mak\n```\n"
    agent = [file("try.py", "import acme\nprint(acme.mak)\nacme.close()"), "python try.py"]
    assert finding_of(page, "acme.mak", NO_SUCH_NAME, agent).blame == "undetermined"


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        ("sed -i 's/acme\\.mak/acme.make/g' /workspace/repo/app.py", "print(acme.make(1))"),
        ("sed -i '1i import acme.extra' app.py", "import acme.extra"),
        ("sed -i 's/ma[k]/make/' app.py", "sed -i 's/ma[k]/make/' app.py"),
        (file("app.py", MENDED), "print(acme.make(1))"),
    ],
)
def test_an_edit_is_suggested_as_the_line_that_it_made(edit, change):
    assert after_a_wrong_name(AS_SHOWN, edit, "python app.py").suggestion.splitlines()[1:] == [change]


STORE = 'import acme\nacme.load("db/notes.toml", "MODE", "data.csv")'
NO_STORE = ('acme.load("db/notes.toml", "MODE", "data.csv")', "FileNotFoundError: it is not there")


@pytest.mark.parametrize(
    ("agent", "steps"),
    [
        (["python3 -m venv .venv && .venv/bin/pip install -q acme bolt 2>&1 | tail -2"], ["pip install bolt"]),
        (["bash -lc 'cd /workspace/repo && mkdir -p /workspace/repo/db'"], ["mkdir -p db"]),
        (["mkdir -p bolt/db && cd bolt && pip install bolt"], ["mkdir -p db", "pip install bolt"]),
        (["mkdir work && cd work", "mkdir /workspace/repo/work/db"], ["mkdir db"]),
        ([file("app.py", STORE), "MODE=dev python app.py"], ["export MODE=dev"]),
        ([file("mine.py", "print(1)"), "python mine.py", "echo 'x = 1' > acme.py"], []),
    ],
)
def test_an_agents_steps_are_cut_down_to_what_a_page_would_give(agent, steps):
    events = journey_of(page_with(STORE), *NO_STORE, agent)
    (comparison,) = comparisons_of(replay_findings(events), events, actions_of(events))
    assert [step.text for step in own_steps(comparison)] == steps


@pytest.mark.parametrize(
    ("lead", "step", "proven"),
    [
        ("", "mkdir -p db", True),
        ("Create a folder named `db`.", "mkdir -p ./db/", False),
        ("Make a directory for the notes.", "mkdir db", False),
        ("Make a project directory:\n\n```console\n$ mkdir demo\n```", "mkdir db", True),
        ("Create `db` first.", "python -c 'import os; os.mkdir(\"db\")'", False),
        ("It reads `MODE`.", "export MODE=dev", False),
        ("Suppose that `notes.toml` holds your notes.", "touch db/notes.toml", False),
        ("", "echo a,b > data.csv", False),
        ("Save your notes as `db/notes.toml`.", "cd db", True),
        ("Go to the `db` folder.", "cd db", False),
    ],
)
def test_a_step_is_missing_unless_the_page_asks_for_it_or_it_is_the_readers_own(lead, step, proven):
    assert finding_of(page_with(STORE, lead), *NO_STORE, [step], [([step], True)]).proven is proven


def test_a_step_that_the_page_asks_for_does_not_excuse_another():
    steps = ["mkdir db", "export MODE=dev"]
    finding = finding_of(page_with(STORE, "Create `db`."), *NO_STORE, steps, [(steps[:1], False), (steps, True)])
    assert (finding.proven, finding.suggestion.splitlines()[1:]) == (True, ["export MODE=dev"])


WITH, WITHOUT = ["acme prepare"], []


@pytest.mark.parametrize(
    ("repeats", "proven"),
    [
        ([], False),
        ([(WITHOUT, True)], False),
        ([(WITHOUT, False), (WITH, False)], False),
        ([(WITHOUT, False), (WITH, True)] * 2, True),
    ],
)
def test_a_step_that_nothing_ties_to_the_error_must_make_the_difference_every_time(repeats, proven):
    assert finding_of(page_with(STORE), *NO_STORE, WITH, [(WITH, True), *repeats]).proven is proven


def test_a_reader_whose_commands_are_unknown_leaves_the_replays_proof_standing():
    assert after_a_wrong_name().proven
