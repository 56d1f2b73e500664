"""The plan file, as a docs team meets it."""

import json
import tomllib

import jsonschema
import pytest

from auditor.audit import RunOptions, run_audit
from auditor.config.adhoc import audit_of_plan
from auditor.errors import UsageError
from auditor.journey.log import read_journey
from tests.support.audits import REPOSITORY
from tests.support.replays import fence, line_of, saved

OFFLINE = ("--network", "none", "--sandbox", "bubblewrap")
HEAD = 'version = 1\npages = ["page.md"]\nnetwork = "none"\nsandbox = "bubblewrap"\n'
FAULTY = "# Sums\n\n" + fence("import math\nmath.greatest(4, 6)\nmath.floor(1.5)", "python")
ERROR = "AttributeError: module 'math' has no attribute 'greatest'"
ACCEPTED = f'{HEAD}[[blocks]]\ncontaining = "math.greatest(4, 6)"\nsection = "Sums"\naccepted = "{ERROR}"\n'


@pytest.fixture
def check(cli, bubblewrap_backend):
    """`check(page, plan)` is `check --plan`, without the cost of a process. It returns the scorecard."""

    def check_plan(page, plan):
        cli.write("page.md", page)
        audit = audit_of_plan(cli.write("plan.toml", plan))
        return run_audit(audit, cli.folder / "results", RunOptions(base=cli.folder))

    return check_plan


def outcomes(card):
    return [step.outcome for step in card.steps]


@pytest.mark.usefixtures("bubblewrap_backend")
def test_pages_are_planned_in_order_into_another_folder_and_replayed_from_there(cli):
    cli.write("docs/b-first.md", saved("stock.py", "import os\nCOUNT = int(os.environ['COUNT'])"))
    later = ">>> import stock\n>>> stock.COUNT, open('made').read(), open('given').read()\n(3, '', 'yes')"
    cli.write("docs/a/then.md", fence(later, "pycon") + fence("echo <name>", "sh"))
    cli.write("ci/starter/given", "yes")
    options = ("--env", "COUNT=3", "--setup", "touch made", "--template", "ci/starter", *OFFLINE)
    drafted = cli("plan", "docs/b-first.md", "docs/a/then.md", "--in-order", "--output", "ci/plan.toml", *options)
    assert (drafted.code, "check --plan ci/plan.toml" in drafted.stdout) == (0, True)

    file = cli.folder / "ci/plan.toml"
    tables = tomllib.loads(file.read_text())
    assert (tables["pages"], tables["template"]) == (["../docs/b-first.md", "../docs/a/then.md"], "starter")
    untested = cli("check", "--plan", "ci/plan.toml")
    assert (untested.code, 'fill = { "<name>" = "VALUE" }' in untested.stdout) == (3, True)

    options, mark, entry = file.read_text().partition("# [[blocks]]")
    file.write_text(options + (mark + entry).replace("# ", ""))
    jsonschema.validate(
        tomllib.loads(file.read_text()), json.loads((REPOSITORY / "schemas/plan.schema.json").read_bytes())
    )
    checked = cli("check", "--plan", "ci/plan.toml")
    assert (checked.code, {step["outcome"] for step in checked.card["steps"]}) == (0, {"passed"})


def test_a_plan_is_never_overwritten_unasked(cli):
    cli.write("page.md", FAULTY)
    mine = cli.write("plan.toml", "# Mine\n")
    outcome = cli("plan", "page.md", "--output", "plan.toml")
    assert (outcome.code, mine.read_text(), "plan.toml exists" in outcome.stderr) == (1, "# Mine\n", True)


def test_no_plan_is_written_that_could_not_reach_its_template(cli):
    cli.write("starter/page.md", FAULTY)
    outcome = cli("plan", "starter/page.md", "--template", "starter", "--output", "ci/plan.toml")
    assert (outcome.code, "--template" in outcome.stderr, (cli.folder / "ci").exists()) == (1, True, False)


@pytest.mark.usefixtures("bubblewrap_backend")
def test_accepting_keeps_the_files_comments_mark_and_line_ends_and_is_done_once(cli):
    cli.write("page.md", FAULTY + fence(">>> round(1.5)\n3", "pycon"))
    before = f"\ufeff# Ours\n{HEAD}# The end".replace("\n", "\r\n").encode()
    file = cli.write("plan.toml", before.decode())
    accepted = cli("check", "--plan", "plan.toml", "--accept")
    assert (accepted.code, accepted.stderr.count("Accepted in plan.toml")) == (0, 2)
    after = file.read_bytes()
    assert after.startswith(before)
    assert after.count(b"\n") == after.count(b"\r\n")
    assert [entry["accepted"] for entry in tomllib.loads(after.decode("utf-8-sig"))["blocks"]] == [ERROR, "2"]
    assert (cli("check", "--plan", "plan.toml", "--accept").code, file.read_bytes()) == (0, after)


def test_an_accepted_fault_stays_accepted_when_its_lines_move(check):
    card = check(FAULTY.replace("\n\n", "\n\nSome new words.\n\n" + fence("ls", "sh"), 1), ACCEPTED)
    assert (card.exit_code(), card.findings, card.warnings) == (0, (), ())
    assert outcomes(card) == ["passed", "passed", "accepted", "passed"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("math.floor", "math.lower"), ("import math", "import math\nmath.upper(1)"), ("math.greatest", "math.largest")],
    ids=["behind it", "before it", "in its place"],
)
def test_a_new_failure_is_caught_although_a_fault_is_accepted(check, old, new):
    page = FAULTY.replace(old, new)
    card = check(page, ACCEPTED)
    assert (card.exit_code(), [each.line for each in card.findings]) == (4, [line_of(new.split("\n")[-1], page)])


@pytest.mark.parametrize(
    "page",
    [
        fence("import math\nbest = math.greatest(4, 6)\nprint(best)", "python"),
        saved("sums.py", "import math\nmath.greatest(4, 6)\nprint(1)") + fence("python sums.py", "sh"),
        fence("import math\nmath.greatest(4, 6)\nprint(math.pi)  # 9", "python"),
    ],
    ids=["a statement that needs it", "the rest of a program", "a value that it may have changed"],
)
def test_what_an_accepted_fault_hides_is_said(check, page):
    card = check(f"# Sums\n\n{page}", ACCEPTED)
    hidden = [(step.line, step.reason) for step in card.untested_steps]
    assert (card.exit_code(), hidden) == (0, [(line_of("print", page) + 2, "behind_accepted")])


def test_a_wrong_value_behind_an_accepted_fault_that_changes_nothing_is_caught(check):
    page = "# Sums\n\n" + fence(">>> import math\n>>> math.greatest(4, 6)\n2\n>>> math.floor(1.5)\n3", "pycon")
    assert outcomes(check(page, ACCEPTED)) == ["passed", "accepted", "failed"]


def test_an_accepted_fault_that_now_passes_is_pointed_out(check):
    card = check(FAULTY.replace("greatest", "gcd"), ACCEPTED)
    assert (card.exit_code(), len(card.warnings)) == (0, 1)
    assert "page.md:5 now passes" in card.warnings[0]


def test_an_entry_that_found_its_block_with_a_word_changed_is_pointed_out(check):
    card = check(
        FAULTY + fence("acme send all mail", "sh"),
        f'{ACCEPTED}[[blocks]]\ncontaining = "acme send the mail"\nskip = true',
    )
    assert (card.exit_code(), outcomes(card)[-1]) == (0, "not_applicable")
    assert '"acme send the mail"' in card.warnings[0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('containing = "acme serve"\nskip = true', 'entry 2 (containing = "acme serve") has lost its block'),
        ('containing = "math.floor"\nskipp = true', 'entry 2 (containing = "math.floor"): skipp'),
    ],
)
def test_a_wrong_entry_gets_one_message_and_the_file_stays(cli, entry, message):
    cli.write("page.md", FAULTY)
    text = f"{ACCEPTED}[[blocks]]\n{entry}\n"
    file = cli.write("plan.toml", text)
    outcome = cli("check", "--plan", "plan.toml", "--accept")
    assert (outcome.code, outcome.stdout, file.read_text()) == (1, "", text)
    [line] = [line for line in outcome.stderr.splitlines() if "Read page.md" not in line]
    assert f"plan.toml: {message}" in line


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ('pages = ["page.md"]', "is no plan"),
        ('version = 2\npages = ["page.md"]', "newer readiness-audit"),
        ('version = "1"\npages = ["page.md"]', "is no plan"),
        ("version = 1\npages = [", "plan.toml"),
        ("version = 1\npages = []", "pages"),
        ('version = 1\npages = ["gone.md"]', "gone.md"),
        ('version = 1\npages = ["page.md", "gone.md"]', "gone.md"),
        (f'{HEAD}template = "gone"', "template"),
        (f'{HEAD}env = {{ ACME_API_KEY = "a" }}', "ACME_API_KEY"),
        (f'{HEAD}[[blocks]]\ncontaining = "math"', "say what to do"),
        (f'{HEAD}[[blocks]]\ncontaining = "math"\nlanguage = "pyton"', "`pyton` is no language"),
    ],
)
def test_a_wrong_plan_is_refused_before_anything_runs(check, plan, message):
    with pytest.raises(UsageError, match=r"plan\.toml") as refusal:
        check(FAULTY, plan)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["page.md", "--plan", "plan.toml"], "change them there"), (["page.md", "--accept"], "needs --plan")],
)
def test_options_that_do_not_go_together_are_explained(cli, arguments, message):
    outcome = cli("check", *arguments)
    assert (outcome.code, message in outcome.stderr) == (1, True)


@pytest.mark.usefixtures("bubblewrap_backend")
def test_an_audit_takes_its_entries_and_options_from_a_plan(cli):
    plan = 'version = 1\npages = ["../docs/quickstart.md"]\nsetup = ["touch made"]\n'
    cli.write("ci/plan.toml", f'{plan}[[blocks]]\ncontaining = "open("\nfill = {{ YOUR_FILE = "note" }}\n')
    target = {"plan": "ci/plan.toml", "validation_commands": ["test -f made -a -f note"]}
    cli.configure(fence("import io\nio.open('YOUR_FILE', 'w')", "python"), target, reader="literal", network="none")
    outcome = cli("run", "audit.toml")
    assert (outcome.code, outcome.card["score"]) == (0, 100)


@pytest.mark.parametrize(
    "broken",
    [
        "auditor.plan.examples.steps_in",
        "auditor.replay.observing.attempt_of",
        "auditor.diagnosis.code_faults.is_stand_in",
    ],
)
def test_an_error_of_ours_leaves_a_report_and_its_traceback(check, cli, monkeypatch, broken):
    def faulty_code(*arguments):
        raise ZeroDivisionError("ours")

    monkeypatch.setattr(broken, faulty_code)
    card = check(FAULTY, HEAD)
    assert (card.verdict, card.exit_code(), card.findings) == ("not_verified", 3, ())
    assert "ZeroDivisionError" in (cli.folder / "results/report.md").read_text()
    assert "in faulty_code" in read_journey(cli.folder / "results/journey.jsonl")[-1].traceback
