"""Whose fault a failure is, from the recorded journeys of pages that need no install."""

import pytest

from auditor.journey.event import CONFIRM, READER, within
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import CommandRan, RunStarted, SandboxOpened
from auditor.verdict import judge


def findings_in(events):
    return judge(events).findings


def without_trials(events):
    """As if the run had ended once its failures were confirmed."""
    return [*events[: within(CONFIRM, StepTried, events)[-1].id], events[-1]]


def python(source):
    return f"```python\n{source}\n```\n"


BROKEN_SERVER = """from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(500)
        self.end_headers()
        self.send_body("hello")
HTTPServer(("127.0.0.1", 8124), Handler).serve_forever()"""
COMMAND_LINE = (
    "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--colour')\nparser.parse_args()"
)
FAULTS = {
    "import": (python("import os\nfrom json import parse"), 3, "broken_example", "current release"),
    "keyword": (python("import shutil\nshutil.which(\n    'ls', where='.')"), 3, "broken_example", "where"),
    "renamed": (python("import json\njson.dumpz(1)"), 3, "broken_example", "current release"),
    "missing import": (python("import fractions\nFraction(1, 2)"), 3, "broken_example", "from fractions import"),
    "output": (python("import math\nmath.gcd(4, 6)\n# 3"), 4, "wrong_output", "real output"),
    "file": (python("import io\nio.open('tests/data/prices.csv')"), 3, "missing_prerequisite", "creates"),
    "installer": ("```sh\npython3 -m install acme\n```", 2, "broken_example", "python3 -m pip install acme"),
    "flag": (python(COMMAND_LINE) + "```sh\npython paint.py --color=red\n```", 8, "broken_example", "--colour"),
    "through a file": (
        python("import json\n\njson.parse('1')") + "```sh\npython app.py\n```",
        4,
        "broken_example",
        "parse",
    ),
    "server": (python(BROKEN_SERVER), 7, "broken_example", "send_body"),
    "node output": (
        "```js\nconst path = require('path')\npath.extname('a.md')\n//=> 'md'\n```",
        4,
        "wrong_output",
        "real",
    ),
    "far from a warning": (
        python("import json\njson.loads(1)\n\n\n\n# Bad input fails."),
        3,
        "broken_example",
        "Correct",
    ),
    "beside a placeholder": (
        "Invalid input fails.\n```js title=a.js\nconst path = require('path')\npath.glue('path/to/a')\n```",
        4,
        "broken_example",
        "glue",
    ),
    "no-break space": (python("import json\nif json:\n\u00a0   pass"), 4, "broken_example", "Type that"),
    "node syntax": ("```js\nrequire('path')\nconst a = {\n  b: 1\n  c: 2,\n}\n```", 5, "broken_example", "syntax"),
    "node session": (
        "```\n$ node\n> path = require('path')\n> path.extname('a.md')\n'md'\n```",
        5,
        "wrong_output",
        "real",
    ),
    "short prompt": (python(">> import math\n>> math.gcd(4, 6)\n3"), 4, "wrong_output", "real"),
    "command's output": ("```console\n$ echo 'two pears' | tr a-z A-Z\nTWO PLUMS\n```", 3, "wrong_output", "real"),
    "node file": (
        "```js title=\"report.js\"\nrequire('path')\n```\n```sh\nnode reprot.js\n```",
        5,
        "broken_example",
        "same name",
    ),
    "import of the page's own": (
        '```python title="words.py"\ndef hello(): pass\n```\n'
        '```python title="say.py"\nimport sys\nhello()\n```\n```sh\npython say.py\n```',
        6,
        "broken_example",
        "from words import hello",
    ),
    "a block's own value": (python(">>> word = 'a'\n>>> word.shout()"), 3, "broken_example", "shout"),
    "after a settings file": (
        '```yaml title="a.yml"\na: 1\n```\n# Use\n' + python("import json\njson.loads(1)"),
        7,
        "broken_example",
        "Correct",
    ),
    "an import that would hide a built-in": (
        python(">>> from re import complie\n>>> compile('a')"),
        2,
        "broken_example",
        "complie",
    ),
    "a method of the arguments": ("```js\nrequire('path')\nprocess.argv.slcie(2)\n```", 3, "broken_example", "slcie"),
    "output in any order": (
        python("import json\nset('abcdef')\n# {'a', 'b', 'c', 'd', 'e', 'x'}"),
        4,
        "wrong_output",
        "real",
    ),
    "a bracket at a prompt": (python(">>> size = len([1, 2]\n>>> size\n2"), 2, "broken_example", "syntax"),
    "raising that is no error": (
        "# Raising the limit\n" + python("import sys\nsys.setrecursionlimit('high')"),
        4,
        "broken_example",
        "Correct",
    ),
    "a version named in passing": (
        "It is quicker on Python 3.99+.\n\n" + python("from json import parse"),
        4,
        "broken_example",
        "current release",
    ),
    "a module named like a key": (python("import email.credentials"), 2, "broken_example", "current release"),
    "a semicolon in quotes": (
        "```sh\npython3 -c 'import os; open = os.seperator'\n```",
        2,
        "broken_example",
        "seperator",
    ),
    "in a later JavaScript block": (
        "```js\nconst path = require('path')\n```\nThen:\n```js\npath.glue('a')\n```",
        6,
        "broken_example",
        "glue",
    ),
    "the first version of a file": (
        "```python title=a.py\nimport os\nos.seperator\n```\n```python title=a.py\nimport os\n```",
        3,
        "broken_example",
        "seperator",
    ),
    "in a function that nothing calls": (
        python("import fractions\n\ndef half():\n    return Fraction(1, 2)"),
        5,
        "broken_example",
        "from fractions import Fraction",
    ),
    "a function that is defined too late": (
        python("import os\nsizes = sorted('ab', key=size)\ndef size(name): return 1"),
        3,
        "broken_example",
        "line 4",
    ),
    "output in a block comment": (
        "```js\nconst path = require('path')\nconsole.log(path.parse('a.md'))\n/* Returns the parts:\n"
        "  { name: 'it\\'s', ext: '.md', }\n*/\n```",
        5,
        "wrong_output",
        "real",
    ),
    "output after another arrow": ("```js\nrequire('path').extname('a.md') // ⇨ 'md'\n```", 2, "wrong_output", "real"),
    "prompts that mark the results": (python("import math\nmath.gcd(4, 6)\n>>> 3"), 4, "wrong_output", "real"),
    "one line of a long output": (
        "```python title=a.py\nimport os\nfor word in 'ab cd ef gh ij kl'.split(): print(word)\n```\n"
        "```console\n$ python a.py\nab\ncd\nef\nxy\nij\nkl\n```",
        10,
        "wrong_output",
        "real",
    ),
    "output for a column called id": (
        "```csv title=a.csv\nid,name\n```\n"
        "```python title=a.py\nimport sys\nprint(len(open(sys.argv[1]).read()))\n```\n"
        "```console\n$ python a.py a.csv --key=id\n7\n```",
        10,
        "wrong_output",
        "real",
    ),
    "inside a function of an earlier statement": (
        python("import json\ndef read():\n    return json.loads('{')\nread()"),
        4,
        "broken_example",
        "Correct",
    ),
    "an old print with dots in its text": (python('import os\nprint "Cleaning..."'), 3, "broken_example", "syntax"),
    "folder": ("```sh\nmkdir my-site\ncd my_site\n```", 3, "broken_example", "same name"),
    "node": ("```js\nconst path = require('path')\npath.glue('a')\n```", 3, "broken_example", "glue"),
}
NO_FAULT_OF_THE_DOCS = {
    "sudo": ("```sh\nsudo mkdir /opt/acme\n```", "environment"),
    "read-only root": ("```sh\nmkdir /usr/acme\n```", "environment"),
    "a key": (python("import os\nos.environ['ACME_TOKEN']"), "environment"),
    "a service": (python("import socket\nsocket.create_connection(('127.0.0.1', 6379))"), "environment"),
    "a later Python": ("Needs Python 3.99+.\n\n" + python("from json import parse"), "environment"),
    "a later Node, said in a list": (
        "- Node.js >= 99\n\n```js\nrequire('path').extname('a.md') // 'x'\n```",
        "environment",
    ),
    "an include that is missing": (
        '```python\n--8<-- "gone.py"\n```\n# Use\n' + python("import json\njson.patched()"),
        "undetermined",
    ),
    "no install step": (python("import acme"), "undetermined"),
    "a stand-in name": (python("from json import whatever"), "undetermined"),
    "a locale": (python("import locale\nlocale.setlocale(locale.LC_ALL, 'xx_YY')"), "environment"),
    "a later Node": ("```js\nrequire('path')\nPromise.later(1)\n```", "environment"),
    "an unknown tool": ("```sh\nacmed --serve\n```", "undetermined"),
    "the reader's file": (python("import io\nio.open('photo.jpg')"), "undetermined"),
    "the reader's data": (python("import json\njson.dumps(records)"), "undetermined"),
    "meant to fail": ("This one is invalid:\n\n" + python("import json\njson.loads('{')"), "undetermined"),
    "meant to fail at the call": (
        python("import json\ndef read():\n    json.loads('{')\n\n\n\nread()  # invalid"),
        "undetermined",
    ),
    "meant to fail here": (python("import json\njson.loads('{')  # invalid"), "undetermined"),
    "shown as wrong": ("```js\nconst path = require('path')\npath.glue('a') // Wrong!\n```", "undetermined"),
    "after a gap": (python("import json\nrows = []\nrows.append('YOUR_ROW')\nrows[0]"), "undetermined"),
    "an abridged line at a prompt": (python(">>> size = max(1, 2,"), "undetermined"),
}


@pytest.mark.parametrize(("page", "line", "kind", "advice"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_proven_at_its_line(recorded, page, line, kind, advice):
    events = recorded(page)
    [finding] = findings_in(events)
    assert (finding.proven, finding.blame, finding.line, finding.kind) == (True, "docs", line, kind)
    assert finding.quote in page
    assert {events[id - 1].sandbox for id in finding.events} >= {"reader", "confirm"}
    # The error alone proves it, and gives advice where no trial has found a fix.
    [finding] = findings_in(without_trials(events))
    assert (finding.proven, finding.line) == (True, line)
    assert advice in finding.suggestion


@pytest.mark.parametrize(("page", "blame"), NO_FAULT_OF_THE_DOCS.values(), ids=NO_FAULT_OF_THE_DOCS)
def test_the_docs_are_not_accused_of_what_may_not_be_theirs(recorded, page, blame):
    [finding] = findings_in(recorded(page))
    assert (finding.proven, finding.blame) == (False, blame)


@pytest.mark.parametrize(
    "page",
    [
        '```console\n$ echo "place is $PWD" | tr -d /\nplace is elsewhere\n```',
        python("import os\nos.urandom(4).hex(' ') + '!'  # 'aa bb!'"),
    ],
    ids=["the machine's answer", "chance"],
)
def test_output_that_the_page_cannot_promise_is_not_compared(recorded, page):
    card = judge(recorded(page))
    assert (card.findings, card.steps[-1].outcome) == ((), "not_compared")


def test_a_failure_is_unproven_until_it_is_seen_again(recorded):
    events = recorded(python("from json import parse"))
    [finding] = findings_in([event for event in without_trials(events) if getattr(event, "sandbox", "") != "confirm"])
    assert (finding.proven, finding.blame) == (False, "undetermined")
    assert "once" in finding.basis


def test_a_forgotten_import_is_tried_before_a_name_that_only_looks_alike(recorded):
    [finding] = findings_in(recorded(FAULTS["import of the page's own"][0]))
    assert (finding.fix_verified, "+ from words import hello" in finding.suggestion) == (True, True)


@pytest.mark.parametrize(
    "page",
    [
        "```js\nconst os = require('os')\nos.first()\nos.second()\n```",
        "```sh\npython -c 'import os; os.first()'\npython -c 'import os; os.second()'\n```",
    ],
    ids=["statements", "commands"],
)
def test_a_wrong_name_behind_an_accepted_one_fails_the_page(recorded, page):
    error = (
        "TypeError: os.first is not a function"
        if "js" in page
        else "AttributeError: module 'os' has no attribute 'first'"
    )
    card = judge(recorded(page, {"containing": "os.first()", "accepted": error}))
    assert (card.verdict, [step.outcome for step in card.steps[-2:]]) == ("fails", ["accepted", "failed"])


def test_one_cause_is_reported_once(recorded):
    [finding] = findings_in(recorded(python("from json import parse") * 2 + python("parse('1')")))
    assert finding.line == 2


@pytest.mark.parametrize(("status", "outcome"), [(404, "failed"), (503, "blocked")])
def test_a_name_that_the_index_lacks_is_told_from_an_index_that_is_down(recorded, status, outcome):
    mirror = f"""from http.server import BaseHTTPRequestHandler, HTTPServer
class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error({status})
HTTPServer(("127.0.0.1", 8125), Index).serve_forever()"""
    env = {"PIP_INDEX_URL": "http://127.0.0.1:8125/simple", "PIP_RETRIES": "0", "NO_PROXY": "127.0.0.1"}
    page = f"# Start\n{python(mirror)}```sh\npip install acme\n```"
    events = recorded(page, env=env)
    install = judge(events).steps[-1]
    assert (install.outcome, install.line) == (outcome, 10)
    assert [finding.line for finding in judge(events).proven_defects] == [10] * (status == 404)
    assert any(f"{status} " in event.stdout for event in within(READER, CommandRan, events))


@pytest.mark.parametrize(
    ("page", "advice"),
    [(python("import acme"), "pip install NAME"), ("```js\nconst acme = require('acme')\n```", "npm install NAME")],
)
def test_a_page_with_no_install_is_told_what_to_type(recorded, page, advice):
    assert f'--setup "{advice}"' in findings_in(recorded(page))[0].suggestion


def test_an_install_with_the_network_off_says_so(recorded):
    [finding] = findings_in(recorded("```sh\npip install --retries 0 acme\n```"))
    assert (finding.blame, "which is off" in finding.summary) == ("environment", True)


def test_without_a_host_log_only_plainly_local_errors_are_proven(recorded):
    events = recorded(python("import json\njson.loads('{}')['id']") + python("from json import parse"))

    def proven_lines(**runtime):
        def unlogged(event):
            if isinstance(event, RunStarted):
                changed = event.audit.model_copy(update={"runtime": event.audit.runtime.model_copy(update=runtime)})
                return event.model_copy(update={"audit": changed})
            return event.model_copy(update={"logs_hosts": False}) if isinstance(event, SandboxOpened) else event

        return [finding.line for finding in findings_in(list(map(unlogged, events))) if finding.proven]

    assert proven_lines(network="packages") == [3, 6]
    assert proven_lines(network="public") == proven_lines(network="packages", allowed_hosts=("acme.test",)) == [6]
