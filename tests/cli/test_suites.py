import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from auditor.suite import plan_suite
from auditor.suite.stored_results import finished_run
from tests.support.suites import BROKEN, BROKEN_LINE, HELLO, summary_of, write_audit

OFFLINE = ("--sandbox", "bubblewrap", "--network", "none")
pytestmark = pytest.mark.usefixtures("bubblewrap_backend")


def test_what_cannot_run_keeps_its_row_and_fails_the_gate(cli):
    write_audit(cli, matrix={"reader": ["literal", "agent"]})
    outcome = cli("run", "hello.toml", "--json")
    assert outcome.code == 3
    assert json.loads(outcome.stdout) == summary_of(outcome.folder)
    rows = [line for line in outcome.stderr.splitlines() if line.startswith("│")]
    assert any("literal" in row and "Passed" in row for row in rows)
    assert any("agent" in row and "Not verified" in row for row in rows)
    assert "set HF_TOKEN" in outcome.stderr


def test_a_runs_gate_is_kept_by_report_and_replaced_by_resume(cli):
    cli.write(".git/HEAD", "")
    write_audit(cli, page=HELLO + "\nSee [the rest](missing.md).\n")
    gated = cli("run", "hello.toml", "--fail-under", 100)
    run_id = gated.card["run_id"]
    for outcome in (gated, cli("report", "audit-results")):
        assert (outcome.code, json.loads(outcome.read("badge.json"))["color"]) == (4, "red")
        assert "The score is under `--fail-under 100`." in outcome.stdout
    for gate, code in ((90, 0), (100, 4)):
        resumed = cli("run", "hello.toml", "--resume", "--fail-under", gate)
        assert (resumed.code, resumed.card["run_id"], cli("report", "audit-results").code) == (code, run_id, code)


def test_resume_gives_a_run_that_is_not_verified_no_second_try(cli):
    write_audit(cli, page=HELLO + "\n```sh\nacme start --key <YOUR_KEY>\n```\n")
    first = cli("run", "hello.toml", "--repeat", 2)
    runs = summary_of(first.folder)["runs"]
    assert (first.code, [run["verdict"] for run in runs]) == (3, ["not_verified"] * 2)
    assert cli("run", "hello.toml", "--repeat", 2, "--resume").code == 3
    assert summary_of(first.folder)["runs"] == runs


def test_a_run_links_back_to_its_suite_and_only_then(cli, visit):
    write_audit(cli)
    page = visit((cli("run", cli.folder).folder / "report.html").as_uri())
    page.get_by_label("runs/hello-1: Passed").click()
    page.get_by_role("link", name="All runs of this suite").click()
    assert page.locator("#panel .result").inner_text() == "Passed"
    assert "All runs" not in cli("run", "hello.toml", "--output", "runs/alone").read("report.html")


def test_mending_the_first_of_two_faults_is_no_regression_and_putting_it_back_fixes_nothing(cli):
    example = "# Notes\n\n```python\nimport json\ntext = json.{}([1])\nprint(json.load_text(text))\n```\n"
    for name, call in (("before", "dump_text"), ("after", "dumps")):
        cli.write("notes.md", example.format(call))
        assert cli("check", "notes.md", *OFFLINE, "--output", name).code == 4
    for order, code, states in (
        (("before", "after"), 0, {5: "fixed", 6: "new"}),
        (("after", "before"), 4, {5: "new", 6: "not_reached"}),
    ):
        compared = cli("compare", *order, "--json")
        changes = json.loads(compared.stdout)["cells"][0]["findings"]
        assert (compared.code, {each["finding"]["line"]: each["state"] for each in changes}) == (code, states)
    assert "• Not reached: broken example at notes.md:6" in compared.stderr
    assert "Runs completed" not in compared.stderr


def test_runs_and_suites_take_turns_in_one_folder_and_can_be_compared(cli):
    write_audit(cli)
    first = cli("run", "hello.toml")
    run_id, top = first.card["run_id"], first.folder
    assert json.loads(cli("run", "hello.toml", "--resume", "--json").stdout)["run_id"] == run_id

    write_audit(cli, page=BROKEN)
    assert not finished_run(top, plan_suite([cli.folder]))
    assert cli("run", "hello.toml", "--repeat", 2, "--workers", 2).code == 4
    suite_id = summary_of(top)["suite_id"]
    assert not (top / "journey.jsonl").exists()
    assert (top / "previous" / run_id / "junit.xml").exists()

    compared = cli("compare", top / "previous" / run_id, top)
    assert compared.code == 4
    assert re.search(rf"New: .* at hello.md:{BROKEN_LINE} \(proven\), in 0/1 → 2/2 runs", compared.stdout)
    assert "Differed: text of the entry page" in compared.stdout

    cli("check", "docs/hello.md", *OFFLINE)
    assert not {"summary.json", "runs"} & {path.name for path in top.iterdir()}
    assert cli("report", top / "previous" / suite_id).code == 4


@pytest.mark.parametrize("in_repository", [True, False])
def test_check_points_ci_at_the_line_from_the_repositorys_top(cli, in_repository):
    cli.write("site/my docs/a,b.md", BROKEN)
    if in_repository:
        subprocess.run(["git", "init", "-q"], cwd=cli.folder, check=True)
    cli.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(cli.write("step.md", "Earlier.\n"))}
    outcome = cli("check", "site/my docs/a,b.md", *OFFLINE, *(["--json"] if in_repository else []))
    commands = outcome.stderr if in_repository else outcome.stdout
    assert f"\n::error file=site/my docs/a%2Cb.md,line={BROKEN_LINE}," in commands
    assert not in_repository or json.loads(outcome.stdout) == outcome.card
    [case] = ElementTree.fromstring(outcome.read("junit.xml")).findall(".//testcase[@file]")
    assert (case.get("file"), case.get("line")) == ("site/my docs/a,b.md", str(BROKEN_LINE))
    assert json.loads(outcome.read("badge.json"))["message"] == "Fails"
    assert (cli.folder / "step.md").read_text().startswith("Earlier.\n# Fails: 2 steps worked, 1 failed")


@pytest.mark.parametrize("name", ["junit.xml", "summary.json", "runs/notes.txt"])
def test_a_file_of_the_users_own_is_left_where_it_is(cli, name):
    write_audit(cli, page=HELLO)
    file = cli.write(f"audit-results/{name}", "mine")
    outcome = cli("run", "hello.toml", "--repeat", 2)
    assert (outcome.code, file.read_text()) == (1, "mine")
    assert "name another --output" in outcome.stderr


@pytest.mark.parametrize("options", [["--jobs", "2"], ["--on", "moon"], ["--max-cost", "nan"]])
def test_options_that_cannot_be_honoured_are_refused(cli, options):
    outcome = cli("run", write_audit(cli), *options)
    assert (outcome.code, options[0] in outcome.stderr, outcome.folder.exists()) == (1, True, False)
