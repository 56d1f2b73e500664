"""Each key of a plan's entry, carried out in a real sandbox."""

import pytest

from auditor.verdict import judge
from tests.support.replays import fence, saved

SERVER = "import http.server as web\nweb.test(web.SimpleHTTPRequestHandler, port=8127, bind='127.0.0.1')"
PROGRAM = saved("say.py", "import sys\nword = 'old'\ndef say():\n    print(word)")
SAYS_NEW = fence(">>> import say\n>>> say.say()\nnew", "pycon")
CASES = {
    "only_line": (
        fence("mkdir a\nsort --sideways\nls a", "sh") + fence("ls a", "sh"),
        {"containing": "sideways", "skip": True, "only_line": True},
    ),
    "only_line in code": (
        fence("const os = require('os')\nconst a = 1\nos.cores()\nconst b = 2", "js") + fence("os.type(a + b)", "js"),
        {"containing": "cores", "skip": True, "only_line": True},
    ),
    "run for a script": (
        fence("touch $1", "sh") + fence("ls made", "sh"),
        {"containing": "touch", "file": "make.sh", "run": "sh make.sh made"},
    ),
    "fails with run": (
        fence("raise SystemExit(3)", "python"),
        {"containing": "raise", "file": "a.py", "run": "python a.py", "fails": True},
    ),
    "skip": (fence("echo a", "sh") + fence("sort --sideways", "sh"), {"containing": "sideways", "skip": True}),
    "follow": (
        "# A\n\n## Contributing\n\n" + fence("python -c 'print(1)'", "sh") + "## B\n\n" + fence("a", "text"),
        {"containing": "print", "follow": True},
    ),
    "language": (fence("len('ab')", "text"), {"containing": "len", "language": "python"}),
    "language: output": (
        fence("python -c 'print(1)'", "sh") + fence("make: done", "text") + fence("sort of done", "sh"),
        {"containing": "sort of", "language": "output"},
    ),
    "file": (
        fence("size = 3", "toml") + fence("import io\nio.open('conf/a.toml')", "python"),
        {"containing": "size", "file": "conf/a.toml"},
    ),
    "edit: append": (
        PROGRAM + fence("word = 'new'", "python") + SAYS_NEW,
        {"containing": "'new'", "file": "say.py", "edit": "append"},
    ),
    "edit: update": (
        PROGRAM + fence("def say():\n    print('new')", "python") + SAYS_NEW,
        {"containing": "'new'", "file": "say.py", "edit": "update"},
    ),
    "edit: merge": (
        fence("echo '{\"a\": 1}' > c.json", "sh")
        + fence('{"b": 2}', "json")
        + fence(">>> import json\n>>> json.load(open('c.json'))\n{'a': 1, 'b': 2}", "pycon"),
        {"containing": '"b": 2', "file": "c.json", "edit": "merge"},
    ),
    "replacing": (
        PROGRAM + fence("word = 'new'", "python") + SAYS_NEW,
        {"containing": "'new'", "file": "say.py", "replacing": "'old'"},
    ),
    "fill": (
        fence("$ python -c 'print(\"<your name>\")'\nAna", "console"),
        {"containing": "print", "fill": {"<your name>": "Ana"}},
    ),
    "fill in a session": (
        fence(">>> 'YOUR_NAME'.upper()\n'ANA'", "pycon"),
        {"containing": "upper", "fill": {"YOUR_NAME": "Ana"}},
    ),
    "answers": (
        fence("python -c \"assert input('Name? ') == 'Ana'\"", "sh"),
        {"containing": "input", "answers": ["Ana"]},
    ),
    "answers to code": (
        fence("import io\nname = input()\nage = input()\nassert (name, age) == ('Ana', '7')", "python"),
        {"containing": "input", "answers": ["Ana", "7"]},
    ),
    "answers to a fragment": (
        fence("age = str(7)", "python") + fence("name = input()\nassert (name, input()) == ('Ana', age)", "python"),
        {"containing": "input", "answers": ["Ana", "7"]},
    ),
    "answers to JavaScript": (
        fence("const fs = require('fs')\nfs.readFileSync(0, 'utf8').match(/Ana/).length", "js"),
        {"containing": "fs.read", "answers": ["Ana"]},
    ),
    "server and url": (
        fence(SERVER, "python"),
        {"containing": "web.test", "server": True, "url": "http://localhost:8127/"},
    ),
    "fails": (fence("python -c 'raise SystemExit(3)'", "sh"), {"containing": "raise", "fails": True}),
    "fails in code": (
        fence("import json\ntext = '{'\njson.loads(text)", "python"),
        {"containing": "json.loads", "fails": True},
    ),
    "fails among commands": (
        fence("mkdir a\npython -c 'raise SystemExit(3)'", "sh"),
        {"containing": "raise", "fails": True},
    ),
    "before": (
        fence("import io\nio.open('photo.jpg')", "python"),
        {"containing": "photo", "before": "touch photo.jpg"},
    ),
    "given": (fence("sorted(rows)  # [1, 2]", "python"), {"containing": "sorted", "given": "rows = [2, 1]"}),
    "given in a session": (
        fence(">>> sorted(rows)\n[1, 2]", "pycon"),
        {"containing": "sorted", "given": "rows = [2, 1]"},
    ),
    "run for a block": (fence('print "hi";', "perl"), {"containing": "print", "file": "hi.pl", "run": "perl hi.pl"}),
    "run for a sentence": (
        "Make a folder for notes.\n\n" + fence("import os\nos.listdir('notes')", "python"),
        {"containing": "Make a folder", "run": "mkdir notes"},
    ),
    "run for arguments": (
        fence("import sys\nprint(sys.argv[1])", "python"),
        {"containing": "argv", "run": "python a.py b", "file": "a.py"},
    ),
}


@pytest.mark.parametrize(("page", "entry"), CASES.values(), ids=CASES)
def test_a_page_passes_once_its_entry_is_obeyed(replayed, page, entry):
    results = [(attempt.outcome, attempt.why) for attempt in replayed(page, entry) if not attempt.step.is_side_track]
    assert set(results) == {("passed", None)}


BROKEN = {
    "output that is to be compared, although it seems to vary": (
        fence(">>> import time\n>>> time.time() > 0\nFalse", "pycon"),
        {"containing": "time.time", "compare": True},
    ),
    "a step that should fail and works": (fence("python -c 'print(1)'", "sh"), {"containing": "print", "fails": True}),
    "an address that is not there": (
        fence(SERVER, "python"),
        {"containing": "web.test", "server": True, "url": "http://localhost:8127/gone"},
    ),
    "another fault beside one that is meant": (
        fence("import json\njson.loads('{')\njson.lods('1')", "python"),
        {"containing": "json.loads", "fails": True},
    ),
    "a fault in a filled line": (
        fence("import json\njson.lods('YOUR_TEXT')", "python"),
        {"containing": "lods", "fill": {"YOUR_TEXT": "1"}},
    ),
}


@pytest.mark.parametrize(("page", "entry"), BROKEN.values(), ids=BROKEN)
def test_an_entry_hides_no_failure(replayed, page, entry):
    assert [attempt.outcome for attempt in replayed(page, entry)].count("failed") == 1


def test_a_server_that_listens_on_no_port_is_left_running(follow):
    worker = fence('python -c \'import time; open("up", "w"); time.sleep(99)\'', "sh")
    events = follow(worker + fence("ls up", "sh"), {"containing": "sleep", "server": True}, command_timeout_seconds=2)
    assert [step.outcome for step in judge(events).steps] == ["passed", "passed"]


def test_a_first_example_can_be_taken_off_the_main_path(follow):
    page = fence("acme up <site>", "sh") + fence("python -c 'print(1)'", "sh")
    card = judge(follow(page, {"containing": "acme up", "main_path": False}))
    assert (card.verdict, len(card.untested_steps)) == ("passed", 1)


def test_a_later_step_can_be_put_on_the_main_path(follow):
    page = fence("python -c 'print(1)'", "sh") + fence("acme up <site>", "sh")
    assert judge(follow(page, {"containing": "acme up", "main_path": True})).verdict == "not_verified"
