"""A step that wants a terminal gets one, and a scaffolder's next steps are followed."""

import pytest

from auditor.replay.next_steps import next_steps_in
from auditor.verdict import judge
from tests.support.replays import fence, line_of, plan_of, saved

ASKS = """\
import sys
assert sys.stdin.isatty() and sys.stdout.isatty()
name = input("Name{}? ") or "shop"
open(name, "w")"""
MENU = """\
process.stdin.setRawMode(true);
console.log("> red\\n  green");
process.stdin.once("data", (key) => process.exit(key[0] === 13 ? 0 : 1));"""
GIVES_UP = """\
const lines = require("readline").createInterface({ input: process.stdin, output: process.stdout });
lines.question("Name? ", (name) => { console.log(name.sizee()); lines.close(); });"""
KIT = """\
#!/usr/bin/env node
const fs = require("fs");
fs.mkdirSync("app");
fs.writeFileSync("app/package.json", '{"scripts": {"dev": "node dev.js"}}');
fs.writeFileSync("app/dev.js", `require("http").%s((_, out) => out.end()).listen(8123)`);
console.log("Done. Now run:\\n\\n  cd app\\n  npm run dev");"""


def outcomes(attempts):
    return [attempt.why.reason if attempt.outcome == "skipped" else attempt.outcome for attempt in attempts]


@pytest.mark.parametrize(
    ("default", "entries", "transcript", "made"),
    [
        (" [shop]", [], "", "shop"),
        ("", [{"containing": "python new.py", "answers": ["till"]}], "", "till"),
        ("", [], "\nName? desk", "desk"),
    ],
    ids=["its default", "the plan's answer", "the page's answer"],
)
def test_a_question_on_a_terminal_is_answered(replayed, default, entries, transcript, made):
    page = saved("new.py", ASKS.format(default)) + fence(f"$ python new.py{transcript}\n$ test -f {made}", "console")
    assert outcomes(replayed(page, *entries)) == ["passed"] * 3


def test_a_menu_takes_its_first_choice(replayed):
    assert outcomes(replayed(saved("menu.js", MENU) + fence("node menu.js", "sh"))) == ["passed"] * 2


@pytest.mark.parametrize("program", [ASKS.format(""), ASKS.replace('"Name{}? "', '"Your name\\n"')])
def test_a_question_with_no_answer_and_no_default_is_not_tested(replayed, program):
    page = saved("new.py", program) + fence("python new.py", "sh")
    assert outcomes(replayed(page)) == ["passed", "needs_input"]


def test_a_program_that_leaves_quietly_at_its_question_does_not_hide_the_fault_behind_it(replayed):
    assert outcomes(replayed(saved("new.js", GIVES_UP) + fence("node new.js", "sh"))) == ["passed", "failed"]


@pytest.mark.parametrize(("call", "verdict"), [("createServer", "passed"), ("createSever", "fails")])
def test_a_scaffolders_next_steps_are_followed_as_far_as_its_server(follow, call, verdict):
    kit = "node_modules/.bin/create-site"
    setup = [f"mkdir -p node_modules/.bin && cat > {kit} <<'END'\n{KIT % call}\nEND\nchmod +x {kit}"]
    page = fence("npx create-site", "sh")
    card = judge(follow(page, setup_commands=setup))
    assert card.verdict == verdict
    assert [finding.line for finding in card.findings] == [line_of("npx", page)] * (verdict == "fails")


@pytest.mark.parametrize(("sequel", "is_left"), [("", True), ("\ncd app\nnpm start", False)])
def test_a_page_that_goes_on_into_the_project_is_held_to_its_own_steps(sequel, is_left):
    assert plan_of(fence(f"npm create site@latest app{sequel}", "sh")).steps[0].leaves_next_steps is is_left


def test_only_entering_installing_and_starting_are_taken_from_what_a_scaffolder_prints():
    printed = "│ 1: cd app │\n│ 2: git push │\n│ npm install extra │\n│ 3: npm install │\n│ 4: npm run dev -- --open │"
    assert next_steps_in(printed) == "cd app && npm install && npm run dev"
    assert next_steps_in("cd app\nnpm run deploy") == ""
