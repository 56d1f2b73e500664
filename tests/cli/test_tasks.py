"""`tasks`, and the suite that it writes: the real agent and sandbox, with a scripted model."""

import json
import tomllib

import pytest

from tests.support.audits import run, write
from tests.support.models import fails, says

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")

PRODUCT = """# Only the source says this.
def shout(text, mark="!"):
    return text.upper() + mark
"""
PAGE = """# Loud

```python
from loud import shout
print(shout("hello"))
```
"""
SOLUTION = 'import sys\nfrom loud import shout  # Only the reference says this.\nprint(shout(sys.argv[1], mark="?"))\n'
INSTALL = "printf 'def shout(text, mark=\"!\"):\\n    return text.upper() + mark\\n' > loud.py"
TASK = {
    "name": "Ask loudly",
    "level": "beyond",
    "tags": ["Text"],
    "task": "Write ask.py, which shouts its argument as a question. `python ask.py hi` prints `HI?`.",
    "criteria": ["it takes a word", "it takes another"],
    "checks": ["python ask.py one", "python ask.py two"],
    "outputs": ["ONE?", "TWO?"],
    "files": ["ask.py"],
    "install": [],
    "needs": ["loud.shout()", "mark="],
}


def submit(**changes):
    return "submit_task", TASK | changes


@pytest.fixture
def tasks(cli, model_server):
    cli.write("product/loud.py", PRODUCT)
    cli.write("product/.env", "TOKEN=private-to-the-team")
    cli.write("product/README.md", PAGE)
    cli.write("product/_modules/loud.html", f"<h1>Source code for loud</h1><pre>{PRODUCT}</pre>")

    def generate(*script, options=()):
        model_server.script(*script)
        where = ("--docs", "product/README.md", "--output", "tasks", "--sandbox", "bubblewrap", "--network", "none")
        return cli("tasks", "product", *where, "--setup", INSTALL, "--model-base-url", model_server.url, *options)

    return generate


def test_generated_tasks_are_a_suite_whose_report_has_levels_tags_and_gaps(tasks, cli, model_server):
    shown = {"name": "Shout", "level": "shown", "needs": ["shout"], "outputs": ["ONE!", "TWO!"]}
    plain = SOLUTION.replace(', mark="?"', "")
    made = tasks(
        run("cat /workspace/source/loud.py /workspace/source/.env"),
        [write("ask.py", SOLUTION), submit(), write("ask.py", plain), submit(**shown)],
    )
    assert (made.code, "Kept 2 of 2 proposed tasks" in made.stdout) == (0, True)
    assert "Only the source" in model_server.results[0]
    assert "private-to-the-team" not in json.dumps(model_server.requests)
    assert sorted(file.name for file in made.folder.iterdir()) == ["beyond-ask-loudly.toml", "shown-shout.toml"]
    stored = tomllib.loads(made.read("beyond-ask-loudly.toml"))
    assert stored["reference"] == {"needs": ["shout", "mark"], "files": {"ask.py": SOLUTION}}
    assert model_server.url not in made.everything

    model_server.received.clear()
    model_server.by_step(
        [("read_docs", {"url": name}) for name in ("loud.py", "_modules/loud.html", "../tasks/shown-shout.toml")]
        + [run("grep -rh 'Only the [sr]' /workspace")],
        [write("hello.py", 'from loud import shout\nprint(shout("hello"))'), run("python hello.py")],
        write("ask.py", "import sys\nfrom loud import shout\nprint(shout(sys.argv[1]))"),
    )
    suite = cli("run", "tasks", "--model-base-url", model_server.url, "--workers", "2")
    assert suite.code == 2
    assert [
        word for word in ("Only the source", "Only the reference", "TWO") if word in str(model_server.requests)
    ] == []
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in suite.read("report.md").splitlines()]
    rates = {row[0]: row[-1] for row in rows if len(row) == 4}
    assert (rates["Shown in the docs"], rates["One step beyond them"]) == ("1 of 1 (100%)", "0 of 1 (0%)")
    assert rates["text"] == "1 of 2 (50%)"
    assert [row for row in rows if row and row[0].startswith("`")] == [
        ["`mark`", "1 page", "Ask loudly", "0 of 1 (0%)", "0"]
    ]
    assert "Gaps in the docs" in suite.stdout
    assert "reader's mistake" not in suite.stdout
    assert "Gaps in the docs" in suite.read("report.html")


def test_a_task_is_refused_unless_its_checks_tell_the_reference_from_nothing_and_from_a_stub(tasks, model_server):
    one, searching = "python ask.py one", "grep -q '^from loud import shout' ask.py && echo found"
    refusals = {
        "passes in an untouched sandbox": {"checks": [one, "echo TWO?"]},
        "A stub that only prints 'ONE?'": {"checks": [one, searching], "outputs": ["ONE?", "found"]},
        'The output is not "TWO"': {"outputs": ["ONE?", "TWO"]},
        "`false` failed": {"install": ["false"]},
        "a second time": {"checks": [one, "python ask.py two && mkdir once"]},
        "which the task does not name": {"task": "Shout."},
        "told every check": {"criteria": ["`python ask.py one` prints ONE?", "`python ask.py two` prints TWO?"]},
        "`says`, which the reference's code does not": {"needs": ["says"]},
        "`argv`, which the source does not": {"needs": ["argv"]},
        "no page mentions `mark`": {"level": "shown"},
        r"prints 'ONE?\nTWO?'": {"checks": [f"{one} | head -1", "python ask.py two | tail -1"]},
        "must be in /workspace/repo": {"files": ["../source/loud.py"]},
        "one criterion and one output": {"outputs": ["ONE?"]},
        "Bash cannot parse": {"checks": [one, "python 'ask.py"]},
    }
    made = tasks(write("ask.py", SOLUTION), *(submit(**changes) for changes in refusals.values()))
    assert [words for words, said in zip(refusals, model_server.results[1:], strict=True) if words not in said] == []
    assert (made.code, made.folder.exists()) == (3, False)
    assert "Not kept: beyond-ask-loudly" in made.stdout


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ([fails(401)], (), "The model could not be used"),
        ([says("Lorem ipsum")] * 9, (), "The model kept repeating itself"),
        ([run("true"), run("pwd"), run("ls")], ("--max-steps", "2"), "The model used up its steps"),
        ([], ("--max-cost", "0.0001"), "The model reached the cost cap"),
    ],
)
def test_a_model_that_fails_or_reaches_a_cap_leaves_nothing_behind(tasks, script, options, words):
    made = tasks(*script, options=options)
    assert (made.code, words in made.stdout, made.folder.exists()) == (3, True, False)


def test_mistakes_are_refused_before_the_model_is_paid(tasks, cli, model_server):
    assert "--max-cost" in tasks(options=("--max-cost", "0")).stderr
    assert "hf would bill" in tasks(options=("--sandbox", "hf")).stderr
    assert "This needs a model" in cli("tasks", "product", "--docs", "product").stderr
    cli.write("tasks/mine.toml", "mine = true")
    assert "already holds TOML" in tasks().stderr
    assert model_server.received == []
