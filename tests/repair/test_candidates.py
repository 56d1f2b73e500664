"""The first change that is proposed for each kind of error. What is installed is looked up in a real sandbox."""

import pytest

from auditor.plan import draft_plan
from auditor.repair.candidates import candidates_for
from auditor.steps import Failure
from tests.support.fixes import fault_of
from tests.support.replays import page_of

PUBLISHED = "(from versions: 8.2.3, 8.4.0, 9.0.0, 9.1rc1)\nNo matching distribution found for "
INSTALL = "```sh\npip install acme\n```\n\n"


@pytest.fixture
def changes_for(open_workspaces):
    """`changes_for(markdown, error)`: what the first candidate writes when the page's last line fails so."""

    def look(command, stdin):
        with open_workspaces().open("look") as workspace:
            return workspace.look(command, stdin=stdin) or ""

    def first_changes(markdown, error):
        page = page_of(markdown)
        steps = [step for step in draft_plan([page]).steps if not step.implied]
        quote, line = steps[-1].text.rpartition("\n")[2], steps[-1].end_line
        failure = Failure(page=page.url, line=line, end_line=line, quote=quote, error=error)
        best = next((each for each in candidates_for(fault_of(page, steps, failure, look), ()) if each.edits), None)
        return [edit.new for edit in best.edits] if best else []

    return first_changes


@pytest.mark.parametrize(
    ("code", "error", "changes"),
    [
        ("print(len('a')  # one", "SyntaxError: '(' was never closed", ["print(len('a'))  # one"]),
        ("print 'a'", "SyntaxError: Missing parentheses in call to 'print'.", ["print('a')"]),
        ("print([1, , 2])", "SyntaxError: invalid syntax", ["print([1, 2])"]),
        (
            "from collections import Mapping",
            "ImportError: cannot import name 'Mapping' from 'collections'",
            ["from collections.abc import Mapping"],
        ),
        (
            "from json.decodr import scanstring",
            "ModuleNotFoundError: No module named 'json.decodr'",
            ["from json.decoder import scanstring"],
        ),
        (
            "json.JSONEncoder(indnet=2)",
            "TypeError: JSONEncoder.__init__() got an unexpected keyword argument 'indnet'",
            ["json.JSONEncoder(indent=2)"],
        ),
        (
            "json.JSONDecoder().decod('1')",
            "AttributeError: 'JSONDecoder' object has no attribute 'decod'",
            ["json.JSONDecoder().decode('1')"],
        ),
        ("json.pretty(1)", "AttributeError: module 'json' has no attribute 'pretty'", []),
    ],
)
def test_python(changes_for, code, error, changes):
    assert changes_for(f"```python\nimport json\n{code}\n```\n", f'  File "example.py", line 2\n{error}') == changes


@pytest.mark.parametrize(
    ("commands", "error", "changes"),
    [
        ("acme run --prot=1", "No such option: --prot Did you mean --port?", ["acme run --port=1"]),
        ("acme biuld", "invalid choice: 'biuld' (choose from 'serve', 'build')", ["acme build"]),
        ("acme --hlep", "No such option: --hlep Did you mean --help?", []),
        ("mkdir project\ncd projet", "cd: projet: No such file or directory", ["cd project"]),
        ("acme serve\ncurl localhost:5000", "curl: (7) Failed to connect to localhost", ["curl localhost:8000"]),
        (
            "npm install acme@9.9.9",
            "npm error code ETARGET\nNo matching version found for acme@9.9.9.",
            ["npm install acme"],
        ),
        ("pip install acme==81.2.3", f"{PUBLISHED}acme==81.2.3", ["pip install acme==8.2.3"]),
        ("pip install acme==8.9", f"{PUBLISHED}acme==8.9", ["pip install acme==8.4.0"]),
        ("pip install acmee", "No matching distribution found for acmee", []),
    ],
)
def test_commands(changes_for, commands, error, changes):
    assert changes_for(f"```sh\n{commands}\n```\n", error) == changes


@pytest.mark.parametrize(
    ("error", "changes"),
    [
        ("ImportError: Run `pip install tint` to paint.", ["pip install acme tint"]),
        ("ImportError: Try: pip install 'acme[paint]'", ['pip install "acme[paint]"']),
        ("RuntimeError: Run pip install first.", []),
    ],
)
def test_a_package_is_installed_if_the_product_asks_for_it_by_name(changes_for, error, changes):
    raised = 'Traceback (most recent call last):\n  File "/lib/site-packages/acme/__init__.py", line 1, in <module>\n'
    assert changes_for(f"{INSTALL}```python\nimport acme\n```\n", raised + error) == changes


@pytest.mark.parametrize(
    ("call", "right"), [("path.jion('a')", "path.join('a')"), ("'a'.toUppercase()", "'a'.toUpperCase()")]
)
def test_javascript(changes_for, call, right):
    page = f"```js\nconst path = require('node:path');\n{call}\n```\n"
    assert changes_for(page, f"TypeError: {call.partition('(')[0]} is not a function") == [right]
