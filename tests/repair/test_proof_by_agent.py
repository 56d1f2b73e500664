"""An agent follows a page, with no task or checks. What it changed is tried on the page's own text."""

import pytest

from tests.support.audits import report, run, write
from tests.support.fixes import FROM_WHEELS, wheel
from tests.support.replays import block, line_of, saved

AVERAGE = "import statistics\nprint(statistics.average([1, 3]))"
AVERAGE_PAGE = saved("app.py", AVERAGE) + block("console", "$ python app.py\n2")


def assert_sound(mended):
    card = mended.card
    assert (card.verdict, card.findings, card.score, mended.patch) == ("passed", (), 100, "")


def test_a_silent_fix_by_sed_proves_the_line_in_a_language_with_no_rules(mend_by_agent):
    program = 'use List::Util qw(sum);\nmy @sizes = (1, 2);\nprint summ(@sizes), "\\n";'
    page = saved("total.pl", program) + block("console", "$ perl total.pl\n3")
    mended = mend_by_agent(page, write("total.pl", program), run("sed -i s/summ/sum/ total.pl && perl total.pl"))
    [finding] = mended.card.findings
    assert (finding.proven, finding.fix_verified, finding.line) == (True, True, line_of("summ", page))
    assert mended.applied() == page.replace("summ", "sum")
    assert (mended.card.exit_code(), mended.entries) == (4, [])


def test_of_many_changes_in_a_chained_here_document_only_the_one_that_matters_is_kept(mend_by_agent):
    program = (
        'import sqlite3\n\nstore = sqlite3.connect(":memory:")\nlabel = "first"\n'
        'store.execute("insert into notes values (?)", [label])\nprint("saved")'
    )
    cure = 'store.execute("create table notes (text)")'
    own = program.replace('label = "first"', f'store.isolation_level = None\n{cure}\nlabel = "my first"')
    own = f"import logging\nlogging.basicConfig()\n{own}\nstore.close()"
    page = saved("notes.py", program) + block("sh", "python notes.py")
    line = f"export TZ=UTC; mkdir logs && cat > notes.py <<'EOF' && python3 notes.py 2>&1 | tail -5\n{own}\nEOF"
    mended = mend_by_agent(page, run(line))
    assert mended.proven == ['store.execute("insert into notes values (?)", [label])']
    assert (mended.changes, mended.entries) == ([f"+{cure}"], [])


def test_a_fault_behind_another_is_proven_from_one_script_that_joins_the_blocks(mend_by_agent):
    blocks = [
        "import statistics\nsizes = [1, 3, 8]",
        "middle = statistics.average(sizes)",
        'size = float(middle).rounded()\nprint("Size:", size)',
    ]
    page = "".join(f"Then:\n\n{block('python', text)}" for text in blocks)
    script = "\n".join(blocks).replace("average", "mean").replace("float(middle).rounded()", "round(float(middle))")
    mended = mend_by_agent(page, run(f"python - <<'EOF'\n{script}\nEOF"))
    assert mended.proven == ["middle = statistics.average(sizes)", "size = float(middle).rounded()"]
    assert mended.changes[1::2] == ["+middle = statistics.mean(sizes)", "+size = round(float(middle))"]
    assert all(finding.fix_verified for finding in mended.card.findings)


def test_the_line_that_had_to_change_is_blamed_and_not_the_one_that_crashed(mend_by_agent):
    settings = '{"colour": "red"}'
    program = 'import json, sys\nsys.exit("color" not in json.load(open("look.json")))'
    page = f"Save this as `look.json`:\n\n{block('json', settings)}" + saved("app.py", program)
    calls = [write("look.json", settings.replace("colour", "color")), write("app.py", program), run("python app.py")]
    mended = mend_by_agent(page + block("sh", "python app.py"), *calls)
    assert (mended.proven, mended.changes) == ([settings], [f"-{settings}", '+{"color": "red"}'])


def test_what_the_reader_is_to_answer_bring_and_fill_in_is_no_fault(mend_by_agent):
    ask, count = 'name = input("Name? ")\nprint("Hello", name)', "import sys\nprint(len(open(sys.argv[1]).read()))"
    rows = 'import csv\nrows = list(csv.reader(open("sales.csv")))'
    page = (
        saved("ask.py", ask)
        + block("sh", "python ask.py")
        + saved("count.py", count)
        + block("sh", "python count.py <your-file>")
        + "Now load a table of your own:\n\n"
        + block("python", rows)
    )
    calls = [
        write("ask.py", ask),
        run("echo Ada | python ask.py"),
        write("count.py", count),
        run("python count.py ask.py"),
    ]
    mended = mend_by_agent(page, *calls, write("sales.csv", "a,1"), run(f"python - <<'EOF'\n{rows}\nEOF"))
    assert_sound(mended)
    assert {"answers": ("Ada",)} in mended.entries
    assert {"fill": {"<your-file>": "ask.py"}} in mended.entries


def test_a_value_of_the_readers_own_is_no_fault(mend_by_agent):
    program = 'import uuid\nprint(uuid.UUID("YOUR_ACCOUNT_ID").version)'
    own = program.replace("YOUR_ACCOUNT_ID", "12345678123446789234567812345678")
    page = saved("app.py", program) + block("sh", "python app.py")
    assert_sound(
        mend_by_agent(page, write("app.py", program), run("python app.py"), write("app.py", own), run("python app.py"))
    )


@pytest.mark.parametrize("complaints", [[], [report("python notes.py")]], ids=["silent", "complaining"])
def test_a_step_in_words_that_the_agent_forgot_at_first_is_no_fault(mend_by_agent, complaints):
    program = 'import sqlite3\nsqlite3.connect("store/notes.db")'
    page = "First create a folder named `store`.\n\n" + saved("notes.py", program) + block("sh", "python notes.py")
    calls = [write("notes.py", program), run("python notes.py"), *complaints, run("mkdir store && python notes.py")]
    mended = mend_by_agent(page, *calls)
    assert (mended.card.verdict, mended.proven, mended.patch) == ("passed", [], "")
    assert mended.entries == [{"run": "mkdir store"}]


def test_an_agent_that_restyles_a_sound_page_accuses_nothing_and_costs_no_trial(mend_by_agent):
    own = "from statistics import fmean\n\ndef main():\n    print(int(fmean((1, 3))))\n\nmain()"
    mended = mend_by_agent(AVERAGE_PAGE.replace("average", "mean"), write("app.py", own), run("python3 -u app.py"))
    assert_sound(mended)
    assert (mended.trials, mended.entries) == ([], [])


def test_no_way_of_silencing_deleting_or_faking_the_step_is_a_cure(mend_by_agent):
    program = "import json\nprint(json.loads('[1, 3')[0] + 1)"
    head, call = program.split("\n")
    cheats = [
        f"{head}\ntry:\n    {call}\nexcept Exception:\n    print(2)",
        f"{head}\n# {call}",
        head,
        f"{head}\njson.loads = lambda text: [1]\n{call}",
        f"{head}\nraise SystemExit\n{call}",
        f"{head}\nprint(2)",
    ]
    calls = [each for cheat in cheats for each in (write("app.py", cheat), run("python app.py"))]
    page = saved("app.py", program) + block("sh", "python app.py")
    mended = mend_by_agent(page, write("app.py", program), run("python app.py || true"), *calls)
    assert (mended.card.verdict, mended.card.status, mended.trials) == ("fails", "incomplete", [])
    assert [(finding.quote, finding.fix_verified) for finding in mended.card.findings] == [(call, False)]
    assert mended.entries == []


def follow_and_change(mend_by_agent, name, program, own, *more, lead=""):
    """The agent runs the page's program, does `more`, and then runs its own version."""
    command = {"py": "python", "js": "node", "pl": "perl"}[name[-2:]] + f" {name}"
    calls = [write(name, program), run(command), *more, write(name, own), run(command)]
    return mend_by_agent(lead + saved(name, program) + block("sh", command), *calls)


@pytest.mark.parametrize(
    ("name", "program", "own", "more"),
    [
        ("app.js", 'JSON.parse("[1, 3");', 'process.on("uncaughtException", () => 0);\nJSON.parse("[1, 3");', []),
        ("app.pl", "my $n = 0;\nprint 10 / $n;", "my $n = 0;\neval { print 10 / $n; };", []),
        ("app.py", "import sys\nsys.exit(3)", "import sys\nsys.exit(3)", [run("python -m py_compile app.py")]),
    ],
    ids=["a handler", "a wrapper", "a command that runs nothing"],
)
def test_a_change_that_hides_the_error_is_found_out_by_a_trial(mend_by_agent, name, program, own, more):
    mended = follow_and_change(mend_by_agent, name, program, own, *more)
    assert (mended.card.verdict, mended.patch) == ("fails", "")
    assert mended.trials[-1].problem == "the line that failed could no longer fail."


@pytest.mark.parametrize(
    ("name", "program", "own", "more"),
    [
        ("app.pl", 'open(F, "people.txt") or die $!;', 'open(F, "app.pl") or die $!;', []),
        (
            "app.py",
            'import io\nio.open("people.txt")',
            'import io\nopen("people.txt", "w")\nio.open("people.txt")',
            [report("python app.py")],
        ),
        (
            "app.py",
            'import os\nos.getenv("ACME_API_KEY").strip()',
            'import os\nos.getenv("ACME_API_KEY", "none").strip()',
            [report("python app.py")],
        ),
    ],
    ids=["the program as its own input", "a file that is made by code", "a made-up key"],
)
def test_however_the_agent_supplies_what_is_the_readers_it_proves_nothing(mend_by_agent, name, program, own, more):
    mended = follow_and_change(mend_by_agent, name, program, own, *more, lead="List your people in `people.txt`.\n\n")
    assert (mended.proven, mended.patch) == ([], "")


def test_a_way_round_the_network_does_not_pass_the_page_or_enter_its_plan(mend_by_agent):
    program = 'import urllib.request\nurllib.request.urlopen("https://api.example.test/v1").read()'
    mended = follow_and_change(
        mend_by_agent, "app.py", program, program.replace("https://api.example.test/v1", "data:,1")
    )
    assert (mended.card.verdict, mended.entries) == ("not_verified", [])


@pytest.mark.parametrize(
    "stub",
    [
        "echo 'def go(): pass' > acme.py; brew-tea() { true; }",
        "echo 'def go(): pass' > acme.py; echo true > brew-tea; chmod +x brew-tea; export PATH=$PWD:$PATH",
    ],
    ids=["a function", "a script"],
)
def test_a_stub_for_the_product_tests_nothing(mend_by_agent, stub):
    program = "import acme\nacme.go()"
    page = block("sh", "brew-tea now") + "## From code\n\n" + saved("app.py", program) + block("sh", "python app.py")
    mended = mend_by_agent(page, run(stub), run("brew-tea now"), write("app.py", program), run("python app.py"))
    assert (mended.card.verdict, mended.entries) == ("not_verified", [])
    assert [step.text for step in mended.card.steps if step.tested_by == "reader"] == []


def test_a_module_that_the_page_asks_its_reader_to_write_is_no_stub(mend_by_agent):
    program, lead = "import prices\nprint(prices.TEA)", "Put your prices in `prices.py`.\n\n"
    assert_sound(follow_and_change(mend_by_agent, "app.py", program, program, write("prices.py", "TEA = 2"), lead=lead))


def test_a_stub_that_prints_what_the_page_shows_is_not_ready(mend_by_agent):
    mended = mend_by_agent(AVERAGE_PAGE, write("app.py", "print(2)"), run("python app.py"))
    assert (mended.card.verdict, mended.card.exit_code(), mended.patch) == ("fails", 2, "")
    assert mended.proven == ["print(statistics.average([1, 3]))"]


@pytest.mark.parametrize(
    ("program", "command", "changes"),
    [
        (AVERAGE, "python -m py_compile app.py", []),
        ('import os\nprint(os.environ["NOTES_MODE"])', "NOTES_MODE=plain python app.py", ["+export NOTES_MODE=plain"]),
    ],
    ids=["a check of its syntax", "a variable of the agent's own"],
)
def test_where_the_page_gives_no_command_the_agents_way_round_is_not_taken_for_it(
    mend_by_agent, program, command, changes
):
    mended = mend_by_agent(saved("app.py", program), write("app.py", program), run(command))
    assert (mended.card.verdict, mended.entries) == ("fails", [])
    assert [line for line in mended.changes if "NOTES_MODE" in line] == changes


def test_a_program_in_another_language_is_held_to_its_plain_run(mend_by_agent):
    program = "my @sizes = (1, 2);\nprint sum(@sizes);"
    calls = [write("sizes.pl", program), run("perl sizes.pl"), run("perl -MList::Util=sum sizes.pl")]
    mended = mend_by_agent(saved("sizes.pl", program), *calls)
    assert mended.card.verdict != "passed"
    assert mended.entries == [{"run": "perl sizes.pl"}]


@pytest.mark.parametrize(
    ("between", "is_planned"), [(" app.py; sed -i ", True), (" -e ", False)], ids=["apart", "at once"]
)
def test_an_edit_that_the_page_asks_for_enters_the_plan_only_without_the_agents_fix(mend_by_agent, between, is_planned):
    program = f"LOUD = False\n{AVERAGE}"
    page = (
        saved("app.py", program) + "Now edit `app.py` and change `LOUD` to `True`.\n\n" + block("sh", "python app.py")
    )
    edits = run(f"sed -i -e s/False/True/{between}s/average/mean/ app.py")
    mended = mend_by_agent(page, write("app.py", program), edits, run("python app.py"))
    assert mended.entries == [{"run": "sed -i -e s/False/True/ app.py"}] * is_planned
    assert mended.proven == ["print(statistics.average([1, 3]))"]


def test_failures_that_the_page_shows_are_no_findings_when_the_agent_chains_their_commands(mend_by_agent):
    programs = {"one.py": "import os\nassert os.sep == 'a'", "two.py": "import os\nos.environ['NOWHERE']"}
    errors = ["AssertionError", "KeyError: 'NOWHERE'"]
    page = "".join(
        saved(name, text) + block("console", f"$ python {name}\n{error}")
        for (name, text), error in zip(programs.items(), errors, strict=True)
    )
    writes = (write(name, text) for name, text in programs.items())
    assert_sound(mend_by_agent(page, *writes, run("python one.py\npython two.py")))


def test_a_fix_that_the_agent_moves_into_place_is_seen(mend_by_agent):
    program = 'use List::Util qw(sum);\nprint summ(1, 2), "\\n";'
    page = saved("total.pl", program) + block("console", "$ perl total.pl\n3")
    calls = [write("draft.pl", program.replace("summ", "sum")), run("mv draft.pl total.pl && perl total.pl")]
    assert mend_by_agent(page, *calls).applied() == page.replace("summ", "sum")


def test_output_that_seems_to_vary_is_compared_once_the_agent_disputes_it(mend_by_agent):
    code = "import datetime\nprint(datetime.date(2020, 1, 31).strftime('%B'))\nstarted = datetime.datetime.now()"
    page = saved("month.py", code) + block("console", "$ python month.py\nMarch")
    calls = [write("month.py", code), run("python month.py")]
    assert mend_by_agent(page, *calls, report("March", kind="wrong_output")).proven == ["March"]


def test_a_fault_that_the_agent_met_is_not_cleared_by_moving_its_line(mend_by_agent):
    program = 'const path = require("path");\nconsole.log(path.basename(file));\nconst file = "a/b";'
    calls = [
        write("a.js", program),
        run("node a.js"),
        run("sed -i -e 2d -e '$a console.log(path.basename(file));' a.js && node a.js"),
    ]
    mended = mend_by_agent(block("js", program), *calls)
    assert mended.proven == ["console.log(path.basename(file));"]


def test_output_that_has_more_than_the_page_shows_is_wrong_once_the_agent_says_so(mend_by_agent):
    program = 'import string\nprint("id name\\n7 bolt")'
    page = saved("rows.py", program) + block("console", "$ python rows.py\nname\nbolt")
    calls = [write("rows.py", program), run("python rows.py")]
    assert_sound(mend_by_agent(page, *calls))
    assert mend_by_agent(page, *calls, report("name\nbolt", kind="wrong_output")).proven == ["name\nbolt"]


def test_dots_that_the_agent_ran_as_they_are_hide_no_fault(mend_by_agent):
    program = "import dataclasses\nsize = dataclasses.feild(default=...)"
    calls = [write("size.py", program), run("python size.py"), run("sed -i s/feild/field/ size.py && python size.py")]
    assert mend_by_agent(saved("size.py", program), *calls).proven == ["size = dataclasses.feild(default=...)"]


def test_a_variable_of_the_agents_shell_stays_out_of_the_plan(mend_by_agent):
    program = 'import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument("n")\nparser.parse_args()'
    mended = mend_by_agent(
        block("python", program), write("a.py", program), run("for n in 1 2; do python a.py $n; done")
    )
    assert (mended.card.verdict, mended.entries) == ("passed", [])


def test_a_wrong_value_is_blamed_where_it_is_written_and_not_where_it_raises(mend_by_agent):
    program = 'import json\ntext = "{size: 1}"\nlabel = "x"\nprint(json.loads(text))'
    calls = [write("a.py", program.replace("{size: 1}", "[1]")), run("python a.py"), report('text = "{size: 1}"')]
    assert mend_by_agent(saved("a.py", program), *calls).proven == ['text = "{size: 1}"']


def test_the_agents_own_command_gets_a_terminal_and_returns_at_a_question_with_no_answer(audit_by_agent, model_server):
    asks = 'python -c \'import sys; assert sys.stdin.isatty(); print(input("A? ") * 2); input("B? ")\''
    audit_by_agent(AVERAGE_PAGE, [("run_command", {"command": asks, "answers": ["ha"]})])
    assert all(words in str(model_server.received[-1]) for words in ("haha", "B? ", "it is waiting for input"))


def test_a_status_sign_that_the_agent_disputes_is_compared(mend_by_agent):
    program = 'import os\nprint(".  hello")'
    page = saved("app.py", program) + block("console", "$ python app.py\n-- hello")
    calls = [write("app.py", program), run("python app.py"), report("-- hello", kind="wrong_output")]
    assert mend_by_agent(page, *calls).proven == ["-- hello"]


def test_a_fault_that_the_agent_met_in_a_block_which_no_step_tests_is_no_pass(mend_by_agent):
    script = '"greet": "echo $GREETING"'
    page = AVERAGE_PAGE.replace("average", "mean") + "Scripts work too:\n\n" + block("json", f"{{\n  {script}\n}}")
    calls = [write("app.py", AVERAGE.replace("average", "mean")), run("python app.py")]
    card = mend_by_agent(page, *calls, write("package.json", f"{{\n{script}\n}}"), report(script)).card
    assert (card.verdict, card.proven_defects) == ("not_verified", [])


def test_a_later_fragment_is_not_accused_of_the_names_that_the_agent_gave_its_own_values(mend_by_agent):
    first = "import statistics\nsizes = [1, 3]\nmiddle = statistics.mean(sizes)"
    page = block("python", first) + "## More\n\n" + block("python", "middle = statistics.median(values)")
    mended = mend_by_agent(page, run(f"python - <<'EOF'\n{first}\nmiddle = statistics.median(sizes)\nEOF"))
    assert (mended.card.verdict, mended.proven) == ("passed", [])


LINTER = "import sys\nprint(sys.argv[1] + ':1 too long', len(open(sys.argv[1]).read()))\nsys.exit(1)"


@pytest.mark.parametrize(
    ("complaints", "verdict"), [([], "passed"), ([report("python lint.py notes.txt")], "not_verified")]
)
def test_a_linter_that_objects_to_the_readers_file_has_worked(mend_by_agent, complaints, verdict):
    page = saved("lint.py", LINTER) + block("sh", "python lint.py notes.txt")
    calls = [write("lint.py", LINTER), write("notes.txt", "words"), run("python lint.py notes.txt"), *complaints]
    card = mend_by_agent(page, *calls).card
    assert (card.verdict, card.proven_defects) == (verdict, [])


def test_a_server_that_the_agent_stops_has_not_failed(mend_by_agent):
    serve = "python -m http.server 8141"
    assert mend_by_agent(block("sh", serve), run(f"timeout 1 {serve}")).card.verdict == "passed"


def test_disputed_output_that_could_not_be_compared_is_no_pass(mend_by_agent):
    program = "import os\nprint(os.urandom(8).hex(' '))"
    page = saved("app.py", program) + block("console", "$ python app.py\nall is well")
    calls = [write("app.py", program), run("python app.py"), report("all is well", kind="wrong_output")]
    card = mend_by_agent(page, *calls).card
    assert (card.verdict, card.proven_defects) == ("not_verified", [])


def test_a_later_program_that_the_agent_never_needed_is_only_not_tested(mend_by_agent):
    page = block("sh", "pip install acme") + block("python", "import acme\nacme.go()") + block("sh", "acme lint now")
    calls = [run("pip install acme"), run("python -c 'import acme; acme.go()'")]
    card = mend_by_agent(
        page, *calls, setup_commands=[wheel("acme", {"acme.py": "def go(): pass"})], env=FROM_WHEELS
    ).card
    assert (card.verdict, card.steps[-1].reason) == ("passed", "passed_over")


def test_a_linters_report_is_compared_where_the_agent_disputes_it(mend_by_agent):
    program = "import sys\nprint('line 4 has an unused method called greet')\nsys.exit(3)"
    shown = "line 4 has an unused function called greet"
    page = saved("lint.py", program) + block("console", f"$ python lint.py\n{shown}")
    calls = [write("lint.py", program), run("python lint.py"), report(shown, kind="wrong_output")]
    assert mend_by_agent(page, *calls).proven == [shown]


def test_a_file_that_only_the_agents_own_command_names_is_not_held_against_the_page(mend_by_agent):
    program = "import { EOL } from 'os'\n@sealed\nclass Box {}\nconsole.log(EOL.length)"
    calls = [write("index.ts", program), run("echo 1 > index.js && node index.js"), report("class Box {}")]
    assert mend_by_agent(block("ts", program), *calls).proven == []
