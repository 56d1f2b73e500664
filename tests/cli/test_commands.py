import shlex
import subprocess
import sys

import pytest

from tests.support.audits import FAULTY_LINE, FAULTY_PAGE, REPOSITORY, SOUND_PAGE

HELLO = "# Hello\n\n```console\n$ echo hello > hello.txt\n$ cat hello.txt\nhello\n```\n"
SAYS_HELLO = {"validation_commands": ["grep hello hello.txt"]}
OFFLINE = ("--sandbox", "bubblewrap", "--network", "none")
needs_sandbox = pytest.mark.usefixtures("bubblewrap_backend")


@pytest.mark.parametrize("arguments", [["--help"], ["validate", "examples/smolagents-quickstart.toml"]])
def test_help_and_validate_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "auditor", *arguments]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"gradio", "smolagents", "huggingface_hub", "docker", "httpx"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "Missing argument"),
        (["run", "audit.toml", "--nope"], "No such option"),
        (["run", "absent.toml"], "absent.toml: No such file"),
        (["run", "audit.toml", "--reader", "robot"], "Error: --reader: expected one of agent"),
        (["run", "docs/quickstart.md"], "The agent reader needs a model"),
        (["compare", "absent", "docs"], "absent: there is no such folder"),
        (["run", "audit.toml", "--fail-under", "101"], "--fail-under"),
        (["run", "audit.toml"], "--reader literal"),
        (["validate", "audit.toml", "docs/quickstart.md"], "docs/quickstart.md: not valid TOML"),
        (["check", "absent.md"], "PAGE: there is no file or folder absent.md"),
        (["check", "docs/quickstart.md", "--output", "audit.toml"], "audit.toml: results cannot be written there"),
        (["report", "docs"], "not a run's folder"),
    ],
)
def test_bad_usage_is_one_message_and_exit_1(cli, arguments, message):
    cli.configure(HELLO)
    outcome = cli(*arguments)
    assert outcome.code == 1
    assert message in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1
    assert not (cli.folder / "audit-results").exists()


def test_a_key_in_a_refused_value_is_not_echoed(cli):
    key = "ghp_" + "a1" * 18
    cli.configure(HELLO, {"repository_url": f"git+https://{key}@git.example.test/a.git"})
    for command in ("validate", "run"):
        assert "repository_url" in (message := cli(command, "audit.toml").stderr)
        assert key not in message


@needs_sandbox
def test_the_demo_finds_and_mends_the_planted_fault_and_passes_the_sound_page(cli):
    outcome = cli("demo", "--sandbox", "bubblewrap")
    assert outcome.code == 0
    assert outcome.findings == [("docs", True, FAULTY_LINE)]
    assert outcome.card["findings"][0]["fix_verified"]
    assert '+print("Size:", humanize.naturalsize(size))' in outcome.read("fix.patch")
    assert "Ready: 100/100" in outcome.read("sound/report.md")
    suggested = shlex.split(outcome.stdout.splitlines()[-1])
    assert subprocess.run(suggested, cwd=cli.folder, env=cli.env, capture_output=True).returncode == 4


@needs_sandbox
def test_check_exits_4_on_a_proven_defect_and_gives_no_score(cli):
    cli.write("my docs/Début.md", "\ufeff" + FAULTY_PAGE.replace("\n", "\r\n"))
    outcome = cli("check", "my docs/Début.md", "--sandbox", "BubbleWrap", "--network", "packages")
    assert (outcome.code, outcome.card["score"], outcome.findings) == (4, None, [("docs", True, FAULTY_LINE)])
    assert outcome.stdout.strip().startswith("Fails: 4 steps worked, 1 failed, 0 not tested")
    assert "$ pip install humanize" in outcome.stderr
    assert "\x1b" not in outcome.stdout + outcome.stderr


@needs_sandbox
def test_a_section_narrows_the_check(cli):
    cli.write("page.md", HELLO + "\n# Other\n\n```console\n$ echo other\n```\n")
    assert cli("check", "page.md#other", *OFFLINE).card["coverage"]["total"] == 1
    unknown = cli("check", "page.md#otter", *OFFLINE)
    assert unknown.code == 1
    assert "other" in unknown.stderr


@needs_sandbox
def test_a_page_with_nothing_to_run_is_never_a_pass(cli):
    cli.write("page.md", "# Hello\n\nIt is all very easy.\n")
    outcome = cli("check", "page.md", *OFFLINE)
    assert (outcome.code, outcome.card["status"]) == (3, "invalid")


@needs_sandbox
def test_setup_and_variables_reach_the_sandbox(cli):
    cli.write("page.md", '```console\n$ test "$(cat made)" = "a=b c"\n```\n')
    assert cli("check", "page.md", *OFFLINE, "--env", "WORDS=a=b c", "--setup", 'echo "$WORDS" > made').code == 0


@needs_sandbox
def test_a_template_stands_for_the_clone_that_a_page_assumes(cli):
    cli.write("tool.py", "print('ok')")
    cli.write(".env", "private")
    cli.write("suite/runs/one/journey.jsonl", "")
    cli.write("suite/summary.json", "{}")
    cli.write("page.md", "```console\n$ test ! -e .env -a ! -e suite\n$ python tool.py\n```\n")
    outcome = cli("check", "page.md", *OFFLINE, "--template", ".")
    assert (outcome.code, outcome.findings, outcome.card["coverage"]["ran"]) == (0, [], 2)


@needs_sandbox
def test_an_earlier_run_is_kept(cli):
    cli.configure(HELLO, SAYS_HELLO, reader="literal")
    earlier = cli("run", "audit.toml")
    run_id, scorecard = earlier.card["run_id"], earlier.read("scorecard.json")
    later = cli("run", "audit.toml")
    assert later.card["run_id"] != run_id
    assert later.read(f"previous/{run_id}/scorecard.json") == scorecard


@needs_sandbox
def test_a_score_under_the_bar_exits_4(cli):
    cli.write(".git/HEAD", "")
    cli.configure(HELLO + "\nSee [more](absent.md).\n", SAYS_HELLO, reader="literal")
    assert cli("run", "audit.toml").code == 0
    assert cli("run", "audit.toml", "--fail-under", "100").code == 4


@needs_sandbox
def test_a_check_that_passed_before_earns_nothing_and_leaves_no_trace(cli):
    target = {"success_criteria": ["a", "b", "c"], "validation_commands": ["touch trace", "test -f hello.txt", "false"]}
    cli.configure("```console\n$ test ! -e trace && touch hello.txt\n```\n", target, reader="literal")
    outcome = cli("run", "audit.toml")
    results = [(check["passed_before"], check["passed"]) for check in outcome.card["checks"]]
    assert results == [(True, True), (False, True), (False, False)]
    assert (outcome.code, outcome.card["categories"][0]["points"]) == (2, 20)


@needs_sandbox
def test_checks_use_the_virtual_environment_that_the_page_made(cli):
    own_environment = "$ python -m venv env\n$ source env/bin/activate\n$ pip install"
    cli.configure(SOUND_PAGE.replace("$ pip install", own_environment), reader="literal")
    assert cli("run", "audit.toml").card["score"] == 100


@needs_sandbox
def test_doctor_says_where_audits_will_run(cli):
    cli.env["DOCKER_HOST"] = f"unix://{cli.folder}/absent.sock"
    outcome = cli("doctor")
    assert outcome.code == 0
    assert "missing  docker" in outcome.stdout
    assert "Audits will run in bubblewrap." in outcome.stdout
