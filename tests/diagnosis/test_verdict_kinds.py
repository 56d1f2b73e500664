"""Green means that the docs work. Each kind of page is judged from its recorded journey."""

import pytest

from auditor.reports.wording import verdict
from auditor.verdict import judge
from tests.support.replays import block, line_of, saved

SOUND = block("python", "import string; print(string.capwords('a b'))")
CRASH = saved("shout.py", "import string\nprint(string.shout('a'))")
LOGGED = 'const os = require("os");\nasync function main() { os.coreCount() }\nmain().catch(%s);'

STARRED = """from http.server import *
import sys
class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        print("KeyError: nobody is signed in", file=sys.stderr)
        self.send_response(200)
        self.end_headers()
HTTPServer(("127.0.0.1", 8131), Page).serve_forever()"""
SERVER = """import http.server as web
class Page(web.BaseHTTPRequestHandler):
    def do_GET(self):
        status = 200 if self.path == "/" else self.cart_status()
        self.send_response(status)
        self.end_headers()
web.HTTPServer(("127.0.0.1", 8132), Page).serve_forever()"""
SERVED = saved("shop.py", SERVER) + block("sh", "python shop.py")
LISTENS = "const web = require('http')\nconst start = () => web.createServer()['listen'](8134)\nstart()"
TESTS = "import unittest\nclass Sums(unittest.TestCase):\n    def test_sum(self):\n        self.assertSame(1, 1)"

FAILING = {
    "an empty list where the page shows an item": (block("pycon", ">>> list(range(0))\n[Point(x=1)]"), "Point"),
    "an output file that a command cannot write": (
        SOUND
        + saved("export.py", "import sys\nsys.exit(f'Cannot write {sys.argv[1]}: bad format')")
        + block("sh", "python export.py report.html"),
        "export.py report",
    ),
    "a session after an import with no prompt": (block("python", "import math\n>>> 2 ** 3\n9"), "9"),
    "a first example that lacks a bracket": (block("python", "print(len('a')") + "## Then\n\n" + SOUND, "len('a')"),
    "an exit with a complaint": (block("python", "import sys\nsys.exit('the settings are broken')"), "sys.exit"),
    "an exit from a handler": (block("js", LOGGED % "() => process.exit(2)"), "main().catch"),
    "an exit status set for later": (block("js", LOGGED % "() => { process.exitCode = 2 }"), "main().catch"),
    "in a timer": (block("js", "const os = require('os')\nsetTimeout(() => os.coreCount(), 200)"), "coreCount"),
    "in a thread": (
        block("python", "import threading\nwork = threading.Thread(target=lambda: 1 / 0)\nwork.start()\nwork.join()"),
        "1 / 0",
    ),
    "in a substitution": (block("sh", "export SIZE=$(sort --sideways)"), "--sideways"),
    "output of a block that sets a name twice": (
        block("python", "word = 'a'\nword = 'closed today'\nprint(word)") + "It prints:\n\n" + block("", "Welcome in"),
        "Welcome in",
    ),
    "a path that the prose says to open": (SERVED + "Open http://localhost:8132/cart now.", "cart_status"),
    "a port that the prose says to open": (SERVED + "Open http://localhost:8133/ now.", "8133"),
    "the tests of a tutorial": (
        "# Sums\n\n" + saved("test_sums.py", TESTS) + "## Running the tests\n\n" + block("sh", "python -m unittest"),
        "assertSame",
    ),
    "in a block that a later import names": (
        block("python", "import io\nshelf = io.StringIO()")
        + block("pycon", ">>> from yourapp import shelf\n>>> shelf.dust()"),
        "shelf.dust",
    ),
    "after an ellipsis in a comment": (
        block("js", "const os = require('os')\nos.type() // or {…}\nos.cores()"),
        "cores",
    ),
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
    "the reader's file, missed under its full path": (
        saved("pack.py", "import os, sys\nsys.exit(f'{os.path.abspath(sys.argv[1])} could not be found.')")
        + block("sh", "python pack.py notes.txt"),
        "readers_own",
    ),
    "the reader's folder, missed in a tool's own words": (
        saved("pack.py", "import sys\nsys.exit(f'{sys.argv[1]} does not exist')") + block("sh", "python pack.py src"),
        "readers_own",
    ),
    "an option that the reader is told to add": (
        saved("cli.py", "import argparse\nargparse.ArgumentParser().parse_args()")
        + "Now add an option to `cli.py`, and try it:\n\n"
        + block("sh", "python cli.py --loud"),
        "our_guess",
    ),
    "arguments that the page never gives": (
        block(
            "python",
            "import argparse\ncli = argparse.ArgumentParser()\ncli.add_argument('a')\nb = cli.parse_args()\nb.a",
        ),
        "needs_arguments",
    ),
    "an exit for want of a variable": (
        block("python", "import os, sys\nif not os.getenv('ACME_HOME'):\n    sys.exit('Set it first')"),
        "needs_arguments",
    ),
    "JavaScript that imports nothing": (block("js", "acme('a')\n//=> 1"), "fragment"),
    "a file with its old code left out": (
        saved("cli.py", "import argparse\ncli = argparse.ArgumentParser()\n# the rest of the options\ncli.parse_args()")
        + block("sh", "python cli.py --loud"),
        "our_guess",
    ),
    "another language": (block("sh", "mkdir hi") + block("ruby", "puts 'hi'"), "language"),
    "a program that is saved and never run": (block("js", "import { a } from './a'", "src/b.js"), "never_run"),
    "a placeholder in the first example": (block("sh", "mkdir demo") + block("sh", "acme up <site>"), "placeholder"),
    "a first example that is a fragment": (block("python", "print(len(...), ...") + "## Then\n\n" + SOUND, "fragment"),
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
    "comments that show something other than the result": (
        block("python", "import os\nopen('a.json', 'w').write('[1]')\n# a.json now contains:\n# [1]")
        + block(
            "js", "const names = require('os').EOL.split()\nnames.push('b')\n/* ['a', 'b'] */\nnames.pop() // ↓ below"
        ),
        ["passed"] * 4,
    ),
    "a fragment with a name that the prose explains": (
        SOUND + "Here `header` is your own.\n\n" + block("python", "headers = {}\nprint(header)"),
        ["passed", "passed", "not_tested"],
    ),
    "a fragment that wraps a name of the reader's": (
        SOUND + block("python", "tokens = [token]"),
        ["passed", "not_tested"],
    ),
    "a common name that a later section imports": (
        SOUND
        + block("js", "parse('a=1') // => { a: '1' }")
        + "## Paths\n\n"
        + block("js", "const { parse } = require('path')"),
        ["passed", "not_tested", "passed"],
    ),
    "two servers on one port, each in its turn": (
        block("js", LISTENS) + block("js", LISTENS) + saved("web.js", LISTENS),
        ["passed"] * 5,
    ),
    "an import in a section further down": (
        block("js", "path.extname('a.md') //=> '.md'") + "## Loading\n\n" + block("js", "const path = require('path')"),
        ["passed"] * 2,
    ),
    "a result that is given as a variable": (
        block("js", "const path = require('path')\nconst expected = '.md'\npath.extname('a.md') // => expected"),
        ["passed"] * 2,
    ),
    "a function that calls one of the reader's": (
        block("python", "import os\ndef greet():\n    return look_up_user()"),
        ["passed"] * 2,
    ),
    "a later sketch that calls a name of a package": (
        SOUND + "## More\n\n" + block("python", "import fractions\ndef half():\n    return Fraction(1, 2)"),
        ["passed", "passed", "passed", "not_tested"],
    ),
    "a task that is given anew": (
        saved("tasks.py", "import os\ndef build(): print('one')")
        + block("console", "$ python -c 'import tasks; tasks.build()'\none")
        + block("python", "def build(): print('quite another')")
        + block("console", "$ python -c 'import tasks; tasks.build()'\nquite another"),
        ["passed"] * 4,
    ),
    "an optional import that a comment explains": (
        SOUND + "## In colour\n\n" + block("python", "# This one needs `pip install acme-colour`\nimport acme_colour"),
        ["passed", "not_tested"],
    ),
    "an error that the page shows": (
        saved("ages.py", "try:\n    int('x')\nexcept ValueError as error:\n    print('ValueError:', error)")
        + block("console", "$ python ages.py | cat\nValueError: invalid literal for int() with base 10: 'x'"),
        ["passed"] * 2,
    ),
    "an exit that is no failure": (block("python", "import sys\nsys.exit(0)"), ["passed"] * 2),
    "a command-line example that ends by asking for arguments": (
        block("python", "import argparse\ncli = argparse.ArgumentParser()\ncli.add_argument('a')\ncli.parse_args()"),
        ["passed"] * 4,
    ),
    "annotations that look ahead": (
        block("python", "from __future__ import annotations\ndef make() -> Box: pass\nclass Box: pass"),
        ["passed"] * 3,
    ),
    "JavaScript that uses what it declares further down": (
        block("js", "size() //=> 1\nimport os from 'os'\nfunction size() { return os.EOL.length }"),
        ["passed"] * 3,
    ),
    "output of a block that had to be run in parts": (
        block("python", "print('one')\nimport os\nprint(2)") + "It prints:\n\n" + block("", "one\n2"),
        ["passed", "passed", "not_compared"],
    ),
    "a fragment that leans on a file": (
        saved("tool.py", "import io\nlog = io.StringIO()") + "## More\n\n" + block("python", "log.write('a')"),
        ["passed"] * 2,
    ),
    "what not to do": ("Never run this:\n\n" + block("sh", "sort --sideways") + SOUND, ["not_applicable", "passed"]),
    "a later fragment with names of its own": (SOUND + block("python", "send(letters)"), ["passed", "not_tested"]),
    "a later example that needs the reader's file": (
        SOUND + block("python", "open('photo.jpg')"),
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
        ["passed"] * 2,
    ),
    "a pipe that stops reading": (block("sh", "yes | head -n 1; echo no error"), ["passed"]),
    "a value that depends on the clock": (
        block("pycon", ">>> import time\n>>> time.localtime().tm_year\n1999"),
        ["passed", "not_compared"],
    ),
    "nothing but a folder and a file": (block("sh", "mkdir a") + block("yaml", "b: 1", "a/b.yml"), ["passed"] * 2),
}


@pytest.mark.parametrize(("page", "at_fault"), FAILING.values(), ids=FAILING)
def test_a_step_that_fails_as_written_fails_the_page(recorded, page, at_fault):
    card = judge(recorded(page))
    assert (card.verdict, card.exit_code()) == ("fails", 4 if card.proven_defects else 2)
    [finding] = [finding for finding in card.findings if finding.fails]
    assert finding.line <= line_of(at_fault, page) <= finding.end_line


@pytest.mark.parametrize(("page", "reason"), NOT_VERIFIED.values(), ids=NOT_VERIFIED)
def test_doubt_neither_passes_nor_accuses(recorded, page, reason):
    card = judge(recorded(page))
    assert (card.verdict, card.exit_code(), card.proven_defects) == ("not_verified", 3, [])
    assert reason in [step.reason for step in card.untested_steps]


@pytest.mark.parametrize(("page", "outcomes"), PASSING.values(), ids=PASSING)
def test_a_page_whose_main_path_works_passes_and_says_what_was_left(recorded, page, outcomes):
    card = judge(recorded(page))
    assert (card.verdict, card.exit_code(), card.findings) == ("passed", 0, ())
    assert [step.outcome for step in card.steps] == outcomes
    assert card.coverage.total == len(outcomes) - outcomes.count("not_applicable")


def test_a_result_that_varies_is_not_held_against_the_page_even_if_it_is_wrong_twice(recorded):
    # Wrong at first in every sandbox, and right on every second try after that.
    coin = "import os\nopen('tosses', 'a').write('.')\nprint('it fell', ['heads', 'tails'][os.stat('tosses')[6] % 2])"
    card = judge(recorded(saved("coin.py", coin) + block("console", "$ python coin.py\nit fell heads")))
    assert (card.verdict, card.findings, card.steps[-1].outcome) == ("passed", (), "not_compared")


def test_a_server_with_a_star_import_that_logs_an_error_accuses_nobody(recorded):
    card = judge(recorded(saved("web.py", STARRED) + block("sh", "python web.py")))
    assert (card.stop, card.proven_defects) == ("finished", [])


def test_the_headline_counts_neither_alternatives_nor_failures_as_worked(recorded):
    page = SOUND + block("powershell", "dir") + block("sh", "sort --sideways") + block("sh", "acme up <site>")
    assert verdict(judge(recorded(page))).headline == "Fails: 1 step worked, 1 failed, 1 not tested"


def test_an_interrupted_run_counts_the_steps_that_it_never_reached(recorded):
    events = recorded(block("sh", "echo a\necho b\necho c"))
    first_done = next(event.id for event in events if event.type == "step_tried")
    card = judge(events[:first_done])
    assert [step.reason for step in card.steps] == [None, "not_reached", "not_reached"]


def test_check_advises_its_own_options_and_no_toml_key(recorded):
    [finding] = judge(recorded(block("sh", "sudo ls"))).findings
    assert "--setup" in finding.suggestion
    assert "setup_commands" not in finding.suggestion
