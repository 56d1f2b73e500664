"""A replay that failed twice, weighed against agents that behave as models do. The journeys are built by hand."""

import pytest

from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.agent.comparison_with_replay import revised_by_agent
from auditor.diagnosis.agent.own_steps import own_steps
from auditor.diagnosis.failure_cases import Replay
from auditor.journey.event import CONFIRM, CONTROL
from auditor.journey.experiment_events import Change, FixTried
from auditor.journey.run_events import FileWritten
from auditor.plan import draft_plan
from auditor.repair.agent_changes import changes_by_agent
from auditor.repair.faults import Fault
from auditor.steps import Failure
from tests.support.fixes import failed_replay
from tests.support.journeys import command, numbered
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


def replay_of(text, quote, error, agent, trials=(), symptom="error"):
    """The page's last step fails at `quote` in both replays. A trial is (commands, passed)."""
    page = page_of(text)
    line = next(number for number, row in enumerate(text.split("\n"), 1) if row.removeprefix(">>> ") == quote)
    failure = Failure(page=page.url, line=line, end_line=line, quote=quote, error=error, symptom=symptom)
    actions = (command(step) if isinstance(step, str) else step for step in agent)
    steps = draft_plan([page]).steps
    events = failed_replay(page, steps, failure, *actions, sandboxes=(CONTROL, CONFIRM), reader="agent")
    failed = len(events) - len(steps)
    for commands, passed in trials:
        changes = tuple(Change(kind="step", new=text, event=4) for text in commands)
        problem = "" if passed else "the step failed."
        events.append(FixTried(sandbox="fix-1", failed=failed, summary="Add it.", changes=changes, problem=problem))
    return Replay(numbered(*events))


def finding_of(*journey, **more):
    [finding] = revised_by_agent(replay_of(*journey, **more))
    return finding


def changes_of(text, *journey):
    """What is taken from the agent, to be tried on the page."""
    replay = replay_of(text, *journey)
    return [each.change.new for each in changes_by_agent(Fault(replay.cases[0], replay.attempts, replay.pages, None))]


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
    ("script", "changes"),
    [
        ("import acme\nprint(acme.make)", ["acme.make"]),
        ("import acme\ntry:\n    acme.mak\nexcept Exception:\n    pass", []),
    ],
)
def test_a_session_is_not_cleared_by_a_script_that_differs(script, changes):
    page = "# Acme\n\n```pycon\n>>> import acme\n>>> acme.mak\n```\n"
    journey = (page, "acme.mak", NO_SUCH_NAME, [f"python3 - <<'EOF'\n{script}\nEOF"])
    assert finding_of(*journey).proven
    assert changes_of(*journey) == changes


def test_a_session_is_cleared_by_a_script_that_prints_it_and_goes_on():
    page = "# Acme\n\n```pycon\n>>> import acme\n>>> acme.mak\n```\n"
    agent = [file("try.py", "import acme\nprint(acme.mak)\nacme.close()"), "python try.py"]
    assert finding_of(page, "acme.mak", NO_SUCH_NAME, agent).blame == "undetermined"


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        (file("app.py", MENDED), "print(acme.make(1))"),
        (file("mine.py", f"def main():\n    {MENDED}".replace("\nprint", "\n    print")), "print(acme.make(1))"),
        (f"cat > app.py <<'EOF'\n{MENDED}\nEOF", "print(acme.make(1))"),
        ("python -c 'import acme; print(acme.make(1))'", "print(acme.make(1))"),
        (file("app.py", f"import acme.extra\n{PROGRAM}"), "import acme.extra"),
    ],
)
def test_an_edit_is_tried_as_the_line_that_it_made(edit, change):
    assert changes_of(page_with(PROGRAM), "print(acme.mak(1))", NO_SUCH_NAME, [AS_SHOWN, edit])[0] == change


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
    replay = replay_of(page_with(STORE), *NO_STORE, agent)
    comparison = AgentComparison(replay.cases[0], replay.actions)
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
    assert (finding.proven, finding.kind) == (True, "missing_prerequisite")


@pytest.mark.parametrize("passed", [True, False])
def test_a_step_that_nothing_ties_to_the_error_is_proven_by_its_trial_alone(passed):
    assert finding_of(page_with(STORE), *NO_STORE, ["acme prepare"], [(["acme prepare"], passed)]).proven is passed


def test_a_reader_whose_commands_are_unknown_leaves_the_replays_proof_standing():
    assert after_a_wrong_name().proven
